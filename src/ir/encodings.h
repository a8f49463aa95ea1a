// What importers, passes and the export ask about quantized and float16 types.
#pragma once

#include "ops/apply.h"
#include "ops/clamp.h"

namespace netfold {

inline bool hasOneScale(const ElementType& type) { return type.isQuantized() && type.quantization()->isPerTensor(); }
/// Per axis or per block, so that the type does not survive a change of shape.
inline bool hasManyScales(const ElementType& type) { return type.isQuantized() && !hasOneScale(type); }
/// The encoding in which moved elements of this type can stay, if there is one.
inline Encoding encodingAfterMove(const ElementType& type) {
  return type.isEncoded() && !hasManyScales(type) ? Encoding(type) : std::nullopt;
}

/// The same numbers in quantized bytes of the sign of `storage`. Any other type stays as it is.
ElementType withSignOf(DType storage, const ElementType& type);
Tensor withSignOf(DType storage, const Tensor& tensor);

/// Whether rounding to the type, which has one scale, saturates wherever the clamp would act.
bool impliesClamp(const ElementType& type, const ops::Clamp& clamp);

}  // namespace netfold
