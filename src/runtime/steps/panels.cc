#include "runtime/steps/panels.h"

#include "base/checked.h"
#include "runtime/kernels/gemm.h"

namespace netfold::runtime {

using kernels::kPanel;

Buffer panelsOf(const Buffer& weights, size_t columns, size_t depth, bool isExpendable) {
  const auto size = checkedCast<size_t>(uint64_t{roundUp(columns, kPanel)} * depth * sizeof(float));
  if (!isExpendable || weights.withSpare().size() < size) {
    Buffer panels = Buffer::allocate(size);
    kernels::packTransposed(weights.data(), depth, columns, depth, panels.mutableData());
    return panels;
  }
  Buffer panels = weights.withSpare().slice(0, size);
  // A panel takes the place of its own rows.
  std::vector<uint8_t> rows;
  for (size_t column = 0; column < columns; column += kPanel) {
    const size_t count = std::min(kPanel, columns - column);
    uint8_t* panel = panels.mutableData() + column * depth * sizeof(float);
    rows.assign(panel, panel + count * depth * sizeof(float));
    kernels::packTransposed(rows.data(), depth, count, depth, panel);
  }
  return panels;
}

}  // namespace netfold::runtime
