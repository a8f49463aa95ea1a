// Operators that read between elements.
#include "ops/sampling.h"

#include <algorithm>
#include <cmath>

#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/roi_align.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

using ops::Coordinates;
using ops::Interpolation;

/// One axis of an interpolation. Where a scale is given, positions follow it and not the ratio of the sizes.
struct Stretch {
  Datum from;
  Datum to;
  std::optional<double> scale;
};

std::vector<Stretch> stretchesOf(Call& c) {
  const size_t axes = spatialRankOf(c);
  if (rankOf(c.self()) != axes + 2) failInvalid("its input has rank ", rankOf(c.self()));
  const Data sizes = c.items("output_size");
  Data scales = c["a"].isList() ? c.items("a") : Data{c["a"], c["b"], c["c"]};
  scales.resize(axes);
  std::vector<Stretch> stretches;
  for (size_t axis = 0; axis < axes; ++axis) {
    Stretch& stretch = stretches.emplace_back(Stretch{c.sizeAt(c.self(), static_cast<int64_t>(axis) + 2)});
    if (!scales[axis].isNone()) stretch.scale = c.unwrapped(scales[axis]).real();
    if (!sizes.empty()) {
      stretch.to = c.unwrapped(sizes[std::min(axis, sizes.size() - 1)]);
    } else if (!stretch.scale) {
      failInvalid("it has neither sizes nor scales");
    } else {
      const bool isWhole = *stretch.scale == std::floor(*stretch.scale);
      stretch.to =
          c.call("Int", {c.call("mul", {stretch.from, isWhole ? c.call("Int", {*stretch.scale}) : *stretch.scale})});
    }
    if (stretch.to == stretch.from && stretch.scale) stretch.scale = 1;
  }
  return stretches;
}

/// Whether Resize, given the scale, makes as many elements as PyTorch does.
bool fitsScale(const Stretch& stretch) {
  if (stretch.from.is<Symbol>() || stretch.to.is<Symbol>()) return true;
  return std::floor(static_cast<float>(stretch.from.real()) * static_cast<float>(*stretch.scale)) == stretch.to.real();
}

Value* resized(Call& c, const ops::ResizeAttrs& attrs, const std::vector<Stretch>& stretches) {
  Value* x = c.channelsLast(c.self(), stretches.size() + 2);
  Floats scales{1};
  Data sizes{c.sizeAt(x, 0)};
  bool fits = true;
  for (const Stretch& stretch : stretches) {
    sizes.push_back(stretch.to);
    if (!stretch.scale || attrs.coordinates == Coordinates::AlignCorners) continue;
    scales.push_back(static_cast<float>(*stretch.scale));
    fits = fits && fitsScale(stretch);
  }
  if (!fits || (scales.size() > 1 && scales.size() < sizes.size())) refuse("its sizes do not follow from its scales");
  scales.push_back(1);
  sizes.push_back(c.sizeAt(x, -1));
  Value* target = scales.size() == sizes.size() ? c.constant(Tensor::list(scales)) : c.listOf(sizes);
  return c.channelsFirst(c.add(ops::Resize(attrs), {x, target}), sizes.size());
}

/// PyTorch multiplies by a step where Resize divides by a scale, and a tie may then fall the other way.
bool resizeAgrees(const Stretch& stretch, float offset) {
  constexpr double kLongestCompared = 1 << 16;
  if (stretch.scale && *stretch.scale == std::floor(*stretch.scale)) return fitsScale(stretch);
  if (stretch.from.is<Symbol>() || stretch.to.is<Symbol>() || stretch.to.real() > kLongestCompared) return false;
  const auto from = static_cast<float>(stretch.from.real());
  const auto to = static_cast<float>(stretch.to.real());
  const float step = stretch.scale ? static_cast<float>(1 / *stretch.scale) : from / to;
  const float scale = stretch.scale ? static_cast<float>(*stretch.scale) : to / from;
  for (int64_t i = 0; i < stretch.to.integer(); ++i) {
    const float position = static_cast<float>(i) + offset;
    if (std::floor(position * step) != std::floor(position / scale)) return false;
  }
  return !stretch.scale || fitsScale(stretch);
}

