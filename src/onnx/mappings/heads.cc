#include "onnx/mappings/heads.h"

#include <cmath>

#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {

Value* splitHeads(Context& c, Value* x, int64_t heads) {
  if (heads < 1) failInvalid("it has ", heads, " heads");
  return c.permute(c.reshape(x, {0, 0, heads, c.apply(ops::Div(), {c.size(x, 2), heads})}), {0, 2, 1, 3});
}

Value* mergeHeads(Context& c, Value* x) {
  return c.reshape(c.permute(x, {0, 2, 1, 3}), {0, 0, c.apply(ops::Mul(), {c.size(x, 1), c.size(x, 3)})});
}

float defaultScale(Context& c, Value*& q) {
  if (const Dim size = dimOf(q, -1); size.isStatic()) return 1 / std::sqrt(static_cast<float>(size.value()));
  q = c.add(ops::Div(), {q, c.add(ops::Sqrt(), {c.cast(c.size(q, -1), DType::Float32)})});
  return 1;
}

Value* rotated(Context& c, Value* heads, const Rotation& by) {
  const auto [cosine, sine, width, interleaved] = by;
  const int64_t size = staticSizeOf(heads, 3, "the size of a head");
  if (width < 0 || width > size || width % 2 != 0) failInvalid("it cannot rotate ", width, " of ", size, " elements");
  Value* first = interleaved ? c.slice(heads, 3, 0, width, 2) : c.slice(heads, 3, 0, width / 2);
  Value* second = interleaved ? c.slice(heads, 3, 1, width, 2) : c.slice(heads, 3, width / 2, width);
  const auto times = [&](Value* a, Value* b) { return c.add(ops::Mul(), {a, b}); };
  Values parts{c.add(ops::Sub(), {times(first, cosine), times(second, sine)}),
               c.add(ops::Add(), {times(first, sine), times(second, cosine)})};
  if (interleaved) {
    Value* pairs = c.add(ops::Concat({4}), {c.unsqueeze(parts[0], {4}), c.unsqueeze(parts[1], {4})});
    parts = {c.reshape(pairs, {0, 0, 0, width})};
  }
  if (width < size) parts.push_back(c.slice(heads, 3, width, size));
  return parts.size() == 1 ? parts[0] : c.add(ops::Concat({3}), parts);
}

}  // namespace netfold::onnx::importer
