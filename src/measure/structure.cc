#include "measure/structure.h"

#include <algorithm>

#include "ir/op_facts.h"
#include "ops/heads.h"

namespace netfold {

const Value* beforeMovers(const Value* value) {
  while (value->producer() != nullptr && copiesFirstOperand(*value->producer())) value = value->producer()->operand(0);
  return value;
}

size_t channelsOf(const Value& value) {
  constexpr int64_t kMostChannels = 65'536;
  const std::optional<Dims>& dims = value.type().dims;
  if (!dims || dims->empty() || !dims->back().isStatic()) return 1;
  const int64_t size = dims->back().value();
  return size > 0 && size <= kMostChannels ? static_cast<size_t>(size) : 1;
}

bool hasWeights(const Node& node) {
  if (node.has(kWeighted) || node.has(kRecurrent)) return true;
  for (const auto& region : node.regions()) {
    const std::vector<Node*> inner = region->nodes();
    if (std::any_of(inner.begin(), inner.end(), [](const Node* each) { return hasWeights(*each); })) return true;
  }
  return false;
}

bool holdsAngles(const Value* value) {
  return std::ranges::any_of(value->uses(), [](const Use& use) {
    if (use.user == nullptr) return false;
    if (use.user->is(ops::Rotary)) return use.index > 0;
    return use.user->has(kMovesData) && holdsAngles(use.user->result());
  });
}

std::vector<Node*> nodesBefore(const Values& values, const Graph& graph) {
  std::unordered_set<const Node*> needed;
  for (const Value* value : values) needed.insert(value->producer());
  std::vector<Node*> nodes = graph.nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!needed.contains(*node)) continue;
    for (const Value* operand : (*node)->operands()) needed.insert(operand->producer());
  }
  std::erase_if(nodes, [&](const Node* node) { return !needed.contains(node); });
  return nodes;
}

std::unordered_set<const Node*> nodesBeforeWeights(const Graph& graph) {
  std::unordered_set<const Node*> found;
  const std::vector<Node*> nodes = graph.nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!hasWeights(**node) && !found.contains(*node)) continue;
    for (const Value* operand : (*node)->operands()) found.insert(operand->producer());
  }
  return found;
}

}  // namespace netfold
