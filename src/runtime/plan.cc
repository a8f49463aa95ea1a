#include "runtime/plan.h"

#include <algorithm>

#include "base/encoding.h"
#include "runtime/arena.h"

namespace netfold::runtime {
namespace {

bool hasStaticElements(const ValueInfo& info) {
  return info.elements &&
         std::all_of(info.elements->begin(), info.elements->end(), [](const Dim& dim) { return dim.isStatic(); });
}

Tensor tensorOfElements(const ValueInfo& info) {
  Ints elements;
  for (const Dim& element : *info.elements) elements.push_back(element.value());
  return fromInts(info.type.element, *info.type.staticShape(), elements);
}

/// Leaves in `results` what is known of them, unless the group is late.
Timing inferOrSettle(const Group& group, size_t index, const Plan& plan, const Evaluate& evaluate,
                     std::vector<ValueInfo>& results) {
  const auto isLate = [&](const Value* value) { return plan.slots[value->id].isLate; };
  const Op& op = group.first().op;
  if (op.has(kControlFlow) || std::any_of(group.operands.begin(), group.operands.end(), isLate)) return Timing::Late;
  const std::vector<const ValueInfo*> operands = plan.infosOf(group.operands);
  results = inferGroup(group, operands);
  if (!haveStaticShapes(results)) return Timing::Late;

  if (std::all_of(results.begin(), results.end(), hasStaticElements)) {
    for (ValueInfo& result : results) result.constant = tensorOfElements(result);
  } else if (!givesConstants(op, operands)) {
    return Timing::Planned;
  } else if (group.isAlias) {
    const TensorType& type = results[0].type;
    results[0] = ValueInfo::of({type.element, *type.staticShape(), operands[0]->constant->buffer()});
  } else {
    const std::vector<Tensor> tensors = evaluate(index, operands, results);
    std::transform(tensors.begin(), tensors.end(), results.begin(), ValueInfo::of);
  }
  return Timing::Settled;
}

void findShapes(const Graph& graph, const Evaluate& evaluate, Plan& plan) {
  std::vector<ValueInfo> results;
  for (size_t index = 0; index < graph.groups.size(); ++index) {
    const Group& group = graph.groups[index];
    try {
      plan.timings[index] = inferOrSettle(group, index, plan, evaluate, results);
    } catch (const Error& error) {
      throw group.first().blame(error);
    }
    for (size_t i = 0; i < group.results().size(); ++i) {
      const Value& value = *group.results()[i];
      Plan::Slot& slot = plan.slots[value.id];
      slot.isLate = plan.timings[index] == Timing::Late;
      slot.info = slot.isLate ? ValueInfo{{value.type.element}} : std::move(results[i]);
    }
  }
}

void findLifetimes(const Graph& graph, Plan& plan) {
  for (const Value& value : graph.values) plan.slots[value.id].owner = value.id;
  const auto use = [&](const Value* value, size_t index) { plan.slots[plan.slots[value->id].owner].lastUse = index; };
  for (size_t index = 0; index < graph.groups.size(); ++index) {
    const Group& group = graph.groups[index];
    if (group.isAlias && plan.timings[index] != Timing::Settled) {
      plan.slots[group.results()[0]->id].owner = plan.slots[group.operands[0]->id].owner;
    }
    for (const Value* operand : group.operands) use(operand, index);
    for (const Value* result : group.results()) use(result, index);
  }
  for (const Value* output : graph.outputs) use(output, graph.groups.size());
}

void placeValues(const Graph& graph, Plan& plan) {
  ArenaPlanner arena;
  // Late values have no size yet, so each takes a whole buffer. This plans an arena with one unit for each buffer.
  ArenaPlanner buffers;
  for (size_t index = 0; index < graph.groups.size(); ++index) {
    if (plan.timings[index] == Timing::Settled || graph.groups[index].isAlias) continue;
    for (const Value* result : graph.groups[index].results()) {
      Plan::Slot& slot = plan.slots[result->id];
      const TensorType& type = slot.info.type;
      slot.place = slot.isLate
                       ? buffers.place(1, index, slot.lastUse) / Buffer::kAlignment
                       : arena.place(TensorView{type.element, *type.staticShape()}.byteSize(), index, slot.lastUse);
    }
  }
  plan.arenaBytes = arena.size();
  plan.lateBuffers = buffers.size() / Buffer::kAlignment;
}

}  // namespace

std::vector<const ValueInfo*> Plan::infosOf(std::span<Value* const> values) const {
  std::vector<const ValueInfo*> infos(values.size());
  std::transform(values.begin(), values.end(), infos.begin(), [&](const Value* value) { return &infoOf(*value); });
  return infos;
}

Plan makePlan(const Graph& graph, std::span<const Shape> inputs, const Evaluate& evaluate,
              std::span<const size_t> growingInputs) {
  Plan plan{std::vector<Plan::Slot>(graph.values.size()), std::vector<Timing>(graph.groups.size())};
  for (size_t i = 0; i < inputs.size(); ++i)
    plan.slots[i].info.type = {graph.values[i].type.element, dimsOf(inputs[i])};
  for (const size_t i : growingInputs) plan.slots[i] = {.info = {{graph.values[i].type.element}}, .isLate = true};
  findShapes(graph, evaluate, plan);
  findLifetimes(graph, plan);
  placeValues(graph, plan);
  return plan;
}

bool haveStaticShapes(std::span<const ValueInfo> infos) {
  return std::all_of(infos.begin(), infos.end(), [](const ValueInfo& info) { return info.type.staticShape(); });
}

}  // namespace netfold::runtime
