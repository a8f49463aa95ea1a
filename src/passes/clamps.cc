// Fuses ReLU, ReLU6, hardtanh and clip into the operator before them, which then bounds each result as it stores it.
// Two clamps are one. Rounding is monotonic, so rounding before and after a clamp is the same as rounding only after:
// this is exact for encoded nodes too, as long as both round into the same encoding.
#include <algorithm>
#include <cmath>

#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/pooling.h"
#include "ops/unary.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

Verdict boundToClip(const Match& match) {
  const Node& node = *match.root();
  const std::optional<float> bound = constantScalar(match["bound"]);
  if (!bound || std::isnan(*bound) || match["x"]->constant() != nullptr) return noMatch();
  if (!fitsWithin(match["bound"], match["x"]->type())) return decline("the constant widens the shape");
  const ops::Clamp clamp = node.is(ops::Max) ? ops::Clamp{.min = *bound} : ops::Clamp{.max = *bound};
  return replaceBy(clampOp(clamp.then(clampOf(node))), {match["x"]}, node.encoding());
}

Verdict idleClamp(const Match& match) {
  const ops::Clamp clamp = clampOf(*match.root());
  const Node* producer = match["x"]->producer();
  const ops::Clamp before = producer == nullptr || producer->encoding() ? ops::Clamp{} : clampOf(*producer);
  const bool isIdle = before.then(clamp) == before && hasSameElements(match.root()->result(), match["x"]);
  return isIdle ? replaceBy(match["x"]) : noMatch();
}

Op clamped(const Node& producer, const Node& clamp) {
  const ops::Clamp both = clampOf(producer).then(clampOf(clamp));
  return producer.has(kClamps) ? clampOp(both) : withClamp(producer.op(), both);
}

Verdict fuseClamp(const Match& match) {
  const Node& producer = *match.node("producer");
  const Node& clamp = *match.root();
  if (producer.encoding() && producer.encoding() != clamp.encoding()) {
    return decline(describe(producer), " first rounds its result in another way");
  }
  return replaceBy(clamped(producer, clamp), producer.operands(), clamp.encoding());
}

/// The greatest of clamped numbers is the clamped greatest, provided that the window holds any.
Verdict throughMaxPool(const Match& match) {
  const Node& pool = *match.node("pool");
  const ops::PoolAttrs& attrs = pool.attrs(ops::MaxPool);
  for (size_t axis = 0; axis < attrs.kernel.size(); ++axis) {
    const Ints& pads = attrs.window.pads;
    const bool padsTooFar =
        !pads.empty() && std::max(pads[axis], pads[axis + attrs.kernel.size()]) >= attrs.kernel[axis];
    if (padsTooFar || attrs.window.dilation(axis) != 1) return decline("a window might hold nothing but padding");
  }
  const Node& layer = *match.node("layer");
  return replaceBy([&pool, &layer, clamp = match.root()](Rewriter& rewriter) {
    rewriter.startAt(clamp, {&layer});
    Value* fused = rewriter.add(clamped(layer, *clamp), layer.operands());
    rewriter.setSources(pool.sources);
    return rewriter.add(pool.op(), {fused});
  });
}

}  // namespace

Pass clamps() {
  return rulePass(
      "fuse-clamps", "Fuses ReLU, ReLU6, hardtanh and clip into convolutions, linear layers and binary operators",
      {"fold-batch-norm"},
      {
          {"bound-to-clip", "became a clip", "Max|Min(%x, const %bound) {...}", boundToClip, Encodings::Checked},
          {"fuse-clamp", "fused the clamp into the operator before it",
           R"(%producer = fuses_clamp|clamp(...) {...}
              clamp(%producer) {...}
              where float(%producer))",
           fuseClamp, Encodings::Checked},
          {"idle-clamp", "removed, as its operand is within its bounds", "clamp(%x) {...}", idleClamp,
           Encodings::Checked},
          {"clamp-through-pool", "fused the clamp into the convolution before the pool",
           "clamp(%pool = MaxPool(%layer = Conv(...) {...}) {...}) {...}", throughMaxPool},
      });
}

}  // namespace netfold::passes
