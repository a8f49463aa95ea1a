#include "ir/encodings.h"

#include "base/encoding.h"

namespace netfold {

ElementType withSignOf(DType storage, const ElementType& type) {
  if (!type.isQuantized() || bitsOf(type.storage()) != 8 || type.storage() == storage) return type;
  Quantization shifted = *type.quantization();
  for (int32_t& zeroPoint : shifted.zeroPoints) zeroPoint += storage == DType::UInt8 ? 128 : -128;
  return {storage, std::move(shifted)};
}

Tensor withSignOf(DType storage, const Tensor& tensor) {
  const ElementType type = withSignOf(storage, tensor.type());
  if (type.storage() == tensor.dtype()) return tensor;
  Tensor shifted = {type, tensor.shape(), Buffer::copyOf(tensor.buffer().bytes())};
  for (uint8_t& byte : shifted.mutableElements<uint8_t>()) byte ^= 0x80;
  return shifted;
}

bool impliesClamp(const ElementType& type, const ops::Clamp& clamp) {
  const Ints stored = toInts(fromFloats(type, {2}, Floats{clamp.min, clamp.max}));
  return stored[0] == rangeOf(type.storage()).min && stored[1] == rangeOf(type.storage()).max;
}

}  // namespace netfold
