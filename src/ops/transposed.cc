#include "ops/transposed.h"

#include <algorithm>

#include "base/encoding.h"
#include "ops/shape_context.h"
#include "ops/walk.h"

namespace netfold {
namespace {

Shape permuted(const Shape& shape, const Ints& perm) {
  if (perm.size() != shape.rank()) reject("the order [", join(perm, ","), "] does not suit the shape ", shape);
  axisMask(perm, shape.rank());
  Shape result;
  for (const int64_t axis : perm) result.append(shape[resolveAxis(axis, shape.rank())]);
  return result;
}

template <class T>
void transposeInPlace(std::vector<T>& values, const Shape& shape, const Ints& perm) {
  const Tensor moved = transposed(Tensor::of(shape, values), perm);
  values.assign(moved.elements<T>().begin(), moved.elements<T>().end());
}

}  // namespace

ElementType transposed(const ElementType& type, const Shape& shape, const Ints& perm) {
  if (!type.isQuantized() || type.quantization()->isPerTensor()) return type;
  Quantization quantization = *type.quantization();
  const size_t axis = resolveAxis(quantization.axis, shape.rank());
  if (quantization.blockSize > 0) {
    Shape blocks = shape;
    blocks[axis] = divideRoundingUp<int64_t>(shape[axis], quantization.blockSize);
    transposeInPlace(quantization.scales, blocks, perm);
    if (quantization.zeroPoints.size() > 1) transposeInPlace(quantization.zeroPoints, blocks, perm);
  }
  const auto isAxis = [&](int64_t entry) { return resolveAxis(entry, shape.rank()) == axis; };
  quantization.axis = static_cast<int32_t>(std::find_if(perm.begin(), perm.end(), isAxis) - perm.begin());
  return {type.storage(), std::move(quantization)};
}

Tensor transposed(const Tensor& tensor, const Ints& perm) {
  const Shape shape = permuted(tensor.shape(), perm);
  Tensor result(transposed(tensor.type(), tensor.shape(), perm), shape);
  if (tensor.dtype() != DType::Int4) {
    copyTransposed(Array::of(tensor.view()), perm, Array::of(result.view()));
    return result;
  }
  const Tensor bytes(DType::Int8, tensor.shape());
  const size_t count = tensor.count();
  for (size_t i = 0; i < count; ++i) storeInteger(bytes.view(), i, storedInteger(tensor.view(), i));
  const Tensor moved = transposed(bytes, perm);
  for (size_t i = 0; i < count; ++i) storeInteger(result.view(), i, storedInteger(moved.view(), i));
  return result;
}

}  // namespace netfold
