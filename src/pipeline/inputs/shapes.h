// Shapes for the dynamic inputs of a model.
#pragma once

#include "ir/graph.h"

namespace netfold::inputs {

/// One for each of a graph's inputs.
using Shapes = std::vector<Shape>;

struct SizeGuess {
  /// For an axis that has no other role.
  int64_t size;
  /// The positions that a cache holds already.
  int64_t cached = 0;
  int64_t batch = 1;
  /// Whether an inner axis counts as the batch if it is its input's only dynamic one, as in a recurrent state.
  bool loneAxisIsBatch = false;
};

/// Starts from the guess, and changes the sizes that type inference finds wrong, as far as a short search can.
/// Throws ErrorCode::InvalidInput if an input's rank is not known.
Shapes chooseShapes(const Graph& graph, const SizeGuess& guess);

}  // namespace netfold::inputs
