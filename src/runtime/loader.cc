#include "runtime/loader.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ops/control_flow.h"
#include "ops/cost.h"
#include "runtime/blocks.h"
#include "runtime/control_flow.h"
#include "runtime/fusion.h"
#include "runtime/hints.h"
#include "runtime/lowering.h"

namespace netfold::runtime {
namespace {

using Infos = std::vector<ValueInfo>;
using Operands = std::vector<const ValueInfo*>;

/// Where the constants lie that steps read as they are, so that shared bytes count once.
using KeptBytes = std::set<const uint8_t*>;

void checkElement(const TensorType& type, const ElementType& wanted, const char* what) {
  if (type.element != wanted) fail(ErrorCode::InvalidModel, what, " has the wrong type");
}

class GraphLoader {
 public:
  GraphLoader(format::Graph& graph, Engine& engine, KeptBytes& kept, bool mayNeverRun)
      : graph_(graph), engine_(engine), kept_(kept), mayNeverRun_(mayNeverRun) {}

  LoadedGraph load(Infos inputs) {
    for (ValueInfo& input : inputs) addValue(std::move(input));
    for (const format::Constant& constant : std::exchange(graph_.constants, {}))
      addValue(ValueInfo::of(constant.tensor));
    countUses();
    for (format::Node& node : graph_.nodes) addNode(node);
    if (!engine_.referenceOnly) fuseEpilogues(drafts_, values_, uses_);
    if (!engine_.referenceOnly && engine_.allows("inverted-residual") && engine_.allows("depthwise")) {
      gatherBlocks(drafts_, values_, uses_, engine_);
    }

    for (const auto& [bytes, index] : largestWeightsFirst()) lower(drafts_[index]);
    std::vector<Task> tasks;
    tasks.reserve(drafts_.size());
    for (Draft& draft : drafts_) tasks.push_back(std::move(draft.task));
    for (ValueId id = 0; id < values_.size(); ++id) {
      std::optional<Tensor>& constant = values_[id].info.constant;
      if (uses_[id] == 0) constant.reset();
      if (constant && kept_.insert(constant->buffer().data()).second) engine_.weightBytes += constant->buffer().size();
    }

    LoadedGraph loaded;
    for (const ValueId id : graph_.outputs) loaded.outputs.push_back(values_[id].info.type);
    loaded.program =
        std::make_unique<Program>(engine_, std::move(values_), graph_.inputs.size(), std::move(tasks), graph_.outputs);
    return loaded;
  }

 private:
  ValueId addValue(ValueInfo info) {
    const bool isConstant = info.constant.has_value();
    values_.push_back({std::move(info), isConstant});
    return static_cast<ValueId>(values_.size() - 1);
  }

  void countUses() {
    size_t count = values_.size();
    for (const format::Node& node : graph_.nodes) count += node.resultNames.size();
    values_.reserve(count);
    uses_.resize(count);
    for (const format::Node& node : graph_.nodes) {
      for (const ValueId id : node.operands) ++uses_[id];
    }
    for (const ValueId id : graph_.outputs) ++uses_[id];
  }

  /// One use no longer needs a constant's data. After the last, the data is freed.
  void release(ValueId id) {
    if (values_[id].isConstant && --uses_[id] == 0) values_[id].info.constant.reset();
  }

  void addNode(format::Node& node) {
    Draft draft{{node.op, node.encoding, node.sources, node.operands, node.operands.size()}};
    draft.kernelHint = findKernelHint(node.hints);
    Infos results;
    try {
      results = node.op.has(kControlFlow) ? loadControlFlow(node, draft.task) : foldOrInfer(draft);
      if (results.size() != node.resultNames.size()) fail(ErrorCode::InvalidModel, "has the wrong number of results");
    } catch (const Error& error) {
      throw draft.task.blame(error);
    }
    const bool isFolded = !results.empty() && results[0].constant;
    for (ValueInfo& result : results) draft.task.results.push_back(addValue(std::move(result)));
    if (isFolded) {
      for (const ValueId id : node.operands) release(id);
    } else {
      drafts_.push_back(std::move(draft));
    }
  }

  Infos foldOrInfer(Draft& draft) const {
    const Task& task = draft.task;
    Operands operands = infosOf(values_, task.operands);
    try {
      if (!givesConstants(task.op, operands)) return inferResults(task.op, operands, task.encoding);
      std::vector<Tensor> constants;
      for (const ValueInfo* operand : operands) constants.push_back(*operand->constant);
      if (engine_.workLeft) engine_.spend(estimateWork(task.op, constants, task.encoding));
      Infos results;
      for (const Tensor& result : evaluate(task.op, constants, task.encoding)) results.push_back(ValueInfo::of(result));
      return results;
    } catch (const Error& error) {
      if (!mayNeverRun_ || error.code() == ErrorCode::OutOfMemory) throw;
    }
    // The error comes back if the region does run. Until then, only the element types have to fit.
    draft.fitsOperands = false;
    Infos vague(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      vague[i].type.element = operands[i]->type.element;
      operands[i] = &vague[i];
    }
    return inferResults(task.op, operands, task.encoding);
  }

