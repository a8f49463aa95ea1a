// Operators whose results share their operand's memory, or may.
#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "ir/constants.h"
#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

Datum viewAs(Call& c, Value* sizes) { return c.view(c.variable(), c.reshapeTo(sizes), {sizes}); }

/// A view where the strides allow one, as those of a contiguous tensor always do.
Datum reshapeTo(Call& c, Value* sizes) {
  if (isContiguous(c.variable())) return viewAs(c, sizes);
  return c.viewOrCopy(c.variable(), c.rounded(c.reshaped(c.self(), sizes), c.variable().storage->rounding));
}

Datum permutedBy(Call& c, const Ints& perm) { return c.view(c.variable(), ops::Transpose({perm})); }

Result alias(Call& c) {
  const Variable& self = c.variable();
  return Datum(c.heap().variable({self.storage, self.view, self.order}));
}

Result contiguous(Call& c) {
  const Variable& self = c.variable();
  Value* x = c.self();
  if (c.integer("memory_format") != 0) return Datum(c.viewOrCopy(self, x));
  if (isContiguous(self)) return c["self"];
  Ints longAxes = self.order.value_or(Ints());
  std::erase_if(longAxes, [&](int64_t axis) { return !dimOf(x, axis).isAtLeast(2); });
  const Ints order = identityPermutation(rankOf(x));
  return Datum(std::ranges::is_sorted(longAxes) ? c.viewOrCopy(self, x, order) : c.copy(self, x, order));
}

Result flatten(Call& c) {
  Value* x = c.self();
  if (rankOf(x) == 0) return viewAs(c, c.ints({1}));
  const int64_t first = c.axis("start_dim", rankOf(x));
  const int64_t last = c.axis("end_dim", rankOf(x));
  if (first >= last) return c["self"];
  Value* merged = c.reduce(ops::ReduceProd, c.sizes(x, first, last + 1), {0});
  return reshapeTo(c, c.list({c.sizes(x, 0, first), merged, c.sizes(x, last + 1)}));
}

Result unflatten(Call& c) {
  Value* x = c.self();
  const int64_t axis = c.axis("dim", rankOf(x));
  return viewAs(c, c.list({c.sizes(x, 0, axis), c.sizeList("sizes"), c.sizes(x, axis + 1)}));
}

/// A rank cannot change from run to run, so a size that does is taken not to be 1, as torch.export takes it.
Result squeeze(Call& c) {
  Value* x = c.self();
  if (rankOf(x) == 0) return alias(c);
  Ints axes = c["dim"].isNone() ? countingUp(0, rankOf(x)) : resolveAxes(c.integers("dim"), rankOf(x));
  std::erase_if(axes, [&](int64_t axis) {
    const Dim size = dimOf(x, axis);
    if (size != 1 && !size.neverEquals(1)) {
      c.tracer().warn(concat("The node ", quote(c.sources().first()), " keeps its axis ", axis,
                             ", whose size changes. PyTorch drops it whenever that size is 1."));
    }
    return size != 1;
  });
  return axes.empty() ? alias(c) : Datum(c.view(c.variable(), ops::Squeeze(), {c.ints(axes)}));
}

Result unsqueeze(Call& c) {
  return Datum(c.view(c.variable(), ops::Unsqueeze(), {c.ints({c.axis("dim", rankOf(c.self()) + 1)})}));
}

Result transpose(Call& c) {
  Ints perm = identityPermutation(rankOf(c.self()));
  if (perm.size() < 2) return alias(c);
  std::swap(perm[c.axis("dim0", perm.size())], perm[c.axis("dim1", perm.size())]);
  return permutedBy(c, perm);
}

Result reverseAxes(Call& c) {
  Ints perm = identityPermutation(rankOf(c.self()));
  std::ranges::reverse(perm);
  return permutedBy(c, perm);
}

Result moveAxes(Call& c) {
  const size_t rank = rankOf(c.self());
  if (rank == 0) return alias(c);
  const Ints from = resolveAxes(c.integers("source"), rank);
  const Ints to = resolveAxes(c.integers("destination", from.size()), rank);
  Ints perm(rank, -1);
  for (size_t i = 0; i < from.size(); ++i) perm[to[i]] = from[i];
  for (const int64_t axis : countingUp(0, rank)) {
    if (std::ranges::count(perm, axis) == 0) *std::ranges::find(perm, -1) = axis;
  }
  return permutedBy(c, perm);
}

