// A scale and shift before a layer may be there to standardize: to give every channel one size, and no offset. Folded
// away, it leaves the layer raw channels, which share one scale when they are quantized, and weights that are as
// uneven.
#pragma once

#include "passes/support/layers.h"

namespace netfold::passes {

/// What each channel's values are like.
struct ChannelMoments {
  Floats mean;
  Floats deviation;
};

/// `fold`, unless the layer would be much noisier once quantized after absorbing an `affine` that gives `result`.
Verdict unlessStandardizing(Verdict fold, const Node& layer, const ChannelAffine& affine, const ChannelMoments& result);
/// Where the model does not say what `affine` gives, that is taken to be standardized.
Verdict unlessStandardizing(Verdict fold, const Node& layer, const ChannelAffine& affine);

}  // namespace netfold::passes
