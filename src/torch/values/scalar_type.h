#pragma once

#include "base/dtype.h"

namespace netfold::torch {

/// PyTorch's element types, by the numbers that TorchScript gives them.
enum class ScalarType : uint8_t {
  Byte,
  Char,
  Short,
  Int,
  Long,
  Half,
  Float,
  Double,
  Bool = 11,
  QInt8,
  QUInt8,
  QInt32,
  BFloat16,
};

/// Refuses the numbers of other types.
ScalarType scalarTypeOf(int64_t number);
ScalarType scalarTypeOf(DType dtype);
/// The type that holds its values here: float32 for bfloat16 and double, and int32 for int16.
DType heldAs(ScalarType type);
size_t bytesOf(ScalarType type);

/// The type that two are computed in together.
DType promoted(DType a, DType b);

}  // namespace netfold::torch
