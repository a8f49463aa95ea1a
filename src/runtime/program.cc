#include "runtime/program.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "ops/cost.h"

namespace netfold::runtime {

Program::Program(Engine& engine, std::vector<Value> values, size_t inputCount, std::vector<Task> tasks,
                 std::vector<ValueId> outputs)
    : engine_(engine), slots_(values.size()), inputCount_(inputCount), outputs_(std::move(outputs)) {
  for (ValueId id = 0; id < values.size(); ++id) {
    Slot& slot = slots_[id];
    slot.info = std::move(values[id].info);
    slot.isConstant = values[id].isConstant;
    slot.owner = id;
    slot.view.type = slot.info.type.element;
    if (slot.isConstant) slot.view.shape = *slot.info.type.staticShape();
    if (slot.info.constant) slot.view.bytes = slot.info.constant->view().bytes;
  }
  jobs_.reserve(tasks.size());
  for (Task& task : tasks) {
    Job& job = jobs_.emplace_back(Job{std::move(task)});
    job.operands.resize(job.task.operands.size());
    job.results.resize(job.task.results.size());
  }
  outputViews_.resize(outputs_.size());
}

Views Program::run(Views inputs) {
  // The trips of a loop cost something even if they compute nothing.
  if (engine_.workLeft) engine_.spend(kWorkOfANode * static_cast<double>(jobs_.size() + 1));
  prepare(inputs);
  for (size_t i = 0; i < inputCount_; ++i) {
    if (!slots_[i].isConstant) slots_[i].view.bytes = inputs[i].bytes;
  }
  for (Job& job : jobs_) {
    if (job.mode == Mode::Settled) continue;
    try {
      if (engine_.profiling && job.task.step) {
        runTimed(job);
      } else {
        runJob(job);
      }
    } catch (const Error& error) {
      throw job.task.blame(error);
    }
  }
  for (size_t i = 0; i < outputs_.size(); ++i) outputViews_[i] = slots_[outputs_[i]].view;
  return outputViews_;
}

void Program::runJob(Job& job) {
  const Task& task = job.task;
  if (task.control) {
    for (size_t i = 0; i < job.operands.size(); ++i) job.operands[i] = slots_[task.operands[i]].view;
    const Views results = task.control->run(job.operands);
    for (size_t i = 0; i < results.size(); ++i) {
      Slot& slot = slots_[task.results[i]];
      const size_t size = results[i].byteSize();
      slot.view.shape = results[i].shape;
      slot.view.bytes = lateBlocks_[slot.place].reserve(size);
      std::copy_n(results[i].data<const uint8_t>(), size, slot.view.data<uint8_t>());
    }
    return;
  }

  if (job.mode == Mode::Late && !fitsOperands(job)) reshapeLate(job);
  for (size_t i = 0; i < job.operands.size(); ++i) job.operands[i].bytes = slots_[task.operands[i]].view.bytes;
  for (size_t i = 0; i < job.results.size(); ++i) {
    Slot& slot = slots_[task.results[i]];
    if (slot.isLate) slot.view.shape = job.results[i].shape;
    if (task.isAlias()) {
      slot.view.bytes = job.operands[0].bytes;
    } else if (slot.isLate) {
      slot.view.bytes = lateBlocks_[slot.place].reserve(slot.view.byteSize());
    }
    job.results[i].bytes = slot.view.bytes;
  }
  if (!task.isAlias()) runStep(job);
}

void Program::runStep(Job& job) {
  if (!job.hasElements) return;
  if (engine_.workLeft) {
    const std::optional<double> ofSeveralNodes = job.task.step->multiplyAdds();
    engine_.spend(ofSeveralNodes ? *ofSeveralNodes : estimateWork(job.task.op, job.operands, job.results));
  }
  job.task.step->run(job.operands, job.results, engine_.workspace.data());
}

void Program::runTimed(Job& job) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  runJob(job);
  job.milliseconds += std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  const std::optional<double> ofSeveralNodes = job.task.step->multiplyAdds();
  if (!ofSeveralNodes) job.multiplyAdds += countMultiplyAdds(job.task.op, job.operands, job.results);
  if (ofSeveralNodes && job.hasElements) job.multiplyAdds += *ofSeveralNodes;
  job.wasProfiled = true;
}

void Program::takeProfile(std::vector<StepProfile>& steps) {
  for (Job& job : jobs_) {
    const Task& task = job.task;
    if (task.control) {
      for (const auto& region : task.control->regions()) region->takeProfile(steps);
    } else if (std::exchange(job.wasProfiled, false)) {
      steps.push_back({concat(task.op.name(), task.fusedNames), task.step->kernel(), task.sources,
                       std::exchange(job.milliseconds, 0), std::exchange(job.multiplyAdds, 0)});
    }
  }
}

size_t Program::bufferBytes() const {
  size_t total = arena_.size();
  for (const Block& block : lateBlocks_) total += block.size();
  for (const Job& job : jobs_) {
    if (!job.task.control) continue;
    total += job.task.control->bufferBytes();
    for (const auto& region : job.task.control->regions()) total += region->bufferBytes();
  }
  return total;
}

}  // namespace netfold::runtime
