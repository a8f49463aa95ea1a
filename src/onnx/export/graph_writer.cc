#include "onnx/export/graph_writer.h"

#include <algorithm>

#include "base/checked.h"
#include "base/encoding.h"
#include "ir/encodings.h"
#include "onnx/proto.h"

namespace netfold::onnx::out {
namespace {

Shape shapeOfScales(const Quantization& quantization, Shape tensor) {
  if (quantization.isPerTensor()) return {};
  if (quantization.blockSize == 0) return {std::ssize(quantization.scales)};
  int64_t& blocks = tensor[static_cast<size_t>(quantization.axis)];
  blocks = divideRoundingUp<int64_t>(blocks, quantization.blockSize);
  return tensor;
}

auto asUnsigned(const auto& typeOrTensor) { return withSignOf(DType::UInt8, typeOrTensor); }

void renameValues(GraphMessage& graph, const std::unordered_map<std::string, std::string>& newNames) {
  for (NodeMessage& node : graph.nodes) {
    for (Names* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) {
        if (const auto found = newNames.find(name); found != newNames.end()) name = found->second;
      }
    }
    for (auto& nested : node.graphs) renameValues(*nested.second, newNames);
  }
}

}  // namespace

GraphWriter::GraphWriter(ModelState& state, const std::string& name) : state_(state) { message_.name = name; }

std::string GraphWriter::unique(std::unordered_set<std::string>& taken, const std::string& stem) {
  std::string name = stem;
  while (name.empty() || !taken.insert(name).second) name = concat(stem, '_', state_.nextSuffix++);
  return name;
}

ElementType GraphWriter::typeInFile(const Value& value) const {
  return state_.hasUnsignedValues ? asUnsigned(value.type().element) : value.type().element;
}

TensorType GraphWriter::declaredType(const Value& value) const {
  return {value.dtype() == DType::Float32 ? state_.floatType : typeInFile(value).storage(), value.type().dims};
}

void GraphWriter::addInput(const Value& input, const std::string& name) {
  const std::string chosen = name.empty() ? unique(state_.valueNames, "input") : name;
  message_.inputs.emplace_back(chosen, declaredType(input));
  if (input.defaultValue) message_.initializers.emplace_back(chosen, *input.defaultValue);
  bind(input, chosen);
}

void GraphWriter::bind(const Value& value, std::string name) { stored_[&value] = std::move(name); }

void GraphWriter::bindReal(const Value& value, const std::string& name) {
  const ElementType type = typeInFile(value);
  if (type.isQuantized()) {
    if (type.storage() == DType::Int32) fail(ErrorCode::UnsupportedFeature, "ONNX cannot quantize to int32");
    bind(value, convert("QuantizeLinear", name, type, value.type().staticShape().value_or(Shape())));
  } else {
    bind(value, type.isEncoded() && state_.floatType != DType::Float16 ? cast(name, DType::Float16) : name);
  }
}

std::string GraphWriter::stored(const Value* value) {
  if (const Tensor* constant = value->constant(); constant != nullptr && !stored_.contains(value)) {
    bind(*value, initializer(state_.hasUnsignedValues ? asUnsigned(*constant) : *constant, value->name));
  }
  return stored_.at(value);
}

std::string GraphWriter::real(const Value* value) {
  std::string& name = real_[value];
  if (name.empty()) name = decode(stored(value), typeInFile(*value), value->type().staticShape().value_or(Shape()));
  return name;
}

Names GraphWriter::reals(std::span<Value* const> values) {
  Names names;
  for (const Value* value : values) names.push_back(real(value));
  return names;
}

std::string GraphWriter::constant(const Tensor& tensor) {
  const Tensor inFile = state_.hasUnsignedWeights ? asUnsigned(tensor) : tensor;
  return decode(initializer(inFile, {}), inFile.type(), inFile.shape());
}

