#include "torch/values/stored_tensor.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/checked.h"
#include "frontend/values.h"
#include "ir/permutation.h"

namespace netfold::torch {
namespace {

void checkBounds(const StoredTensor& stored) {
  if (stored.strides.size() != stored.sizes.size() || stored.offset < 0 ||
      std::ranges::any_of(stored.strides, [](int64_t stride) { return stride < 0; })) {
    frontend::failInvalid("a tensor of shape [", join(stored.sizes), "] has the strides [", join(stored.strides), ']');
  }
  int64_t end = checkedAdd(stored.offset, 1);
  for (size_t axis = 0; axis < stored.sizes.size(); ++axis) {
    end = checkedAdd(end, checkedMul(stored.sizes[axis] - 1, stored.strides[axis]));
  }
  if (end > static_cast<int64_t>(stored.bytes.size() / bytesOf(stored.type))) {
    frontend::failInvalid("a tensor of shape [", join(stored.sizes), "] reaches past the ", stored.bytes.size(),
                          " bytes that the file has for it");
  }
}

template <class From, class To>
Tensor gathered(const StoredTensor& stored, To (*convert)(From) = [](From x) { return static_cast<To>(x); }) {
  Tensor result(heldAs(stored.type), Shape(stored.sizes));
  Ints index(stored.sizes.size());
  int64_t position = stored.offset;
  for (To& element : result.mutableElements<To>()) {
    From bits{};
    std::memcpy(&bits, stored.bytes.data() + position * sizeof bits, sizeof bits);
    element = convert(bits);
    for (size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < stored.sizes[axis]) {
        position += stored.strides[axis];
        break;
      }
      position -= stored.strides[axis] * (stored.sizes[axis] - 1);
      index[axis] = 0;
    }
  }
  return result;
}

Tensor dense(const StoredTensor& stored) {
  const Shape shape(stored.sizes);
  if (shape.count() == 0) return {heldAs(stored.type), shape};
  checkBounds(stored);
  switch (stored.type) {
    case ScalarType::Double: return gathered<double, float>(stored);
    case ScalarType::Short: return gathered<int16_t, int32_t>(stored);
    case ScalarType::Bool: return gathered<uint8_t, uint8_t>(stored, [](uint8_t x) -> uint8_t { return x != 0; });
    case ScalarType::BFloat16:
      return gathered<uint16_t, float>(stored, [](uint16_t x) { return std::bit_cast<float>(uint32_t{x} << 16); });
    default: break;
  }
  const size_t size = bytesOf(stored.type);
  if (memoryOrderOf(stored.sizes, stored.strides) == identityPermutation(shape.rank())) {
    return {heldAs(stored.type), shape, stored.bytes.slice(stored.offset * size, uint64_t{shape.count()} * size)};
  }
  return size == 1   ? gathered<uint8_t, uint8_t>(stored)
         : size == 2 ? gathered<uint16_t, uint16_t>(stored)
         : size == 4 ? gathered<uint32_t, uint32_t>(stored)
                     : gathered<uint64_t, uint64_t>(stored);
}

bool isDenseIn(const Ints& order, const Ints& sizes, const Ints& strides) {
  int64_t expected = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (sizes[*axis] != 1 && strides[*axis] != expected) return false;
    if (__builtin_mul_overflow(expected, sizes[*axis], &expected)) return false;
  }
  return true;
}

}  // namespace

std::optional<Ints> memoryOrderOf(const Ints& sizes, const Ints& strides) {
  if (sizes.size() != strides.size()) return std::nullopt;
  Ints order = identityPermutation(sizes.size());
  if (isDenseIn(order, sizes, strides)) return order;
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
  return isDenseIn(order, sizes, strides) ? std::optional(order) : std::nullopt;
}

Tensor DenseTensors::of(const StoredTensor& stored) {
  const std::tuple key(stored.bytes.data(), stored.type, stored.sizes, stored.strides, stored.offset);
  auto found = made_.find(key);
  if (found == made_.end()) found = made_.emplace(key, dense(stored)).first;
  const Tensor& tensor = found->second;
  if (!stored.quantization) return tensor;
  const ElementType type(tensor.dtype(), *stored.quantization);
  type.checkFits(tensor.shape());
  return tensor.reinterpreted(type);
}

}  // namespace netfold::torch
