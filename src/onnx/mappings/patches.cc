// Operators that read patches of an image at places that come as data, or that put patches back.
#include <bit>

#include "base/checked.h"
#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/col2im.h"
#include "ops/convolution.h"
#include "ops/movement.h"
#include "ops/roi_align.h"
#include "ops/sampling.h"
#include "ops/sliding.h"

namespace netfold::onnx::importer {
namespace {

Results col2Im(Context& c) {
  Value* columns = c.input(0);
  const Values operands{columns, c.indexInput(1), c.indexInput(2)};
  return c.add(ops::Col2Im({c.integers("strides"), c.integers("dilations"), c.integers("pads")}), operands);
}

Results roiAlign(Context& c) {
  const bool halfPixel =
      c.has("coordinate_transformation_mode")
          ? c.choice<bool>("coordinate_transformation_mode", {{"half_pixel", true}, {"output_half_pixel", false}})
          : c.opset() >= 16;
  const Op op =
      ops::RoiAlign({c.integer("output_height", 1), c.integer("output_width", 1), c.integer("sampling_ratio", 0),
                     c.real("spatial_scale", 1), halfPixel, c.choice<bool>("mode", {{"avg", false}, {"max", true}})});
  return c.channelsFirst(c.add(op, {c.channelsLast(c.input(0), 4), c.input(1), c.indexInput(2)}), 4);
}

/// A deformable convolution samples its patches with GridSample, and multiplies them as any convolution does.
class DeformConv {
 public:
  explicit DeformConv(Context& c)
      : c_(c),
        window_(readWindow(c)),
        axes_(std::max<size_t>(rankOf(c.input(1)), 2) - 2),
        offsetGroups_(c.integer("offset_group", 1)),
        batch_(c.size(c.input(0), 0)),
        places_(c.sizes(c.input(2), 2)) {
    ops::checkWindow(window_, axes_);
    if (offsetGroups_ < 1) failInvalid("it has ", offsetGroups_, " offset groups");
    for (size_t axis = 0; axis < axes_; ++axis) {
      const auto inTensors = static_cast<int64_t>(axis) + 2;
      kernel_.append(staticSizeOf(c.input(1), inTensors, "the size of the kernel"));
      const Dim places = ops::placesOf(window_, axis, dimOf(c.input(0), inTensors), kernel_.back());
      if (places.neverEquals(dimOf(c.input(2), inTensors))) failInvalid("its offsets do not fit its result's size");
    }
    if (c.has("kernel_shape") && Shape(c.integers("kernel_shape")) != kernel_) {
      failInvalid("its kernel_shape is not that of its weights");
    }
    taps_ = kernel_.count();
    images_ = c.apply(ops::Mul(), {batch_, offsetGroups_});
    placeCount_ = c.reduce(ops::ReduceProd, places_, {0});
  }

  Value* lower() const {
    Value* image = groupedImage();
    Value* samples = c_.add(ops::GridSample(), {image, grid(image)});
    samples = c_.reshape(samples, {batch_, offsetGroups_, placeCount_, taps_, c_.size(image, -1)});
    if (Value* mask = c_.optionalInput(4)) {
      mask = c_.reshape(mask, {batch_, offsetGroups_, taps_, placeCount_, 1});
      samples = c_.add(ops::Mul(), {samples, c_.permute(mask, {0, 1, 3, 2, 4})});
    }
    Value* patches =
        c_.reshape(c_.permute(samples, {0, 2, 3, 1, 4}), {batch_, placeCount_, taps_, c_.size(c_.input(0), 1)});
    Value* filters = c_.size(c_.input(1), 0);
    Value* weights = c_.reshape(c_.channelsLast(c_.input(1), axes_ + 2), {filters, 1, taps_, c_.size(c_.input(1), 1)});
    Value* y = c_.add(ops::Conv({.groups = c_.integer("group", 1)}), c_.withOptional({patches, weights}, 3));
    return c_.channelsFirst(c_.reshape(y, {batch_, places_, filters}), axes_ + 2);
  }

 private:
  /// [N * offset groups, spatial..., a group's channels]. Fixed sizes are padded with zeros to a power of two, which a
  /// position can be divided by without rounding.
  Value* groupedImage() const {
    Value* x = c_.input(0);
    Value* channels = c_.apply(ops::Div(), {c_.size(x, 1), offsetGroups_});
    Value* image = c_.channelsLast(c_.reshape(x, {images_, channels, c_.sizes(x, 2)}), axes_ + 2);
    Ints pads(2 * (axes_ + 2));
    for (size_t axis = 0; axis < axes_; ++axis) {
      const Dim size = dimOf(x, static_cast<int64_t>(axis) + 2);
      if (!size.isStatic()) continue;
      pads[axes_ + 3 + axis] = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size.value()))) - size.value();
    }
    return c_.add(ops::Pad(), {image, c_.ints(pads)});
  }

  /// Where each tap would be along one axis without its offset: [taps, 1, places...].
  Value* regularPositions(size_t axis) const {
    Floats reach(taps_);
    const int64_t pad = window_.padsFor(axis, 0, 0).start;
    for (size_t tap = 0; tap < taps_; ++tap) {
      const int64_t index = static_cast<int64_t>(tap / kernel_.count(axis + 1, axes_)) % kernel_[axis];
      reach[tap] = static_cast<float>(index * window_.dilation(axis) - pad);
    }
    Value* count = c_.cast(c_.size(c_.input(2), static_cast<int64_t>(axis) + 2), DType::Float32);
    Value* starts = c_.alongAxis(c_.apply(ops::Mul(), {c_.iota(count), window_.stride(axis)}), axis, axes_);
    return c_.apply(ops::Add(), {c_.alongAxis(c_.constant(Tensor::list(reach)), 0, axes_ + 2), starts});
  }

  /// A point for each tap of each place, from -1 to 1 across the image.
  Value* grid(Value* image) const {
    Value* offsets = c_.reshape(c_.input(2), {images_, taps_, axes_, places_});
    Values coordinates;
    for (auto axis = static_cast<int64_t>(axes_); axis-- > 0;) {
      Value* centres = c_.apply(ops::Add(), {regularPositions(static_cast<size_t>(axis)), 0.5});
      Value* positions = c_.add(ops::Add(), {c_.slice(offsets, 2, axis, axis + 1), centres});
      Value* scale = c_.apply(ops::Div(), {2, c_.cast(c_.size(image, axis + 1), DType::Float32)});
      coordinates.push_back(c_.apply(ops::Sub(), {c_.add(ops::Mul(), {positions, scale}), 1}));
    }
    Value* points = c_.reshape(c_.add(ops::Concat({2}), coordinates), {images_, taps_, axes_, placeCount_});
    Value* count = c_.apply(ops::Mul(), {placeCount_, taps_});
    return c_.reshape(c_.permute(points, {0, 3, 1, 2}), {images_, c_.ints(Ints(axes_ - 1, 1)), count, axes_});
  }

  Context& c_;
  ops::Window window_;
  size_t axes_;
  int64_t offsetGroups_;
  Shape kernel_;
  size_t taps_ = 0;
  /// Lists of sizes.
  Value* batch_;
  Value* places_;
  Value* images_ = nullptr;
  Value* placeCount_ = nullptr;
};

Results deformConv(Context& c) { return DeformConv(c).lower(); }

constexpr Mapping kMappings[] = {
    {"Col2Im", col2Im, "More than 3 spatial axes; integers"},
    {"DeformConv", deformConv, "More than 3 spatial axes"},
    {"RoiAlign", roiAlign},
};

}  // namespace

Mappings patchMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
