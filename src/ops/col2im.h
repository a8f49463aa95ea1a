#pragma once

#include "ops/op.h"
#include "ops/window.h"

namespace netfold::ops {

/// (columns [N, C * taps, places], the image's sizes, the block's sizes) gives [N, C, image...], with each column added
/// at its place. It is channels-first, as ONNX's is, since the columns have no channel axis to put last.
extern const OpKind<Window> Col2Im;

}  // namespace netfold::ops
