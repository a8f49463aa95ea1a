// Cancels the transposes that the importer wraps around channels-last operators.
//
// Many operators work as well on permuted axes: f(T(x)) = T(f'(x)). Moving a set of such nodes to another layout
// cancels the transposes at its border that lead there, and adds some where there were none. A move is made only if
// it lowers the cost of all transposes, or keeps it and sends them downstream. That is judged from the move's border
// alone, and two moves may each seem to pay for undoing the other. So the pass first does a dry run on a copy.

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "ir/permutation.h"
#include "ops/movement.h"
#include "passes/layout/cost.h"
#include "passes/layout/relayout.h"
#include "passes/layout/transposes.h"
#include "passes/passes.h"

namespace netfold {
namespace {

using namespace layout;

using Nodes = std::vector<Node*>;

constexpr size_t kMaxIdleSweeps = 12;

/// The largest sets of nodes that must share a layout to need no transpose between them. Each is in graph order.
std::vector<Nodes> connectedSets(const Graph& graph) {
  const Nodes nodes = graph.nodes();
  std::vector<size_t> leaders(nodes.size());
  const auto leaderOf = [&](size_t index) {
    while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
    return index;
  };
  std::unordered_map<const Value*, size_t> firstMember;
  std::vector<size_t> members;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::optional<size_t> rank = relayoutRank(*nodes[i]);
    if (!rank) continue;
    members.push_back(leaders[i] = i);
    Values touched = dataOperands(*nodes[i]);
    for (Value* result : nodes[i]->results()) touched.push_back(result);
    for (const Value* value : touched) {
      if (value->constant() != nullptr || !value->type().hasRank(*rank)) continue;
      leaders[leaderOf(i)] = leaderOf(firstMember.emplace(value, i).first->second);
    }
  }
  std::vector<Nodes> sets;
  std::unordered_map<size_t, size_t> setOfLeader;
  for (const size_t i : members) {
    const size_t set = setOfLeader.emplace(leaderOf(i), sets.size()).first->second;
    sets.resize(std::max(sets.size(), set + 1));
    sets[set].push_back(nodes[i]);
  }
  return sets;
}

class LayoutPlanner {
 public:
  /// Without a context it is a dry run, which reports nothing.
  LayoutPlanner(Graph& graph, PassContext* context) : graph_(graph), context_(context), rewriter_(graph) {}

  /// Tells whether it changed anything.
  bool sweep() {
    const size_t before = rewriter_.changeCount();
    for (Node* node : graph_.nodes()) settle(node);
    for (const Nodes& set : connectedSets(graph_)) moveIfBetter(set);
    if (before != rewriter_.changeCount()) return true;
    // Where moving a whole set saves nothing, moving its first nodes may: a batch norm must still meet its convolution.
    for (Node* node : graph_.nodes()) {
      if (!node->isErased() && relayoutRank(*node)) moveIfBetter({node});
    }
    return before != rewriter_.changeCount();
  }

 private:
  void tell(std::string_view rule, std::string message, const Sources& sources) const {
    if (context_ != nullptr) context_->changed(rule, std::move(message), sources);
  }

  void settle(Node* node) {
    if (!node->is(ops::Transpose)) return;
    const size_t before = rewriter_.changeCount();
    const Sources sources(node->sources.first());
    settleTranspose(rewriter_, node);
    if (rewriter_.changeCount() != before) tell("merge-transposes", "merged or moved a transpose", sources);
  }

  void moveIfBetter(const Nodes& set) {
    if (std::any_of(set.begin(), set.end(), [](const Node* node) { return node->isErased() || !node->hasUses(); }))
      return;
    const std::optional<Move> move = bestMove(set);
    if (!move) return;
    Sources moved;
    Nodes added;
    rewriter_.onTouched = [&](Node* node) {
      if (isPlainTranspose(node)) added.push_back(node);
    };
    for (Node* node : set) {
      moved.merge(Sources(node->sources.first()));
      relayout(rewriter_, node, move->perm, move->sources);
    }
    rewriter_.onTouched = nullptr;
    for (Node* node : added) settleTranspose(rewriter_, node);
    tell("move-layout", concat("now computed with its axes in the order ", Shape(inverse(move->perm))), moved);
  }

  Graph& graph_;
  PassContext* context_;
  Rewriter rewriter_;
};

/// All the sweeps that change something or, if they go round in circles, those up to the cheapest layout.
size_t sweepsWorthMaking(const Graph& graph) {
  const std::unique_ptr<Graph> copy = graph.clone();
  LayoutPlanner dryRun(*copy, nullptr);
  int64_t lowestCost = totalCost(*copy);
  size_t best = 0;
  for (size_t made = 0; made < best + kMaxIdleSweeps; ++made) {
    if (!dryRun.sweep()) return made;
    const int64_t cost = totalCost(*copy);
    if (cost < lowestCost) best = made + 1;
    lowestCost = std::min(lowestCost, cost);
  }
  return best;
}

void layOut(Graph& graph, PassContext& context) {
  const Nodes nodes = graph.nodes();
  if (std::none_of(nodes.begin(), nodes.end(), isPlainTranspose)) return;
  LayoutPlanner planner(graph, &context);
  for (size_t left = sweepsWorthMaking(graph); left > 0; --left) planner.sweep();
}

}  // namespace

Pass layoutPass() {
  return {.name = "channels-last",
          .description = "Keeps tensors channels-last between spatial operators, and cancels the transposes",
          .toFixedPoint = true,
          .run = [](PassContext& context) { context.forEachGraph([&](Graph& graph) { layOut(graph, context); }); },
          .rules = {"merge-transposes", "move-layout"}};
}

}  // namespace netfold
