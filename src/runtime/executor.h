// Runs one graph for one session. It follows a plan, and owns the memory in which that places the values.
#pragma once

#include "runtime/cache.h"
#include "runtime/control_flow.h"
#include "runtime/plan_cache.h"
#include "runtime/session.h"

namespace netfold::runtime {

class Executor {
 public:
  Executor(Graph& graph, Engine& engine);

  /// See Session::keepCache.
  std::vector<PortPair> keepCache(std::vector<size_t> growingInputs, std::span<const PortPair> pairs, int64_t capacity);
  /// Gets ready for these shapes, unless that is done. Needs no data.
  void prepare(Views inputs);
  /// The outputs are valid until the next run, and may share memory with the inputs.
  Views run(Views inputs);

  /// What the plan knows of an output's type.
  const TensorType& outputType(size_t index) const { return plan_->infoOf(*graph_.outputs[index]).type; }
  size_t bufferBytes() const;
  /// Appends the totals of the steps that ran in profiled runs, and clears them.
  void takeProfile(std::vector<StepProfile>& steps);

 private:
  /// What this session keeps for a group.
  struct GroupState {
    const Group& group;
    std::vector<TensorView> operands;
    std::vector<TensorView> results;
    bool hasElements = false;

    /// Of a late group: whether it is reshaped for the shapes in `operands` and the data in `shapeData`.
    bool isReshaped = false;
    /// The data of operands of up to this many bytes affects the results' shapes.
    size_t shapeDataLimit = 0;
    std::vector<uint8_t> shapeData;

    bool onlyCounts = false;
    /// Of a CachedAttention: its results in `results` are its past, and have the shape of the whole capacity.
    bool extendsInPlace = false;

    std::vector<Executor> regions;
    std::unique_ptr<LoopState> loop;

    double milliseconds = 0;
    double multiplyAdds = 0;
    bool wasProfiled = false;
  };

  void replan();
  void followPlan();
  void reshape(GroupState& state, Infos operands);
  bool fitsOperands(const GroupState& state) const;
  void reshapeLate(GroupState& state);

  void runControlFlow(GroupState& state);
  void runGroup(GroupState& state, bool isLate);
  void extendCache(GroupState& state);
  void runStep(GroupState& state);
  void runTimed(GroupState& state, bool isLate);
  uint8_t* lateBufferOf(const Value& value);

  Graph& graph_;
  Engine& engine_;
  std::vector<size_t> growingInputs_;
  int64_t cacheCapacity_ = 0;
  /// The operands of the CachedAttention that is about to run.
  std::vector<TensorView> cacheOperands_;
  PlanCache plans_;
  /// Null until it has been found for the inputs' shapes.
  const Plan* plan_ = nullptr;
  /// By the values' ids.
  std::vector<TensorView> views_;
  std::vector<GroupState> states_;
  std::vector<TensorView> outputs_;
  GrowingBuffer arena_;
  std::vector<GrowingBuffer> lateBuffers_;
};

}  // namespace netfold::runtime
