#include "runtime/steps/panels.h"

#include <algorithm>
#include <vector>

#include "base/checked.h"
#include "runtime/kernels/gemm.h"

namespace netfold::runtime {

using kernels::kPanel;

Buffer panelsOf(const Buffer& weights, MatrixSizes sizes, bool isExpendable) {
  const auto [groups, columns, depth] = sizes;
  const size_t columnSize = depth * kernels::kWordSize;
  const auto size = checkedCast<size_t>(uint64_t{groups} * roundUp(columns, kPanel) * columnSize);
  if (!isExpendable || groups > 1 || weights.withSpare().size() < size) {
    Buffer panels = Buffer::allocate(size);
    for (size_t group = 0; group < groups; ++group) {
      kernels::packTransposed(weights.data() + group * columns * columnSize, depth, columns, depth,
                              panels.mutableData() + group * (size / groups));
    }
    return panels;
  }
  Buffer panels = weights.withSpare().slice(0, size);
  // A panel takes the place of its own rows.
  std::vector<uint8_t> rows;
  for (size_t column = 0; column < columns; column += kPanel) {
    const size_t count = std::min(kPanel, columns - column);
    uint8_t* panel = panels.mutableData() + column * columnSize;
    rows.assign(panel, panel + count * columnSize);
    kernels::packTransposed(rows.data(), depth, count, depth, panel);
  }
  return panels;
}

}  // namespace netfold::runtime
