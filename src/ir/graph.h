// The IR: a graph in SSA form whose nodes stand in the order in which they run.
// Importers add to it with a Builder, and passes change it with a Rewriter.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/sources.h"
#include "ops/apply.h"

namespace netfold {

class Graph;
class Node;
class Value;
enum Fact : uint32_t;

using Values = std::vector<Value*>;
using Regions = std::vector<std::unique_ptr<Graph>>;

struct Use {
  /// Null where the use is an output of the graph.
  Node* user;
  /// Which operand, or which output.
  size_t index;
};

/// An input, a constant, or a result of a node.
class Value {
 public:
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  const ValueInfo& info() const { return info_; }
  const TensorType& type() const { return info_.type; }
  DType dtype() const { return type().dtype(); }
  /// Null unless this is a constant.
  const Tensor* constant() const { return info_.constant ? &*info_.constant : nullptr; }

  Graph& graph() const { return *graph_; }
  /// Null for an input or a constant.
  Node* producer() const { return producer_; }
  /// The producer if it is that operator, else null.
  Node* producer(const OpDef& def) const;
  bool isInput() const { return producer_ == nullptr && !info_.constant; }

  /// In no particular order. A node that reads the value twice has two.
  std::span<const Use> uses() const { return uses_; }
  /// The node that has the only use, else null. Being an output is a use.
  Node* onlyUser() const { return uses_.size() == 1 ? uses_[0].user : nullptr; }

  /// What the source model called it. Perhaps empty; unique only among a method's inputs.
  std::string name;
  /// For a constant: the source model lets callers feed another value in its place. Freezing settles that.
  bool overridable = false;
  /// For a method's input: what it holds when it is not fed.
  std::optional<Tensor> defaultValue;

 private:
  friend class Graph;
  Value(Graph& graph, Node* producer, ValueInfo info) : graph_(&graph), producer_(producer), info_(std::move(info)) {}

  Graph* graph_;
  Node* producer_;
  ValueInfo info_;
  std::vector<Use> uses_;
};

/// What a node needs besides its operator and operands.
struct NodeOptions {
  Encoding encoding;
  /// Their inputs take their types from the node's operands.
  Regions regions;
  Sources sources;
};

class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  const Op& op() const { return op_; }
  bool is(const OpDef& def) const { return op_.is(def); }
  bool isAnyOf(const auto&... defs) const { return (is(defs) || ...); }
  bool has(Trait trait) const { return op_.has(trait); }
  /// See ir/op_facts.h.
  bool has(Fact fact) const;
  template <class Attrs>
  const Attrs& attrs(const OpKind<Attrs>& kind) const {
    return op_.attrs(kind);
  }
  /// See ops/apply.h.
  const Encoding& encoding() const { return encoding_; }

  const Values& operands() const { return operands_.values; }
  /// Null past the last, which is how an optional operand is absent.
  Value* operand(size_t index) const { return index < operands().size() ? operands()[index] : nullptr; }
  size_t resultCount() const { return results_.size(); }
  Value* result(size_t index = 0) const { return results_[index].get(); }
  Values results() const;
  bool hasUses() const;
  const Regions& regions() const { return regions_; }

  Graph& graph() const { return *graph_; }
  /// Null after the last.
  Node* next() const { return next_; }
  /// An erased node can be asked this, and for its operator and sources, until its graph collects garbage.
  bool isErased() const { return erased_; }

  Sources sources;
  /// Advice to the runtime, which cannot change an answer. It is lost when the node is rewritten.
  Attributes hints;

 private:
  friend class Graph;
  /// Values, each with the position of this use in its use list, so that dropping a use takes constant time.
  struct UseList {
    Values values;
    std::vector<size_t> positions;
  };
  Node(Graph& graph, Op op, NodeOptions options);

  Graph* graph_;
  Op op_;
  Encoding encoding_;
  UseList operands_;
  std::vector<std::unique_ptr<Value>> results_;
  Regions regions_;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  bool erased_ = false;
};

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// Shares the constants' data.
  std::unique_ptr<Graph> clone() const;

  Values inputs() const;
  const Values& outputs() const { return outputs_.values; }
  /// In order. A copy, so the graph may change meanwhile: skip what `isErased`.
  std::vector<Node*> nodes() const;
  Node* firstNode() const { return first_; }
  size_t nodeCount() const { return nodeCount_; }
  bool hasControlFlow() const { return controlFlowCount_ > 0; }
  /// Those in use, in the order of their first use.
  Values constants() const;
  /// The node whose region this is, or null.
  Node* parent() const { return parent_; }

  Value* addInput(std::string name, TensorType type);
  /// Leaves the nodes' types as they were: call `inferTypes` afterwards.
  void setInputType(Value* input, TensorType type);
  /// It must be unused.
  void eraseInput(size_t index);
  Value* addConstant(const Tensor& tensor, std::string name = {});
  void addOutput(Value* value);
  void eraseOutput(size_t index);

  /// Adds a node before another, or at the end if that is null. If its operands do not fit, this throws an error that
  /// names its source and leaves the graph as it was.
  Node* insert(Node* before, Op op, const Values& operands, NodeOptions options = {});
  /// Its results must be unused.
  void erase(Node* node);
  /// Points one use at another value. Types are not inferred again.
  void redirect(Use use, Value* value);
  /// Hands over a node's regions, to build its replacement with. The node must then be erased.
  static Regions takeRegions(Node* node);

  /// Infers a node's results again, or every node's. Tells whether any changed.
  static bool inferTypes(Node* node);
  bool inferTypes();
  /// Frees erased nodes and unused constants, in regions too. Pointers to them die.
  void collectGarbage();

 private:
  Node::UseList& useListOf(Node* user) { return user == nullptr ? outputs_ : user->operands_; }
  void attach(Use use, Value* value);
  void detach(Use use);
  void appendUse(Node* user, Value* value);
  Node* link(Node* before, std::unique_ptr<Node> node, const Values& operands, std::vector<ValueInfo> results);

  std::vector<std::unique_ptr<Value>> inputs_;
  std::vector<std::unique_ptr<Value>> constants_;
  /// In the order of creation, erased ones included.
  std::vector<std::unique_ptr<Node>> storage_;
  Node::UseList outputs_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  size_t nodeCount_ = 0;
  size_t controlFlowCount_ = 0;
  /// What `nodes` last gave, until a change. Walking a large graph's list misses the cache at every node.
  mutable std::vector<Node*> order_;
  Node* parent_ = nullptr;
};

/// The graph and all the regions within it, outer ones first.
std::vector<Graph*> nestedGraphs(Graph& graph);

}  // namespace netfold
