#include "ops/shaping.h"

#include <algorithm>

#include "ops/define.h"

namespace netfold::ops {
namespace {

/// Whether a symbolic entry of Reshape's target is the size that it says, though 0 and -1 would mean something else.
/// It is taken to be if it could only be 0 when there are no elements to reshape.
bool isPlainSize(const Dim& entry, const std::optional<Dims>& source, bool allowZero) {
  if (entry.isAtLeast(allowZero ? 0 : 1)) return true;
  if (!source) return false;
  if (std::find(source->begin(), source->end(), entry) != source->end()) return true;
  Dims known = *source;
  std::erase_if(known, [](const Dim& size) { return size.isUnknown(); });
  const Dim count = productOf(known);
  // A target that holds one input's batch size means that size, even where it is 0 and would copy another input's.
  return entry.isAtLeast(0) && (entry.isZeroOnlyWith(count) || entry.asDeclared().isZeroOnlyWith(count.asDeclared()));
}

/// The size that -1 stands for. Sizes on both sides cancel first, so it is exact even if they are unknown or zero.
Dim remainingSize(Dims source, Dims others, uint32_t copied) {
  for (size_t axis = 0; axis < others.size(); ++axis) {
    if (hasAxis(copied, axis)) source[axis] = others[axis] = 1;
  }
  for (Dim& other : others) {
    const auto same = std::find(source.begin(), source.end(), other);
    if (same != source.end()) *same = other = 1;
  }
  return floorDiv(productOf(source), productOf(others));
}

void inferReshape(const ReshapeAttrs& attrs, ShapeContext& context) {
  const std::optional<Dims>& source = context.dims(0);
  const std::optional<Dims> target = context.list(1, "the shape");
  if (!target) return context.addResult(context.dtype(0), std::nullopt);
  checkRank(target->size());

  Dims dims = *target;
  std::optional<size_t> inferred;
  uint32_t copied = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Dim& dim = dims[axis];
    if (dim == 0 && !attrs.allowZero) {
      if (source && axis >= source->size()) reject("the shape ", *target, " copies a size that ", *source, " lacks");
      dim = source ? (*source)[axis] : Dim::unknown();
      copied |= 1U << axis;
    } else if (dim == -1 && !inferred) {
      inferred = axis;
      dim = 1;
    } else if (dim.isStatic()) {
      if (dim.value() < 0) reject("the shape ", *target, " may have one -1, and no other negative size");
    } else if (!isPlainSize(dim, source, attrs.allowZero)) {
      dim = Dim::unknown();
    }
  }
  if (inferred) dims[*inferred] = source ? remainingSize(*source, dims, copied) : Dim::unknown();

