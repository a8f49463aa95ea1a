#include "pipeline/optimize.h"

#include <algorithm>

#include "base/error.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"
#include "passes/passes.h"
#include "passes/standard.h"
#include "pipeline/detach.h"
#include "pipeline/signature.h"
#include "rewrite/pass_manager.h"

namespace netfold {
namespace {

constexpr std::string_view kAllPasses = "all";

std::vector<Pass> passesWith(const std::vector<std::string>& rules) {
  std::vector<Pass> passes{freezePass()};
  if (!rules.empty()) passes.push_back(userRulesPass(rules));
  for (Pass& pass : standardPasses()) passes.push_back(std::move(pass));
  return passes;
}

bool selects(const std::vector<std::string>& names, const Pass& pass) {
  return std::any_of(names.begin(), names.end(), [&](auto& name) { return name == pass.name || name == kAllPasses; });
}

void unlessOutOfMemory(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::OutOfMemory) throw;
  } catch (const std::bad_alloc&) {
    return;
  }
}

class Optimizer {
 public:
  Optimizer(const Model& model, const OptimizeOptions& options)
      : options_(options), passes_(passesWith(options.rules)), start_(model.clone()) {
    for (const auto* names : {&options.printBefore, &options.printAfter}) {
      for (const std::string& name : *names) {
        if (name != kAllPasses) checkPassName(passes_, name);
      }
    }
    for (const std::string& name : options.skip) checkPassName(passes_, name);
    pinShapes(start_, options.shapes);
    keepNames(start_, options.keep);
  }

  Optimized run() {
    // The original runs first, so that its packed weights are freed before there are folded ones.
    std::optional<AnswerCheck> check;
    if (options_.verify) {
      progress("verify", 0);
      unlessOutOfMemory([&] { check.emplace(start_, options_.verifyInputs); });
    }
    Optimized result{start_.clone()};
    std::string textBefore;
    const auto before = [&](const PassRun& run) {
      progress(run.pass.name, run.round == 0 ? run.index : passes_.size() - 1);
      if (selects(options_.printBefore, run.pass)) textBefore = print(result.model);
    };
    // Later rounds are printed only when they do something.
    const auto after = [&](const PassRun& run, bool changed) {
      if (run.round > 0 && !changed) return;
      if (selects(options_.printBefore, run.pass)) result.printed.push_back({run.pass.name, When::Before, textBefore});
      if (selects(options_.printAfter, run.pass))
        result.printed.push_back({run.pass.name, When::After, print(result.model)});
    };
    result.report = runPasses(result.model, passes_, {options_.skip, before, after});
    checkWellFormed(result.model);
    if (options_.verify) {
      progress("verify", passes_.size());
      result.verification = verifyAnswers(check, result.model);
    }
    detachFromSource(result.model, start_);
    return result;
  }

 private:
  void progress(std::string_view step, size_t done) {
    stepsDone_ = std::max(stepsDone_, done);
    if (options_.onProgress) options_.onProgress(step, stepsDone_, passes_.size() + (options_.verify ? 1 : 0));
  }

  static void checkWellFormed(const Model& model) {
    try {
      verify(model);
    } catch (const Error& error) {
      throw error.code() == ErrorCode::InvalidModel ? error.withCode(ErrorCode::Internal) : error;
    }
  }

  /// The source, a large result and a session of that result would take three times the file. So the result is given
  /// up for its session, and then made again.
  Verification verifyAnswers(const std::optional<AnswerCheck>& check, Model& optimized) const {
    Verification verification{Obstacle::Memory,
                              "there is not enough memory to run the model beside its optimized self"};
    std::optional<uint64_t> givenUp;
    unlessOutOfMemory([&] {
      if (!check) return;
      NfmFile file(optimized);
      if (file.size() >= kLargeFileBytes) {
        givenUp = file.checksum();
        optimized = {};
      }
      const AnswerCheck::Outcome outcome = check->judge(std::move(file));
      if (!outcome.mismatch.empty()) blameFirstPass(*check);
      verification = outcome.verification;
    });
    if (!givenUp) return verification;
    optimized = start_.clone();
    runPasses(optimized, passes_, {.skip = options_.skip});
    invariant(NfmFile(optimized).checksum() == *givenUp, "the passes make the very model that was verified");
    return verification;
  }

  /// Passes are deterministic, so running them again, checking after each, finds where the answer changed.
  [[noreturn]] void blameFirstPass(const AnswerCheck& check) const {
    Model model = start_.clone();
    const auto after = [&](const PassRun& run, bool changed) {
      const std::string mismatch = changed ? check.judge(model).mismatch : std::string();
      if (mismatch.empty()) return;
      fail(ErrorCode::VerificationFailed, "the pass ", quote(run.pass.name), " changes the model's answer: ", mismatch,
           ". Skip that pass to go on");
    };
    runPasses(model, passes_, {.skip = options_.skip, .after = after});
    fail(ErrorCode::Internal, "the model's answer changed, but no pass changes it");
  }

  const OptimizeOptions& options_;
  std::vector<Pass> passes_;
  /// With the signature that the user asked for, and otherwise as given.
  Model start_;
  size_t stepsDone_ = 0;
};

}  // namespace

std::span<const std::string_view> namesOf(When) {
  static constexpr std::string_view kNames[] = {"before", "after"};
  return kNames;
}

std::vector<Pass> listPasses() { return passesWith({}); }

Optimized optimize(const Model& model, const OptimizeOptions& options) { return Optimizer(model, options).run(); }

}  // namespace netfold
