#include "ops/sampling.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "ir/permutation.h"
#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

using ops::Interpolation;

/// An attribute whose spellings are those of our enum. The enum's first value is the default.
template <class Enum>
Enum sameSpelling(Context& c, std::string_view name) {
  const std::span<const std::string_view> spellings = namesOf(Enum{});
  return static_cast<Enum>(c.indexOfChoice(name, {spellings.begin(), spellings.end()}));
}

Interpolation readMode(Context& c, Interpolation otherwise) {
  if (!c.has("mode")) return otherwise;
  return c.choice<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                          {"linear", Interpolation::Linear},
                                          {"bilinear", Interpolation::Linear},
                                          {"cubic", Interpolation::Cubic},
                                          {"bicubic", Interpolation::Cubic}});
}

/// Integers are interpolated as floats. As in onnxruntime, a plain linear result is cut short, and others are rounded.
Value* addResize(Context& c, const ops::ResizeAttrs& attrs, Value* x, Value* target) {
  const Op op = ops::Resize(attrs);
  if (attrs.mode == Interpolation::Nearest) return c.addMove(op, {x, target}).front();
  const DType dtype = computedType(x);
  if (isFloat(dtype)) return c.add(op, {x, target});
  if (dtype == DType::Int64 || dtype == DType::Bool) refuse("it can only pick the nearest of ", dtype, " elements");
  Value* y = c.add(op, {c.cast(x, DType::Float32), target});
  if (attrs.mode != Interpolation::Linear || attrs.antialias) {
    const IntegerRange range = rangeOf(dtype);
    y = c.add(ops::Clip({static_cast<float>(range.min), static_cast<float>(range.max)}), {c.add(ops::Round(), {y})});
  } else if (bitsOf(dtype) == 8) {
    // Between equal pixels, a sum that falls a little short would otherwise lose a whole step.
    y = c.apply(ops::Mul(), {y, 1 + 0x1p-20});
  }
  return c.cast(y, dtype);
}

/// Upsample, and Resize in opset 10. As in onnxruntime, nearest rounds down along the axes that it enlarges and up
/// along those that it shrinks. Where it may do both, they are two steps.
Results upsample(Context& c) {
  Value* x = c.input(0);
  Value* scales =
      c.has("scales") ? c.constant(Tensor::list(c.required("scales", AttributeType::Floats).reals)) : c.input(1);
  const ops::ResizeAttrs down{readMode(c, Interpolation::Nearest), ops::Coordinates::Asymmetric, ops::Rounding::Floor};
  if (down.mode != Interpolation::Nearest || c.node().opType != "Resize") return addResize(c, down, x, scales);
  const ops::ResizeAttrs up{down.mode, down.coordinates, ops::Rounding::Ceil};
  if (const std::optional<Tensor> known = c.known().evaluate(scales)) {
    const Floats factors = toFloats(*known);
    if (std::all_of(factors.begin(), factors.end(), [](float f) { return f >= 1; }))
      return addResize(c, down, x, scales);
    if (std::all_of(factors.begin(), factors.end(), [](float f) { return f <= 1; })) return addResize(c, up, x, scales);
  }
  Value* shrunk = addResize(c, up, x, c.apply(ops::Min(), {scales, 1}));
  return addResize(c, down, shrunk, c.apply(ops::Max(), {scales, 1}));
}

/// The one scale for all the axes that fits them into the given sizes, or around them.
Value* scalesKeepingAspect(Context& c, const Ints& axes, bool fitsWithin) {
  const Ints wanted = toInts(c.constantInput(3, "with keep_aspect_ratio_policy, sizes"));
  if (wanted.size() != axes.size() || axes.empty()) failInvalid("it needs a size for each axis");
  Floats sizes;
  Floats ratios;
  for (size_t i = 0; i < axes.size(); ++i) {
    sizes.push_back(static_cast<float>(staticSizeOf(c.input(0), axes[i], "with keep_aspect_ratio_policy, the input")));
    ratios.push_back(static_cast<float>(wanted[i]) / sizes.back());
  }
  const float scale =
      *(fitsWithin ? std::min_element(ratios.begin(), ratios.end()) : std::max_element(ratios.begin(), ratios.end()));
  // The policy rounds sizes to the nearest, where a scale rounds them down.
  for (const float size : sizes) {
    if (std::floor(size * scale) != std::round(size * scale)) {
      refuse("a keep_aspect_ratio_policy that rounds a size up is not supported");
    }
  }
  return c.constant(Tensor::list(Floats(axes.size(), scale)));
}

