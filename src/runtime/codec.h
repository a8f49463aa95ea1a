#pragma once

#include <optional>

#include "base/tensor.h"
#include "runtime/kernels/codec.h"
#include "runtime/thread_pool.h"

namespace netfold::runtime {

/// Empty unless the type is int8 or uint8, with one scale for the whole tensor.
std::optional<kernels::ByteCoding> byteCodingOf(const ElementType& type);

/// Converts runs of elements to and from float32.
class Codec {
 public:
  /// Empty unless the type is float32, float16, or has a byte coding.
  static std::optional<Codec> of(const ElementType& type);
  explicit Codec(const kernels::ByteCoding& bytes) : storage_(DType::Int8), bytes_(bytes) {}

  bool isFloat32() const { return storage_ == DType::Float32; }
  /// Elements [first, first + count) of `stored`.
  void decode(const void* stored, size_t first, size_t count, float* out) const;
  void encode(const float* values, void* stored, size_t first, size_t count) const;

 private:
  explicit Codec(DType storage) : storage_(storage) {}

  DType storage_;
  kernels::ByteCoding bytes_;
};

/// As in base/encoding.h, but on vectors and threads where the type has a codec.
void decode(const TensorView& tensor, float* out, const ThreadPool& pool);
Tensor decodedCopyOf(const Tensor& tensor, const ThreadPool& pool);
void encode(const float* values, const TensorView& tensor, const ThreadPool& pool);

}  // namespace netfold::runtime
