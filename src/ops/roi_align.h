#pragma once

#include "ops/op.h"

namespace netfold::ops {

struct RoiAlignAttrs {
  int64_t height = 1;
  int64_t width = 1;
  /// The samples of a bin along each axis. Zero takes one for each pixel that the bin spans.
  int64_t samples = 0;
  /// From the boxes' coordinates to the image's.
  float scale = 1;
  bool halfPixel = true;
  /// ONNX's mode "max": the largest weighted corner of any sample, in place of the samples' mean.
  bool takesMax = false;
  void fields(Fields& field) {
    field("height", height);
    field("width", width);
    field("samples", samples);
    field("scale", scale);
    field("half_pixel", halfPixel);
    field("takes_max", takesMax);
  }
};

/// (x [N, H, W, C], boxes [R, 4] as left, top, right and bottom, each box's image [R]) gives [R, height, width, C].
extern const OpKind<RoiAlignAttrs> RoiAlign;

}  // namespace netfold::ops