Datum expandTo(Call& c, const Datum& tensor, Value* sizes) {
  Value* x = c.read(tensor);
  Value* result = c.fold(ops::Expand(), {x, sizes});
  if (result->type().hasShapeOf(x->type())) return tensor;
  return c.view(tensor.tensor(), ops::Expand(), {sizes}, result);
}

Result expand(Call& c) {
  Data sizes = c.items("size");
  std::ranges::replace(sizes, Datum(-1), Datum(1));
  return expandTo(c, c["self"], c.listOf(sizes));
}

Result broadcastTensors(Call& c) {
  Value* whole = c.scalar(0);
  for (const Datum& tensor : c.items("tensors")) whole = c.add(ops::Expand(), {whole, c.sizes(c.read(tensor))});
  Data results;
  for (const Datum& tensor : c.items("tensors")) results.push_back(expandTo(c, tensor, c.sizes(whole)));
  return Datum(c.heap().list(results));
}

Result slice(Call& c) {
  Value* x = c.self();
  const int64_t axis = c.axis("dim", rankOf(x));
  Value* start = c.index("start");
  Value* end = c.has("end") ? c.index("end") : c.ints({INT64_MAX});
  if (c.integer("step") < 1) failInvalid("its step is ", c.integer("step"));
  const Dim last = end->info().elements ? end->info().elements->front() : Dim::unknown();
  const bool reachesEnd = last == INT64_MAX || (last - dimOf(x, axis)).isAtLeast(0);
  if (c.integer("step") == 1 && knownInts(start) == Ints{0} && reachesEnd) return alias(c);
  return Datum(c.view(c.variable(), ops::Slice(), {start, end, c.ints({axis}), c.index("step")}));
}

Result narrow(Call& c) {
  Value* x = c.self();
  const int64_t axis = c.axis("dim", rankOf(x));
  Value* start = c.index("start");
  Value* wrapped = c.apply(ops::Mul(), {c.cast(c.apply(ops::Less(), {start, 0}), DType::Int64), c.size(x, axis)});
  start = c.apply(ops::Add(), {start, wrapped});
  return Datum(sliceOf(c, c.variable(), axis, start, c.apply(ops::Add(), {start, c.index("length")})));
}

Result select(Call& c) {
  const Op op = ops::Gather({c.axis("dim", rankOf(c.self()))});
  return Datum(c.view(c.variable(), op, {c.toScalar(c.index("index"))}));
}

/// One Split gives them all, though each is a slice to whoever writes to it.
Datum splitInto(Call& c, const Data& lengths) {
  Value* x = c.self();
  const int64_t axis = c.axis("dim", rankOf(x));
  if (lengths.empty()) return c.heap().list();
  const Values parts = c.addNode(ops::Split({axis, std::ssize(lengths)}), {x, c.listOf(lengths)})->results();
  Data views;
  Value* start = c.ints({0});
  for (size_t i = 0; i < parts.size(); ++i) {
    Value* end = c.apply(ops::Add(), {start, c.listOfOne(lengths[i])});
    views.emplace_back(sliceOf(c, c.variable(), axis, std::exchange(start, end), end, parts[i]));
  }
  return c.heap().list(views);
}

/// Parts of one length, but for the last.
Datum splitEvery(Call& c, const Datum& total, const Datum& length, int64_t count) {
  Heap::checkLength(count);
  Data lengths(count - 1, length);
  lengths.push_back(c.call("sub", {total, c.call("mul", {length, count - 1})}));
  return splitInto(c, lengths);
}

int64_t partsOf(int64_t total, int64_t length) {
  if (total > 0 && length < 1) failInvalid("it cannot make parts of length ", length);
  return total == 0 ? 1 : divideRoundingUp(total, length);
}

Result split(Call& c) {
  if (c["split_size"].isList()) return splitInto(c, c.items("split_size"));
  const Datum length = c.unwrapped(c["split_size"]);
  const Dim size = dimOf(c.self(), c.integer("dim"));
  const std::optional<Dims>& elements = c.listOfOne(length)->info().elements;
  const Dim count = length.is<Symbol>() && elements ? floorDiv(size, elements->front()) : Dim::unknown();
  if (count.isStatic() && count.value() > 0 && count * elements->front() == size) {
    return splitEvery(c, c.sizeAt(c.self(), c.integer("dim")), length, count.value());
  }
  const int64_t total = staticSizeOf(c.self(), c.integer("dim"), "the size that is split");
  return splitEvery(c, total, length, partsOf(total, length.integer()));
}

