#include "ops/sampling.h"

#include <cmath>

#include "ops/define.h"
#include "ops/float_rows.h"
#include "ops/index_map.h"

namespace netfold::ops {
namespace {

/// How far from a point, in elements, a linear or cubic filter reaches.
int radiusOf(Interpolation mode) { return mode == Interpolation::Cubic ? 2 : 1; }

float filterWeight(Interpolation mode, float distance, float cubicCoefficient) {
  const float x = std::abs(distance);
  if (mode != Interpolation::Cubic) return std::max(1 - x, 0.0F);
  const float a = cubicCoefficient;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

Dim scaledSize(const Dim& size, float scale) {
  if (!(scale > 0) || scale > static_cast<float>(kMaxSize)) reject("cannot resize by a scale of ", scale);
  if (scale == 1) return size;
  if (size.isStatic()) return static_cast<int64_t>(static_cast<float>(size.value()) * scale);
  // Only a scale of a few bits multiplies without rounding.
  for (int64_t denominator = 1; denominator <= 64; denominator *= 2) {
    const float numerator = scale * static_cast<float>(denominator);
    if (numerator == std::floor(numerator)) return floorDiv(size * static_cast<int64_t>(numerator), denominator);
  }
  return Dim::unknown();
}

void inferResize(const ResizeAttrs& attrs, ShapeContext& context) {
  const DType dtype = context.dtype(0);
  context.expectType(0, dtype == DType::Float32 || attrs.mode == Interpolation::Nearest);
  const Dim entries = context.dimsOfRank(1, 1, "the target")[0];
  const bool hasScales = context.dtype(1) == DType::Float32;
  const std::optional<Dims> sizes = hasScales ? std::nullopt : context.list(1, "the sizes");
  if (!entries.isStatic()) return context.addResult(dtype, unknownLike(context.dims(0)));

  checkRank(static_cast<size_t>(entries.value()));
  const Dims source = context.dimsOfRank(0, static_cast<size_t>(entries.value()), "the operand");
  Dims dims = sizes.value_or(unknownDims(source.size()));
  const std::optional<Tensor> scales = hasScales ? context.data(1) : std::nullopt;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (scales) dims[axis] = scaledSize(source[axis], scales->elements<float>()[axis]);
    if (source[axis] == 0 && dims[axis].isAtLeast(1)) reject("cannot resize the empty ", source, " to ", dims);
  }
  context.addResult(dtype, std::move(dims));
}

/// One axis of a resize. It computes in float32 and in onnxruntime's order, because ties decide the nearest element.
struct ResizedAxis {
  ResizedAxis(size_t axis, const KernelContext& context)
      : from(context.operand(0).shape[axis]),
        to(context.result().shape[axis]),
        scale(context.operand(1).holdsFloats() ? context.operand(1).floats()[axis]
                                               : static_cast<float>(to) / static_cast<float>(from)) {}

  bool changes() const { return scale != 1 || from != to; }

  float sourceOf(size_t index, Coordinates coordinates) const {
    const auto x = static_cast<float>(index);
    const auto length = static_cast<float>(from);
    const auto resized = static_cast<float>(to);
    const float halfPixel = (x + 0.5F) / scale - 0.5F;
    switch (coordinates) {
      case Coordinates::HalfPixelSymmetric:
        // In double, as onnxruntime has it. That decides which pixel is nearest where two tie.
        return static_cast<float>(length / 2 * (1 - resized / (scale * length)) + (x + 0.5) / scale - 0.5);
      case Coordinates::PytorchHalfPixel: return to > 1 ? halfPixel : 0;
      case Coordinates::AlignCorners: return to > 1 ? x * (length - 1) / (resized - 1) : 0;
      case Coordinates::Asymmetric: return x / scale;
      case Coordinates::TfHalfPixelForNn: return (x + 0.5F) / scale;
      default: return halfPixel;
    }
  }