  /// A region's inputs line up with the node's last operands. The first `varying` of them differ from trip to trip.
  LoadedGraph loadRegion(format::Graph& region, const Task& task, size_t varying) const {
    Infos inputs;
    for (const ValueInfo* operand : infosOf(values_, std::span(task.operands).last(region.inputs.size()))) {
      if (inputs.size() < varying) {
        inputs.push_back({{operand->type.element}});
      } else {
        inputs.push_back(operand->constant ? *operand : ValueInfo{operand->type});
      }
    }
    return GraphLoader(region, engine_, kept_, true).load(std::move(inputs));
  }

  Infos loadControlFlow(format::Node& node, Task& task) {
    const bool isLoop = node.op.is(ops::Loop);
    const size_t firstCapture = isLoop ? static_cast<size_t>(node.op.attrs(ops::Loop).carried) + 2 : 1;
    checkElement(values_[task.operands[isLoop ? 1 : 0]].info.type, DType::Bool, "the condition");
    Infos results = isLoop ? loadLoop(node, task, firstCapture - 2) : loadIf(node, task);
    // The regions have their own hold on the constants that they capture.
    for (const ValueId id : std::span(task.operands).subspan(firstCapture)) release(id);
    return results;
  }

  Infos loadIf(format::Node& node, Task& task) const {
    LoadedGraph whenTrue = loadRegion(node.regions[0], task, 0);
    LoadedGraph whenFalse = loadRegion(node.regions[1], task, 0);
    Infos results;
    for (size_t i = 0; i < whenTrue.outputs.size(); ++i) {
      results.push_back({ops::commonType(whenTrue.outputs[i], whenFalse.outputs[i])});
    }
    task.control = makeIf(std::move(whenTrue.program), std::move(whenFalse.program));
    return results;
  }

  Infos loadLoop(format::Node& node, Task& task, size_t carried) const {
    const Operands operands = infosOf(values_, task.operands);
    checkElement(operands[0]->type, DType::Int64, "the trip count");
    LoadedGraph body = loadRegion(node.regions[0], task, carried + 2);
    Infos results;
    for (size_t i = 0; i < body.outputs.size(); ++i) {
      if (i <= carried)
        checkElement(body.outputs[i], operands[i + 1]->type.element, "a value that the body feeds back");
      if (i > 0) results.push_back({{body.outputs[i].element}});
    }
    task.control = makeLoop(std::move(body.program), carried, results);
    return results;
  }

  /// The drafts by the size of their largest constant. Packed in this order, later weights fit where earlier ones were.
  std::multimap<size_t, size_t, std::greater<>> largestWeightsFirst() const {
    std::multimap<size_t, size_t, std::greater<>> order;
    for (size_t index = 0; index < drafts_.size(); ++index) {
      size_t bytes = 0;
      for (const ValueInfo* operand : infosOf(values_, drafts_[index].task.operands)) {
        if (operand->constant) bytes = std::max(bytes, operand->constant->buffer().size());
      }
      order.emplace(bytes, index);
    }
    return order;
  }

  void lower(Draft& draft) {
    Task& task = draft.task;
    if (task.control) return;
    DraftViewer view(values_, engine_);
    NodeInfo node = view(draft);
    if (isAlias(node)) return;
    for (size_t i = 0; i < node.expendable.size(); ++i) {
      node.expendable[i] = node.constant(i) && uses_[task.operands[i]] == 1 && node.constant(i)->buffer().isSoleOwner();
    }
    try {
      if (draft.followers.empty()) {
        task.step = engine_.referenceOnly || !draft.fitsOperands ? makeReferenceStep(node) : makeStep(node);
      } else {
        lowerBlock(draft, view);
      }
    } catch (const Error& error) {
      throw task.blame(error);
    }
    for (size_t i = 0; i < task.ownOperands; ++i) {
      if (task.step->hasPacked(i)) release(task.operands[i]);
    }
  }

  format::Graph& graph_;
  Engine& engine_;
  KeptBytes& kept_;
  bool mayNeverRun_;
  std::vector<Program::Value> values_;
  /// For a constant, only the uses that still need its data.
  std::vector<size_t> uses_;
  std::vector<Draft> drafts_;
};

}  // namespace

LoadedGraph loadMethod(format::Graph& graph, Engine& engine) {
  Infos inputs;
  for (const format::Input& input : graph.inputs) inputs.push_back({input.type});
  KeptBytes kept;
  return GraphLoader(graph, engine, kept, false).load(std::move(inputs));
}

}  // namespace netfold::runtime
