// Operators that take indices or find them.
#include "ops/indexing.h"

#include <algorithm>
#include <array>
#include <cfloat>

#include "ir/constants.h"
#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "tflite/operators.h"
#include "tflite/weights.h"

namespace netfold::tflite {
namespace {

/// The permutation that moves axes [middle, last) in front of [first, middle).
Ints rotation(size_t rank, size_t first, size_t middle, size_t last) {
  Ints perm = identityPermutation(rank);
  std::rotate(perm.data() + first, perm.data() + middle, perm.data() + last);
  return perm;
}

void gather(Call& call) {
  const auto& options = call.options<schema::GatherOptions>();
  if (options.batch_dims() == 0) return call.finish(ops::Gather({options.axis()}), call.inputs());

  // GatherND has batch axes, but picks along the axis right after them.
  Value* x = call.input(0);
  const size_t indexRank = rankOf(call.input(1));
  const size_t axis = resolveAxis(options.axis(), rankOf(x));
  const size_t batch = options.batch_dims() < 0 ? resolveAxis(options.batch_dims(), indexRank) : options.batch_dims();
  if (batch > std::min(axis, indexRank)) failInvalid("batch_dims cannot be ", options.batch_dims());
  Value* rows = call.unsqueeze(call.wideInput(1), {-1});
  Value* picked = call.move(ops::GatherND({static_cast<int64_t>(batch)}),
                            {call.permute(x, rotation(rankOf(x), batch, axis, axis + 1)), rows});
  call.setOutput(call.permute(picked, rotation(rankOf(picked), batch, indexRank, indexRank + axis - batch)));
}

void gatherRows(Call& call) {
  staticSize(call.input(1), -1);  // The result's rank depends on it.
  call.finish(ops::GatherND(), {call.input(0), call.wideInput(1)});
}

void lookUp(Call& call) {
  Value* table = isFloat(call.outputType().storage()) ? weightsOf(call, 0, 1) : call.input(1);
  call.finish(ops::Gather(), {table, call.input(0)});
}

void scatter(Call& call) {
  Value* zeros = call.add(ops::Expand(), {call.numberLike(call.input(1), 0), call.listInput(2)});
  call.finish(ops::ScatterND({.reduction = ops::ScatterReduction::Add}), {zeros, call.wideInput(0), call.input(1)});
}

/// Einsum's converter merges axes with this, so each product is spelled out where shape inference can follow it.
Value* multiplySizes(Call& call, const Ints& segments, int64_t count) {
  Values products;
  for (int64_t segment = 0; segment < count; ++segment) {
    Ints members;
    for (size_t i = 0; i < segments.size(); ++i) {
      if (segments[i] == segment) members.push_back(static_cast<int64_t>(i));
    }
    Value* factors = call.foldSizes(ops::Gather(), {call.input(0), call.ints(members)});
    products.push_back(call.foldSizes(ops::ReduceProd(), {factors, call.ints({0})}));
  }
  return call.foldSizes(ops::Concat(), products);
}

template <ops::ScatterReduction Reduction>
void reduceSegments(Call& call) {
  using enum ops::ScatterReduction;
  Value* x = call.input(0);
  Value* segments = call.wideInput(1);
  Value* count = call.listInput(2);
  const std::optional<Ints> knownCount = constantInts(count);
  const bool isOfSizes = x->info().elements && x->type().hasShapeOf(segments->type()) && x->type().hasRank(1) &&
                         knownCount && knownCount->size() == 1 && knownCount->front() <= int64_t{kMaxRank};
  if (Reduction == Mul && isOfSizes && segments->constant() != nullptr) {
    return call.setOutput(multiplySizes(call, *constantInts(segments), knownCount->front()));
  }

  // Negative segments are left out: they go to a spare row at the end.
  const float identity = Reduction == Add ? 0 : Reduction == Mul ? 1 : Reduction == Min ? FLT_MAX : -FLT_MAX;
  Value* shape = call.list(
      {call.foldSizes(ops::Add(), {count, call.ints({1})}), call.sizes(x, static_cast<int64_t>(rankOf(segments)))});
  Value* rows = call.add(ops::Max(), {call.unsqueeze(segments, {-1}), call.ints({-1})});
  Value* totals = call.add(ops::ScatterND({.reduction = Reduction}),
                           {call.add(ops::Expand(), {call.nearestLike(x, identity), shape}), rows, x});
  call.setOutput(call.slice(totals, 0, 0, -1));
}

void oneHot(Call& call) {
  const size_t rank = rankOf(call.input(0)) + 1;
  const size_t axis = resolveAxis(call.options<schema::OneHotOptions>().axis(), rank);
  const auto integer = [&](int64_t value) { return call.constant(Tensor::scalar(value)); };
  Ints shape(rank, 1);
  shape[axis] = -1;
  Value* depth = call.foldSizes(ops::Reshape(), {call.wideInput(1), call.ints({})});
  Value* classes = call.reshapeTo(call.add(ops::Range(), {integer(0), depth, integer(1)}), call.ints(shape));
  Value* indices = call.unsqueeze(call.wideInput(0), {static_cast<int64_t>(axis)});
  call.finish(ops::Where(), {call.add(ops::Equal(), {indices, classes}), call.input(2), call.input(3)});
}

template <const OpKind<ops::ArgAttrs>& Kind>
void findExtreme(Call& call) {
  call.finish(Kind({.axis = call.knownInt(1, "the axis"), .keepDims = false}), {call.input(0)});
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"ARG_MAX", findExtreme<ops::ArgMax>},
    {"ARG_MIN", findExtreme<ops::ArgMin>},
    {"EMBEDDING_LOOKUP", lookUp, kIgnoresScales},
    {"GATHER", gather, kIgnoresScales},
    {"GATHER_ND", gatherRows, kIgnoresScales},
    {"ONE_HOT", oneHot},
    {"SCATTER_ND", scatter},
    {"TOPK_V2", [](Call& call) { call.finish(ops::TopK(), {call.input(0), call.listInput(1)}); }, kIgnoresScales},
    {"UNSORTED_SEGMENT_MAX", reduceSegments<ops::ScatterReduction::Max>},
    {"UNSORTED_SEGMENT_MIN", reduceSegments<ops::ScatterReduction::Min>},
    {"UNSORTED_SEGMENT_PROD", reduceSegments<ops::ScatterReduction::Mul>},
    {"UNSORTED_SEGMENT_SUM", reduceSegments<ops::ScatterReduction::Add>},
    {"WHERE",
     [](Call& call) { call.setOutput(call.permute(call.add(ops::NonZero(), {call.storedInput(0)}), {1, 0})); }},
});

}  // namespace

Translations indexingTranslations() { return kTranslations; }

}  // namespace netfold::tflite
