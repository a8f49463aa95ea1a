// The numbers of onnx.proto, which the import and the export share.
#pragma once

#include <cstdint>
#include <optional>

#include "base/dtype.h"

namespace netfold::onnx {

/// TensorProto.DataType. Later ones are narrow floats and integers that we only name, in order to refuse them.
enum class DataType : int32_t {
  Undefined = 0,
  Float = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  UInt4 = 21,
  Int4 = 22,
};

constexpr DataType dataTypeOf(DType dtype) {
  switch (dtype) {
    case DType::Float32: return DataType::Float;
    case DType::Float16: return DataType::Float16;
    case DType::Int8: return DataType::Int8;
    case DType::UInt8: return DataType::UInt8;
    case DType::Int32: return DataType::Int32;
    case DType::Int64: return DataType::Int64;
    case DType::Bool: return DataType::Bool;
    case DType::Int4: return DataType::Int4;
  }
  return DataType::Undefined;
}

/// The type of ours with the same bytes, if there is one.
constexpr std::optional<DType> dtypeOf(DataType type) {
  for (const DType dtype : {DType::Float32, DType::Float16, DType::Int8, DType::UInt8, DType::Int32, DType::Int64,
                            DType::Bool, DType::Int4}) {
    if (dataTypeOf(dtype) == type) return dtype;
  }
  return std::nullopt;
}

enum class AttributeType : int32_t {
  Undefined = 0,
  Float = 1,
  Int = 2,
  String = 3,
  Tensor = 4,
  Graph = 5,
  Floats = 6,
  Ints = 7,
  Strings = 8,
  SparseTensor = 11,
};

/// Field numbers, by message.
namespace field {

struct Model {
  enum : uint32_t {
    kIrVersion = 1,
    kProducerName = 2,
    kDomain = 4,
    kModelVersion = 5,
    kDocString = 6,
    kGraph = 7,
    kOpsetImport = 8,
    kMetadataProps = 14,
    kTrainingInfo = 20,
    kFunctions = 25,
  };
};
struct OperatorSetId {
  enum : uint32_t { kDomain = 1, kVersion = 2 };
};
/// StringStringEntryProto.
struct Entry {
  enum : uint32_t { kKey = 1, kValue = 2 };
};
struct Graph {
  enum : uint32_t {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kDocString = 10,
    kInput = 11,
    kOutput = 12,
    kSparseInitializer = 15,
  };
};
struct Function {
  enum : uint32_t {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kAttribute = 6,
    kNode = 7,
    kOpsetImport = 9,
    kDomain = 10,
    kAttributeProto = 11,
    kOverload = 13,
  };
};
struct Node {
  enum : uint32_t {
    kInput = 1,
    kOutput = 2,
    kName = 3,
    kOpType = 4,
    kAttribute = 5,
    kDocString = 6,
    kDomain = 7,
    kOverload = 8,
  };
};
struct Attribute {
  enum : uint32_t {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kTensor = 5,
    kGraph = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kType = 20,
    kRefAttrName = 21,
    kSparseTensor = 22,
  };
};
struct Tensor {
  enum : uint32_t {
    kDims = 1,
    kDataType = 2,
    kSegment = 3,
    kFloatData = 4,
    kInt32Data = 5,
    kStringData = 6,
    kInt64Data = 7,
    kName = 8,
    kRawData = 9,
    kDoubleData = 10,
    kUInt64Data = 11,
    kExternalData = 13,
    kDataLocation = 14,
  };
};
struct SparseTensor {
  enum : uint32_t { kValues = 1, kIndices = 2, kDims = 3 };
};
struct ValueInfo {
  enum : uint32_t { kName = 1, kType = 2 };
};
struct Type {
  enum : uint32_t { kTensorType = 1, kSequenceType = 4, kMapType = 5, kSparseTensorType = 8, kOptionalType = 9 };
};
/// TypeProto.Tensor.
struct TensorType {
  enum : uint32_t { kElemType = 1, kShape = 2 };
};
struct TensorShape {
  enum : uint32_t { kDim = 1 };
};
struct Dimension {
  enum : uint32_t { kValue = 1, kParam = 2 };
};

}  // namespace field
}  // namespace netfold::onnx
