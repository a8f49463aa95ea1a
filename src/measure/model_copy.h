#pragma once

#include <unordered_map>

#include "ir/model.h"

namespace netfold {

/// A model made from another, which knows what each of the original's nodes and values became.
class ModelCopy {
 public:
  explicit ModelCopy(const Model& original);
  /// Of a run of neighbouring nodes alone. Its inputs are the values that they read from elsewhere, named by their
  /// positions in `inputs`. It has no outputs yet.
  ModelCopy(std::span<Node* const> nodes, const Values& inputs);

  Model model;

  Graph& graph() const { return *model.method().graph; }
  Node* of(const Node* original) const { return nodes_.at(original); }
  /// Not for constants.
  Value* of(const Value* original) const { return values_.at(original); }
  /// Makes the copies of these values further outputs.
  void tap(const Values& originals);
  /// Notes that a node's copy is now this one.
  void pair(const Node& original, Node& copy);

 private:
  void pair(const Graph& original, const Graph& copy);

  std::unordered_map<const Node*, Node*> nodes_;
  std::unordered_map<const Value*, Value*> values_;
};

}  // namespace netfold
