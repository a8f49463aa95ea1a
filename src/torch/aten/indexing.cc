// Operators that read or write where other tensors say.
#include "ops/indexing.h"

#include <algorithm>

#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

using ops::ScatterReduction;

bool isMask(const Datum& index) { return index.dtype() == DType::Bool || index.dtype() == DType::UInt8; }

/// For each axis of a mask, the positions along it of the elements that are true.
Values positionsIn(Call& c, Value* mask) {
  if (rankOf(mask) == 0) refuse("a mask must have an axis");
  Value* rows = c.add(ops::NonZero(), {mask});
  Values positions;
  for (const int64_t axis : countingUp(0, rankOf(mask))) {
    positions.push_back(c.add(ops::Gather(), {rows, c.read(axis)}));
  }
  return positions;
}

/// NumPy's advanced indexing, as in x[:, i, j].
class Subscript {
 public:
  explicit Subscript(Call& c) : c_(c), rank_(rankOf(c.self())) {
    int64_t axis = 0;
    for (const Datum& index : c.items("indices")) {
      if (index.isNone()) {
        ++axis;
        continue;
      }
      for (Value* positions : isMask(index) ? positionsIn(c, c.mask(index)) : Values{c.indices(index)}) {
        axes_.push_back(axis++);
        indices_.push_back(positions);
      }
      if (axis > static_cast<int64_t>(rank_)) failInvalid("it has more indices than the ", rank_, " axes");
    }
    if (axes_.empty()) refuse("it has no tensor among its indices");
  }

  Value* read(Value* x) {
    if (axes_.size() == 1) return c_.add(ops::Gather({axes_[0]}), {x, indices_[0]});
    Value* rows = stacked();
    return c_.permute(c_.add(ops::GatherND(), {c_.permute(x, indexedFirst()), rows}), resultOrder(rows));
  }

  Value* write(Value* x, Value* elements, ScatterReduction reduction) {
    Value* rows = stacked();
    Value* front = c_.permute(x, indexedFirst());
    const Ints order = resultOrder(rows);
    Value* sizes = c_.list({c_.sizes(rows, 0, -1), c_.sizes(front, std::ssize(axes_))});
    const size_t rank = rankOf(elements);
    elements = rank > order.size() ? c_.squeeze(elements, countingUp(0, rank - order.size()))
                                   : c_.unsqueeze(elements, countingUp(0, order.size() - rank));
    Value* updates = c_.fold(ops::Expand(), {c_.permute(elements, inverse(order)), sizes});
    return c_.permute(c_.add(ops::ScatterND({.reduction = reduction}), {front, rows, updates}),
                      inverse(indexedFirst()));
  }

 private:
  /// The indices, broadcast, along a new last axis.
  Value* stacked() const {
    Data tensors;
    for (Value* index : indices_) tensors.push_back(c_.wrap(index));
    return c_.read(c_.call("stack", {c_.call("broadcast_tensors", {c_.heap().list(tensors)}), -1}));
  }

  Ints indexedFirst() const {
    Ints perm = axes_;
    for (const int64_t axis : countingUp(0, rank_)) {
      if (std::ranges::count(axes_, axis) == 0) perm.push_back(axis);
    }
    return perm;
  }

  /// The indices' axes take the place of the indexed ones if those are neighbours, and otherwise stay in front.
  Ints resultOrder(const Value* rows) const {
    const auto picked = static_cast<ptrdiff_t>(rankOf(rows) - 1);
    Ints perm = identityPermutation(picked + rank_ - axes_.size());
    if (axes_.back() - axes_.front() + 1 == std::ssize(axes_)) {
      std::rotate(perm.begin(), perm.begin() + picked, perm.begin() + picked + static_cast<ptrdiff_t>(axes_.front()));
    }
    return perm;
  }

  Call& c_;
  size_t rank_;
  Ints axes_;
  Values indices_;
};

Result indexPut(Call& c) {
  Value* x = c.self();
  Value* elements = c.readAs(c["values"], computedType(x));
  const Data indices = c.items("indices");
  // One number under one mask needs no positions, whose count only a run tells.
  if (frontend::hasCount(elements, 1) && !c.flag("accumulate") && !indices.empty() && !indices.back().isNone() &&
      isMask(indices.back()) && std::ranges::count(indices, Datum()) + 1 == std::ssize(indices)) {
    Value* mask = c.mask(indices.back());
    const size_t covered = indices.size() - 1 + rankOf(mask);
    if (covered > rankOf(x)) failInvalid("it has more indices than the ", rankOf(x), " axes");
    Value* aligned = c.unsqueeze(mask, countingUp(rankOf(mask), rankOf(mask) + rankOf(x) - covered));
    return c.fold(ops::Where(), {aligned, c.toScalar(elements), x});
  }
  return Subscript(c).write(x, elements, c.flag("accumulate") ? ScatterReduction::Add : ScatterReduction::None);
}

/// index_add, index_copy and index_fill.
Result putAlong(Call& c) {
  Data indices(c.axis("dim", rankOf(c.self())));
  indices.push_back(c.wrap(c.reshape(c.indices(c["index"]), {-1})));
  const Datum source = c["alpha"] == Datum(1) ? c["source"] : c.call("mul", {c["source"], c["alpha"]});
  return c.read(c.call("index_put", {c["self"], c.heap().list(indices), source, c.name() == "index_add"}));
}

Result indexSelect(Call& c) {
  Value* indices = c.indices(c["index"]);
  return c.add(ops::Gather({c.integer("dim")}), {c.self(), rankOf(indices) == 0 ? c.unsqueeze(indices, {0}) : indices});
}

