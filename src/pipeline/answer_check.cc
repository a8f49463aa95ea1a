#include "pipeline/answer_check.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "measure/difference.h"

namespace netfold {
namespace {

/// How much a right rewrite may change the answer, which depends on how coarsely the model rounds.
struct Tolerance {
  double decibels;
  /// A change to the inputs of about the size of that rounding.
  float nudge;
};
constexpr Tolerance kFloat32{60, 1e-5F};
constexpr Tolerance kFloat16{35, 2e-3F};
constexpr Tolerance kQuantized{20, 1e-2F};
/// An output may stray this much further than a nudge makes it, before that counts as a mismatch.
constexpr double kNudgeMarginDecibels = 10;
/// The first range crosses the usual clamps; the second suits logarithms and roots.
constexpr FloatRange kRanges[] = {{-3, 3}, {0.01F, 1}};

Tolerance toleranceOf(const Method& method) {
  Tolerance tolerance = kFloat32;
  for (const Graph* graph : nestedGraphs(*method.graph)) {
    for (const Node* node : graph->nodes()) {
      if (node->resultCount() > 0 && node->result()->type().element.isQuantized()) return kQuantized;
      for (const Value* operand : node->operands()) {
        if (operand->type().element.isQuantized()) return kQuantized;
        if (operand->dtype() == DType::Float16) tolerance = kFloat16;
      }
    }
  }
  return tolerance;
}

std::string describeMismatch(const Tensor& expected, const Tensor& actual, double decibels, double needed) {
  if (expected.dtype() != actual.dtype() || expected.shape() != actual.shape()) {
    return concat("is ", actual.dtype(), actual.shape(), " where it was ", expected.dtype(), expected.shape());
  }
  return concat("agrees to ", std::floor(decibels), " dB, where at least ", needed, " are expected");
}

}  // namespace

std::span<const std::string_view> namesOf(Obstacle) {
  static constexpr std::string_view kNames[] = {"inputs", "memory"};
  return kNames;
}

AnswerCheck::AnswerCheck(const Model& original, const std::vector<Feeds>& inputs) : original_(original) {
  const NfmFile file(original);
  // Twice what the original may take, so that only a rewrite which has gone wrong can run out.
  if (inputs.empty()) maxWork_ = 2 * workAllowedFor(file);
  for (const Method& method : original.methods) {
    if (cases_.empty() && !inputs.empty()) {
      Runner runner(file.contents(), checkingOptionsFor(file, method, std::nullopt));
      std::vector<TestCase>& cases = cases_.emplace_back();
      for (const Feeds& sample : inputs) cases.push_back({sample, runner.answer(sample)});
      continue;
    }
    GeneratedCases generated = generateCases(file, method, kRanges);
    if (generated.cases.empty()) notRunBecause_ = generated.problem + "; give inputs or shapes to verify with";
    cases_.push_back(std::move(generated.cases));
  }
}

AnswerCheck::Outcome AnswerCheck::judge(NfmFile candidate) const {
  Outcome outcome{{.notRunBecause = notRunBecause_, .decibels = INFINITY}};
  for (size_t i = 0; i < cases_.size(); ++i) {
    const Method& method = original_.methods[i];
    if (cases_[i].empty()) continue;
    try {
      NfmFile file = i + 1 < cases_.size() ? candidate : std::move(candidate);  // NOLINT(bugprone-use-after-move)
      const SessionOptions options = checkingOptionsFor(file, method, maxWork_);
      Runner runner(std::move(file).roundTrip(), options);
      for (const TestCase& expected : cases_[i]) {
        judgeCase(method, expected, runner.answer(expected.inputs), outcome);
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::OutOfMemory) throw;
      outcome.mismatch = concat("the model no longer runs (", error.what(), ')');
    }
  }
  if (!outcome.verification.notRunBecause.empty()) outcome.verification.obstacle = Obstacle::Inputs;
  return outcome;
}

std::optional<std::vector<Tensor>> AnswerCheck::runNudged(const Method& method, const Feeds& inputs,
                                                          float nudge) const {
  try {
    const NfmFile file(original_);
    Runner runner(file.contents(), checkingOptionsFor(file, method, maxWork_));
    return runner.answer(nudged(inputs, nudge));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::OutOfMemory) throw;
    return std::nullopt;
  }
}

void AnswerCheck::judgeCase(const Method& method, const TestCase& expected, const std::vector<Tensor>& actual,
                            Outcome& outcome) const {
  const Tolerance tolerance = toleranceOf(method);
  std::optional<std::vector<Tensor>> afterNudge;
  Verification& verification = outcome.verification;
  ++verification.samples;
  for (size_t i = 0; i < expected.outputs.size() && outcome.mismatch.empty(); ++i) {
    const double decibels = decibelsBetween(expected.outputs[i], actual[i]);
    verification.decibels = std::min(verification.decibels, decibels);
    if (decibels >= tolerance.decibels) continue;

    // A top class or a threshold flips on the least rounding. The original tells how touchy this output is.
    if (!afterNudge) afterNudge = runNudged(method, expected.inputs, tolerance.nudge);
    const std::string output = "the output " + quote(method.outputNames[i]);
    const double keptByNudge = afterNudge ? decibelsBetween(expected.outputs[i], (*afterNudge)[i]) : -HUGE_VAL;
    // Once a nudge leaves next to nothing of an output, how far off it ends is chance.
    if (keptByNudge < kNudgeMarginDecibels || decibels >= keptByNudge - kNudgeMarginDecibels) {
      verification.notRunBecause =
          output + " changes as much when the inputs are barely touched, so it cannot be judged on them";
    } else {
      outcome.mismatch =
          concat(output, ' ', describeMismatch(expected.outputs[i], actual[i], decibels, tolerance.decibels));
    }
  }
}

}  // namespace netfold
