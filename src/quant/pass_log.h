#pragma once

#include "measure/comparison.h"
#include "quant/options.h"

namespace netfold::quant {

inline constexpr std::string_view kInsertObservers = "insert-observers";
inline constexpr std::string_view kQuantizeWeights = "quantize-weights";
inline constexpr std::string_view kInsertQuantize = "insert-quantize";
inline constexpr std::string_view kQuantizeInterface = "quantize-interface";
inline constexpr std::string_view kFuseQuantized = "fuse-quantized";

struct PrintedPass {
  std::string_view step;
  std::string text;

  void fields(auto& field) {
    field("step", step);
    field("text", text);
  }
};

/// Puts a pass on the model's list of passes, unless it is there.
void notePass(Model& model, std::string_view pass);

/// Notes the passes that make the quantized model, prints those that the options name, and says when to stop.
class PassLog {
 public:
  /// Throws ErrorCode::InvalidArgument if the options name a pass that does not run with them.
  explicit PassLog(const Options& options);

  bool includes(std::string_view pass) const;
  /// Tells whether to go on.
  bool record(std::string_view pass, const Model& model);

  const std::vector<std::string_view>& done() const { return done_; }
  const std::vector<PrintedPass>& printed() const { return printed_; }

 private:
  const Options& options_;
  std::vector<std::string_view> planned_;
  std::vector<std::string_view> done_;
  std::vector<PrintedPass> printed_;
};

}  // namespace netfold::quant