  if (source && staticShapeOf(*source) && staticValuesOf(target) && productOf(*source) != productOf(dims)) {
    reject("cannot reshape ", *source, " to ", *target);
  }
  context.addResult(context.dtype(0), std::move(dims));
}

void inferFlatten(const AxisAttrs& attrs, ShapeContext& context) {
  if (!context.dims(0))
    return context.addResult(context.dtype(0), Dims{attrs.axis == 0 ? 1 : Dim::unknown(), Dim::unknown()});
  const std::span<const Dim> dims = *context.dims(0);
  const size_t axis = attrs.axis == std::ssize(dims) ? dims.size() : resolveAxis(attrs.axis, dims.size());
  context.addResult(context.dtype(0), Dims{productOf(dims.first(axis)), productOf(dims.subspan(axis))});
}

std::optional<Dims> withoutOnes(const Dims& source) {
  Dims dims;
  for (const Dim& dim : source) {
    if (dim == 1) continue;
    if (!dim.neverEquals(1)) return std::nullopt;
    dims.push_back(dim);
  }
  return dims;
}

std::optional<Dims> squeezed(const Dims& source, const Dims& axes) {
  if (axes.size() > source.size()) reject("cannot squeeze ", axes.size(), " axes out of ", source);
  const std::optional<Ints> known = staticValuesOf(axes);
  if (!known) return unknownDims(source.size() - axes.size());
  const uint32_t mask = axisMask(*known, source.size());
  for (size_t axis = 0; axis < source.size(); ++axis) {
    if (hasAxis(mask, axis) && source[axis].neverEquals(1)) reject("cannot squeeze axis ", axis, " of ", source);
  }
  return collapseAxes(source, mask, false);
}

void inferSqueeze(ShapeContext& context) {
  const std::optional<Dims>& source = context.dims(0);
  const std::optional<Dims> axes = context.has(1) ? context.list(1, "the axes") : Dims();
  if (!source || !axes) return context.addResult(context.dtype(0), std::nullopt);
  context.addResult(context.dtype(0), context.has(1) ? squeezed(*source, *axes) : withoutOnes(*source));
}

void inferUnsqueeze(ShapeContext& context) {
  const std::optional<Dims>& source = context.dims(0);
  const std::optional<Dims> axes = context.list(1, "the axes");
  if (!source || !axes) return context.addResult(context.dtype(0), std::nullopt);
  Dims dims = unknownDims(source->size() + axes->size());
  if (const std::optional<Ints> known = staticValuesOf(axes)) {
    const uint32_t mask = axisMask(*known, dims.size());
    for (size_t axis = 0, next = 0; axis < dims.size(); ++axis)
      dims[axis] = hasAxis(mask, axis) ? 1 : (*source)[next++];
  }
  context.addResult(context.dtype(0), std::move(dims));
}

size_t clampedAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  return static_cast<size_t>(std::clamp<int64_t>(axis < 0 ? axis + count : axis, 0, count));
}

void inferShape(const ShapeAttrs& attrs, ShapeContext& context) {
  const std::optional<Dims>& dims = context.dims(0);
  if (!dims) return context.addResult(DType::Int64, unknownDims(1));
  Dims sizes;
  for (size_t axis = clampedAxis(attrs.start, dims->size()); axis < clampedAxis(attrs.end, dims->size()); ++axis) {
    sizes.push_back((*dims)[axis]);
  }
  context.addResult(DType::Int64, Dims{std::ssize(sizes)}, sizes);
}

void runShape(const ShapeAttrs& attrs, KernelContext& context) {
  const Shape& shape = context.operand(0).shape;
  const size_t first = clampedAxis(attrs.start, shape.rank());
  for (size_t i = 0; i < context.result().count; ++i) context.result().setInteger(i, shape[first + i]);
}

void inferSize(ShapeContext& context) {
  context.addResult(DType::Int64, Dims(), Dims{context.dims(0) ? productOf(*context.dims(0)) : Dim::unknown()});
}

void runSize(KernelContext& context) { context.result().setInteger(0, static_cast<int64_t>(context.operand(0).count)); }

template <class Attrs, auto ShapeRule>
constexpr OpKind<Attrs> reshaping(std::string_view name, Arity operands) {
  return define<Attrs, ShapeRule, copyOperand>(name, operands, kMovesData | kReshapes);
}

}  // namespace

constinit const OpKind<ReshapeAttrs> Reshape = reshaping<ReshapeAttrs, inferReshape>("Reshape", {2});
constinit const OpKind<AxisAttrs> Flatten = reshaping<AxisAttrs, inferFlatten>("Flatten", {1});
constinit const OpKind<NoAttrs> Squeeze = reshaping<NoAttrs, inferSqueeze>("Squeeze", {1, 2});
constinit const OpKind<NoAttrs> Unsqueeze = reshaping<NoAttrs, inferUnsqueeze>("Unsqueeze", {2});
constinit const OpKind<ShapeAttrs> ShapeOf = define<ShapeAttrs, inferShape, runShape>("Shape", {1}, kSeesStorage);
constinit const OpKind<NoAttrs> Size = define<NoAttrs, inferSize, runSize>("Size", {1}, kSeesStorage);

}  // namespace netfold::ops