Result chunk(Call& c) {
  const Datum total = c.sizeAt(c.self(), c.axis("dim", rankOf(c.self())));
  int64_t count = c.integer("chunks");
  if (count < 1) failInvalid("it cannot make ", count, " chunks");
  const Datum length = c.call("floordiv", {c.call("add", {total, count - 1}), count});
  if (!total.is<Symbol>() && total.integer() > 0) count = partsOf(total.integer(), length.integer());
  return splitEvery(c, total, length, count);
}

Result tensorSplit(Call& c) {
  const int64_t axis = c.axis("dim", rankOf(c.self()));
  if (!c["at"].isList()) {
    const int64_t count = c.integer("at");
    Heap::checkLength(count);
    Data lengths;
    for (int64_t i = 0; i < count; ++i) {
      lengths.push_back(c.call("floordiv", {c.call("add", {c.sizeAt(c.self(), axis), count - 1 - i}), count}));
    }
    return splitInto(c, lengths);
  }
  Data parts;
  Value* start = c.ints({0});
  for (const Datum& bound : c.items("at")) {
    Value* end = c.listOfOne(bound);
    parts.emplace_back(sliceOf(c, c.variable(), axis, std::exchange(start, end), end));
  }
  parts.emplace_back(sliceOf(c, c.variable(), axis, start, c.ints({INT64_MAX})));
  return Datum(c.heap().list(parts));
}

Result unbind(Call& c) {
  const int64_t axis = c.axis("dim", rankOf(c.self()));
  const int64_t count = staticSizeOf(c.self(), axis, "the size that is unbound");
  Heap::checkLength(count);
  Data parts = splitInto(c, Data(count, 1)).items();
  for (Datum& part : parts) part = c.view(part.tensor(), ops::Squeeze(), {c.ints({axis})});
  return Datum(c.heap().list(parts));
}

Result unfold(Call& c) {
  Value* x = c.self();
  const int64_t axis = c.axis("dimension", rankOf(x));
  Value* spare = c.apply(ops::Sub(), {c.size(x, axis), c.index("size")});
  Value* count = c.apply(ops::Add(), {c.apply(ops::Div(), {spare, c.index("step")}), 1});
  Value* starts = c.unsqueeze(c.apply(ops::Mul(), {c.iota(count), c.index("step")}), {1});
  Variable* windows =
      c.view(c.variable(), ops::Gather({axis}), {c.apply(ops::Add(), {starts, c.iota(c.index("size"))})});
  return c.call("movedim", {windows, axis + 1, -1});
}

Result diagonal(Call& c) {
  const Ints axes{c.integer("dim1"), c.integer("dim2")};
  const Datum last = c.call("movedim", {c["self"], c.heap().integers(axes), c.heap().integers({-2, -1})});
  Value* x = c.read(last);
  const int64_t firstColumn = std::max<int64_t>(c.integer("offset"), 0);
  const int64_t firstRow = std::max<int64_t>(checkedMul(c.integer("offset"), -1), 0);
  Value* columns = c.size(x, -1);
  Value* steps = c.iota(c.apply(
      ops::Min(), {c.apply(ops::Sub(), {c.size(x, -2), firstRow}), c.apply(ops::Sub(), {columns, firstColumn})}));
  Value* rowStarts = c.apply(ops::Mul(), {c.apply(ops::Add(), {steps, firstRow}), columns});
  Value* positions = c.apply(ops::Add(), {rowStarts, c.apply(ops::Add(), {steps, firstColumn})});
  Value* flatSizes = c.list({c.sizes(x, 0, -2), -1});
  return Datum(c.view(*c.view(last.tensor(), c.reshapeTo(flatSizes), {flatSizes}), ops::Gather({-1}), {positions}));
}

