#include "torch/values/scalar_type.h"

#include "frontend/values.h"

namespace netfold::torch {

using enum ScalarType;

ScalarType scalarTypeOf(int64_t number) {
  if (number >= 8 && number <= 10) frontend::refuse("complex numbers are not supported");
  if (number < 0 || number > 15) frontend::refuse("PyTorch's element type number ", number, " is not supported");
  return static_cast<ScalarType>(number);
}

ScalarType scalarTypeOf(DType dtype) {
  switch (dtype) {
    case DType::UInt8: return Byte;
    case DType::Int8: return Char;
    case DType::Int32: return Int;
    case DType::Int64: return Long;
    case DType::Bool: return Bool;
    default: return Float;
  }
}

DType heldAs(ScalarType type) {
  switch (type) {
    case Byte:
    case QUInt8: return DType::UInt8;
    case Char:
    case QInt8: return DType::Int8;
    case Short:
    case Int:
    case QInt32: return DType::Int32;
    case Long: return DType::Int64;
    case Half: return DType::Float16;
    case Bool: return DType::Bool;
    default: return DType::Float32;
  }
}

size_t bytesOf(ScalarType type) {
  if (type == Short || type == BFloat16) return 2;
  return type == Double ? 8 : static_cast<size_t>(bitsOf(heldAs(type)) / 8);
}

DType promoted(DType a, DType b) {
  if (isFloat(a) || isFloat(b)) return DType::Float32;
  if (a == b || b == DType::Bool) return a;
  if (a == DType::Bool) return b;
  return a == DType::Int64 || b == DType::Int64 ? DType::Int64 : DType::Int32;
}

}  // namespace netfold::torch
