// From TensorProto to Tensor.
#pragma once

#include "onnx/import.h"
#include "onnx/import/messages.h"

namespace netfold::onnx::importer {

/// As ONNX's documents spell it, such as "bfloat16".
std::string nameOf(DataType type);
/// Our type of the same name. Throws ErrorCode::UnsupportedFeature, saying that `subject` has a type that we lack.
DType supportedType(DataType type, std::string_view subject);
/// Whether values of the type are held in another: see wide_types.h.
inline bool isForeign(DataType type) { return type == DataType::Int4 || !dtypeOf(type); }

/// The files that tensors view.
struct Files {
  const Buffer& model;
  const ExternalData& external;
};

struct TensorData {
  /// Foreign integers and bfloat16 are widened, and doubles are rounded to float32.
  Tensor tensor;
  DataType declared;
  /// The elements of a double tensor.
  std::vector<double> doubles;
};

TensorData decodeTensor(const TensorProto& proto, const Files& files);

/// The elements of a tensor of strings.
Names stringsOf(const TensorProto& proto);

/// Protobuf leaves raw data unaligned, and an aligned copy would take as much memory again. So this moves large tensors
/// back by up to three bytes, over their own length. `file`, from which the model was parsed, cannot be parsed again.
void alignInPlace(ModelProto& model, Buffer& file);

/// In order of first use, each once. Throws if one would leave the model's folder.
std::vector<std::string> externalLocations(ModelProto& model);

}  // namespace netfold::onnx::importer
