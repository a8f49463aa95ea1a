#include "rewrite/worklist.h"

#include <deque>
#include <unordered_set>

namespace netfold {
namespace {

/// Folding replaces weights. After about this many bytes, the old ones are freed without waiting for the pass to end.
constexpr uint64_t kBytesBetweenCollections = 16 << 20;

/// The size of the constants that only this node reads.
uint64_t ownWeightBytesOf(const Node& node) {
  uint64_t bytes = 0;
  for (const Value* operand : node.operands()) {
    if (operand->constant() != nullptr && operand->uses().size() == 1) bytes += operand->constant()->buffer().size();
  }
  return bytes;
}

}  // namespace

void rewriteGreedily(Graph& graph, const std::function<void(Node*, Rewriter&)>& visit) {
  const std::vector<Node*> nodes = graph.nodes();
  std::deque<Node*> batch(nodes.begin(), nodes.end());
  std::deque<Node*> touched;
  std::unordered_set<const Node*> waiting;
  uint64_t touchedBytes = 0;
  Rewriter rewriter(graph);
  rewriter.onTouched = [&](Node* node) {
    if (!waiting.insert(node).second) return;
    touched.push_back(node);
    touchedBytes += ownWeightBytesOf(*node);
  };
  const auto isErased = [](const Node* node) { return node->isErased(); };
  while (!batch.empty()) {
    Node* node = batch.front();
    batch.pop_front();
    if (!node->isErased()) visit(node, rewriter);
    if (touchedBytes >= kBytesBetweenCollections) {
      touchedBytes = 0;
      std::erase_if(batch, isErased);
      std::erase_if(touched, isErased);
      std::erase_if(waiting, isErased);
      graph.collectGarbage();
    }
    if (batch.empty()) {
      batch.swap(touched);
      waiting = std::unordered_set<const Node*>();
    }
  }
}

size_t countNestedNodes(Graph& graph) {
  size_t count = 0;
  for (const Graph* nested : nestedGraphs(graph)) count += nested->nodeCount();
  return count;
}

}  // namespace netfold
