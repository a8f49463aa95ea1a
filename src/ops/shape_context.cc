#include "ops/shape_context.h"

#include <algorithm>

#include "base/encoding.h"

namespace netfold {
namespace {

/// What a tensor of this type holds when it is given `element`.
Dim narrowed(const Dim& element, DType dtype) {
  if (dtype == DType::Bool) return element == 0 ? 0 : element.neverEquals(0) ? 1 : Dim::unknown();
  if (!element.isStatic()) return bitsOf(dtype) >= 32 ? element : Dim::unknown();
  switch (dtype) {
    case DType::Int8: return static_cast<int8_t>(element.value());
    case DType::UInt8: return static_cast<uint8_t>(element.value());
    case DType::Int32: return static_cast<int32_t>(element.value());
    default: return element;
  }
}

}  // namespace

Dims ShapeContext::dimsOfRank(size_t operand, size_t rank, std::string_view what) const {
  if (!dims(operand)) return unknownDims(rank);
  if (dims(operand)->size() != rank) reject(what, " must have rank ", rank, ", not the shape ", *dims(operand));
  return *dims(operand);
}

void ShapeContext::expectDims(size_t operand, const Dims& expected, std::string_view what) const {
  if (!has(operand) || !dims(operand)) return;
  const Dims& actual = *dims(operand);
  const auto mayEqual = [](const Dim& a, const Dim& b) { return !a.neverEquals(b); };
  if (!std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(), mayEqual)) {
    reject(what, " must have the shape ", expected, ", not ", actual);
  }
}

void ShapeContext::expectRankAtLeast(size_t operand, size_t rank, std::string_view what) const {
  if (dims(operand) && dims(operand)->size() < rank) {
    reject(what, " must have rank ", rank, " or more, not the shape ", *dims(operand));
  }
}

void ShapeContext::expectBroadcastsTo(size_t operand, const std::optional<Dims>& target, std::string_view what) const {
  if (!has(operand) || !dims(operand) || !target) return;
  const Dims& actual = *dims(operand);
  const auto mayFit = [](const Dim& size, const Dim& goal) { return !size.neverEquals(1) || !size.neverEquals(goal); };
  if (actual.size() > target->size() || !std::equal(actual.rbegin(), actual.rend(), target->rbegin(), mayFit)) {
    reject(what, " of shape ", actual, " cannot broadcast to ", *target);
  }
}

void ShapeContext::expectOneElement(size_t operand, std::string_view what) const {
  if (has(operand) && dims(operand) && productOf(*dims(operand)).neverEquals(1)) {
    reject(what, " must be a single number, not of shape ", *dims(operand));
  }
}

void ShapeContext::expectType(size_t operand, bool isSupported) const {
  if (isSupported) return;
  fail(ErrorCode::UnsupportedFeature, "operand ", operand, " is ",
       storedType(operand).isQuantized() ? "quantized " : "", storedType(operand).storage(),
       ", which this operator does not take");
}

void ShapeContext::expectFloats(size_t first, size_t last) const {
  for (size_t i = first; i < last && has(i); ++i) expectType(i, dtype(i) == DType::Float32);
}

DType ShapeContext::commonDType(size_t first, size_t last) const {
  for (size_t i = first + 1; i < last && has(i); ++i) {
    if (dtype(i) != dtype(first)) reject("the operands must have one type, but are ", dtype(first), " and ", dtype(i));
  }
  return dtype(first);
}

void ShapeContext::expectIndices(size_t operand, std::string_view what) const {
  if (dtype(operand) != DType::Int32 && dtype(operand) != DType::Int64) {
    reject(what, " must be int32 or int64, not ", dtype(operand));
  }
}

std::optional<Dims> ShapeContext::elements(size_t operand) const {
  const ValueInfo& info = *operands_[operand];
  const std::optional<Shape> shape = followedShapeOf(info.type.dims);
  if (!shape || dtype(operand) == DType::Float32) return std::nullopt;
  if (info.elements) return info.elements;
  return info.constant ? ValueInfo::of(*info.constant).elements : unknownDims(shape->count());
}

