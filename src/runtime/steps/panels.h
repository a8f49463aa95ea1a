#pragma once

#include "base/buffer.h"

namespace netfold::runtime {

/// Of weights that are stored as [groups][columns][depth] words.
struct MatrixSizes {
  size_t groups;
  size_t columns;
  size_t depth;
};

/// Packs each group's weights into whole panels for a matrix product. Expendable ones are packed where they lie if they
/// fit, so that a model's largest layer is never in memory twice.
Buffer panelsOf(const Buffer& weights, MatrixSizes sizes, bool isExpendable);

}  // namespace netfold::runtime
