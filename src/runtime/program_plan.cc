// The half of Program that works out shapes and places values.
#include <algorithm>

#include "base/encoding.h"
#include "ops/cost.h"
#include "runtime/arena.h"
#include "runtime/program.h"

namespace netfold::runtime {
namespace {

/// Sizes, axes and bounds are no larger than this.
constexpr size_t kSmallData = 256;
constexpr size_t kAllData = SIZE_MAX;

bool areStatic(const std::vector<ValueInfo>& infos) {
  return std::all_of(infos.begin(), infos.end(), [](const ValueInfo& info) { return info.type.staticShape(); });
}

bool hasStaticElements(const ValueInfo& info) {
  return info.elements &&
         std::all_of(info.elements->begin(), info.elements->end(), [](const Dim& dim) { return dim.isStatic(); });
}

Tensor tensorOfElements(const ValueInfo& info) {
  Ints elements;
  for (const Dim& element : *info.elements) elements.push_back(element.value());
  return fromInts(info.type.element, *info.type.staticShape(), elements);
}

TensorView viewOf(const ValueInfo& info) {
  return info.constant ? info.constant->view() : TensorView{info.type.element, *info.type.staticShape()};
}

std::vector<ValueInfo> infer(const Task& task, std::span<const ValueInfo* const> operands) {
  size_t next = task.ownOperands;
  for (const Link& link : task.links) next -= link.operands;
  std::vector<ValueInfo> results = inferResults(task.op, operands.first(next), task.encoding);
  for (const Link& link : task.links) {
    std::vector<const ValueInfo*> linked{results.data()};
    while (linked.size() <= link.operands) linked.push_back(operands[next++]);
    try {
      results = inferResults(link.op, linked, {});
    } catch (const Error& error) {
      throw error.at(link.op.name(), link.source);
    }
  }
  return results;
}

bool hasSayInShapes(const Task& task, size_t operand, const TensorView& view, size_t limit) {
  const bool isOnlyMoved = operand == 0 && task.op.has(kMovesData) && limit != kAllData;
  return limit > 0 && view.bytes != nullptr && !isOnlyMoved && view.byteSize() <= limit;
}

}  // namespace

void Program::prepare(Views inputs) {
  for (size_t i = 0; i < inputCount_; ++i) {
    Slot& slot = slots_[i];
    if (slot.isConstant || (isPlanned_ && slot.view.shape == inputs[i].shape)) continue;
    isPlanned_ = false;
    slot.view.shape = inputs[i].shape;
    slot.info.type.dims = dimsOf(inputs[i].shape);
  }
  if (isPlanned_) return;
  for (Job& job : jobs_) {
    try {
      planJob(job);
    } catch (const Error& error) {
      throw job.task.blame(error);
    }
  }
  placeValues();
  isPlanned_ = true;
}

void Program::planJob(Job& job) {
  const Task& task = job.task;
  job.mode = Mode::Late;
  job.isReshaped = false;
  std::vector<const ValueInfo*> operands;
  bool isLate = task.control != nullptr;
  for (const ValueId id : task.operands) {
    operands.push_back(&slots_[id].info);
    isLate = isLate || slots_[id].isLate;
  }
  std::vector<ValueInfo> results = isLate ? std::vector<ValueInfo>() : infer(task, operands);
  isLate = isLate || !areStatic(results);

  if (!isLate && std::all_of(results.begin(), results.end(), hasStaticElements)) {
    for (ValueInfo& result : results) result.constant = tensorOfElements(result);
    job.mode = Mode::Settled;
  } else if (!isLate) {
    reshape(job, operands, results);
    job.mode = Mode::Planned;
    if (givesConstants(task.op, operands)) settle(job, results);
  }

  for (size_t i = 0; i < task.results.size(); ++i) {
    Slot& slot = slots_[task.results[i]];
    slot.isLate = isLate;
    slot.info = isLate ? ValueInfo{{slot.view.type}} : std::move(results[i]);
    if (!isLate) slot.view = viewOf(slot.info);
    slot.owner = task.isAlias() && job.mode != Mode::Settled ? slots_[task.operands[0]].owner : task.results[i];
  }
}

void Program::settle(Job& job, std::vector<ValueInfo>& results) {
  job.mode = Mode::Settled;
  if (job.task.isAlias()) {
    const TensorView& result = job.results[0];
    results[0] = ValueInfo::of({result.type, result.shape, slots_[job.task.operands[0]].info.constant->buffer()});
    return;
  }
  std::vector<Tensor> tensors;
  for (TensorView& result : job.results) result = tensors.emplace_back(result.type, result.shape).view();
  runStep(job);
  std::transform(tensors.begin(), tensors.end(), results.begin(), ValueInfo::of);
}

void Program::reshape(Job& job, std::span<const ValueInfo* const> operands, const std::vector<ValueInfo>& results) {
  std::transform(operands.begin(), operands.end(), job.operands.begin(),
                 [](const ValueInfo* info) { return viewOf(*info); });
  std::transform(results.begin(), results.end(), job.results.begin(), viewOf);
  job.hasElements =
      std::any_of(job.results.begin(), job.results.end(), [](const auto& result) { return result.byteSize() > 0; });
  if (!job.hasElements || job.task.isAlias()) return;
  for (size_t i = job.task.ownOperands; i < job.operands.size(); ++i) {
    invariant(job.operands[i].shape == job.results[0].shape, "a fused operand has the result's shape");
  }
  // Getting ready for a step can take as long as running it, so one that is past the limit fails here.
  if (engine_.workLeft) {
    const double work = estimateWork(job.task.op, job.operands, job.results);
    if (work > *engine_.workLeft) engine_.spend(work);
  }
  const Step::Workspace workspace = job.task.step->reshape(job.operands, job.results);
  invariant(workspace.has_value(), "a step without a fallback takes every shape");
  engine_.workspace.reserve(*workspace);
}

void Program::placeValues() {
  for (size_t index = 0; index < jobs_.size(); ++index) {
    const Task& task = jobs_[index].task;
    for (const ValueId id : task.operands) slots_[slots_[id].owner].lastUse = index;
    for (const ValueId id : task.results) slots_[slots_[id].owner].lastUse = index;
  }
  for (const ValueId id : outputs_) slots_[slots_[id].owner].lastUse = jobs_.size();

  ArenaPlanner arena;
  // Late values have no size yet, so they take turns in whole blocks: this plans an arena of block numbers.
  ArenaPlanner blocks;
  std::vector<Slot*> inArena;
  for (size_t index = 0; index < jobs_.size(); ++index) {
    const Job& job = jobs_[index];
    if (job.mode == Mode::Settled || job.task.isAlias()) continue;
    for (const ValueId id : job.task.results) {
      Slot& slot = slots_[id];
      if (slot.isLate) {
        slot.place = blocks.place(1, index, slot.lastUse) / Buffer::kAlignment;
      } else {
        slot.place = arena.place(slot.view.byteSize(), index, slot.lastUse);
        inArena.push_back(&slot);
      }
    }
  }
  lateBlocks_.resize(std::max(lateBlocks_.size(), blocks.size() / Buffer::kAlignment));
  uint8_t* memory = arena_.reserve(arena.size());
  for (Slot* slot : inArena) slot->view.bytes = memory + slot->place;
}

bool Program::fitsOperands(const Job& job) const {
  if (!job.isReshaped) return false;
  auto remembered = job.shapeData.begin();
  for (size_t i = 0; i < job.operands.size(); ++i) {
    const TensorView& view = slots_[job.task.operands[i]].view;
    if (view.shape != job.operands[i].shape) return false;
    if (!hasSayInShapes(job.task, i, view, job.shapeDataLimit)) continue;
    const std::span data(view.data<const uint8_t>(), view.byteSize());
    if (!std::equal(data.begin(), data.end(), remembered)) return false;
    remembered += std::ssize(data);
  }
  return true;
}

void Program::reshapeLate(Job& job) {
  job.isReshaped = false;
  const Task& task = job.task;
  // The less data the shapes turn out to need, the more often this can be skipped next time.
  for (const size_t limit : {size_t{0}, kSmallData, kAllData}) {
    job.shapeDataLimit = limit;
    job.shapeData.clear();
    std::vector<ValueInfo> infos(task.operands.size());
    std::vector<const ValueInfo*> operands;
    for (size_t i = 0; i < infos.size(); ++i) {
      const Slot& slot = slots_[task.operands[i]];
      const TensorView& view = slot.view;
      if (hasSayInShapes(task, i, view, limit)) {
        infos[i] = ValueInfo::of(Tensor::borrow(view));
        const auto* data = view.data<const uint8_t>();
        if (limit != kAllData) job.shapeData.insert(job.shapeData.end(), data, data + view.byteSize());
      } else {
        infos[i] = slot.isLate ? ValueInfo{{view.type, dimsOf(view.shape)}} : slot.info;
      }
      operands.push_back(&infos[i]);
    }
    const std::vector<ValueInfo> results = infer(task, operands);
    if (!areStatic(results)) continue;
    reshape(job, operands, results);
    job.isReshaped = limit != kAllData;
    return;
  }
  invariant(false, "shapes follow from the operands' data");
}

}  // namespace netfold::runtime
