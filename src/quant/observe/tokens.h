// Samples of text. A language model's work and its logits grow with every token, so it is given no more than it needs.
#pragma once

#include "quant/observe/samples.h"

namespace netfold::quant {

/// The size of the largest feed of wide integers, or 1 if there is none.
size_t tokenCountOf(const Feeds& feeds);

/// An even draw from the samples, of about so many tokens in all.
Samples drawTokens(const Samples& samples, size_t count);

/// The sample cut to its first tokens, whose logits the later ones have no part in. It stays whole if the graph takes
/// no other length, or if it feeds anything but a row for each text, such as a past.
TaggedSample firstTokensOf(TaggedSample sample, size_t count, const Graph& graph);

}  // namespace netfold::quant
