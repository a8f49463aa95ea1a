#include "passes/layout/cost.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/op_facts.h"
#include "ir/permutation.h"
#include "ops/normalization.h"
#include "ops/shaping.h"
#include "passes/layout/relayout.h"
#include "passes/layout/transposes.h"

namespace netfold::layout {
namespace {

constexpr int kTransposeCost = 100;
/// One that keeps the elements' order ends as a reshape.
constexpr int kReshapeCost = 10;
/// A transpose beside a convolution or a pool keeps its neighbours from fusing into it.
constexpr int kBlocksFusionCost = 1;
/// `fuse-quantized` moves transposes from floats onto bytes, and from uint8 onto int8. Each step must outweigh the cost
/// above: then each of its moves lowers the cost too, and no move here undoes one.
constexpr int kUnsignedCost = 2 * kBlocksFusionCost;
constexpr int kUnquantizedCost = 2 * kUnsignedCost;
/// A softmax is fast only along the last axis.
constexpr int kStridedSoftmaxCost = 50;
constexpr size_t kMaxLayoutsTried = 4;

bool isSpatial(const Node* node) {
  return node != nullptr && node->has(kChannelsLast) && (node->has(kWeighted) || node->has(kPools));
}

int costOf(const ElementType& type) {
  if (!type.isQuantized()) return kUnquantizedCost;
  return type.storage() == DType::UInt8 ? kUnsignedCost : 0;
}

int costOf(const TensorType& operand, const Ints& perm, bool besideSpatial) {
  if (isIdentity(perm)) return 0;
  return (keepsOrder(operand, perm) ? kReshapeCost : kTransposeCost) + (besideSpatial ? kBlocksFusionCost : 0) +
         costOf(operand.element);
}

bool feedsSpatial(const Value& value) {
  return std::any_of(value.uses().begin(), value.uses().end(), [](const Use& use) { return isSpatial(use.user); });
}

TensorType inNewLayout(const TensorType& type, const Ints& perm) {
  Dims dims = *type.dims;
  dims.insert(dims.begin(), perm.size() - dims.size(), 1);
  return {type.element, permuted(dims, inverse(perm))};
}

/// The values that cross into and out of a set of nodes.
class Border {
 public:
  explicit Border(const std::vector<Node*>& set) : set_(set), members_(set.begin(), set.end()) {
    for (const Node* node : set) {
      for (const Value* operand : dataOperands(*node)) {
        if (usesInside_[operand]++ > 0 || operand->constant() != nullptr || suitsAnyLayout(*operand)) continue;
        if (!members_.contains(operand->producer())) inputs_.push_back(operand);
      }
    }
  }

  std::vector<Move> candidates(size_t rank) const {
    std::vector<Move> moves;
    const auto propose = [&](const Node& transpose, Ints perm) {
      const bool isNew = std::none_of(moves.begin(), moves.end(), [&](const Move& move) { return move.perm == perm; });
      if (isNew && perm.size() == rank && !isIdentity(perm)) {
        moves.push_back({std::move(perm), transpose.sources});
      }
    };
    for (const Value* input : inputs_) {
      if (isPlainTranspose(input->producer())) propose(*input->producer(), permutationOf(*input->producer()));
    }
    for (const Node* node : set_) {
      for (const Value* result : node->results()) {
        for (const Use& use : result->uses()) {
          if (isPlainTranspose(use.user)) propose(*use.user, inverse(permutationOf(*use.user)));
        }
      }
    }
    // Readers stand in no particular order, and a dry run must choose as the real run does.
    std::stable_sort(moves.begin(), moves.end(), [](const Move& a, const Move& b) { return a.perm < b.perm; });
    moves.resize(std::min(moves.size(), kMaxLayoutsTried));
    return moves;
  }

  /// Whether the move leaves no transpose on the way in: those that remain have all gone downstream.
  bool onlySinks(const Ints& perm) const {
    return !inputs_.empty() && std::all_of(inputs_.begin(), inputs_.end(), [&](const Value* input) {
      return isPlainTranspose(input->producer()) && permutationOf(*input->producer()) == perm;
    });
  }

