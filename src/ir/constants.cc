#include "ir/constants.h"

#include "base/encoding.h"
#include "ops/shape_context.h"

namespace netfold {
namespace {

const Tensor* tensorOf(const Value* value) { return value == nullptr ? nullptr : value->constant(); }

}  // namespace

std::optional<Ints> constantInts(const Value* value) {
  const Tensor* tensor = tensorOf(value);
  if (tensor == nullptr || isFloat(tensor->type().decoded())) return std::nullopt;
  return toInts(*tensor);
}

std::optional<Ints> knownInts(const Value* value) {
  return value != nullptr ? staticValuesOf(value->info().elements) : std::nullopt;
}

std::optional<Floats> constantFloats(const Value* value) {
  const Tensor* tensor = tensorOf(value);
  if (tensor == nullptr || !isFloat(tensor->type().decoded())) return std::nullopt;
  return toFloats(*tensor);
}

std::optional<float> constantScalar(const Value* value) {
  const Tensor* tensor = tensorOf(value);
  if (tensor == nullptr || tensor->count() != 1 || !isFloat(tensor->type().decoded())) return std::nullopt;
  return toFloats(*tensor)[0];
}

}  // namespace netfold
