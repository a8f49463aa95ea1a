#include "onnx/export/document.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "onnx/proto.h"

namespace netfold::onnx::out {
namespace {

using protozero::pbf_writer;

/// This is the first opset with int4 and blocked quantization.
constexpr int64_t kOpset = 21;
constexpr int64_t kIrVersion = 10;
constexpr const char* kContribDomain = "com.microsoft";

void writeGraph(pbf_writer graph, const GraphMessage& message);

void writeType(pbf_writer& info, const TensorType& type) {
  pbf_writer outer(info, field::ValueInfo::kType);
  pbf_writer tensor(outer, field::Type::kTensorType);
  tensor.add_enum(field::TensorType::kElemType, static_cast<int32_t>(dataTypeOf(type.dtype())));
  if (!type.dims) return;
  // protozero leaves out a nested message that stays empty, but an empty shape or size means something.
  std::string shapeBytes;
  pbf_writer shape(shapeBytes);
  for (const Dim& dim : *type.dims) {
    std::string dimBytes;
    if (dim.isStatic()) {
      pbf_writer(dimBytes).add_int64(field::Dimension::kValue, dim.value());
    } else if (!dim.isUnknown()) {
      pbf_writer(dimBytes).add_string(field::Dimension::kParam, concat(dim));
    }
    shape.add_message(field::TensorShape::kDim, dimBytes);
  }
  tensor.add_message(field::TensorType::kShape, shapeBytes);
}

void writeValueInfo(pbf_writer info, const std::string& name, const TensorType& type) {
  info.add_string(field::ValueInfo::kName, name);
  writeType(info, type);
}

void writeTensor(pbf_writer message, const std::string& name, const Tensor& tensor) {
  for (const int64_t size : tensor.shape()) message.add_int64(field::Tensor::kDims, size);
  message.add_enum(field::Tensor::kDataType, static_cast<int32_t>(dataTypeOf(tensor.dtype())));
  message.add_string(field::Tensor::kName, name);
  message.add_bytes(field::Tensor::kRawData, reinterpret_cast<const char*>(tensor.buffer().data()),
                    tensor.buffer().size());
}

pbf_writer startAttribute(pbf_writer& node, const std::string& name, AttributeType type) {
  pbf_writer attribute(node, field::Node::kAttribute);
  attribute.add_string(field::Attribute::kName, name);
  attribute.add_enum(field::Attribute::kType, static_cast<int32_t>(type));
  return attribute;
}

struct AttributeWriter {
  pbf_writer& node;
  const std::string& name;

  void operator()(int64_t value) const {
    startAttribute(node, name, AttributeType::Int).add_int64(field::Attribute::kInt, value);
  }
  void operator()(float value) const {
    startAttribute(node, name, AttributeType::Float).add_float(field::Attribute::kFloat, value);
  }
  void operator()(const std::string& value) const {
    startAttribute(node, name, AttributeType::String).add_string(field::Attribute::kString, value);
  }
  void operator()(const Ints& values) const {
    pbf_writer attribute = startAttribute(node, name, AttributeType::Ints);
    for (const int64_t value : values) attribute.add_int64(field::Attribute::kInts, value);
  }
  void operator()(const Floats& values) const {
    pbf_writer attribute = startAttribute(node, name, AttributeType::Floats);
    for (const float value : values) attribute.add_float(field::Attribute::kFloats, value);
  }
};

void writeNode(pbf_writer node, const NodeMessage& message) {
  for (const std::string& input : message.inputs) node.add_string(field::Node::kInput, input);
  for (const std::string& output : message.outputs) node.add_string(field::Node::kOutput, output);
  node.add_string(field::Node::kName, message.name);
  node.add_string(field::Node::kOpType, message.opType);
  if (message.isContrib) node.add_string(field::Node::kDomain, kContribDomain);
  for (const auto& [name, value] : message.attributes) std::visit(AttributeWriter{node, name}, value);
  for (const auto& [name, strings] : message.stringLists) {
    pbf_writer attribute = startAttribute(node, name, AttributeType::Strings);
    for (const std::string& text : strings) attribute.add_string(field::Attribute::kStrings, text);
  }
  for (const auto& [name, graph] : message.graphs) {
    pbf_writer attribute = startAttribute(node, name, AttributeType::Graph);
    writeGraph({attribute, field::Attribute::kGraph}, *graph);
  }
}

void writeGraph(pbf_writer graph, const GraphMessage& message) {
  for (const NodeMessage& node : message.nodes) writeNode({graph, field::Graph::kNode}, node);
  graph.add_string(field::Graph::kName, message.name);
  for (const auto& [name, tensor] : message.initializers)
    writeTensor({graph, field::Graph::kInitializer}, name, tensor);
  for (const auto& [name, type] : message.inputs) writeValueInfo({graph, field::Graph::kInput}, name, type);
  for (const auto& [name, type] : message.outputs) writeValueInfo({graph, field::Graph::kOutput}, name, type);
}

bool usesContrib(const GraphMessage& graph) {
  return std::ranges::any_of(graph.nodes, [](const NodeMessage& node) {
    return node.isContrib ||
           std::ranges::any_of(node.graphs, [](const auto& each) { return usesContrib(*each.second); });
  });
}

void writeOpset(pbf_writer opset, const char* domain, int64_t version) {
  opset.add_string(field::OperatorSetId::kDomain, domain);
  opset.add_int64(field::OperatorSetId::kVersion, version);
}

int64_t estimateSize(const GraphMessage& graph) {
  constexpr int64_t kBytesForEachEntry = 512;
  int64_t size = kBytesForEachEntry * (std::ssize(graph.nodes) + std::ssize(graph.initializers));
  for (const auto& initializer : graph.initializers) size += initializer.second.buffer().size();
  for (const NodeMessage& node : graph.nodes) {
    for (const auto& nested : node.graphs) size += estimateSize(*nested.second);
  }
  return size;
}

}  // namespace

Buffer serialize(const GraphMessage& graph, const std::map<std::string, std::string>& metadata) {
  const int64_t size = estimateSize(graph);
  if (size > kMaxTensorBytes)
    fail(ErrorCode::LimitExceeded, "the model is over the limit of 2 GiB for an ONNX file; save it as .nfm");
  std::string bytes;
  bytes.reserve(static_cast<size_t>(size));
  pbf_writer model(bytes);
  model.add_int64(field::Model::kIrVersion, kIrVersion);
  model.add_string(field::Model::kProducerName, "netfold");
  writeGraph({model, field::Model::kGraph}, graph);
  writeOpset({model, field::Model::kOpsetImport}, "", kOpset);
  if (usesContrib(graph)) writeOpset({model, field::Model::kOpsetImport}, kContribDomain, 1);
  for (const auto& [key, value] : metadata) {
    pbf_writer entry(model, field::Model::kMetadataProps);
    entry.add_string(field::Entry::kKey, key);
    entry.add_string(field::Entry::kValue, value);
  }
  return Buffer::copyOf({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

}  // namespace netfold::onnx::out