/// Whether these strides are those of row-major order, for as many elements as `x` has.
bool isRowMajor(const Value* sizes, const Value* strides, const Value* x) {
  const std::optional<Dims>& lengths = sizes->info().elements;
  const std::optional<Dims>& steps = strides->info().elements;
  if (!lengths || !steps) return false;
  Dim count = 1;
  for (size_t axis = lengths->size(); axis-- > 0; count = count * (*lengths)[axis]) {
    if ((*lengths)[axis] != 1 && (*steps)[axis] != count) return false;
  }
  Dim all = 1;
  for (const Dim& size : frontend::knownDims(x)) all = all * size;
  return count == all;
}

Result asStrided(Call& c) {
  Variable& self = c.variable();
  const bool isWhole = !self.storage->stored || self.storage->stored->offset == 0;
  if (!self.order || !isWhole) refuse("it depends on how PyTorch lays a tensor out in memory, which is not known here");
  const Data sizes = c.items("size");
  const Data strides = c.items("stride");
  if (sizes.size() != strides.size()) failInvalid("it has ", sizes.size(), " sizes, and ", strides.size(), " strides");
  Variable* memory = isContiguous(self) ? &self : c.view(self, ops::Transpose({*self.order}));
  Value* target = c.listOf(sizes);
  if (c["storage_offset"] == Datum(0) && isRowMajor(target, c.listOf(strides), c.self())) {
    return Datum(c.view(*memory, c.reshapeTo(target), {target}));
  }
  Value* positions = c.toScalar(c.index("storage_offset"));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Value* steps = c.apply(ops::Mul(), {c.iota(c.listOfOne(sizes[axis])), c.listOfOne(strides[axis])});
    positions = c.apply(ops::Add(), {c.unsqueeze(positions, {-1}), steps});
  }
  return Datum(c.view(*c.view(*memory, ops::Reshape(), {c.ints({-1})}), ops::Gather(), {positions}));
}

constexpr Mapping kMappings[] = {
    {"alias detach lift_fresh prim::data resolve_conj resolve_neg", "self", alias},
    {"contiguous", "self * memory_format=0", contiguous},
    {"view _unsafe_view", "self size:list", [](Call& c) -> Result { return viewAs(c, c.sizeList("size")); }},
    {"view_as", "self other", [](Call& c) -> Result { return viewAs(c, c.sizes(c.tensor("other"))); }},
    {"reshape", "self shape", [](Call& c) -> Result { return reshapeTo(c, c.sizeList("shape")); }},
    {"reshape_as", "self other", [](Call& c) -> Result { return reshapeTo(c, c.sizes(c.tensor("other"))); }},
    {"flatten ravel", "self start_dim=0 end_dim=-1", flatten},
    {"unflatten", "self dim sizes", unflatten},
    {"squeeze", "self dim=None", squeeze},
    {"unsqueeze", "self dim", unsqueeze},
    {"permute", "self dims",
     [](Call& c) -> Result { return permutedBy(c, resolveAxes(c.integers("dims"), rankOf(c.self()))); }},
    {"transpose swapaxes swapdims", "self dim0 dim1", transpose},
    {"mT", "self dim0=-2 dim1=-1", transpose},
    {"t numpy_T", "self", reverseAxes},
    {"movedim moveaxis", "self source destination", moveAxes},
    {"expand broadcast_to", "self size", expand},
    {"expand_as", "self other", [](Call& c) -> Result { return expandTo(c, c["self"], c.sizes(c.tensor("other"))); }},
    {"broadcast_tensors", "tensors", broadcastTensors},
    {"slice", "self dim=0 start=0 end=None step=1", slice},
    {"narrow", "self dim start length", narrow},
    {"select", "self dim index", select},
    {"split split_with_sizes unsafe_split unsafe_split_with_sizes", "self split_size dim=0", split},
    {"chunk unsafe_chunk", "self chunks dim=0", chunk},
    {"tensor_split", "self at dim=0", tensorSplit},
    {"unbind", "self dim=0", unbind},
    {"unfold", "self dimension size step", unfold},
    {"diagonal", "self offset=0 dim1=0 dim2=1", diagonal},
    {"as_strided", "self size stride storage_offset=0", asStrided},
};

}  // namespace

Variable* sliceOf(Call& c, Variable& base, int64_t axis, Value* start, Value* end, Value* result) {
  return c.view(base, ops::Slice(), {start, end, c.ints({axis}), c.ints({1})}, result);
}

Mappings viewMappings() { return kMappings; }

}  // namespace netfold::torch
