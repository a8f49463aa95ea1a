#include "frontend/values.h"
#include "base/encoding.h"
#include "ir/constants.h"

namespace netfold::frontend {

const Dims& knownDims(const Value* value) {
  if (!value->type().dims) {
    refuse("the rank of ", value->name.empty() ? "an input" : quote(value->name),
           " must be known before the model runs; give the model's inputs a shape");
  }
  return *value->type().dims;
}

Dim dimOf(const Value* value, int64_t axis) {
  const std::optional<Dims>& dims = value->type().dims;
  return dims ? (*dims)[resolveAxis(axis, dims->size())] : Dim::unknown();
}

int64_t staticSizeOf(const Value* value, int64_t axis, std::string_view role) {
  const Dim dim = dimOf(value, axis);
  if (!dim.isStatic()) refuse(role, " must be fixed, but is ", dim);
  return dim.value();
}

bool hasCount(const Value* value, size_t count) {
  const std::optional<Shape> shape = value->type().staticShape();
  return shape && shape->count() == count;
}

std::optional<Tensor> inferredData(const Value* value) {
  const std::optional<Ints> numbers = knownInts(value);
  if (!numbers) return std::nullopt;
  return fromInts(value->type().element, *value->type().staticShape(), *numbers);
}

Ints countingUp(size_t first, size_t end) {
  Ints numbers;
  for (size_t number = first; number < end; ++number) numbers.push_back(static_cast<int64_t>(number));
  return numbers;
}

}  // namespace netfold::frontend
