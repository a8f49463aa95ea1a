#pragma once

#include <functional>
#include <map>

#include "ir/model.h"
#include "pipeline/answer_check.h"
#include "rewrite/pass.h"

namespace netfold {

struct OptimizeOptions {
  /// Passes to leave out.
  std::vector<std::string> skip;
  /// Values that stay, as further outputs; overridable constants that stay, as optional inputs; and methods.
  std::vector<std::string> keep;
  /// Sizes for dynamic inputs.
  std::map<std::string, Ints> shapes;
  /// The user's own rules, in the text form.
  std::vector<std::string> rules;
  /// The passes around which the IR is printed, or "all".
  std::vector<std::string> printBefore;
  std::vector<std::string> printAfter;
  /// Runs the model before and after. On a mismatch, ErrorCode::VerificationFailed names the first pass at fault.
  bool verify = false;
  /// Generated when there are none.
  std::vector<Feeds> verifyInputs;
  /// Called before each step. It may throw, to cancel.
  std::function<void(std::string_view step, size_t done, size_t total)> onProgress;

  void fields(auto& field) {
    field("skip", skip);
    field("keep", keep);
    field("shapes", shapes);
    field("rules", rules);
    field("printBefore", printBefore);
    field("printAfter", printAfter);
    field("verify", verify);
    field("verifyInputs", verifyInputs);
    field("onProgress", onProgress);
  }
};

enum class When : uint8_t { Before, After };
std::span<const std::string_view> namesOf(When);

struct PrintedIr {
  std::string pass;
  When when;
  std::string text;

  void fields(auto& field) {
    field("pass", pass);
    field("when", when);
    field("text", text);
  }
};

struct Optimized {
  Model model;
  Report report;
  std::vector<PrintedIr> printed;
  std::optional<Verification> verification;

  void fields(auto& field) {
    field("passes", report);
    field("printed", printed.empty() ? std::nullopt : std::optional(printed));
    field("verification", verification);
    field("handle", model);
  }
};

/// The passes that `optimize` runs, in order.
std::vector<Pass> listPasses();
Optimized optimize(const Model& model, const OptimizeOptions& options = {});

}  // namespace netfold
