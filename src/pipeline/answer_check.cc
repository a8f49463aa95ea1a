#include "pipeline/answer_check.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "base/error.h"
#include "base/noise.h"
#include "format/writer/writer.h"
#include "runtime/session.h"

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

std::vector<Tensor> run(Session& session, const Sample& sample) {
  std::vector<Feed> feeds;
  for (const auto& [name, tensor] : sample) feeds.push_back({name, tensor.view()});
  std::vector<Tensor> outputs;
  // Sessions that are compared may not have run equally often.
  session.rewindDraws();
  for (const TensorView& output : session.run(feeds)) {
    outputs.emplace_back(output.type, output.shape, Buffer::copyOf({output.data<uint8_t>(), output.byteSize()}));
  }
  return outputs;
}

bool isFinite(const Tensor& tensor) {
  const Floats values = toFloats(tensor);
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

double decibelsBetween(const Tensor& expected, const Tensor& actual) {
  if (expected.dtype() != actual.dtype() || expected.shape() != actual.shape()) return -INFINITY;
  NoiseMeter meter;
  meter.add(toFloats(expected), toFloats(actual));
  return meter.decibels();
}

std::string describeMismatch(const Tensor& expected, const Tensor& actual, double decibels, double needed) {
  if (expected.dtype() != actual.dtype() || expected.shape() != actual.shape()) {
    return concat("is ", actual.dtype(), actual.shape(), " where it was ", expected.dtype(), expected.shape());
  }
  return concat("agrees to ", std::floor(decibels), " dB, where at least ", needed, " are expected");
}

}  // namespace

AnswerCheck::AnswerCheck(const Model& original, const std::vector<Sample>& inputs) : original_(original) {
  const Buffer file = writeNfm(original);
  for (const Method& method : original.methods) {
    std::vector<Case>& cases = cases_.emplace_back();
    if (inputs.empty() || cases_.size() > 1) {
      generateCases(file, method, cases);
      continue;
    }
    Session session(file, {.method = method.name});
    for (const Sample& sample : inputs) cases.push_back({sample, run(session, sample)});
  }
}

void AnswerCheck::generateCases(const Buffer& file, const Method& method, std::vector<Case>& cases) {
  // The first range crosses the usual clamps; the second suits logarithms and roots.
  constexpr std::pair<float, float> kRanges[] = {{-3, 3}, {0.01F, 1}};
  Session session(file, {.method = method.name});
  std::string firstProblem;
  for (const SizeGuess& sizes : sizeGuesses()) {
    try {
      for (const auto& [low, high] : kRanges) {
        Case generated{generateSample(*method.graph, sizes, low, high)};
        generated.outputs = run(session, generated.inputs);
        const bool isLastChance = cases.empty() && low > 0;
        if (isLastChance || std::all_of(generated.outputs.begin(), generated.outputs.end(), isFinite)) {
          cases.push_back(std::move(generated));
        }
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Internal) throw;
      if (firstProblem.empty()) firstProblem = error.what();
    }
    if (!cases.empty()) return;
  }
  notRunBecause_ =
      concat("the model refuses generated inputs (", firstProblem, "); give inputs or shapes to verify with");
}

AnswerCheck::Outcome AnswerCheck::judge(const Model& candidate) const {
  Outcome outcome{{.notRunBecause = notRunBecause_, .decibels = INFINITY}};
  const Buffer file = writeNfm(candidate);
  for (size_t i = 0; i < cases_.size(); ++i) {
    const Method& method = original_.methods[i];
    try {
      Session session(file, {.method = method.name});
      for (const Case& expected : cases_[i]) judgeCase(method, expected, run(session, expected.inputs), outcome);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::OutOfMemory) throw;
      outcome.mismatch = concat("the model no longer runs (", error.what(), ')');
    }
  }
  return outcome;
}

void AnswerCheck::judgeCase(const Method& method, const Case& expected, const std::vector<Tensor>& actual,
                            Outcome& outcome) const {
  const Tolerance tolerance = toleranceOf(method);
  std::vector<Tensor> afterNudge;
  Verification& verification = outcome.verification;
  ++verification.samples;
  for (size_t i = 0; i < expected.outputs.size() && outcome.mismatch.empty(); ++i) {
    const double decibels = decibelsBetween(expected.outputs[i], actual[i]);
    verification.decibels = std::min(verification.decibels, decibels);
    if (decibels >= tolerance.decibels) continue;

    // A top class or a threshold flips on the least rounding. The original tells how touchy this output is.
    if (afterNudge.empty()) {
      Session session(writeNfm(original_), {.method = method.name});
      afterNudge = run(session, nudged(expected.inputs, tolerance.nudge));
    }
    const std::string output = "the output " + quote(method.outputNames[i]);
    if (decibels >= decibelsBetween(expected.outputs[i], afterNudge[i]) - kNudgeMarginDecibels) {
      verification.notRunBecause =
          output + " changes as much when the inputs are barely touched, so it cannot be judged on them";
    } else {
      outcome.mismatch =
          concat(output, ' ', describeMismatch(expected.outputs[i], actual[i], decibels, tolerance.decibels));
    }
  }
}

}  // namespace netfold
