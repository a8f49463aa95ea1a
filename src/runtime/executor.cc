#include "runtime/executor.h"

#include <emscripten/emscripten.h>

#include <algorithm>
#include <utility>

#include "ops/control_flow.h"
#include "ops/cost.h"
#include "ops/heads.h"
#include "runtime/kernel_table.h"

namespace netfold::runtime {
namespace {

using ops::cached::kPositionAxis;

/// Sizes, axes and bounds are no larger than this.
constexpr size_t kSmallData = 256;
constexpr size_t kAllData = SIZE_MAX;

/// Has data only for a constant that has not been packed.
TensorView viewOf(const ValueInfo& info) {
  return info.constant ? info.constant->view()
                       : TensorView{info.type.element, info.type.staticShape().value_or(Shape{})};
}

bool affectsShapes(const Group& group, size_t operand, const TensorView& view, size_t limit) {
  const bool isOnlyMoved = operand == 0 && group.first().op.has(kMovesData) && limit != kAllData;
  return limit > 0 && view.bytes != nullptr && !isOnlyMoved && view.byteSize() <= limit;
}

}  // namespace

Executor::Executor(Graph& graph, Engine& engine)
    : graph_(graph), engine_(engine), views_(graph.values.size()), outputs_(graph.outputs.size()) {
  for (const Value& value : graph.values) {
    views_[value.id] = value.isConstant ? viewOf(value) : TensorView{value.type.element};
  }
  states_.reserve(graph.groups.size());
  for (Group& group : graph.groups) {
    GroupState& state = states_.emplace_back(GroupState{group});
    state.operands.resize(group.operands.size());
    state.results.resize(group.results().size());
    for (Graph& region : group.nodes.front().regions) state.regions.emplace_back(region, engine);
    if (group.first().op.is(ops::Loop)) state.loop = std::make_unique<LoopState>(group.first());
  }
}

std::vector<PortPair> Executor::keepCache(std::vector<size_t> growingInputs, std::span<const PortPair> pairs,
                                          int64_t capacity) {
  growingInputs_ = std::move(growingInputs);
  cacheCapacity_ = capacity;
  plan_ = nullptr;
  plans_.clear();
  std::vector<PortPair> inPlace;
  for (GroupState& state : states_) {
    const Group& group = state.group;
    state.onlyCounts = onlyCounts(group);
    state.extendsInPlace = canExtendInPlace(graph_, group, pairs);
    if (!state.extendsInPlace) continue;
    std::ranges::copy_if(pairs, std::back_inserter(inPlace), [&](const PortPair& pair) {
      return std::ranges::count(group.results().subspan(1), graph_.outputs[pair.output]) > 0;
    });
  }
  return inPlace;
}

void Executor::prepare(Views inputs) {
  for (size_t i = 0; i < graph_.inputCount; ++i) {
    if (graph_.values[i].isConstant || views_[i].shape == inputs[i].shape) continue;
    views_[i].shape = inputs[i].shape;
    if (std::ranges::find(growingInputs_, i) == growingInputs_.end()) plan_ = nullptr;
  }
  if (plan_ != nullptr && graph_.reshapedFor == this) return;
  // A failure on the way leaves the steps ready for nobody.
  graph_.reshapedFor = nullptr;
  if (plan_ == nullptr) replan();
  followPlan();
  graph_.reshapedFor = this;
}

void Executor::replan() {
  std::vector<Shape> shapes(graph_.inputCount);
  for (size_t i = 0; i < shapes.size(); ++i) shapes[i] = views_[i].shape;
  for (const size_t i : growingInputs_) shapes[i] = {};
  const auto evaluate = [&](size_t index, Infos operands, std::span<const ValueInfo> results) {
    GroupState& state = states_[index];
    std::transform(results.begin(), results.end(), state.results.begin(), viewOf);
    reshape(state, operands);
    std::vector<Tensor> tensors;
    for (TensorView& result : state.results) result = tensors.emplace_back(result.type, result.shape).view();
    runStep(state);
    return tensors;
  };
  plan_ = &plans_.planFor(shapes, [&] { return makePlan(graph_, shapes, evaluate, growingInputs_); });
}

/// Reshapes the steps, and gives the values their addresses.
void Executor::followPlan() {
  for (size_t index = 0; index < states_.size(); ++index) {
    GroupState& state = states_[index];
    const Group& group = state.group;
    state.isReshaped = false;
    for (size_t i = 0; i < state.results.size(); ++i) {
      const Value& result = *group.results()[i];
      state.results[i] = views_[result.id] = viewOf(plan_->infoOf(result));
    }
    if (plan_->timings[index] != Timing::Planned) continue;
    try {
      reshape(state, plan_->infosOf(group.operands));
    } catch (const Error& error) {
      throw group.first().blame(error);
    }
  }

  lateBuffers_.resize(std::max(lateBuffers_.size(), plan_->lateBuffers));
  uint8_t* arena = arena_.reserve(plan_->arenaBytes);
  for (size_t index = 0; index < states_.size(); ++index) {
    if (plan_->timings[index] != Timing::Planned) continue;
    // An alias gets its operand's address in each run.
    for (const Value* result : states_[index].group.results()) {
      views_[result->id].bytes = arena + plan_->slots[result->id].place;
    }
  }
}

/// For these operands, and the results that the state has.
void Executor::reshape(GroupState& state, Infos operands) {
  const Group& group = state.group;
  for (size_t i = 0; i < operands.size(); ++i) state.operands[i] = viewOf(*operands[i]);
  if (state.extendsInPlace) {
    for (TensorView& present : std::span(state.results).subspan(1)) present.shape[kPositionAxis] = cacheCapacity_;
  }
  state.hasElements =
      std::any_of(state.results.begin(), state.results.end(), [](const auto& result) { return result.byteSize() > 0; });
  if (!state.hasElements || group.isAlias) return;
  for (const TensorView& tensor : std::span(state.operands).subspan(group.first().operands.size())) {
    invariant(tensor.shape == state.results[0].shape, "a tensor that an epilogue reads has the result's shape");
  }
  // Getting ready for a step can take as long as running it, so one that is past the limit fails here.
  if (engine_.workLeft) {
    const double work = estimateWork(group.first().op, state.operands, state.results);
    if (work > *engine_.workLeft) engine_.spend(work);
  }
  const Step::Workspace workspace = group.step->reshape(state.operands, state.results);
  invariant(workspace.has_value(), "a step without a fallback takes every shape");
  engine_.workspace.reserve(*workspace);
}

bool Executor::fitsOperands(const GroupState& state) const {
  if (!state.isReshaped) return false;
  auto remembered = state.shapeData.begin();
  for (size_t i = 0; i < state.operands.size(); ++i) {
    const TensorView& view = views_[state.group.operands[i]->id];
    if (view.shape != state.operands[i].shape) return false;
    if (!affectsShapes(state.group, i, view, state.shapeDataLimit)) continue;
    const std::span data(view.data<const uint8_t>(), view.byteSize());
    if (!std::equal(data.begin(), data.end(), remembered)) return false;
    remembered += std::ssize(data);
  }
  return true;
}

void Executor::reshapeLate(GroupState& state) {
  state.isReshaped = false;
  const Group& group = state.group;
  // The less data the shapes turn out to need, the more often this can be skipped next time.
  for (const size_t limit : {size_t{0}, kSmallData, kAllData}) {
    state.shapeDataLimit = limit;
    state.shapeData.clear();
    std::vector<ValueInfo> current(group.operands.size());
    std::vector<const ValueInfo*> operands = plan_->infosOf(group.operands);
    for (size_t i = 0; i < operands.size(); ++i) {
      const TensorView& view = views_[group.operands[i]->id];
      if (affectsShapes(group, i, view, limit)) {
        operands[i] = &(current[i] = ValueInfo::of(Tensor::borrow(view)));
        const auto* data = view.data<const uint8_t>();
        if (limit != kAllData) state.shapeData.insert(state.shapeData.end(), data, data + view.byteSize());
      } else if (plan_->slots[group.operands[i]->id].isLate) {
        operands[i] = &(current[i] = {{view.type, dimsOf(view.shape)}});
      }
    }
    const std::vector<ValueInfo> results = inferGroup(group, operands);
    if (!haveStaticShapes(results)) continue;
    std::transform(results.begin(), results.end(), state.results.begin(), viewOf);
    reshape(state, operands);
    state.isReshaped = limit != kAllData;
    return;
  }
  invariant(false, "shapes follow from the operands' data");
}

Views Executor::run(Views inputs) {
  // The trips of a loop cost something even if they compute nothing.
  if (engine_.workLeft) engine_.spend(kWorkOfANode * static_cast<double>(states_.size() + 1));
  prepare(inputs);
  for (size_t i = 0; i < graph_.inputCount; ++i) {
    if (!graph_.values[i].isConstant) views_[i].bytes = inputs[i].bytes;
  }
  for (size_t index = 0; index < states_.size(); ++index) {
    const Timing timing = plan_->timings[index];
    if (timing == Timing::Settled) continue;
    GroupState& state = states_[index];
    try {
      if (!state.regions.empty()) {
        runControlFlow(state);
      } else if (engine_.run.isProfiled && state.group.step) {
        runTimed(state, timing == Timing::Late);
      } else {
        runGroup(state, timing == Timing::Late);
      }
    } catch (const Error& error) {
      throw state.group.first().blame(error);
    }
  }
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = views_[graph_.outputs[i]->id];
  return outputs_;
}

/// Large enough for the shape that the value has now, and for one row of a mask over the whole cache.
uint8_t* Executor::lateBufferOf(const Value& value) {
  const size_t maskBytes = static_cast<size_t>(cacheCapacity_) * sizeof(int64_t);
  return lateBuffers_[plan_->slots[value.id].place].reserve(std::max(views_[value.id].byteSize(), maskBytes));
}

void Executor::runControlFlow(GroupState& state) {
  for (size_t i = 0; i < state.operands.size(); ++i) state.operands[i] = views_[state.group.operands[i]->id];
  const Views results =
      state.loop ? state.loop->run(state.regions[0], state.operands) : runIf(state.regions, state.operands);
  for (size_t i = 0; i < results.size(); ++i) {
    const Value& value = *state.group.results()[i];
    TensorView& view = views_[value.id];
    view.shape = results[i].shape;
    view.bytes = lateBufferOf(value);
    std::copy_n(results[i].data<const uint8_t>(), view.byteSize(), view.data<uint8_t>());
  }
}

void Executor::runGroup(GroupState& state, bool isLate) {
  const Group& group = state.group;
  if (state.extendsInPlace) return extendCache(state);
  if (isLate && state.onlyCounts) {
    const Shape& now = views_[group.operands[0]->id].shape;
    if (givesSameShape(group, state.operands[0].shape, now)) state.operands[0].shape = now;
  }
  if (isLate && !fitsOperands(state)) reshapeLate(state);
  for (size_t i = 0; i < state.operands.size(); ++i) state.operands[i].bytes = views_[group.operands[i]->id].bytes;
  for (size_t i = 0; i < state.results.size(); ++i) {
    const Value& value = *group.results()[i];
    TensorView& view = views_[value.id];
    if (isLate) view.shape = state.results[i].shape;
    if (group.isAlias) {
      view.bytes = state.operands[0].bytes;
    } else if (isLate) {
      view.bytes = lateBufferOf(value);
    }
    state.results[i].bytes = view.bytes;
  }
  if (!group.isAlias) runStep(state);
}

void Executor::extendCache(GroupState& state) {
  const Group& group = state.group;
  cacheOperands_.clear();
  for (const Value* operand : group.operands) cacheOperands_.push_back(views_[operand->id]);
  if (!state.isReshaped || !differOnlyInCacheLength(state.operands, cacheOperands_)) reshapeLate(state);
  state.operands = cacheOperands_;
  const int64_t length = ops::cached::presentLength(state.operands);
  if (length > cacheCapacity_) {
    fail(ErrorCode::LimitExceeded, length, " positions do not fit the session's context of ", cacheCapacity_);
  }
  for (size_t i = 0; i < state.results.size(); ++i) {
    const Value& value = *group.results()[i];
    TensorView& view = views_[value.id];
    view.shape = state.results[i].shape;
    if (i > 0) view.shape[kPositionAxis] = length;
    view.bytes = i > 0 ? state.operands[ops::cached::kPastKeys + i - 1].bytes : lateBufferOf(value);
    state.results[i].bytes = view.bytes;
  }
  runStep(state);
}

void Executor::runStep(GroupState& state) {
  if (!state.hasElements) return;
  const Group& group = state.group;
  if (engine_.workLeft) {
    const std::optional<double> ofSeveralNodes = group.step->multiplyAdds();
    engine_.spend(ofSeveralNodes ? *ofSeveralNodes : estimateWork(group.first().op, state.operands, state.results));
  }
  group.step->run(state.operands, state.results, engine_.workspace.data());
}

void Executor::runTimed(GroupState& state, bool isLate) {
  const double start = emscripten_get_now();
  runGroup(state, isLate);
  state.milliseconds += emscripten_get_now() - start;
  state.wasProfiled = true;
  if (!state.hasElements) return;
  const std::optional<double> ofSeveralNodes = state.group.step->multiplyAdds();
  state.multiplyAdds +=
      ofSeveralNodes ? *ofSeveralNodes : countMultiplyAdds(state.group.first().op, state.operands, state.results);
}

void Executor::takeProfile(std::vector<StepProfile>& steps) {
  for (GroupState& state : states_) {
    for (Executor& region : state.regions) region.takeProfile(steps);
    if (!std::exchange(state.wasProfiled, false)) continue;
    StepProfile& step = steps.emplace_back(describeStep(state.group));
    step.milliseconds = std::exchange(state.milliseconds, 0);
    step.multiplyAdds = std::exchange(state.multiplyAdds, 0);
  }
}

size_t Executor::bufferBytes() const {
  size_t total = arena_.size();
  for (const GrowingBuffer& buffer : lateBuffers_) total += buffer.size();
  for (const GroupState& state : states_) {
    if (state.loop) total += state.loop->bufferBytes();
    for (const Executor& region : state.regions) total += region.bufferBytes();
  }
  return total;
}

}  // namespace netfold::runtime
