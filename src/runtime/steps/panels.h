#pragma once

#include "runtime/engine.h"

namespace netfold::runtime {

/// Packs float32 weights, stored as [columns][depth], for a matrix product, and adds them to the engine's.
/// Expendable ones are packed where they lie if they fit, so that a model's largest layer is never in memory twice.
Buffer packPanels(Engine& engine, const Buffer& weights, size_t columns, size_t depth, bool isExpendable);

}  // namespace netfold::runtime