std::string GraphWriter::initializer(const Tensor& tensor, const std::string& stem) {
  const bool narrows = tensor.dtype() == DType::Float32 && state_.floatType == DType::Float16;
  return message_.initializers
      .emplace_back(unique(state_.valueNames, stem.empty() ? "constant" : stem),
                    narrows ? fromFloats(DType::Float16, tensor.shape(), tensor.elements<float>()) : tensor)
      .first;
}

std::string GraphWriter::decode(const std::string& name, const ElementType& type, const Shape& shape) {
  if (type.isQuantized()) return convert("DequantizeLinear", name, type, shape);
  return type.isEncoded() && state_.floatType != DType::Float16 ? cast(name, DType::Float32) : name;
}

std::string GraphWriter::convert(std::string_view opType, const std::string& name, const ElementType& type,
                                 const Shape& shape) {
  const Quantization& quantization = *type.quantization();
  const Shape scales = shapeOfScales(quantization, shape);
  Ints zeroPoints(quantization.scales.size());
  for (size_t i = 0; i < zeroPoints.size(); ++i) zeroPoints[i] = quantization.zeroPoint(i);
  Attributes attributes;
  if (!quantization.isPerTensor()) attributes.push_back({"axis", int64_t{quantization.axis}});
  if (quantization.blockSize > 0) attributes.push_back({"block_size", int64_t{quantization.blockSize}});
  return add(opType,
             {name, initializer(Tensor::of(scales, quantization.scales), "scale"),
              initializer(fromInts(type.storage(), scales, zeroPoints), "zero_point")},
             attributes);
}

NodeMessage& GraphWriter::addNode(std::string_view opType, Names inputs, Attributes attributes, size_t outputCount) {
  const bool isTaken = state_.nodeNames.contains(stem_);
  const std::string stem = stem_.empty() ? std::string(opType) : isTaken ? concat(stem_, '/', opType) : stem_;
  NodeMessage node{std::string(opType), unique(state_.nodeNames, stem), std::move(inputs), {}, std::move(attributes)};
  while (node.outputs.size() < outputCount) node.outputs.push_back(unique(state_.valueNames, node.name + "_output"));
  return message_.nodes.emplace_back(std::move(node));
}

NodeMessage& GraphWriter::addContrib(std::string_view opType, Names inputs, Attributes attributes, size_t outputCount) {
  NodeMessage& node = addNode(opType, std::move(inputs), std::move(attributes), outputCount);
  node.isContrib = true;
  return node;
}

std::string GraphWriter::add(std::string_view opType, Names inputs, Attributes attributes) {
  return addNode(opType, std::move(inputs), std::move(attributes), 1).outputs[0];
}

std::string GraphWriter::cast(const std::string& name, DType dtype) {
  return add("Cast", {name}, {{"to", static_cast<int64_t>(dataTypeOf(dtype))}});
}

std::string GraphWriter::clamp(std::string name, ops::Clamp bounds, const Value& result) {
  const ElementType& type = result.type().element;
  if (bounds.isNone() || (hasOneScale(type) && impliesClamp(type, bounds))) return name;
  if (bounds == ops::Clamp{.min = 0}) return add("Relu", {std::move(name)});
  return add("Clip", {std::move(name), scalar(bounds.min), scalar(bounds.max)});
}

GraphMessage GraphWriter::finish(const Values& outputs, const Names& names) {
  stem_.clear();
  std::unordered_set<std::string> renamable;
  for (const NodeMessage& node : message_.nodes) renamable.insert(node.outputs.begin(), node.outputs.end());
  std::unordered_map<std::string, std::string> newNames;
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::string holder = stored(outputs[i]);
    const bool isNamed = i < names.size();
    // An output must come from a node of this graph, and a node's output has one name.
    if (renamable.erase(holder) == 0 && (!isNamed || names[i] != holder)) holder = add("Identity", {holder});
    if (isNamed) newNames[holder] = names[i];
    message_.outputs.emplace_back(isNamed ? names[i] : holder, declaredType(*outputs[i]));
  }
  renameValues(message_, newNames);
  return std::move(message_);
}

}  // namespace netfold::onnx::out