  int saving(const Ints& perm) const {
    int saved = 0;
    for (const Value* input : inputs_) saved += savingAtInput(*input, perm);
    for (const Node* node : set_) {
      for (const Value* result : node->results()) saved += savingAtResult(*result, resultPermutation(*node, perm));
      if (node->is(ops::Softmax) || node->is(ops::LogSoftmax)) {
        const size_t axis = resolveAxis(node->attrs(ops::Softmax).axis, perm.size());
        if (axis + 1 != perm.size()) saved += kStridedSoftmaxCost;
        if (perm[axis] + 1 != std::ssize(perm)) saved -= kStridedSoftmaxCost;
      }
    }
    return saved;
  }

 private:
  int savingAtInput(const Value& input, const Ints& perm) const {
    const Ints there = inverse(perm);
    const bool isOnlyReadInside = usesInside_.at(&input) == input.uses().size();
    const Node* producer = input.producer();
    if (!input.type().hasRank(perm.size())) return -kReshapeCost - costOf(inNewLayout(input.type(), perm), perm, false);
    if (!isPlainTranspose(producer)) {
      const bool merges = usesInside_.at(&input) == 1 && isOnlyReadInside && mergesUpstream(input, there);
      return merges || isTransposedAlready(input, there) ? 0 : -costOf(input.type(), there, isSpatial(producer));
    }
    const Value& source = *producer->operand(0);
    const bool besideSpatial = isSpatial(source.producer());
    const int before = isOnlyReadInside ? costOf(source.type(), permutationOf(*producer), besideSpatial) : 0;
    return before - costOf(source.type(), permuted(permutationOf(*producer), there), besideSpatial);
  }

  static bool isTransposedAlready(const Value& value, const Ints& perm) {
    return value.uses().size() <= kMaxReadersSearched &&
           std::any_of(value.uses().begin(), value.uses().end(),
                       [&](const Use& use) { return isPlainTranspose(use.user) && permutationOf(*use.user) == perm; });
  }

  int savingAtResult(const Value& result, const Ints& perm) const {
    const TensorType moved = inNewLayout(result.type(), perm);
    int saved = 0;
    std::vector<const Node*> needOldLayout;
    for (const Use& use : result.uses()) {
      if (isPlainTranspose(use.user)) {
        const bool besideSpatial = feedsSpatial(*use.user->result());
        saved += costOf(result.type(), permutationOf(*use.user), besideSpatial) -
                 costOf(moved, permuted(perm, permutationOf(*use.user)), besideSpatial);
      } else if (!members_.contains(use.user) && (use.user == nullptr || !use.user->is(ops::ShapeOf))) {
        needOldLayout.push_back(use.user);
      }
    }
    if (needOldLayout.empty()) return saved;
    const Node* onlyReader = needOldLayout.size() == 1 ? needOldLayout[0] : nullptr;
    if (onlyReader != nullptr && mergesDownstream(*onlyReader, perm)) return saved;
    return saved - costOf(moved, perm, feedsSpatial(result));
  }

  const std::vector<Node*>& set_;
  std::unordered_set<const Node*> members_;
  std::unordered_map<const Value*, size_t> usesInside_;
  std::vector<const Value*> inputs_;
};

}  // namespace

int64_t totalCost(const Graph& graph) {
  int64_t cost = 0;
  for (const Node* node = graph.firstNode(); node != nullptr; node = node->next()) {
    const Value* operand = node->operand(0);
    if (isPlainTranspose(node)) {
      const bool besideSpatial = isSpatial(operand->producer()) || feedsSpatial(*node->result());
      cost += costOf(operand->type(), permutationOf(*node), besideSpatial);
    } else if ((node->is(ops::Softmax) || node->is(ops::LogSoftmax)) && operand->type().dims) {
      const size_t rank = operand->type().dims->size();
      if (resolveAxis(node->attrs(ops::Softmax).axis, rank) + 1 != rank) cost += kStridedSoftmaxCost;
    }
  }
  return cost;
}

std::optional<Move> bestMove(const std::vector<Node*>& set) {
  const Border border(set);
  std::optional<Move> best;
  int bestSaving = -1;
  for (Move& move : border.candidates(*relayoutRank(*set[0]))) {
    const int saving = border.saving(move.perm);
    if (saving <= bestSaving || (saving == 0 && !border.onlySinks(move.perm))) continue;
    bestSaving = saving;
    best = std::move(move);
  }
  return best;
}

}  // namespace netfold::layout
