// Folding a scale and a shift for each channel into a layer: a Conv, a ConvTranspose or a Linear.
// The layer gets new constants, so weights that others share stay as they are.
#pragma once

#include "ops/clamp.h"
#include "passes/support/affine.h"
#include "rewrite/rule.h"

namespace netfold::passes {

/// x * scale + shift, with an entry for each channel.
struct ChannelAffine {
  Floats scale;
  Floats shift;
};

/// The layer that also does `affine` and then `clamp` on its result, as the replacement of `root`.
Verdict foldAfter(const Node& layer, const ChannelAffine& affine, const Node& root, const ops::Clamp& clamp = {});
/// The layer that first does `affine` on its operand, which is `x` after `remaining`.
Verdict foldBefore(const Node& layer, Value* x, const ChannelAffine& affine, const Affine& remaining = {});

/// Of a layer with constant weights: whether every tap of the kernel meets a real element, at every position.
bool readsNoPadding(const Node& layer);

/// Of a layer whose weights have a static shape.
std::optional<size_t> outputChannelsOf(const Node& layer);
std::optional<size_t> inputChannelsOf(const Node& layer);

}  // namespace netfold::passes