Result nearest(Call& c) {
  const bool isExact = c.name().find("exact") != std::string_view::npos;
  const float offset = isExact ? 0.5F : 0;
  const std::vector<Stretch> stretches = stretchesOf(c);
  if (std::ranges::all_of(stretches, [&](const Stretch& stretch) { return resizeAgrees(stretch, offset); })) {
    const Coordinates coordinates = isExact ? Coordinates::TfHalfPixelForNn : Coordinates::Asymmetric;
    return resized(c, {Interpolation::Nearest, coordinates, ops::Rounding::Floor}, stretches);
  }
  Value* x = c.self();
  int64_t axis = 2;
  for (const auto& [from, to, scale] : stretches) {
    Value* step = c.read(scale ? Datum(1 / *scale) : c.call("div", {from, to}));
    Value* positions = c.apply(ops::Add(), {c.cast(c.iota(c.listOfOne(to)), DType::Float32), offset});
    Value* indices = c.cast(c.apply(ops::Mul(), {positions, step}), DType::Int64);
    x = c.add(ops::Gather({axis++}), {x, c.apply(ops::Min(), {indices, c.apply(ops::Sub(), {c.listOfOne(from), 1})})});
  }
  return x;
}

template <Interpolation Mode>
Result interpolate(Call& c) {
  ops::ResizeAttrs attrs{Mode, c.flag("align_corners") ? Coordinates::AlignCorners : Coordinates::HalfPixel};
  if (c.name().ends_with("_aa")) {
    if (c.flag("align_corners")) refuse("antialias is not supported with align_corners");
    attrs.antialias = attrs.excludeOutside = true;
    attrs.cubicCoefficient = -0.5F;
  }
  return resized(c, attrs, stretchesOf(c));
}

Result gridSample(Call& c) {
  constexpr Interpolation kModes[] = {Interpolation::Linear, Interpolation::Nearest, Interpolation::Cubic};
  const auto choice = [&](std::string_view name) {
    if (c.integer(name) < 0 || c.integer(name) > 2) failInvalid("its ", name, " is ", c.integer(name));
    return c.integer(name);
  };
  const Op op = ops::GridSample({kModes[choice("interpolation_mode")], static_cast<ops::Border>(choice("padding_mode")),
                                 c.flag("align_corners")});
  const size_t rank = rankOf(c.self());
  return c.channelsFirst(c.add(op, {c.channelsLast(c.self(), rank), c.tensor("grid")}), rank);
}

Result affineGrid(Call& c) {
  const Data sizes = c.items("size");
  if (sizes.size() < 4) failInvalid("it has ", sizes.size(), " sizes");
  Data lines;
  for (size_t axis = 2; axis < sizes.size(); ++axis) {
    const Datum reach = c.flag("align_corners") ? Datum(1.0) : c.call("sub", {1, c.call("div", {1, sizes[axis]})});
    // A lone point lies in the middle.
    const Datum end = c.call("mul", {reach, c.call("gt", {sizes[axis], 1})});
    lines.push_back(c.call("linspace", {c.call("neg", {end}), end, sizes[axis]}));
  }
  Data parts = c.call("meshgrid", {c.heap().list(lines)}).items();
  std::ranges::reverse(parts);
  parts.push_back(c.call("ones_like", {parts[0]}));
  Value* points = c.read(c.call("stack", {c.heap().list(parts), -1}));
  Value* moved = c.add(ops::MatMul(), {c.reshape(points, {-1, parts.size()}), c.swapLastAxes(c.tensor("theta"))});
  return c.reshape(moved, {c.size(moved, 0), c.sizes(points, 0, -1), lines.size()});
}

Result roiAlign(Call& c) {
  const Op op =
      ops::RoiAlign({c.integer("pooled_height"), c.integer("pooled_width"),
                     std::max<int64_t>(c.integer("sampling_ratio"), 0), c.real32("spatial_scale"), c.flag("aligned")});
  Value* regions = c.tensor("rois");
  Value* images = c.cast(c.add(ops::Gather({1}), {regions, c.read(0)}), DType::Int64);
  return c.channelsFirst(c.add(op, {c.channelsLast(c.self(), 4), c.slice(regions, 1, 1, 5), images}), 4);
}

/// The scales are one list, or a number for each axis.
constexpr std::string_view kBetween = "self output_size align_corners a=None b=None c=None";

constexpr Mapping kMappings[] = {
    {"upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d "
     "_upsample_nearest_exact3d",
     "self output_size a=None b=None c=None", nearest, kKeepsScale},
    {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d _upsample_bilinear2d_aa", kBetween,
     interpolate<Interpolation::Linear>, kKeepsScale},
    {"upsample_bicubic2d _upsample_bicubic2d_aa", kBetween, interpolate<Interpolation::Cubic>},
    {"grid_sampler grid_sampler_2d grid_sampler_3d", "self grid interpolation_mode padding_mode align_corners",
     gridSample},
    {"affine_grid_generator", "theta size align_corners", affineGrid},
    {"torchvision::roi_align", "self rois spatial_scale pooled_height pooled_width sampling_ratio aligned", roiAlign},
};

}  // namespace

Mappings samplingMappings() { return kMappings; }

}  // namespace netfold::torch
