// Operators that read or write at indices, or that find indices.
#include "ops/indexing.h"

#include "base/encoding.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "ops/unique.h"

namespace netfold::onnx::importer {
namespace {

template <const auto& Kind>
Results gather(Context& c) {
  return c.addMove(Kind({c.integer("axis", 0)}), c.inputs());
}

Results gatherND(Context& c) { return c.add(ops::GatherND({c.integer("batch_dims", 0)}), c.inputs()); }

ops::ScatterReduction readReduction(Context& c) {
  using enum ops::ScatterReduction;
  return c.choice<ops::ScatterReduction>("reduction",
                                         {{"none", None}, {"add", Add}, {"mul", Mul}, {"min", Min}, {"max", Max}});
}

Results scatterElements(Context& c) {
  return c.add(ops::ScatterElements({c.integer("axis", 0), readReduction(c)}), c.inputs());
}

Results scatterND(Context& c) { return c.add(ops::ScatterND({.reduction = readReduction(c)}), c.inputs()); }

/// The positions along one axis of `x`, shaped to broadcast against it.
Value* positionsAlong(Context& c, Value* x, size_t axis) {
  return c.alongAxis(c.iota(c.size(x, static_cast<int64_t>(axis))), axis, rankOf(x));
}

Results tensorScatter(Context& c) {
  Value* cache = c.input(0);
  Value* update = c.input(1);
  const size_t axis = resolveAxis(c.integer("axis", -2), rankOf(update));
  const auto signedAxis = static_cast<int64_t>(axis);
  Value* indices = positionsAlong(c, update, axis);
  if (c.optionalInput(2) != nullptr) {
    indices = c.apply(ops::Add(), {indices, c.alongAxis(c.indexInput(2), 0, rankOf(update))});
  }
  if (c.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    indices = c.apply(ops::Mod(), {indices, c.size(cache, signedAxis)});
  }
  return c.add(ops::ScatterElements({signedAxis}), {cache, c.fold(ops::Expand(), {indices, c.sizes(update)}), update});
}

Results reverseSequence(Context& c) {
  Value* x = c.input(0);
  const int64_t timeAxis = c.integer("time_axis", 0);
  Value* lengths = c.alongAxis(c.indexInput(1), resolveAxis(c.integer("batch_axis", 1), rankOf(x)), rankOf(x));
  Value* times = positionsAlong(c, x, resolveAxis(timeAxis, rankOf(x)));
  Value* mirrored = c.apply(ops::Sub(), {c.apply(ops::Sub(), {lengths, 1}), times});
  Value* indices = c.apply(ops::Where(), {c.apply(ops::Less(), {times, lengths}), mirrored, times});
  return c.add(ops::GatherElements({timeAxis}), {x, c.fold(ops::Expand(), {indices, c.sizes(x)})});
}

Results compress(Context& c) {
  Value* x = c.has("axis") ? c.input(0) : c.reshape(c.input(0), {-1});
  return c.add(ops::Gather({c.integer("axis", 0)}), {x, c.squeeze(c.fold(ops::NonZero(), {c.input(1)}), {0})});
}

Results oneHot(Context& c) {
  Value* indices = c.indexInput(0);
  Value* depth = c.toScalar(c.indexInput(1));
  const size_t rank = rankOf(indices) + 1;
  const size_t axis = resolveAxis(c.integer("axis", -1), rank);
  // onnxruntime counts a negative index from the end even before opset 11.
  Value* fromEnd = c.apply(ops::Add(), {indices, depth});
  indices = c.apply(ops::Where(), {c.apply(ops::Less(), {indices, 0}), fromEnd, indices});
  Value* classes = c.alongAxis(c.iota(depth), axis, rank);
  Value* isHot = c.add(ops::Equal(), {c.unsqueeze(indices, {static_cast<int64_t>(axis)}), classes});
  Value* values = c.input(2);
  return Binding(c.add(ops::Where(), {isHot, c.slice(values, 0, 1, 2), c.slice(values, 0, 0, 1)}),
                 c.binding(2).declared);
}

template <const auto& Kind>
Results argExtreme(Context& c) {
  return c.add(Kind({c.integer("axis", 0), c.flag("keepdims", true), c.flag("select_last_index")}), c.inputs());
}

Results hardmax(Context& c) {
  Value* x = c.input(0);
  const bool flattens = c.opset() < 13;
  const int64_t given = c.integer("axis", flattens ? 1 : -1);
  Value* rows = flattens ? c.add(ops::Flatten({given}), {x}) : x;
  const int64_t axis = flattens ? 1 : given;
  const size_t along = resolveAxis(axis, rankOf(rows));
  Value* positions = positionsAlong(c, rows, along);
  if (!dimOf(rows, axis).isAtLeast(1)) {
    // ArgMax needs an element to pick, even of an empty row.
    Ints pads(2 * rankOf(rows));
    pads[rankOf(rows) + along] = 1;
    rows = c.add(ops::Pad(), {rows, c.ints(pads), c.scalar(-ops::Clamp::kInfinity)});
  }
  Value* result = c.cast(c.add(ops::Equal(), {c.add(ops::ArgMax({axis}), {rows}), positions}), DType::Float32);
  return flattens ? c.reshape(result, {c.sizes(x)}) : result;
}

Results topK(Context& c) {
  // Where no order is asked for, the sorted one will do.
  c.ignore({"sorted"});
  Value* k = c.opset() < 10 ? c.ints({c.integer("k")}) : c.indexInput(1);
  return c.addNode(ops::TopK({c.integer("axis", -1), c.flag("largest", true)}), {c.input(0), k})->results();
}

Results nonZero(Context& c) { return c.add(ops::NonZero(), c.inputs()); }

Results unique(Context& c) {
  Value* x = c.has("axis") ? c.input(0) : c.reshape(c.input(0), {-1});
  return c.addNode(ops::Unique({c.integer("axis", 0), c.flag("sorted", true)}), {x})->results();
}

Results nonMaxSuppression(Context& c) {
  const auto given = [&](size_t index) {
    Value* value = c.optionalInput(index);
    return value != nullptr && hasCount(value, 0) ? nullptr : value;
  };
  Values operands{c.input(0), c.input(1), given(2) ? c.indexInput(2) : c.ints({0}),
                  given(3) ? c.input(3) : c.scalar(0)};
  if (given(4) != nullptr) operands.push_back(c.input(4));
  return c.add(ops::NonMaxSuppression({c.flag("center_point_box")}), operands);
}

constexpr Mapping kMappings[] = {
    {"ArgMax", argExtreme<ops::ArgMax>},
    {"ArgMin", argExtreme<ops::ArgMin>},
    {"Compress", compress},
    {"Gather", gather<ops::Gather>},
    {"GatherElements", gather<ops::GatherElements>},
    {"GatherND", gatherND},
    {"Hardmax", hardmax},
    {"NonMaxSuppression", nonMaxSuppression},
    {"NonZero", nonZero},
    {"OneHot", oneHot},
    {"ReverseSequence", reverseSequence},
    {"Scatter", scatterElements},
    {"ScatterElements", scatterElements, "The reduction `mean`"},
    {"ScatterND", scatterND, "The reduction `mean`"},
    {"TensorScatter", tensorScatter},
    {"TopK", topK},
    {"Unique", unique},
};

}  // namespace

Mappings indexingMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