std::optional<Dims> ShapeContext::list(size_t operand, std::string_view what) const {
  expectIndices(operand, what);
  if (dims(operand) && dims(operand)->size() > 1) reject(what, " must be a list, not of shape ", *dims(operand));
  const std::optional<Tensor>& constant = operands_[operand]->constant;
  if (!constant) return elements(operand);
  if (constant->count() > kMaxResults) reject(what, " cannot have as many as ", constant->count(), " entries");
  const Ints entries = toInts(*constant);
  return Dims(entries.begin(), entries.end());
}

Dim ShapeContext::scalar(size_t operand, std::string_view what) const {
  expectIndices(operand, what);
  expectOneElement(operand, what);
  const std::optional<Dims> known = elements(operand);
  return known ? known->front() : Dim::unknown();
}

std::optional<Tensor> ShapeContext::data(size_t operand) const {
  const ValueInfo& info = *operands_[operand];
  if (info.constant) return decoded(*info.constant);
  const std::optional<Ints> values = staticValuesOf(elements(operand));
  if (!values) return std::nullopt;
  return fromInts(dtype(operand), *info.type.staticShape(), *values);
}

void ShapeContext::addResult(const ElementType& type, std::optional<Dims> dims, std::optional<Dims> elements) {
  if (type.decoded() == DType::Float32 || !followedShapeOf(dims)) elements.reset();
  if (elements) {
    for (Dim& element : *elements) element = narrowed(element, type.storage());
  }
  results_.push_back({{type, std::move(dims)}, std::nullopt, std::move(elements)});
}

Dims unknownDims(size_t rank) { return Dims(rank, Dim::unknown()); }  // NOLINT(modernize-return-braced-init-list)

std::optional<Dims> unknownLike(const std::optional<Dims>& dims) {
  if (!dims) return std::nullopt;
  return unknownDims(dims->size());
}

Dim productOf(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = product * dim;
  return product;
}

std::optional<Ints> staticValuesOf(const std::optional<Dims>& dims) {
  if (!dims) return std::nullopt;
  Ints values;
  for (const Dim& dim : *dims) {
    if (!dim.isStatic()) return std::nullopt;
    values.push_back(dim.value());
  }
  return values;
}

std::optional<Shape> followedShapeOf(const std::optional<Dims>& dims) {
  if (!dims) return std::nullopt;
  int64_t count = 1;
  constexpr auto kMost = static_cast<int64_t>(ValueInfo::kMaxElements);
  for (const Dim& dim : *dims) {
    if (!dim.isStatic() || dim.value() < 0 || dim.value() > kMost) return std::nullopt;
    count *= dim.value();
    if (count > kMost) return std::nullopt;
  }
  return staticShapeOf(*dims);
}

Dim unify(const Dim& a, const Dim& b, std::string_view what) {
  if (a.neverEquals(b)) reject(what, " must be equal, but are ", a, " and ", b);
  // The earlier occurrence of a name wins, so that the many inputs of a key-value cache end up with one size.
  return a.isUnknown() || b.isStatic() || (a.occurrence() > b.occurrence() && !b.isUnknown()) ? b : a;
}

std::optional<Dims> broadcastDims(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return std::nullopt;
  const bool isFirstLonger = a->size() >= b->size();
  Dims dims = isFirstLonger ? *a : *b;
  const Dims& shorter = isFirstLonger ? *b : *a;
  auto dim = dims.end() - static_cast<ptrdiff_t>(shorter.size());
  for (const Dim& other : shorter) {
    if (dim->isStatic() && other.isStatic() && *dim != other && *dim != 1 && other != 1) {
      reject("the shapes ", *a, " and ", *b, " do not broadcast");
    }
    *dim = broadcast(*dim, other);
    ++dim;
  }
  return dims;
}

uint32_t axisMask(std::span<const int64_t> axes, size_t rank) {
  checkRank(rank);
  uint32_t mask = 0;
  for (const int64_t axis : axes) {
    const size_t index = resolveAxis(axis, rank);
    if (hasAxis(mask, index)) reject("axis ", axis, " is listed twice");
    mask |= 1U << index;
  }
  return mask;
}

Dims collapseAxes(const Dims& dims, uint32_t mask, bool keepDims) {
  Dims collapsed;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (keepDims || !hasAxis(mask, axis)) collapsed.push_back(hasAxis(mask, axis) ? 1 : dims[axis]);
  }
  return collapsed;
}

}  // namespace netfold
