#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"

namespace netfold {

/// real = (stored - zero point) * scale.
struct Quantization {
  static constexpr int32_t kPerTensor = -1;

  /// Positive, except that those of blocks may be any finite number.
  Floats scales;
  /// One for each scale. Blocks may share a single one, and in an ElementType they do if theirs are all equal.
  std::vector<int32_t> zeroPoints;
  /// With an axis and no block size, each index along it has a scale.
  int32_t axis = kPerTensor;
  /// With a block size, the scales have the tensor's shape with `axis` divided by it, rounded up.
  int32_t blockSize = 0;

  bool isPerTensor() const { return axis == kPerTensor; }
  /// The one that goes with a scale.
  int32_t zeroPoint(size_t scale) const { return zeroPoints[zeroPoints.size() == 1 ? 0 : scale]; }
  /// Whether float16 holds every scale exactly.
  bool hasFloat16Scales() const;
  bool operator==(const Quantization&) const = default;
};

/// What a tensor's elements are: their storage and, if quantized, what they stand for.
class ElementType {
 public:
  ElementType(DType storage = DType::Float32) : storage_(storage) {}  // NOLINT(google-explicit-constructor)
  /// Throws unless the scales are as Quantization describes them, and the zero points fit the storage.
  ElementType(DType storage, Quantization quantization);
  static ElementType perTensor(DType storage, float scale, int32_t zeroPoint);

  DType storage() const { return storage_; }
  /// Null unless quantized.
  const Quantization* quantization() const { return quantization_.get(); }
  bool isQuantized() const { return quantization_ != nullptr; }
  /// Whether this is a compact way to store real numbers: quantized or float16.
  bool isEncoded() const { return isQuantized() || storage_ == DType::Float16; }
  /// The type that operators compute in: Float32 if encoded.
  DType decoded() const { return isEncoded() ? DType::Float32 : storage_; }

  /// Throws unless there are as many scales as a tensor of this shape needs.
  void checkFits(const Shape& shape) const;

  bool operator==(const ElementType& other) const;

 private:
  DType storage_;
  std::shared_ptr<const Quantization> quantization_;
};

}  // namespace netfold
