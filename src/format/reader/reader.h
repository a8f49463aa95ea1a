// Reads a .nfm file into plain structs, which the runtime loads and the importer turns into IR.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/state_pair.h"
#include "format/reader/parts.h"
#include "ops/apply.h"

namespace netfold::format {

/// The values of a graph are numbered from 0: its inputs, then its constants, then each node's results.
using ValueId = uint32_t;

struct Input {
  std::string name;
  /// Means nothing in a region, whose inputs take their types from the node's operands.
  TensorType type;
  std::optional<Tensor> defaultValue;
};

struct Constant {
  std::string name;
  Tensor tensor;
  bool overridable = false;
};

struct Graph;

struct Node {
  Op op;
  std::vector<ValueId> operands;
  std::vector<std::string> resultNames;
  Encoding encoding;
  std::vector<Graph> regions;
  std::vector<std::string> sources;
  /// Those whose value is text: this release knows no others.
  Attributes hints;
};

struct Graph {
  std::vector<Input> inputs;
  std::vector<Constant> constants;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;
};

struct Output {
  std::string name;
  TensorType type;
};

struct Method {
  std::string name;
  Graph graph;
  std::vector<Output> outputs;
  /// Whoever uses a pair checks that its ports are there.
  std::vector<StatePair> state;
};

struct File {
  /// At least one.
  std::vector<Method> methods;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> passes;
};

/// Checks every index, tensor shape and count of operands and regions. Whether a node's operands have types that suit
/// it is left to `inferResults`.
File read(const Parts& parts);
/// The tensors view `file`.
inline File read(const Buffer& file) { return read(split(file)); }

}  // namespace netfold::format
