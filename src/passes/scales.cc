// Folds x * scale + shift, with one number for each channel, into a neighbouring convolution or linear layer, or into
// a batch norm before it. Each of those is linear in the constants that absorb it.
#include "base/encoding.h"
#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/normalization.h"
#include "passes/passes.h"
#include "passes/support/affine.h"
#include "passes/support/facts.h"
#include "passes/support/standardization.h"

namespace netfold::passes {
namespace {

/// Whether a constant has one number, or one for each channel, and leaves the shape of `value` as it is.
/// The channels are `fromEnd` axes before the last.
bool isPerChannel(const Value* constant, const Value* value, size_t channels, size_t fromEnd = 0) {
  if (constant == nullptr) return true;
  const Shape& shape = constant->constant()->shape();
  if (shape.rank() > rankOf(value).value_or(1)) return false;
  if (shape.count() == 1) return true;
  return shape.count() == channels && shape.rank() > fromEnd &&
         shape[shape.rank() - 1 - fromEnd] == static_cast<int64_t>(channels);
}

ChannelAffine channelAffineOf(const Affine& affine, size_t channels) {
  const auto spread = [&](const Tensor& tensor) {
    return tensor.count() == 1 ? Floats(channels, tensor.elements<float>()[0]) : toFloats(tensor);
  };
  return {spread(affine.scale), spread(affine.shift)};
}

Verdict afterLayer(const Match& match) {
  const Node& layer = *match.node("layer");
  const Node& root = *match.root();
  const std::optional<size_t> channels = outputChannelsOf(layer);
  if (!channels || clampOf(layer) != ops::Clamp{}) return noMatch();
  if (!isPerChannel(constantOf(root), layer.result(), *channels)) {
    return decline("the constant is not one number for each channel");
  }
  return foldAfter(layer, channelAffineOf(affineOf(root), *channels), root, clampOf(root));
}

/// Whether the node reads all the channels, and is not itself what broadcasts to them.
bool isPerChannelBefore(const Node& scaling, const Value* x, size_t channels) {
  const Value* constant = constantOf(scaling);
  if (constant == nullptr || constant->constant()->shape().rank() == 0) return true;
  return isPerChannel(constant, x, channels) && fitsWithin(constant, x->type());
}

/// A standardization takes two nodes, and neither alone tells how far the channels lie from zero for their size.
Affine withAffineBefore(const Affine& affine, const Value* x, size_t channels) {
  const Node* before = x->producer();
  if (before == nullptr || clampOf(*before) != ops::Clamp{}) return affine;
  const bool commutes = before->isAnyOf(ops::Add, ops::Sub, ops::Mul);
  if (!commutes && !before->is(ops::Div)) return affine;
  const Value* constant = before->operand(commutes && before->operand(1)->constant() == nullptr ? 0 : 1);
  const bool isAffine = constant->constant() != nullptr && isPerChannel(constant, x, channels);
  return isAffine ? affineOf(*before).then(affine) : affine;
}

Verdict beforeLayer(Folding folding, const Match& match) {
  const Node& scaling = *match.node("scaling");
  const std::optional<size_t> channels = inputChannelsOf(*match.root());
  if (!channels || !isPerChannelBefore(scaling, match["x"], *channels)) return noMatch();
  Verdict fold = foldBefore(*match.root(), match["x"], channelAffineOf(affineOf(scaling), *channels));
  if (folding == Folding::Eager) return fold;
  return unlessStandardizing(fold, *match.root(),
                             channelAffineOf(withAffineBefore(affineOf(scaling), match["x"], *channels), *channels));
}

/// x * a + b is (x + b / a) * a, which lets a layer that pads take the scale at least.
Verdict pastShift(Folding folding, const Match& match) {
  const Node& layer = *match.root();
  const Node& scaling = *match.node("scaling");
  const Node& shifting = *match.node("shifting");
  const std::optional<size_t> channels = inputChannelsOf(layer);
  Value* x = match["x"];
  if (!channels || !isPerChannelBefore(scaling, x, *channels) || !isPerChannelBefore(shifting, x, *channels)) {
    return noMatch();
  }
  const Affine affine = affineOf(scaling).then(affineOf(shifting));
  const Tensor shift = evaluate(ops::Div(), std::array{affine.shift, affine.scale})[0];
  if (!isModerate(affine.scale) || largestMagnitude(shift) > kMaxCancellation) {
    return decline("the scale is zero or extreme");
  }
  Verdict fold = foldBefore(layer, x, channelAffineOf(affineOf(scaling), *channels), Affine{.shift = shift});
  return folding == Folding::Eager ? fold : unlessStandardizing(fold, layer, channelAffineOf(affine, *channels));
}

Verdict afterBatchNorm(const Match& match) {
  const Node& norm = *match.node("norm");
  std::optional<Floats> gamma = constantFloats(norm.operand(1));
  std::optional<Floats> beta = constantFloats(norm.operand(2));
  const std::optional<size_t> rank = rankOf(norm.result());
  if (!gamma || !beta || !rank) return noMatch();
  const size_t channels = gamma->size();
  const size_t axis = resolveAxis(norm.attrs(ops::BatchNormalization).axis, *rank);
  if (!isPerChannel(constantOf(*match.root()), norm.result(), channels, *rank - 1 - axis)) {
    return decline("the constant is not one number for each channel");
  }
  const ChannelAffine next = channelAffineOf(affineOf(*match.root()), channels);
  const Affine affine =
      Affine{Tensor::list(*gamma), Tensor::list(*beta)}.then({Tensor::list(next.scale), Tensor::list(next.shift)});
  if (!isModerate(affine.scale) || !isModerate(affine.shift)) return decline("the constants would overflow or vanish");
  return replaceBy([&norm, affine](Rewriter& rewriter) {
    return rewriter.add(norm.op(), {norm.operand(0), rewriter.constant(affine.scale), rewriter.constant(affine.shift),
                                    norm.operand(3), norm.operand(4)});
  });
}

}  // namespace

Pass scales(Folding folding) {
  return rulePass(
      "fold-scales", "Folds a scale or a shift for each channel into the neighbouring layer",
      {"form-linear", "collapse-arithmetic"},
      {
          {"scale-after", "folded into the layer before it",
           Pattern(concat("%layer = weighted(...) {...} ", affinePattern("%layer", "{...}"))), afterLayer,
           Encodings::Checked},
          {"scale-before", "folded into the layer after it",
           Pattern(concat("%scaling = ", affinePattern("%x"), " weighted(%scaling, ...) {...}")),
           std::bind_front(beforeLayer, folding)},
          {"scale-past-shift", "folded the scale into the layer after it, and left the shift",
           "%scaling = Mul|Div(%x, const)  %shifting = Add|Sub(%scaling, const)  weighted(%shifting, ...) {...}",
           std::bind_front(pastShift, folding)},
          {"scale-into-batch-norm", "folded into the batch norm before it",
           Pattern(concat("%norm = BatchNormalization(...) {...} ", affinePattern("%norm"))), afterBatchNorm},
      });
}

}  // namespace netfold::passes
