#include "measure/structure.h"

#include "ir/constants.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/recurrent.h"

namespace netfold {

bool isAny(const Node& node, std::initializer_list<const OpDef*> defs) {
  return std::any_of(defs.begin(), defs.end(), [&](const OpDef* def) { return node.is(*def); });
}

bool multipliesByWeights(const Node& node) { return isAny(node, {&ops::Conv, &ops::ConvTranspose, &ops::Linear}); }
bool isRecurrent(const Node& node) { return isAny(node, {&ops::RNN, &ops::GRU, &ops::LSTM}); }

bool isMover(const Node& node) {
  if (node.is(ops::Pad)) return node.operand(2) == nullptr || constantScalar(node.operand(2)) == 0.0F;
  return node.op().has(kMovesData) && !node.is(ops::Concat);
}

const Value* beforeMovers(const Value* value) {
  while (value->producer() != nullptr && isMover(*value->producer())) value = value->producer()->operand(0);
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
  if (multipliesByWeights(node) || isRecurrent(node)) return true;
  for (const auto& region : node.regions()) {
    const std::vector<Node*> inner = region->nodes();
    if (std::any_of(inner.begin(), inner.end(), [](const Node* each) { return hasWeights(*each); })) return true;
  }
  return false;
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
