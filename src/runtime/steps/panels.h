#pragma once

#include "runtime/engine.h"

namespace netfold::runtime {

/// Packs weights, stored as [columns][depth] words, for a matrix product. Expendable ones are packed where they lie if
/// they fit, so that a model's largest layer is never in memory twice.
Buffer panelsOf(const Buffer& weights, size_t columns, size_t depth, bool isExpendable);

/// The same, and adds them to the engine's weights.
inline Buffer packPanels(Engine& engine, const Buffer& weights, size_t columns, size_t depth, bool isExpendable) {
  return engine.weights.share(panelsOf(weights, columns, depth, isExpendable));
}

}  // namespace netfold::runtime
