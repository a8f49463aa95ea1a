// An ONNX model about to be written: the messages of onnx.proto that an export needs.
#pragma once

#include <map>

#include "ops/attributes.h"
#include "ops/tensor_type.h"

namespace netfold::onnx::out {

using Names = std::vector<std::string>;

struct GraphMessage;

struct NodeMessage {
  std::string opType;
  std::string name;
  Names inputs;
  Names outputs;
  Attributes attributes;
  std::vector<std::pair<std::string, Names>> stringLists;
  std::vector<std::pair<std::string, std::shared_ptr<GraphMessage>>> graphs;
  /// Whether the operator is one of onnxruntime's own, in the domain com.microsoft.
  bool isContrib = false;
};

struct GraphMessage {
  std::string name;
  std::vector<std::pair<std::string, TensorType>> inputs;
  std::vector<std::pair<std::string, TensorType>> outputs;
  std::vector<std::pair<std::string, Tensor>> initializers;
  std::vector<NodeMessage> nodes;
};

/// Throws ErrorCode::LimitExceeded past protobuf's 2 GiB.
Buffer serialize(const GraphMessage& graph, const std::map<std::string, std::string>& metadata);

}  // namespace netfold::onnx::out
