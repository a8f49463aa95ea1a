#pragma once

#include "ir/model.h"
#include "passes/folding.h"

namespace netfold::passes {

/// What folding constants may cost on one model, in room and in work. Both grow with the model's own constants.
/// Leaving a node unfolded loses little, because a session evaluates it once, as it loads.
class FoldBudget {
 public:
  FoldBudget(const Model& model, Folding folding);

  /// Why the node's results would take too much room if they were stored as `dtype`, or else as they are. Or nothing.
  std::string growthProblem(const Node& node, std::optional<DType> dtype = {}) const;
  /// Call it just before the node is replaced by its results.
  void spendRoom(const Node& node, std::optional<DType> dtype = {});
  /// Tells whether there was that much left, as `estimateWork` counts it.
  bool spendWork(double work);

 private:
  int64_t bytesLeft_;
  double workLeft_;
};

}  // namespace netfold::passes