  int64_t from;
  int64_t to;
  float scale;
};

float rounded(float x, Rounding rounding) {
  // As in onnxruntime, this much rounding error does not break a tie.
  constexpr float kTie = 1e-6F;
  const float below = std::floor(x);
  switch (rounding) {
    case Rounding::RoundPreferFloor: return x - below - 0.5F > kTie ? below + 1 : below;
    case Rounding::RoundPreferCeil: return x - below - 0.5F >= -kTie ? below + 1 : below;
    case Rounding::Floor: return below;
    default: return std::ceil(x);
  }
}

void resizeNearest(const ResizeAttrs& attrs, KernelContext& context) {
  const Array& y = context.result();
  IndexMaps maps{};
  for (size_t axis = 0; axis < y.rank(); ++axis) {
    const ResizedAxis resized(axis, context);
    if (!resized.changes()) continue;
    auto* map = context.take<int32_t>(y.size(axis));
    for (size_t i = 0; i < y.size(axis); ++i) {
      const float nearest = rounded(resized.sourceOf(i, attrs.coordinates), attrs.rounding);
      map[i] = foldIndex(static_cast<int64_t>(nearest), resized.from, PadMode::Edge);
    }
    maps[axis] = map;
  }
  copyMapped(context.operand(0), maps, nullptr, y);
}

struct Tap {
  size_t index;
  float weight;
};

/// Filters along the middle axis of `x`, which `split` describes.
void resizeAxis(const ResizeAttrs& attrs, const ResizedAxis& axis, const AxisSplit& split, const float* x, float* y,
                KernelContext& context) {
  const Scratch::Scope scope(context.scratch());
  const float narrowing = attrs.antialias ? std::min(axis.scale, 1.0F) : 1;
  const auto reach = static_cast<int64_t>(std::ceil(static_cast<float>(radiusOf(attrs.mode)) / narrowing));
  const auto length = static_cast<size_t>(axis.to);
  const auto width = checkedCast<size_t>(2 * reach);
  auto* taps = context.take<Tap>(length, width);
  for (size_t i = 0; i < length; ++i) {
    const float center = axis.sourceOf(i, attrs.coordinates);
    const std::span row(taps + i * width, width);
    int64_t index = static_cast<int64_t>(std::floor(center)) - reach + 1;
    float total = 0;
    for (Tap& tap : row) {
      const int32_t inside = foldIndex(index, axis.from, PadMode::Edge);
      const float distance = (static_cast<float>(index) - center) * narrowing;
      const bool isExcluded = attrs.excludeOutside && inside != index;
      tap = {static_cast<size_t>(inside), isExcluded ? 0 : filterWeight(attrs.mode, distance, attrs.cubicCoefficient)};
      total += tap.weight;
      ++index;
    }
    for (Tap& tap : row) tap.weight /= total;
  }

  std::fill_n(y, split.outer * length * split.inner, 0.0F);
  for (size_t outer = 0; outer < split.outer; ++outer, x += split.length * split.inner) {
    for (size_t i = 0; i < length; ++i, y += split.inner) {
      for (const Tap& tap : std::span(taps + i * width, width)) {
        if (tap.weight != 0) addScaled(tap.weight, x + tap.index * split.inner, y, split.inner);
      }
    }
  }
}

void runResize(const ResizeAttrs& attrs, KernelContext& context) {
  const Array& y = context.result();
  Shape shape = context.operand(0).shape;
  // onnxruntime copies when no size changes, whatever the scales.
  if (shape == y.shape) return copyOperand(context);
  if (attrs.mode == Interpolation::Nearest) return resizeNearest(attrs, context);

  size_t remaining = 0;
  for (size_t axis = 0; axis < y.rank(); ++axis) remaining += ResizedAxis(axis, context).changes() ? 1 : 0;
  const float* source = context.operand(0).floats();
  // Inner axes go first: their short rows are the slow ones, and there are fewest of them before any upsampling.
  for (size_t axis = y.rank(); axis-- > 0;) {
    const ResizedAxis resized(axis, context);
    if (!resized.changes()) continue;
    const AxisSplit split(shape, static_cast<int64_t>(axis));
    shape[axis] = resized.to;
    float* target = --remaining == 0 ? y.floats() : context.take<float>(shape.count());
    resizeAxis(attrs, resized, split, source, target, context);
    source = target;
  }
}

void inferGridSample(ShapeContext& context) {
  context.expectFloats();
  context.expectRankAtLeast(0, 3, "the input");
  context.expectRankAtLeast(1, 3, "the grid");
  if (!context.dims(0) && !context.dims(1)) return context.addResult(DType::Float32, std::nullopt);
  const size_t rank = context.dims(context.dims(0) ? 0 : 1)->size();
  const Dims x = context.dimsOfRank(0, rank, "the input");
  Dims dims = context.dimsOfRank(1, rank, "the grid");
  unify(dims.back(), static_cast<int64_t>(rank - 2), "the numbers of the grid's coordinates and of spatial axes");
  dims[0] = unify(x[0], dims[0], "the batch sizes of the input and the grid");
  dims.back() = x.back();
  context.addResult(DType::Float32, std::move(dims));
}

/// Adds to `y` the pixels around one point of the grid, an axis at a time.
struct GridPoint {
  const GridSampleAttrs& attrs;
  const Array& x;
  /// From -1 to 1, for the innermost spatial axis first.
  const float* coordinates;
  float* y;

