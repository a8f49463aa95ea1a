// Operators that make a tensor from numbers.
#include <algorithm>
#include <cmath>

#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/random.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

/// Those of `size`, or else those of `self`.
Value* shapeOf(Call& c) { return c["size"].isNone() ? c.sizes(c.self()) : c.sizeList("size"); }

/// The type is that of `self` if there is one, and otherwise that of the number.
Value* filled(Call& c, const Datum& number) {
  const DType dtype = c.dtypeOr(c.has("self") ? c["self"].dtype() : number.dtype());
  return c.fold(ops::Expand(), {c.toScalar(c.readAs(number, dtype)), shapeOf(c)});
}

Result zeros(Call& c) { return filled(c, 0.0); }
Result ones(Call& c) { return filled(c, 1.0); }
Result full(Call& c) { return filled(c, c["fill_value"]); }

Value* fromNest(Call& c, const Datum& nest, std::optional<DType> dtype) {
  const Budget::Level level(c.tracer().budget());
  if (!nest.isList()) return dtype ? c.readAs(nest, *dtype) : c.read(nest);
  Values rows;
  for (const Datum& item : nest.items()) rows.push_back(c.unsqueeze(fromNest(c, item, dtype), {0}));
  return rows.empty() ? c.constant(Tensor(dtype.value_or(DType::Float32), {0})) : c.joined(rows);
}

Result fromData(Call& c) {
  if (c["data"].isTensor()) return c.call("to", {c["data"], {}, c["dtype"]});
  return fromNest(c, c["data"], c.has("dtype") ? std::optional(c.dtypeOr(DType::Float32)) : std::nullopt);
}

Value* steps(Call& c, Value* count, Value* start, Value* step) {
  return c.apply(ops::Add(), {c.apply(ops::Mul(), {c.cast(c.iota(count), DType::Float32), step}), start});
}

Result arange(Call& c) {
  const Data bounds{c.unwrapped(c["start"]), c.unwrapped(c["end"]), c.unwrapped(c["step"])};
  if (std::ranges::none_of(bounds, [](const Datum& bound) { return isFloat(bound.dtype()); })) {
    Values operands;
    for (const Datum& bound : bounds) operands.push_back(c.readAs(bound, DType::Int64));
    return c.cast(c.fold(ops::Range(), operands), c.dtypeOr(DType::Int64));
  }
  // PyTorch counts in doubles.
  const Datum count = c.call("ceil", {c.call("div", {c.call("sub", {bounds[1], bounds[0]}), bounds[2]})});
  Value* floats =
      steps(c, c.listOfOne(count), c.readAs(bounds[0], DType::Float32), c.readAs(bounds[2], DType::Float32));
  return c.cast(floats, c.dtypeOr(DType::Float32));
}

/// As in PyTorch, the second half counts back from the end, so that both ends are exact.
Result linspace(Call& c) {
  Value* count = c.index("steps");
  Value* gaps = c.cast(c.apply(ops::Max(), {c.apply(ops::Sub(), {count, 1}), 1}), DType::Float32);
  Value* step = c.apply(ops::Div(), {c.apply(ops::Sub(), {c.floats("end"), c.floats("start")}), gaps});
  Value* index = c.cast(c.iota(count), DType::Float32);
  Value* left = c.apply(ops::Sub(), {gaps, index});
  Value* fromEnd = c.apply(ops::Sub(), {c.floats("end"), c.apply(ops::Mul(), {left, step})});
  Value* points =
      c.apply(ops::Where(), {c.apply(ops::Less(), {index, left}), steps(c, count, c.floats("start"), step), fromEnd});
  return c.cast(points, c.dtypeOr(DType::Float32));
}

Value* oneHot(Call& c, Value* indices, Value* classes, DType dtype) {
  return c.cast(c.apply(ops::Equal(), {c.unsqueeze(indices, {-1}), c.iota(classes)}), dtype);
}

Result eye(Call& c) {
  return oneHot(c, c.iota(c.index("n")), c.index(c.has("m") ? "m" : "n"), c.dtypeOr(DType::Float32));
}

Result oneHotOfSelf(Call& c) {
  Value* indices = c.indices(c["self"]);
  if (c["num_classes"] != Datum(-1)) return oneHot(c, indices, c.index("num_classes"), DType::Int64);
  return oneHot(c, indices, c.apply(ops::Add(), {c.read(c.call("max", {c["self"]})), 1}), DType::Int64);
}

/// Each node draws other numbers, since each has another name.
template <const auto& Kind>
Result noise(Call& c) {
  uint32_t seed = 0;
  for (const char letter : c.sources().first()) seed = seed * 31 + static_cast<uint8_t>(letter);
  return c.cast(c.add(Kind({.seed = seed >> 8}), {shapeOf(c)}), c.dtypeOr(DType::Float32));
}

constexpr std::string_view kOfSize = "size * dtype=None";
constexpr std::string_view kLikeSelf = "self * dtype=None";
constexpr std::string_view kNew = "self size * dtype=None";

constexpr Mapping kMappings[] = {
    {"zeros empty", kOfSize, zeros},
    {"zeros_like empty_like zero", kLikeSelf, zeros},
    {"new_zeros new_empty", kNew, zeros},
    {"empty_strided empty_permuted", "size order * dtype=None", zeros, kOwnLayout},
    {"ones", kOfSize, ones},
    {"ones_like", kLikeSelf, ones},
    {"new_ones", kNew, ones},
    {"full", "size fill_value * dtype=None", full},
    {"full_like fill", "self fill_value * dtype=None", full},
    {"new_full", "self size fill_value * dtype=None", full},
    {"tensor as_tensor prim::NumToTensor", "data * dtype=None", fromData},
    {"scalar_tensor", "data * dtype=6", fromData},
    {"arange", "end * start=0 step=1 dtype=None", arange},
    {"arange", "start end step=1 * dtype=None", arange},
    {"linspace", "start end steps * dtype=None", linspace},
    {"eye", "n m=None * dtype=None", eye},
    {"one_hot", "self num_classes=-1", oneHotOfSelf},
    {"rand", kOfSize, noise<ops::RandomUniform>},
    {"rand_like", kLikeSelf, noise<ops::RandomUniform>},
    {"randn", kOfSize, noise<ops::RandomNormal>},
    {"randn_like", kLikeSelf, noise<ops::RandomNormal>},
};

}  // namespace

Mappings creationMappings() { return kMappings; }

}  // namespace netfold::torch
