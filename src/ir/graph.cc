#include "ir/graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "ir/inference.h"

namespace netfold {
namespace {

Values pointersTo(const std::vector<std::unique_ptr<Value>>& owners) {
  Values values;
  values.reserve(owners.size());
  for (const auto& owner : owners) values.push_back(owner.get());
  return values;
}

}  // namespace

Node* Value::producer(const OpDef& def) const {
  return producer_ != nullptr && producer_->is(def) ? producer_ : nullptr;
}

Node::Node(Graph& graph, Op op, NodeOptions options)
    : sources(std::move(options.sources)),
      graph_(&graph),
      op_(std::move(op)),
      encoding_(std::move(options.encoding)),
      regions_(std::move(options.regions)) {}

Values Node::results() const { return pointersTo(results_); }

bool Node::hasUses() const {
  return std::any_of(results_.begin(), results_.end(), [](const auto& result) { return !result->uses().empty(); });
}

std::unique_ptr<Graph> Graph::clone() const {
  auto copy = std::make_unique<Graph>();
  std::unordered_map<const Value*, Value*> copies;
  copies.reserve(inputs_.size() + constants_.size() + nodeCount_);
  const auto adopt = [&](const Value* original, Value* twin) {
    twin->name = original->name;
    twin->overridable = original->overridable;
    twin->defaultValue = original->defaultValue;
    copies[original] = twin;
  };
  for (const auto& input : inputs_) adopt(input.get(), copy->addInput({}, input->type()));
  for (const Value* constant : constants()) adopt(constant, copy->addConstant(*constant->constant()));

  for (const Node* node = first_; node != nullptr; node = node->next_) {
    NodeOptions options{.encoding = node->encoding_, .sources = node->sources};
    for (const auto& region : node->regions_) options.regions.push_back(region->clone());
    Values operands;
    for (const Value* operand : node->operands()) operands.push_back(copies.at(operand));
    std::vector<ValueInfo> results;
    for (const auto& result : node->results_) results.push_back(result->info_);
    std::unique_ptr<Node> twin(new Node(*copy, node->op_, std::move(options)));
    twin->hints = node->hints;
    const Node* linked = copy->link(nullptr, std::move(twin), operands, std::move(results));
    for (size_t i = 0; i < node->resultCount(); ++i) adopt(node->result(i), linked->result(i));
  }
  for (const Value* output : outputs()) copy->addOutput(copies.at(output));
  return copy;
}

Values Graph::inputs() const { return pointersTo(inputs_); }

std::vector<Node*> Graph::nodes() const {
  if (order_.empty()) {
    for (Node* node = first_; node != nullptr; node = node->next_) order_.push_back(node);
  }
  return order_;
}

Values Graph::constants() const {
  Values constants;
  std::unordered_set<const Value*> seen;
  seen.reserve(constants_.size());
  const auto collect = [&](const Values& values) {
    for (Value* value : values) {
      if (value->constant() != nullptr && seen.insert(value).second) constants.push_back(value);
    }
  };
  for (const Node* node = first_; node != nullptr; node = node->next_) collect(node->operands());
  collect(outputs());
  return constants;
}

Value* Graph::addInput(std::string name, TensorType type) {
  if (type.dims) checkRank(type.dims->size());
  Value* input = inputs_.emplace_back(new Value(*this, nullptr, {std::move(type)})).get();
  input->name = std::move(name);
  return input;
}

void Graph::setInputType(Value* input, TensorType type) {
  invariant(input->graph_ == this && input->isInput(), "only an input's type is set");
  input->info_ = {std::move(type)};
}

void Graph::eraseInput(size_t index) {
  invariant(inputs_[index]->uses_.empty(), "an erased input is unused");
  inputs_.erase(inputs_.begin() + static_cast<ptrdiff_t>(index));
}

Value* Graph::addConstant(const Tensor& tensor, std::string name) {
  Value* constant = constants_.emplace_back(new Value(*this, nullptr, ValueInfo::of(tensor))).get();
  constant->name = std::move(name);
  return constant;
}

void Graph::addOutput(Value* value) { appendUse(nullptr, value); }

void Graph::eraseOutput(size_t index) {
  for (size_t i = index; i + 1 < outputs().size(); ++i) redirect({nullptr, i}, outputs()[i + 1]);
  detach({nullptr, outputs().size() - 1});
  outputs_.values.pop_back();
  outputs_.positions.pop_back();
}

Node* Graph::insert(Node* before, Op op, const Values& operands, NodeOptions options) {
  invariant(before == nullptr || (before->graph_ == this && !before->erased_), "nodes go before a live node");
  for (const Value* operand : operands) {
    invariant(operand != nullptr && operand->graph_ == this, "an operand is of its node's graph");
    invariant(operand->producer_ == nullptr || !operand->producer_->erased_, "an operand's producer is not erased");
  }
  if (nodeCount_ >= kMaxNodes) fail(ErrorCode::LimitExceeded, "the graph is over the limit of ", kMaxNodes, " nodes");
  std::vector<ValueInfo> results = inferNode(op, operands, options.encoding, options.regions, options.sources);
  std::unique_ptr<Node> node(new Node(*this, std::move(op), std::move(options)));
  return link(before, std::move(node), operands, std::move(results));
}

Node* Graph::link(Node* before, std::unique_ptr<Node> owner, const Values& operands, std::vector<ValueInfo> results) {
  Node* node = storage_.emplace_back(std::move(owner)).get();
  for (Value* operand : operands) appendUse(node, operand);
  for (ValueInfo& result : results) node->results_.emplace_back(new Value(*this, node, std::move(result)));
  for (const auto& region : node->regions_) region->parent_ = node;

  node->next_ = before;
  node->previous_ = before == nullptr ? last_ : before->previous_;
  (node->previous_ == nullptr ? first_ : node->previous_->next_) = node;
  (before == nullptr ? last_ : before->previous_) = node;
  ++nodeCount_;
  if (node->op_.has(kControlFlow)) ++controlFlowCount_;
  order_.clear();
  return node;
}

void Graph::erase(Node* node) {
  invariant(node->graph_ == this && !node->erased_ && !node->hasUses(), "an erased node is live and unused");
  for (size_t i = 0; i < node->operands().size(); ++i) detach({node, i});
  node->operands_ = {};
  (node->previous_ == nullptr ? first_ : node->previous_->next_) = node->next_;
  (node->next_ == nullptr ? last_ : node->next_->previous_) = node->previous_;
  node->erased_ = true;
  --nodeCount_;
  if (node->op_.has(kControlFlow)) --controlFlowCount_;
  order_.clear();
}

void Graph::redirect(Use use, Value* value) {
  detach(use);
  attach(use, value);
}

Regions Graph::takeRegions(Node* node) { return std::exchange(node->regions_, {}); }

void Graph::appendUse(Node* user, Value* value) {
  Node::UseList& list = useListOf(user);
  list.values.push_back(nullptr);
  list.positions.push_back(0);
  attach({user, list.values.size() - 1}, value);
}

void Graph::attach(Use use, Value* value) {
  invariant(value != nullptr && value->graph_ == this, "a value is used in its own graph");
  Node::UseList& list = useListOf(use.user);
  list.values[use.index] = value;
  list.positions[use.index] = value->uses_.size();
  value->uses_.push_back(use);
}

void Graph::detach(Use use) {
  const Node::UseList& list = useListOf(use.user);
  Value* value = list.values[use.index];
  const size_t position = list.positions[use.index];
  const Use last = value->uses_.back();
  value->uses_[position] = last;
  useListOf(last.user).positions[last.index] = position;
  value->uses_.pop_back();
}

bool Graph::inferTypes(Node* node) {
  std::vector<ValueInfo> results =
      inferNode(node->op_, node->operands(), node->encoding_, node->regions_, node->sources);
  invariant(results.size() == node->resultCount(), "a node keeps its number of results");
  bool changed = false;
  for (size_t i = 0; i < results.size(); ++i) {
    changed = changed || !isIdentical(results[i], node->results_[i]->info_);
    node->results_[i]->info_ = std::move(results[i]);
  }
  return changed;
}

bool Graph::inferTypes() {
  bool changed = false;
  for (Node* node = first_; node != nullptr; node = node->next_) changed = inferTypes(node) || changed;
  return changed;
}

void Graph::collectGarbage() {
  std::erase_if(storage_, [](const auto& node) { return node->erased_; });
  std::erase_if(constants_, [](const auto& constant) { return constant->uses_.empty(); });
  if (!hasControlFlow()) return;
  for (const auto& node : storage_) {
    for (const auto& region : node->regions_) region->collectGarbage();
  }
}

std::vector<Graph*> nestedGraphs(Graph& graph) {
  std::vector<Graph*> graphs{&graph};
  for (size_t i = 0; i < graphs.size(); ++i) {
    if (!graphs[i]->hasControlFlow()) continue;
    for (const Node* node = graphs[i]->firstNode(); node != nullptr; node = node->next()) {
      for (const auto& region : node->regions()) graphs.push_back(region.get());
    }
  }
  return graphs;
}

}  // namespace netfold
