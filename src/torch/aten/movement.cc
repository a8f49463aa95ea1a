// Operators that copy elements into a new tensor.
#include "ops/movement.h"

#include <algorithm>

#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/unary.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

Result clone(Call& c) {
  const Datum format = c["memory_format"];
  std::optional<Ints> order = format == Datum(1) ? c.variable().order : std::nullopt;
  if (format == Datum(0)) order = identityPermutation(rankOf(c.self()));
  return Datum(c.copy(c.variable(), c.self(), order));
}

/// Arithmetic on float16 is done in float32, so only a conversion that is asked for rounds.
Result convert(Call& c) {
  Value* x = c.self();
  Value* y = x;
  if (c.has("other")) {
    y = c.cast(x, c["other"].dtype());
  } else if (c.has("dtype")) {
    const ScalarType type = scalarTypeOf(c.integer("dtype"));
    if (type == ScalarType::BFloat16) c.tracer().warn("What the model converts to bfloat16 stays in float32.");
    y = c.cast(x, type == ScalarType::Half ? DType::Float16 : c.dtypeOr(DType::Float32));
    if (type != ScalarType::Half && y->dtype() == DType::Float16) y = c.decode(y);
  }
  const bool keepsOrder = !c.has("memory_format") || c.integer("memory_format") == 1;
  const std::optional<Ints> order = keepsOrder ? c.variable().order : std::nullopt;
  if (computedType(y) != computedType(x)) return Datum(c.heap().tensor(y, order));
  if (c.flag("copy") || c.name() == "_to_copy") return Datum(c.copy(c.variable(), y, order));
  // Between types that are held alike here, PyTorch copies.
  const bool mayCopy = c.has("dtype") && c.integer("dtype") != static_cast<int>(scalarTypeOf(computedType(x)));
  return y != x || mayCopy || !keepsOrder ? Datum(c.viewOrCopy(c.variable(), y, order)) : c["self"];
}

Result copy(Call& c) { return c.expandedLike(c.readAs(c["src"], c["self"].dtype()), c.self()); }

Value* concatenated(Call& c, Values parts, int64_t axis) {
  if (parts.empty()) failInvalid("it has no tensors to join");
  return parts.size() == 1 ? parts[0] : c.fold(ops::Concat({axis}), parts);
}

Result cat(Call& c) {
  Values parts = c.promoted(c.items("tensors"));
  // An empty list goes with tensors of any shape.
  const auto isEmptyList = [](const Value* part) { return part->type().staticShape() == Shape{0}; };
  if (!std::ranges::all_of(parts, isEmptyList)) std::erase_if(parts, isEmptyList);
  return concatenated(c, parts, parts.empty() ? 0 : c.axis("dim", rankOf(parts[0])));
}

Result stack(Call& c) {
  Values parts = c.promoted(c.items("tensors"));
  const int64_t axis = parts.empty() ? 0 : c.axis("dim", rankOf(parts[0]) + 1);
  for (Value*& part : parts) part = c.unsqueeze(part, {axis});
  return concatenated(c, parts, axis);
}

Result stackAlong(Call& c) {
  const bool isVertical = c.name() == "vstack";
  Values parts = c.promoted(c.items("tensors"));
  for (Value*& part : parts)
    part = c.unsqueeze(part, countingUp(0, std::max(1 + isVertical - static_cast<int>(rankOf(part)), 0)));
  return concatenated(c, parts, isVertical || parts.empty() || rankOf(parts[0]) == 1 ? 0 : 1);
}

Result repeat(Call& c) {
  Data repeats = c.items("repeats");
  checkRank(repeats.size());
  const size_t rank = rankOf(c.self());
  if (repeats.size() < rank) repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  Value* x = c.unsqueeze(c.self(), countingUp(0, repeats.size() - rank));
  if (std::ranges::count(repeats, Datum(1)) == std::ssize(repeats)) return x;
  return c.fold(ops::Tile(), {x, c.listOf(repeats)});
}