Results resize(Context& c) {
  if (c.opset() < 11) return upsample(c);
  const ops::ResizeAttrs attrs{readMode(c, Interpolation::Nearest),
                               sameSpelling<ops::Coordinates>(c, "coordinate_transformation_mode"),
                               sameSpelling<ops::Rounding>(c, "nearest_mode"),
                               c.real("cubic_coeff_a", -0.75F),
                               c.flag("exclude_outside"),
                               c.flag("antialias")};
  // These only concern tf_crop_and_resize.
  c.ignore({"extrapolation_value"});
  c.optionalInput(1);

  Value* x = c.input(0);
  Value* scales = c.optionalInput(2);
  const Value* sizes = c.optionalInput(3);
  const bool hasSizes = sizes != nullptr && !hasCount(sizes, 0);
  if (!hasSizes && scales == nullptr) failInvalid("it has neither scales nor sizes");
  // Where a scale gives a fractional size, ONNX aligns the corners to that, and onnxruntime and PyTorch to the whole
  // size.
  if (!hasSizes && attrs.coordinates == ops::Coordinates::AlignCorners && !c.known().isKnown(scales)) {
    refuse("align_corners with scales that are only known at run time is not supported; give sizes");
  }
  Value* target = hasSizes ? c.indexInput(3) : scales;
  const int policy =
      c.choice<int>("keep_aspect_ratio_policy", {{"stretch", 0}, {"not_larger", -1}, {"not_smaller", 1}});
  Ints axes = c.integers("axes");
  if (hasSizes && policy != 0) {
    target = scalesKeepingAspect(c, axes.empty() ? identityPermutation(rankOf(x)) : axes, policy < 0);
  }
  if (!axes.empty()) {
    Value* unchanged = isFloat(computedType(target)) ? c.constant(Tensor::list(Floats(rankOf(x), 1))) : c.sizes(x);
    target = spreadOverAxes(c, target, axes, unchanged, rankOf(x));
  }
  return addResize(c, attrs, x, target);
}

Results gridSample(Context& c) {
  const size_t rank = rankOf(c.input(0)->type().dims ? c.input(0) : c.input(1));
  const Op op = ops::GridSample(
      {readMode(c, Interpolation::Linear), sameSpelling<ops::Border>(c, "padding_mode"), c.flag("align_corners")});
  return c.channelsFirst(c.add(op, {c.channelsLast(c.input(0), rank), c.input(1)}), rank);
}

/// The centres of `count` cells, from -1 to 1.
Value* normalizedPositions(Context& c, Value* count, bool alignCorners) {
  Value* cells = c.cast(count, DType::Float32);
  Value* doubled = c.apply(ops::Mul(), {c.iota(cells), 2});
  Value* shares = alignCorners
                      ? c.apply(ops::Div(), {doubled, c.apply(ops::Max(), {c.apply(ops::Sub(), {cells, 1}), 1})})
                      : c.apply(ops::Div(), {c.apply(ops::Add(), {doubled, 1}), cells});
  return c.apply(ops::Sub(), {shares, 1});
}

Results affineGrid(Context& c) {
  Value* theta = c.input(0);
  Value* size = c.indexInput(1);
  const int64_t axes = staticSizeOf(size, 0, "the length of its size") - 2;
  if (axes != 2 && axes != 3) failInvalid("its size must have 4 or 5 entries");
  Value* spatial = c.slice(size, 0, 2, INT64_MAX);
  Value* column = c.list({spatial, 1});
  // Each point is (x, y, z, 1), with x along the last axis.
  Values coordinates;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    Value* positions = normalizedPositions(c, c.slice(spatial, 0, axis, axis + 1), c.flag("align_corners"));
    Value* along = c.alongAxis(positions, static_cast<size_t>(axis), static_cast<size_t>(axes) + 1);
    coordinates.push_back(c.fold(ops::Expand(), {along, column}));
  }
  coordinates.push_back(c.fold(ops::Expand(), {c.scalar(1), column}));
  Value* points = c.reshape(c.fold(ops::Concat({axes}), coordinates), {-1, axes + 1});
  return c.reshape(c.add(ops::MatMul(), {points, c.permute(theta, {0, 2, 1})}), {0, spatial, axes});
}

constexpr Mapping kMappings[] = {
    {"AffineGrid", affineGrid},
    {"GridSample", gridSample},
    {"Resize", resize,
     "`tf_crop_and_resize`; `align_corners` with run-time scales; a `keep_aspect_ratio_policy` with dynamic sizes, or "
     "that rounds one up; interpolating int64"},
    {"Upsample", upsample},
    {"com.microsoft.GridSample", gridSample},
};

}  // namespace

Mappings samplingMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
