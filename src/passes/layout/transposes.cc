#include "passes/layout/transposes.h"

#include "ir/encodings.h"
#include "ir/permutation.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "passes/layout/commute.h"

namespace netfold::layout {
namespace {

bool keepsElementType(const Node& node) {
  const ElementType& type = node.operand(0)->type().element;
  return node.result()->type().element == type && !hasManyScales(type);
}

Encoding encodingOf(const Value& value) { return encodingAfterMove(value.type().element); }

bool isPlainReshape(const Node* node) {
  return node != nullptr && node->op().has(kReshapes) && keepsElementType(*node) && node->operand(0)->type().dims &&
         node->result()->type().dims;
}

const Dims& dimsOf(const Value* value) { return *value->type().dims; }

Value* addReshape(Rewriter& rewriter, Value* value, const Reshaped& target) {
  if (dimsOf(value) == target.dims) return value;
  return rewriter.add(ops::Reshape(), {value, rewriter.ints(target.sizes)}, encodingOf(*value));
}

std::optional<Commuted> hoistOver(const Value& reshaped, const Ints& perm) {
  const Node* reshape = reshaped.producer();
  if (!isPlainReshape(reshape)) return std::nullopt;
  const Value* source = reshape->operand(0);
  if (!isPlainTranspose(source->producer()) || source->onlyUser() != reshape) return std::nullopt;
  return hoistTranspose(dimsOf(source), dimsOf(&reshaped), perm);
}

std::optional<Commuted> sinkUnder(const Node* reshape, const Ints& perm) {
  if (!isPlainReshape(reshape) || reshape->operand(0)->type().dims->size() != perm.size()) return std::nullopt;
  return sinkTranspose(perm, dimsOf(reshape->operand(0)), dimsOf(reshape->result()));
}

class TransposeSimplifier {
 public:
  explicit TransposeSimplifier(Rewriter& rewriter) : rewriter_(rewriter) {}

  void run(Node* first) {
    pending_ = {first};
    while (!pending_.empty()) {
      Node* node = pending_.back();
      pending_.pop_back();
      if (node == nullptr || node->isErased() || !isPlainTranspose(node) || !node->hasUses()) continue;
      if (mergeWithProducer(node) || mergeWithTwins(node) || mergeAcrossReshape(node)) continue;
      bypassForShapes(node);
      if (!node->isErased() && !sinkAcrossReshape(node)) queueReaders(*node->result());
    }
  }

 private:
  void queueReaders(const Value& value) {
    for (const Use& use : value.uses()) {
      if (isPlainTranspose(use.user)) pending_.push_back(use.user);
    }
  }

  bool replace(Node* node, Value* value) {
    queueReaders(*node->result());
    pending_.push_back(value->producer());
    rewriter_.replace(node, value);
    return true;
  }

  bool mergeWithProducer(Node* node) {
    Value* operand = node->operand(0);
    if (!isIdentity(permutationOf(*node)) && !isPlainTranspose(operand->producer())) return false;
    rewriter_.startAt(node);
    return replace(node, transposeEarly(rewriter_, operand, permutationOf(*node)));
  }

  bool mergeWithTwins(Node* node) {
    Value* operand = node->operand(0);
    if (operand->uses().size() > kMaxReadersSearched) return false;
    std::vector<Node*> twins;
    for (const Use& use : operand->uses()) {
      if (isPlainTranspose(use.user) && permutationOf(*use.user) == permutationOf(*node)) twins.push_back(use.user);
    }
    if (twins.size() < 2) return false;
    rewriter_.startAt(node);
    Value* shared = transposeEarly(rewriter_, operand, permutationOf(*node));
    for (Node* twin : twins) replace(twin, shared);
    return true;
  }

  bool mergeAcrossReshape(Node* node) {
    const Value* operand = node->operand(0);
    const auto hoisted = operand->onlyUser() == node ? hoistOver(*operand, permutationOf(*node)) : std::nullopt;
    if (!hoisted) return false;
    const Node* reshape = operand->producer();
    rewriter_.startAt(node);
    rewriter_.setSources(reshape->operand(0)->producer()->sources);
    Value* merged = transposeEarly(rewriter_, reshape->operand(0), hoisted->perm);
    pending_.push_back(merged->producer());
    rewriter_.setSources(reshape->sources);
    rewriter_.insertBefore(node);
    return replace(node, addReshape(rewriter_, merged, hoisted->reshaped));
  }

  bool sinkAcrossReshape(Node* node) {
    Node* reshape = node->result()->onlyUser();
    if (reshape == nullptr || reshape->operand(0) != node->result() || !reshape->hasUses()) return false;
    const std::optional<Commuted> sunk = sinkUnder(reshape, permutationOf(*node));
    if (!sunk || !node->operand(0)->type().dims) return false;
    rewriter_.startAt(reshape);
    Value* reshaped = addReshape(rewriter_, node->operand(0), sunk->reshaped);
    rewriter_.setSources(node->sources);
    return replace(reshape, rewriter_.transpose(reshaped, sunk->perm, encodingOf(*reshaped)));
  }

  /// A Shape node reads the tensor before the transpose instead, and permutes the sizes.
  void bypassForShapes(Node* node) {
    std::vector<Node*> readers;
    for (const Use& use : node->result()->uses()) {
      if (use.user != nullptr && use.user->is(ops::ShapeOf)) readers.push_back(use.user);
    }
    for (Node* reader : readers) {
      const Tensor axes = Tensor::list(permutationOf(*node));
      const auto& [start, end] = reader->attrs(ops::ShapeOf);
      const Tensor picked =
          evaluate(ops::Slice(), std::vector{axes, Tensor::list<int64_t>({start}), Tensor::list<int64_t>({end}),
                                             Tensor::list<int64_t>({0}), Tensor::list<int64_t>({1})})[0];
      rewriter_.startAt(reader);
      Value* sizes = rewriter_.add(ops::ShapeOf(), {node->operand(0)});
      rewriter_.replace(reader, rewriter_.add(ops::Gather(), {sizes, rewriter_.constant(picked)}));
    }
  }

  Rewriter& rewriter_;
  std::vector<Node*> pending_;
};

}  // namespace

bool isPlainTranspose(const Node* node) {
  return node != nullptr && node->is(ops::Transpose) && keepsElementType(*node);
}

const Ints& permutationOf(const Node& transpose) { return transpose.attrs(ops::Transpose).perm; }

bool keepsOrder(const TensorType& operand, const Ints& perm) {
  int64_t previous = -1;
  for (const int64_t axis : perm) {
    if (operand.hasRank(perm.size()) && (*operand.dims)[static_cast<size_t>(axis)] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

Value* transposeEarly(Rewriter& rewriter, Value* value, const Ints& perm) {
  if (isPlainTranspose(value->producer())) {
    const Node& earlier = *value->producer();
    return transposeEarly(rewriter, earlier.operand(0), permuted(permutationOf(earlier), perm));
  }
  rewriter.insertBefore(value->producer() != nullptr ? value->producer()->next() : rewriter.graph().firstNode());
  return rewriter.transpose(value, perm, encodingOf(*value));
}

bool mergesUpstream(const Value& value, const Ints& perm) { return hoistOver(value, perm).has_value(); }

bool mergesDownstream(const Node& reader, const Ints& perm) {
  return sinkUnder(&reader, perm) && isPlainTranspose(reader.result()->onlyUser());
}

void settleTranspose(Rewriter& rewriter, Node* node) { TransposeSimplifier(rewriter).run(node); }

}  // namespace netfold::layout