  PadMode padMode() const {
    if (attrs.border == Border::Reflection) return attrs.alignCorners ? PadMode::Reflect : PadMode::Symmetric;
    return attrs.border == Border::Zeros ? PadMode::Constant : PadMode::Edge;
  }

  float positionAlong(size_t axis) const {
    constexpr float kFar = 0x1p40F;
    const float coordinate = coordinates[x.rank() - 2 - axis];
    const auto size = static_cast<float>(x.shape[axis]);
    const float position = attrs.alignCorners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    return position > -kFar ? std::min(position, kFar) : -kFar;
  }

  void add(size_t axis, size_t pixel, float weight) const {
    if (axis + 1 == x.rank()) return addScaled(weight, x.floats() + pixel * x.lastSize(), y, x.lastSize());
    const bool isNearest = attrs.mode == Interpolation::Nearest;
    const float position = isNearest ? std::nearbyint(positionAlong(axis)) : positionAlong(axis);
    const float below = std::floor(position);
    const int radius = radiusOf(attrs.mode);
    for (int tap = 1 - radius; tap <= radius; ++tap) {
      const float share = filterWeight(attrs.mode, static_cast<float>(tap) - (position - below), -0.75F);
      const int32_t index = foldIndex(static_cast<int64_t>(below) + tap, x.shape[axis], padMode());
      if (share != 0 && index != kOutside)
        add(axis + 1, pixel * x.size(axis) + static_cast<size_t>(index), weight * share);
    }
  }
};

void runGridSample(const GridSampleAttrs& attrs, KernelContext& context) {
  const Array& grid = context.operand(1);
  const Array& y = context.result();
  const size_t points = y.count / y.lastSize();
  fillWithBias(y, nullptr);
  for (size_t i = 0; i < points; ++i) {
    const GridPoint point{attrs, context.operand(0), grid.floats() + i * grid.lastSize(),
                          y.floats() + i * y.lastSize()};
    point.add(1, i / (points / y.size(0)), 1);
  }
}

}  // namespace

std::span<const std::string_view> namesOf(Interpolation) {
  static constexpr auto kNames = std::to_array<std::string_view>({"nearest", "linear", "cubic"});
  return kNames;
}

std::span<const std::string_view> namesOf(Coordinates) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                       "asymmetric", "tf_half_pixel_for_nn"});
  return kNames;
}

std::span<const std::string_view> namesOf(Rounding) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  return kNames;
}

std::span<const std::string_view> namesOf(Border) {
  static constexpr auto kNames = std::to_array<std::string_view>({"zeros", "border", "reflection"});
  return kNames;
}

constinit const OpKind<ResizeAttrs> Resize = define<ResizeAttrs, inferResize, runResize>("Resize", {2});
constinit const OpKind<GridSampleAttrs> GridSample =
    define<GridSampleAttrs, inferGridSample, runGridSample>("GridSample", {2});

}  // namespace netfold::ops
