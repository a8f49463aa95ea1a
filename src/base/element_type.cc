#include "base/element_type.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/float16.h"

namespace netfold {

bool Quantization::hasFloat16Scales() const {
  return std::ranges::all_of(scales, [](float scale) { return float16ToFloat(floatToFloat16(scale)) == scale; });
}

ElementType::ElementType(DType storage, Quantization quantization) : storage_(storage) {
  constexpr auto kInvalid = ErrorCode::InvalidModel;
  if (!isInteger(storage) || storage == DType::Int64) fail(kInvalid, storage, " cannot hold quantized values");
  const size_t count = quantization.scales.size();
  const bool inBlocks = quantization.blockSize > 0;
  std::vector<int32_t>& zeroPoints = quantization.zeroPoints;
  if (count == 0 || (count != zeroPoints.size() && !(inBlocks && zeroPoints.size() == 1))) {
    fail(kInvalid, "a quantized type has ", count, " scales and ", zeroPoints.size(), " zero points");
  }
  if (quantization.isPerTensor() ? count != 1 || quantization.blockSize != 0
                                 : quantization.axis < 0 || quantization.blockSize < 0) {
    fail(kInvalid, "a quantized type's axis (", quantization.axis, ") or block size (", quantization.blockSize,
         ") does not go with its ", count, " scales");
  }
  for (const float scale : quantization.scales) {
    if (!std::isfinite(scale) || (scale <= 0 && !inBlocks)) {
      fail(kInvalid, "the scale ", scale, " is not a ", inBlocks ? "" : "positive ", "finite number");
    }
  }
  if (inBlocks && std::equal(zeroPoints.begin() + 1, zeroPoints.end(), zeroPoints.begin())) {
    zeroPoints = std::vector{zeroPoints[0]};
  }
  const IntegerRange range = rangeOf(storage);
  for (const int32_t zeroPoint : zeroPoints) {
    if (zeroPoint < range.min || zeroPoint > range.max) {
      fail(kInvalid, "the zero point ", zeroPoint, " does not fit ", storage);
    }
  }
  quantization_ = std::make_shared<const Quantization>(std::move(quantization));
}

ElementType ElementType::perTensor(DType storage, float scale, int32_t zeroPoint) {
  return {storage, {.scales = {scale}, .zeroPoints = {zeroPoint}}};
}

void ElementType::checkFits(const Shape& shape) const {
  if (!isQuantized() || quantization_->isPerTensor()) return;
  const size_t axis = resolveAxis(quantization_->axis, shape.rank());
  Shape scales{shape[axis]};
  if (quantization_->blockSize > 0) {
    scales = shape;
    scales[axis] = divideRoundingUp<int64_t>(shape[axis], quantization_->blockSize);
  }
  if (scales.count() != quantization_->scales.size()) {
    fail(ErrorCode::InvalidModel, "a tensor of shape ", shape, " quantized along axis ", axis, " needs ",
         scales.count(), " scales, not ", quantization_->scales.size());
  }
}

bool ElementType::operator==(const ElementType& other) const {
  if (storage_ != other.storage_) return false;
  if (quantization_ == other.quantization_) return true;
  return isQuantized() && other.isQuantized() && *quantization_ == *other.quantization_;
}

}  // namespace netfold
