// In inference a batch norm is x * scale + shift for each channel, with scale = gamma / sqrt(variance + epsilon) and
// shift = beta - mean * scale. Convolutions and linear layers are linear in their weights and in their operand, so
// that can move into the weights and the bias. The importer refuses a batch norm in training mode.
#include <cmath>

#include "ir/constants.h"
#include "ops/normalization.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "passes/support/standardization.h"

namespace netfold::passes {
namespace {

template <class Fold>
Verdict withAffineOf(const Node& norm, std::optional<size_t> channels, Fold fold) {
  const ops::NormAttrs& attrs = norm.attrs(ops::BatchNormalization);
  if (!isLastAxis(attrs.axis, norm.operand(0)))
    return decline("it works along axis ", attrs.axis, ", not the channels");
  const std::optional<Floats> gamma = constantFloats(norm.operand(1));
  const std::optional<Floats> beta = constantFloats(norm.operand(2));
  const std::optional<Floats> mean = constantFloats(norm.operand(3));
  const std::optional<Floats> variance = constantFloats(norm.operand(4));
  if (!gamma || !beta || !mean || !variance) return decline("its parameters are not constant");
  if (channels != gamma->size()) return decline("the layer's weights are not constant");

  ChannelAffine affine;
  ChannelMoments result{.mean = *beta};
  for (size_t i = 0; i < gamma->size(); ++i) {
    const double scale = (*gamma)[i] / std::sqrt(static_cast<double>((*variance)[i]) + attrs.epsilon);
    affine.scale.push_back(static_cast<float>(scale));
    affine.shift.push_back(static_cast<float>((*beta)[i] - (*mean)[i] * scale));
    result.deviation.push_back(static_cast<float>(std::abs(scale) * std::sqrt((*variance)[i])));
  }
  return fold(affine, result);
}

Verdict afterLayer(const Match& match) {
  const Node& layer = *match.node("layer");
  return withAffineOf(*match.root(), outputChannelsOf(layer), [&](const ChannelAffine& affine, const ChannelMoments&) {
    return foldAfter(layer, affine, *match.root());
  });
}

Verdict beforeLayer(Folding folding, const Match& match) {
  const Node& layer = *match.root();
  return withAffineOf(*match.node("norm"), inputChannelsOf(layer),
                      [&](const ChannelAffine& affine, const ChannelMoments& result) {
                        Verdict fold = foldBefore(layer, match["x"], affine);
                        return folding == Folding::Eager ? fold : unlessStandardizing(fold, layer, affine, result);
                      });
}

}  // namespace

Pass batchNorm(Folding folding) {
  return rulePass(
      "fold-batch-norm", "Folds batch norms into the neighbouring convolution or linear layer",
      {"fold-constants", "form-linear"},
      {
          {"batch-norm-after", "folded the batch norm into the layer before it",
           "BatchNormalization(%layer = weighted(...) {...}, ...) {...}", afterLayer, Encodings::Checked},
          {"batch-norm-before", "folded the batch norm into the layer after it",
           "weighted(%norm = BatchNormalization(%x, ...) {...}, ...) {...}", std::bind_front(beforeLayer, folding)},
      });
}

}  // namespace netfold::passes
