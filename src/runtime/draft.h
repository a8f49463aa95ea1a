#pragma once

#include "runtime/node_info.h"
#include "runtime/program.h"

namespace netfold::runtime {

/// A task that has no step yet.
struct Draft {
  Task task;
  Epilogue epilogue;
  /// False for a node, in a region that may never run, that its operands' shapes or data do not suit.
  bool fitsOperands = true;
  std::string_view kernelHint;
  /// The nodes that become the task's links.
  std::vector<Draft> followers;
};

inline std::vector<const ValueInfo*> infosOf(std::span<const Program::Value> values, std::span<const ValueId> ids) {
  std::vector<const ValueInfo*> infos;
  for (const ValueId id : ids) infos.push_back(&values[id].info);
  return infos;
}

/// Shows drafts as nodes, which last as long as this does.
class DraftViewer {
 public:
  DraftViewer(std::span<const Program::Value> values, Engine& engine) : values_(values), engine_(engine) {}

  NodeInfo operator()(const Draft& draft) {
    const Task& task = draft.task;
    return {task.op,
            keep(std::span(task.operands).first(task.ownOperands)),
            keep(task.results),
            draft.epilogue,
            engine_,
            draft.kernelHint};
  }

 private:
  std::span<const ValueInfo* const> keep(std::span<const ValueId> ids) {
    return lists_.emplace_back(infosOf(values_, ids));
  }

  std::span<const Program::Value> values_;
  Engine& engine_;
  std::vector<std::vector<const ValueInfo*>> lists_;
};

}  // namespace netfold::runtime
