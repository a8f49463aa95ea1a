#pragma once

#include "format/reader/reader.h"

namespace netfold::runtime {

/// Makes a method give its logits for the last position alone, and leave the others out of the layer that computes
/// them. The logits are the output of that name or else the first, as [batch, positions, classes].
/// Throws ErrorCode::InvalidArgument if that output has another rank.
void keepLastPosition(format::Method& method);

}  // namespace netfold::runtime