ScatterReduction reductionOf(const Call& c) {
  if (!c.has("reduce")) return ScatterReduction::None;
  const std::string_view name = c["reduce"].text();
  if (name == "add" || name == "sum") return ScatterReduction::Add;
  if (name == "multiply" || name == "prod") return ScatterReduction::Mul;
  if (name == "amax" || name == "amin") return name == "amax" ? ScatterReduction::Max : ScatterReduction::Min;
  refuse("the reduction ", quote(name), " is not supported");
}

Result scatter(Call& c) {
  Value* x = c.self();
  Value* indices = c.indices(c["index"]);
  Value* updates = c.readAs(c["src"], computedType(x));
  if (rankOf(updates) == 0) updates = c.expandedLike(updates, indices);
  if (!updates->type().hasShapeOf(indices->type())) {
    const size_t rank = rankOf(indices);
    updates = c.fold(ops::Slice(), {updates, c.ints(Ints(rank, 0)), c.sizes(indices), c.ints(countingUp(0, rank)),
                                    c.ints(Ints(rank, 1))});
  }
  const ScatterReduction reduction = reductionOf(c);
  if (!c.flag("include_self")) {
    // Sums and products start afresh. For the extremes, any of the updates will do as a start.
    const bool isExtreme = reduction == ScatterReduction::Max || reduction == ScatterReduction::Min;
    Value* start = isExtreme ? updates : c.expandedLike(c.numberLike(x, reduction == ScatterReduction::Mul), indices);
    x = c.add(ops::ScatterElements({c.integer("dim")}), {x, indices, start});
  }
  return c.add(ops::ScatterElements({c.integer("dim"), reduction}), {x, indices, updates});
}

Result takeAlong(Call& c) {
  if (!c.has("dim")) return c.add(ops::Gather(), {c.reshape(c.self(), {-1}), c.reshape(c.indices(c["indices"]), {-1})});
  const int64_t axis = c.axis("dim", rankOf(c.self()));
  const auto widened = [&](Value* x, Value* other) {
    return c.fold(ops::Expand(), {x, c.list({c.sizes(other, 0, axis), 1, c.sizes(other, axis + 1)})});
  };
  Value* indices = c.indices(c["indices"]);
  return c.add(ops::GatherElements({axis}), {widened(c.self(), indices), widened(indices, c.self())});
}

Result maskedSelect(Call& c) {
  const Datum both = c.call("broadcast_tensors", {c.heap().list({c["self"], c.wrap(c.mask(c["mask"]))})});
  return c.call("index", {both.item(0), c.heap().list({both.item(1)})});
}

/// The true elements of the mask take the source's elements in turn.
Result maskedScatter(Call& c) {
  Value* mask = c.reshape(c.expandedLike(c.mask(c["mask"]), c.self()), {-1});
  Value* counts = c.add(ops::CumSum(), {c.cast(mask, DType::Int64), c.read(0)});
  Value* source = c.add(ops::Pad(), {c.reshape(c.tensor("source"), {-1}), c.ints({1, 0})});
  Value* flat = c.add(ops::Where(), {mask, c.add(ops::Gather(), {source, counts}), c.reshape(c.self(), {-1})});
  return c.reshaped(flat, c.sizes(c.self()));
}

Value* nonZeroOf(Call& c) { return c.readAs(c["self"], DType::Bool); }

Result suppress(Call& c) {
  const Values operands{c.unsqueeze(c.floats("dets"), {0}), c.unsqueeze(c.floats("scores"), {0, 1}),
                        c.ints({INT32_MAX}), c.listOfOne(c["iou_threshold"], DType::Float32)};
  return c.add(ops::Gather({1}), {c.add(ops::NonMaxSuppression(), operands), c.read(2)});
}

constexpr Mapping kMappings[] = {
    {"embedding", "weight indices padding_idx=-1 scale_grad_by_freq=False sparse=False",
     [](Call& c) -> Result { return c.add(ops::Gather(), {c.tensor("weight"), c.indices(c["indices"])}); }},
    {"index _unsafe_index", "self:tensor indices", [](Call& c) -> Result { return Subscript(c).read(c.self()); },
     kOwnLayout},
    {"index_select", "self dim index", indexSelect},
    {"gather", "self dim index",
     [](Call& c) -> Result {
       return c.add(ops::GatherElements({c.integer("dim")}), {c.self(), c.indices(c["index"])});
     }},
    {"take_along_dim", "self indices dim=None", takeAlong},
    {"masked_select", "self mask", maskedSelect},
    {"index_put _unsafe_index_put _index_put_impl", "self indices values accumulate=False unsafe=False", indexPut},
    {"index_add index_copy index_fill", "self dim index source * alpha=1", putAlong},
    {"scatter scatter_reduce", "self dim index src reduce=None * include_self=True", scatter},
    {"scatter_add", "self dim index src * reduce=add include_self=True", scatter},
    {"masked_scatter", "self mask source", maskedScatter},
    {"nonzero", "self", [](Call& c) -> Result { return c.permute(c.add(ops::NonZero(), {nonZeroOf(c)}), {1, 0}); },
     kOwnLayout},
    {"where nonzero_numpy", "self", [](Call& c) -> Result { return positionsIn(c, nonZeroOf(c)); }, kOwnLayout},
    {"torchvision::nms", "dets scores iou_threshold", suppress},
};

}  // namespace

Mappings indexingMappings() { return kMappings; }

}  // namespace netfold::torch