Result repeatInterleave(Call& c) {
  if (c["repeats"].isTensor() && !frontend::hasCount(c.tensor("repeats"), 1)) refuse("all elements must repeat alike");
  Value* x = c.has("dim") ? c.self() : c.reshape(c.self(), {-1});
  const int64_t axis = c.has("dim") ? c.axis("dim", rankOf(x)) : 0;
  Value* repeats = c.index("repeats");
  Value* widths = c.list({repeats, c.ints(Ints(std::max<int64_t>(static_cast<int64_t>(rankOf(x)) - axis - 1, 0), 1))});
  Value* repeated = c.fold(ops::Expand(), {c.unsqueeze(x, {axis + 1}), widths});
  Value* length = c.apply(ops::Mul(), {c.size(x, axis), repeats});
  return c.reshaped(repeated, c.list({c.sizes(x, 0, axis), length, c.sizes(x, axis + 1)}));
}

Result flip(Call& c) {
  const Ints axes = c.integers("dims");
  const auto all = [&](int64_t number) { return c.ints(Ints(axes.size(), number)); };
  return rankOf(c.self()) == 0 ? c.self()
                               : c.fold(ops::Slice(), {c.self(), all(-1), all(INT64_MIN), c.ints(axes), all(-1)});
}

Result roll(Call& c) {
  const Data shifts = c.items("shifts");
  const Ints axes = c.has("dims") ? c.integers("dims", shifts.size()) : Ints(shifts.size(), 0);
  Value* x = c.has("dims") ? c.self() : c.reshape(c.self(), {-1});
  Value* shape = c.sizes(x);
  for (size_t i = 0; i < shifts.size(); ++i) {
    const auto axis = static_cast<int64_t>(resolveAxis(axes[i], rankOf(x)));
    Value* cut = c.apply(ops::Mod(), {c.apply(ops::Neg(), {c.listOfOne(shifts[i])}), c.size(x, axis)});
    if (c.number(cut) == Datum(0)) continue;
    const auto part = [&](Value* from, Value* to) {
      return c.fold(ops::Slice(), {x, from, to, c.ints({axis}), c.ints({1})});
    };
    x = c.fold(ops::Concat({axis}), {part(cut, c.ints({INT64_MAX})), part(c.ints({0}), cut)});
  }
  return x->type().hasShapeOf(c.self()->type()) ? x : c.reshaped(x, c.has("dims") ? shape : c.sizes(c.self()));
}

/// The pads come in pairs, from the last axis backwards.
Value* padded(Call& c, ops::PadMode mode) {
  Value* x = c.self();
  const size_t rank = rankOf(x);
  const Data pairs = c.items("pad");
  if (pairs.size() % 2 != 0 || pairs.size() > 2 * rank) failInvalid(pairs.size(), " pads do not fit ", rank, " axes");
  Data pads(2 * rank, 0);
  for (size_t i = 0; i < pairs.size(); ++i) pads[i % 2 * rank + rank - 1 - i / 2] = c.unwrapped(pairs[i]);
  if (std::ranges::count(pads, Datum(0)) == std::ssize(pads)) return x;
  Values operands{x, c.listOf(pads)};
  if (mode == ops::PadMode::Constant && c.has("value")) operands.push_back(c.readAs(c["value"], computedType(x)));
  return c.fold(ops::Pad({mode}), operands);
}

template <ops::PadMode Mode>
Result padBy(Call& c) {
  return padded(c, Mode);
}

Result pad(Call& c) {
  using enum ops::PadMode;
  const std::string_view mode = c["mode"].text();
  if (mode == "constant" || mode == "reflect") return padded(c, mode == "constant" ? Constant : Reflect);
  if (mode == "replicate" || mode == "circular") return padded(c, mode == "replicate" ? Edge : Wrap);
  failInvalid("it has the mode ", quote(mode));
}

template <const auto& Kind>
Result shufflePixels(Call& c) {
  const Op op = Kind({.blockSize = c.integer("factor"), .channelsOuter = true});
  return batched(c, c.self(), 4, [&](Value* x) { return c.channelsFirst(c.add(op, {c.channelsLast(x, 4)}), 4); });
}

Result shuffleChannels(Call& c) {
  Value* x = c.self();
  Value* grouped = c.reshape(x, {c.size(x, 0), c.index("groups"), -1, c.sizes(x, 2)});
  return c.reshaped(c.read(c.call("transpose", {c.wrap(grouped), 1, 2})), c.sizes(x));
}

