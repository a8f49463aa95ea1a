#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/graph.h"
#include "onnx/export/document.h"
#include "ops/clamp.h"

namespace netfold::onnx::out {

/// What all the graphs of one model share.
struct ModelState {
  /// Float16 for a model that is float16 throughout.
  DType floatType = DType::Float32;
  /// Whether quantized int8 is written as uint8, with 128 added to codes and zero points alike: in the weights of
  /// layers, and in all other values.
  bool hasUnsignedWeights = false;
  bool hasUnsignedValues = false;
  /// Whether a layer does, so that the file needs onnxruntime's own operators: see blocks.h.
  bool multipliesInt4 = false;
  /// What holds each matrix that was written for those.
  std::unordered_map<const Value*, Names> blocks;
  std::unordered_set<std::string> valueNames;
  std::unordered_set<std::string> nodeNames;
  size_t nextSuffix = 1;
};

/// Builds the message of one graph. An ONNX value holds what an IR value stores, so an encoded one is decoded by a
/// node where it is read, and encoded by another where it is made: that is the QDQ form.
class GraphWriter {
 public:
  GraphWriter(ModelState& state, const std::string& name);

  ModelState& state() const { return state_; }

  /// With `name` as it is if it is not empty.
  void addInput(const Value& input, const std::string& name = {});
  /// Says which ONNX value holds an IR value as stored.
  void bind(const Value& value, std::string name);
  /// Binds a value to its real numbers, encoding them if its type asks.
  void bindReal(const Value& value, const std::string& name);
  /// New nodes are named after this one's source.
  void startNode(const Node& node) { stem_ = node.sources.first(); }
  /// Outputs that `names` does not cover get fresh ones.
  GraphMessage finish(const Values& outputs, const Names& names = {});

  std::string stored(const Value* value);
  std::string real(const Value* value);
  Names reals(std::span<Value* const> values);
  /// The real numbers of a constant, which stays encoded in the file.
  std::string constant(const Tensor& tensor);
  std::string ints(const Ints& values) { return constant(Tensor::list(values)); }
  std::string scalar(float value) { return constant(Tensor::scalar(value)); }

  /// Valid until the next node is added.
  NodeMessage& addNode(std::string_view opType, Names inputs, Attributes attributes, size_t outputCount);
  /// The same for one of onnxruntime's own operators.
  NodeMessage& addContrib(std::string_view opType, Names inputs, Attributes attributes, size_t outputCount = 1);
  std::string add(std::string_view opType, Names inputs, Attributes attributes = {});
  std::string cast(const std::string& name, DType dtype);
  /// Adds nothing where rounding into `result`'s type clamps as much.
  std::string clamp(std::string name, ops::Clamp bounds, const Value& result);

 private:
  std::string unique(std::unordered_set<std::string>& taken, const std::string& stem);
  std::string initializer(const Tensor& tensor, const std::string& stem);
  std::string convert(std::string_view opType, const std::string& name, const ElementType& type, const Shape& shape);
  std::string decode(const std::string& name, const ElementType& type, const Shape& shape);
  ElementType typeInFile(const Value& value) const;
  TensorType declaredType(const Value& value) const;

  ModelState& state_;
  GraphMessage message_;
  std::string stem_;
  std::unordered_map<const Value*, std::string> stored_;
  std::unordered_map<const Value*, std::string> real_;
};

}  // namespace netfold::onnx::out
