#include "runtime/codec.h"

#include <algorithm>

#include "base/encoding.h"

namespace netfold::runtime {

std::optional<kernels::ByteCoding> byteCodingOf(const ElementType& type) {
  const Quantization* quantization = type.quantization();
  if (quantization == nullptr || !quantization->isPerTensor() || bitsOf(type.storage()) != 8) return std::nullopt;
  const uint8_t flip = type.storage() == DType::UInt8 ? 0x80 : 0;
  return kernels::ByteCoding{quantization->scales[0], quantization->zeroPoints[0] - flip, flip};
}

std::optional<Codec> Codec::of(const ElementType& type) {
  if (isFloat(type.storage())) return Codec(type.storage());
  const auto bytes = byteCodingOf(type);
  return bytes ? std::optional(Codec(*bytes)) : std::nullopt;
}

void Codec::decode(const void* stored, size_t first, size_t count, float* out) const {
  if (storage_ == DType::Float32) {
    std::copy_n(static_cast<const float*>(stored) + first, count, out);
  } else if (storage_ == DType::Float16) {
    kernels::decodeHalves(static_cast<const uint16_t*>(stored) + first, out, count);
  } else {
    kernels::decodeBytes(bytes_, static_cast<const uint8_t*>(stored) + first, out, count);
  }
}

void Codec::encode(const float* values, void* stored, size_t first, size_t count) const {
  if (storage_ == DType::Float32) {
    std::copy_n(values, count, static_cast<float*>(stored) + first);
  } else if (storage_ == DType::Float16) {
    kernels::encodeHalves(values, static_cast<uint16_t*>(stored) + first, count);
  } else {
    kernels::encodeBytes(bytes_, values, static_cast<uint8_t*>(stored) + first, count);
  }
}

void decode(const TensorView& tensor, float* out, const ThreadPool& pool) {
  const std::optional<Codec> codec = Codec::of(tensor.type);
  if (!codec) return netfold::decode(tensor, out);
  pool.forRanges(tensor.count(), ThreadPool::kGrain,
                 [&](size_t first, size_t count, size_t) { codec->decode(tensor.bytes, first, count, out + first); });
}

Tensor decodedCopyOf(const Tensor& tensor, const ThreadPool& pool) {
  Tensor floats(DType::Float32, tensor.shape());
  decode(tensor.view(), floats.view().data<float>(), pool);
  return floats;
}

void encode(const float* values, const TensorView& tensor, const ThreadPool& pool) {
  const std::optional<Codec> codec = Codec::of(tensor.type);
  if (!codec) return netfold::encode(values, tensor);
  pool.forRanges(tensor.count(), ThreadPool::kGrain, [&](size_t first, size_t count, size_t) {
    codec->encode(values + first, tensor.bytes, first, count);
  });
}

}  // namespace netfold::runtime
