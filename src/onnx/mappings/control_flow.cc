#include "ops/control_flow.h"

#include <algorithm>

#include "base/encoding.h"
#include "ir/inference.h"
#include "ir/permutation.h"
#include "onnx/import/graph_importer.h"
#include "onnx/mappings/mapping.h"
#include "ops/indexing.h"

namespace netfold::onnx::importer {
namespace {

/// Ends a region with these outputs, in the types that operators compute in, so that all its paths agree.
void addOutputs(Context& c, Graph& region, const Bindings& outputs) {
  Emitter emit(region, c.known());
  emit.setSources(c.sources());
  for (const Binding& output : outputs) {
    if (output.value == nullptr) refuse("a subgraph that gives a sequence is not supported");
    supportedType(output.declared, "an output of its subgraph");
    region.addOutput(emit.decode(output.value));
  }
}

/// The node's results, with the declared types of the region outputs that they come from.
Bindings resultsOf(const Node* node, std::span<const Binding> outputs) {
  Bindings results;
  for (size_t i = 0; i < node->resultCount(); ++i) results.emplace_back(node->result(i), outputs[i].declared);
  return results;
}

Bindings importBranch(Context& c, const GraphProto& branch, Scope scope) {
  if (branch.outputs.size() != c.outputCount()) {
    failInvalid("it has ", c.outputCount(), " outputs, but a branch has ", branch.outputs.size());
  }
  return c.importer().importBody(branch, scope);
}

Results lowerIf(Context& c) {
  const GraphProto* branches[] = {&c.subgraph("then_branch"), &c.subgraph("else_branch")};
  Value* condition = c.input(0);
  // Exporters guard shape-specific code this way, so the branch that is never taken may not even fit its inputs.
  if (c.known().isKnown(condition) && !condition->overridable) {
    const bool holds = c.constantInteger(0, "its condition") != 0;
    return importBranch(c, *branches[holds ? 0 : 1], Scope::within(c.scope()));
  }
  RegionSet regions(2, c.known());
  Bindings outputs;
  for (size_t i = 0; i < 2; ++i) {
    outputs = importBranch(c, *branches[i], Scope::ofRegion(c.scope(), regions, i));
    addOutputs(c, regions.graph(i), outputs);
  }
  Values operands = regions.captures();
  operands.insert(operands.begin(), condition);
  return resultsOf(c.addNode(ops::If(), operands, {}, regions.take()), outputs);
}

/// Imports one trip. It is given the region's (trip, condition, carried...), and gives (condition, carried...,
/// stacked...).
using BodyImport = std::function<Bindings(Scope& scope, RegionSet& regions, const Bindings& inputs)>;

/// Lowerings rely on the shapes that they see, and a carried value may change its shape from trip to trip. So the body
/// is imported again, with less known of those shapes, until they hold for every trip.
Bindings addLoop(Context& c, Value* trips, Value* condition, const Bindings& initial, const BodyImport& importTrip) {
  Values operands{trips, condition};
  std::vector<TensorType> types;
  for (const Binding& carried : initial) {
    operands.push_back(c.decode(carried.value));
    types.push_back(operands.back()->type());
  }
  for (;;) {
    RegionSet regions(1, c.known());
    Graph& body = regions.graph(0);
    Bindings inputs{{body.addInput({}, {DType::Int64, Dims()}), DataType::Int64},
                    {body.addInput({}, {DType::Bool, Dims()}), DataType::Bool}};
    for (size_t i = 0; i < types.size(); ++i) inputs.emplace_back(body.addInput({}, types[i]), initial[i].declared);
    Scope scope = Scope::ofRegion(c.scope(), regions, 0);
    const Bindings outputs = importTrip(scope, regions, inputs);
    if (outputs.size() <= types.size()) failInvalid("its body has too few outputs");
    addOutputs(c, body, outputs);

    bool holds = true;
    for (size_t i = 0; i < types.size(); ++i) {
      const TensorType common = ops::commonType(types[i], body.outputs()[i + 1]->type());
      holds = holds && isIdentical(common, types[i]);
      types[i] = common;
    }
    if (holds) {
      operands.insert(operands.end(), regions.captures().begin(), regions.captures().end());
      const Op op = ops::Loop({static_cast<int64_t>(types.size())});
      return resultsOf(c.addNode(op, operands, {}, regions.take()), std::span(outputs).subspan(1));
    }
    c.importer().discard(regions.take());
  }
}

Bindings importWith(Context& c, const GraphProto& body, Scope& scope, const Bindings& inputs) {
  if (body.inputs.size() != inputs.size()) {
    failInvalid("its body takes ", body.inputs.size(), " inputs, but is given ", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].value->name = concat(scope.frame().prefix, body.inputs[i].name);
    scope.define(body.inputs[i].name, inputs[i]);
  }
  return c.importer().importBody(body, scope);
}

Bindings tensorInputs(Context& c, size_t first, size_t end) {
  Bindings inputs;
  for (size_t index = first; index < end; ++index) inputs.emplace_back(c.input(index), c.binding(index).declared);
  return inputs;
}

Value* alwaysTrue(Builder& builder) { return builder.constant(fromInts(DType::Bool, {}, Ints{1})); }

Results loop(Context& c) {
  const GraphProto& body = c.subgraph("body");
  Value* trips = c.optionalInput(0) != nullptr ? c.toScalar(c.indexInput(0)) : c.constant(Tensor::scalar(INT64_MAX));
  Value* condition = c.optionalInput(1) != nullptr ? c.toScalar(c.input(1)) : alwaysTrue(c);
  const auto importTrip = [&](Scope& scope, RegionSet&, Bindings inputs) {
    // A region's counter and condition are scalars, but a body may declare them as lists of one.
    Emitter emit(scope.graph(), c.known());
    emit.setSources(c.sources());
    for (size_t i = 0; i < 2 && i < body.inputs.size(); ++i) {
      if (body.inputs[i].dims && !body.inputs[i].dims->empty()) inputs[i].value = emit.unsqueeze(inputs[i].value, {0});
    }
    Bindings outputs = importWith(c, body, scope, inputs);
    if (!outputs.empty() && outputs[0].value != nullptr) outputs[0].value = emit.toScalar(outputs[0].value);
    return outputs;
  };
  return addLoop(c, trips, condition, tensorInputs(c, 2, c.inputCount()), importTrip);
}

/// Entry `index` of a list attribute that is all zeros when absent.
int64_t entryOf(const Ints& list, size_t index) {
  if (list.empty()) return 0;
  if (index >= list.size()) failInvalid("a list of axes or directions is too short");
  return list[index];
}

Value* reversed(Context& c, Value* value, int64_t axis) { return c.slice(value, axis, -1, INT64_MIN, -1); }

Results scan(Context& c) {
  if (c.opset() < 9) refuse("the batched form of opset 8 is not supported; convert the model to opset 9 or later");
  const GraphProto& body = c.subgraph("body");
  const int64_t count = c.integer("num_scan_inputs");
  if (count < 1 || count > static_cast<int64_t>(c.inputCount())) failInvalid("num_scan_inputs is ", count);
  const size_t states = c.inputCount() - static_cast<size_t>(count);
  const Ints axes = c.integers("scan_input_axes");
  const Ints directions = c.integers("scan_input_directions");
  Bindings scanned = tensorInputs(c, states, c.inputCount());
  for (size_t i = 0; i < scanned.size(); ++i) {
    if (entryOf(directions, i) != 0) scanned[i].value = reversed(c, scanned[i].value, entryOf(axes, i));
  }

  const auto importTrip = [&](Scope& scope, RegionSet& regions, const Bindings& inputs) {
    Emitter emit(scope.graph(), c.known());
    emit.setSources(c.sources());
    Bindings arguments(inputs.begin() + 2, inputs.end());
    for (size_t i = 0; i < scanned.size(); ++i) {
      Value* whole = regions.bringInto(scope.graph(), scanned[i].value);
      arguments.emplace_back(emit.add(ops::Gather({entryOf(axes, i)}), {whole, inputs[0].value}), scanned[i].declared);
    }
    Bindings outputs = importWith(c, body, scope, arguments);
    outputs.insert(outputs.begin(), inputs[1]);
    return outputs;
  };
  Value* trips = c.toScalar(c.size(scanned[0].value, entryOf(axes, 0)));
  Bindings results = addLoop(c, trips, alwaysTrue(c), tensorInputs(c, 0, states), importTrip);

  const Ints outputAxes = c.integers("scan_output_axes");
  const Ints outputDirections = c.integers("scan_output_directions");
  for (size_t i = 0; states + i < results.size(); ++i) {
    Value*& stacked = results[states + i].value;
    if (entryOf(outputDirections, i) != 0) stacked = reversed(c, stacked, 0);
    if (entryOf(outputAxes, i) == 0) continue;
    Ints perm = countingUp(1, rankOf(stacked));
    perm.insert(perm.begin() + static_cast<ptrdiff_t>(resolveAxis(outputAxes[i], rankOf(stacked))), 0);
    stacked = c.permute(stacked, perm);
  }
  return results;
}

constexpr Mapping kMappings[] = {
    {"If", lowerIf, "Branches that give sequences"},
    {"Loop", loop, "Carried sequences"},
    {"Scan", scan, "Opset 8"},
};

}  // namespace

Mappings controlFlowMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