Result meshgrid(Call& c) {
  Data lists = c.items("tensors");
  checkRank(lists.size());
  const bool swaps = c["indexing"].text() == "xy" && lists.size() > 1;
  for (size_t i = 0; i < lists.size(); ++i) {
    Ints sizes(lists.size(), 1);
    sizes[swaps && i < 2 ? 1 - i : i] = -1;
    lists[i] = c.call("view", {lists[i], c.heap().integers(sizes)});
  }
  return c.call("broadcast_tensors", {c.heap().list(lists)});
}

Result triangle(Call& c) {
  Value* x = c.self();
  Value* distances = c.apply(ops::Sub(), {c.iota(c.size(x, -1)), c.unsqueeze(c.iota(c.size(x, -2)), {1})});
  const Op keeps = c.name() == "tril" ? ops::LessOrEqual() : ops::GreaterOrEqual();
  return c.fold(ops::Where(), {c.fold(keeps, {distances, c.index("diagonal")}), x, c.numberLike(x, 0)});
}

Result diff(Call& c) {
  Data parts{c["prepend"], c["self"], c["append"]};
  std::erase(parts, Datum());
  Value* x = c.read(c.call("cat", {c.heap().list(parts), c["dim"]}));
  for (int64_t order = c.integer("n"); order > 0; --order) {
    c.tracer().budget().spend(16);
    const Values sides{c.slice(x, c.integer("dim"), 1, INT64_MAX), c.slice(x, c.integer("dim"), 0, -1)};
    x = c.fold(x->dtype() == DType::Bool ? ops::Xor() : ops::Sub(), sides);
  }
  return x;
}

/// A write through a view, on a copy.
Result scatterIntoView(Call& c) {
  const Datum whole = c.copy(c.variable(), c.self(), c.variable().order);
  Data arguments{whole};
  for (size_t i = 2; i < c.arguments().size(); ++i) arguments.push_back(c.arguments()[i].second);
  c.call("copy_", {c.call(c.name().substr(0, c.name().rfind('_')), arguments), c["src"]});
  return whole;
}

constexpr std::string_view kPads = "self pad";

constexpr Mapping kMappings[] = {
    {"clone lift_fresh_copy", "self * memory_format=1", clone},
    {"to", "self dtype:number non_blocking=False copy=False memory_format=None", convert},
    {"to type_as", "self other:tensor non_blocking=False copy=False memory_format=None", convert},
    {"to _to_copy cpu", "self device:text=None dtype=None non_blocking=False copy=False memory_format=None", convert},
    {"copy", "self src non_blocking=False", copy},
    {"cat concat concatenate", "tensors dim=0", cat, kKeepsScale},
    {"stack", "tensors dim=0", stack},
    {"hstack vstack", "tensors", stackAlong},
    {"repeat tile", "self repeats", repeat},
    {"repeat_interleave", "self repeats dim=None", repeatInterleave},
    {"flip", "self dims", flip},
    {"roll", "self shifts dims=None", roll},
    {"pad", "self pad mode=constant value=None", pad, kKeepsScale},
    {"constant_pad_nd", "self pad value=None", padBy<ops::PadMode::Constant>, kKeepsScale},
    {"reflection_pad1d reflection_pad2d reflection_pad3d", kPads, padBy<ops::PadMode::Reflect>, kKeepsScale},
    {"replication_pad1d replication_pad2d replication_pad3d", kPads, padBy<ops::PadMode::Edge>},
    {"pixel_shuffle", "self factor", shufflePixels<ops::DepthToSpace>},
    {"pixel_unshuffle", "self factor", shufflePixels<ops::SpaceToDepth>},
    {"channel_shuffle", "self groups", shuffleChannels, kKeepsScale},
    {"meshgrid", "tensors * indexing=ij", meshgrid},
    {"tril triu", "self diagonal=0", triangle},
    {"diff", "self n=1 dim=-1 prepend=None append=None", diff},
    {"slice_scatter", "self src dim=0 start=None end=None step=1", scatterIntoView},
    {"select_scatter", "self src dim index", scatterIntoView},
    {"diagonal_scatter", "self src offset=0 dim1=0 dim2=1", scatterIntoView},
};

}  // namespace

Mappings movementMappings() { return kMappings; }

}  // namespace netfold::torch
