#include "runtime/steps/adapters.h"

#include <algorithm>

#include "runtime/codec.h"
#include "runtime/steps/layout.h"

namespace netfold::runtime {
namespace {

/// Passes everything on, for subclasses to change a part.
class Adapter : public Step {
 public:
  explicit Adapter(StepPointer inner) : inner_(std::move(inner)) {}

  std::string kernel() const override { return inner_->kernel(); }
  bool hasPacked(size_t operand) const override { return inner_->hasPacked(operand); }
  bool appliesEpilogue() const override { return inner_->appliesEpilogue(); }

 protected:
  Step& inner() const { return *inner_; }

 private:
  StepPointer inner_;
};

class FallbackStep final : public Adapter {
 public:
  FallbackStep(StepPointer fast, StepPointer fallback)
      : Adapter(std::move(fast)), fallback_(std::move(fallback)), chosen_(&inner()) {}

  std::string kernel() const override { return chosen_->kernel(); }

  Workspace reshape(Views operands, Views results) override {
    chosen_ = &inner();
    if (const Workspace workspace = inner().reshape(operands, results)) return workspace;
    chosen_ = fallback_.get();
    return fallback_->reshape(operands, results);
  }
  void run(Views operands, Views results, uint8_t* workspace) override { chosen_->run(operands, results, workspace); }

 private:
  StepPointer fallback_;
  Step* chosen_;
};

class EpilogueStep final : public Adapter {
 public:
  EpilogueStep(StepPointer step, const NodeInfo& node)
      : Adapter(std::move(step)), epilogue_(node.epilogue), pool_(node.engine.pool) {}

  bool appliesEpilogue() const override { return true; }
  Workspace reshape(Views operands, Views results) override { return inner().reshape(operands, results); }

  void run(Views operands, Views results, uint8_t* workspace) override {
    inner().run(operands, results, workspace);
    pool_.forRanges(results[0].count(), ThreadPool::kGrain, [&](size_t first, size_t count, size_t) {
      epilogue_.apply(results[0].data<float>() + first, first, count, operands);
    });
  }

 private:
  Epilogue epilogue_;
  const ThreadPool& pool_;
};

class DecodingStep final : public Adapter {
 public:
  /// `constants` has the decoded operands that the step reads in each run.
  DecodingStep(StepPointer step, std::vector<std::optional<Tensor>> constants, const ThreadPool& pool)
      : Adapter(std::move(step)), constants_(std::move(constants)), pool_(pool) {}

  std::string kernel() const override { return inner().kernel() + (converts_ ? "+convert" : ""); }

  Workspace reshape(Views operands, Views results) override {
    WorkspaceLayout layout;
    constants_.resize(operands.size());
    operands_.resize(operands.size());
    results_.resize(results.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      operands_.set(i, constants_[i] ? constants_[i]->view() : operands[i], hasPacked(i) ? nullptr : &layout);
    }
    for (size_t i = 0; i < results.size(); ++i) results_.set(i, results[i], &layout);
    converts_ = layout.size() > 0;
    const Workspace workspace = inner().reshape(operands_.views, results_.views);
    if (!workspace) return std::nullopt;
    innerOffset_ = layout.add<uint8_t>(*workspace);
    return layout.size();
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (constants_[i]) continue;
      if (float* floats = operands_.bind(i, operands[i], workspace)) decode(operands[i], floats, pool_);
    }
    for (size_t i = 0; i < results.size(); ++i) results_.bind(i, results[i], workspace);
    inner().run(operands_.views, results_.views, workspace + innerOffset_);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results_.offsets[i]) encode(results_.views[i].data<float>(), results[i], pool_);
    }
  }

 private:
  /// Tensors as the inner step sees them.
  struct StandIns {
    std::vector<TensorView> views;
    /// In the workspace, for those that are converted.
    std::vector<std::optional<size_t>> offsets;

    void resize(size_t count) {
      views.resize(count);
      offsets.assign(count, std::nullopt);
    }
    void set(size_t index, const TensorView& tensor, WorkspaceLayout* layout) {
      views[index] = tensor.type.isEncoded() ? TensorView{DType::Float32, tensor.shape} : tensor;
      if (tensor.type.isEncoded() && layout != nullptr) offsets[index] = layout->add<float>(tensor.count());
    }
    /// Null unless the tensor is converted.
    float* bind(size_t index, const TensorView& tensor, uint8_t* workspace) {
      float* floats = offsets[index] ? arrayAt<float>(workspace, *offsets[index]) : nullptr;
      views[index].bytes = floats != nullptr ? floats : tensor.bytes;
      return floats;
    }
  };

  std::vector<std::optional<Tensor>> constants_;
  const ThreadPool& pool_;
  StandIns operands_;
  StandIns results_;
  size_t innerOffset_ = 0;
  bool converts_ = false;
};

std::vector<ValueInfo> decodedInfos(std::span<const ValueInfo* const> infos, const ThreadPool& pool) {
  std::vector<ValueInfo> all;
  for (const ValueInfo* info : infos) {
    ValueInfo& copy = all.emplace_back(*info);
    if (!info->type.element.isEncoded()) continue;
    copy.type.element = DType::Float32;
    if (info->constant) copy.constant = decodedCopyOf(*info->constant, pool);
  }
  return all;
}

std::vector<const ValueInfo*> pointersTo(const std::vector<ValueInfo>& infos) {
  std::vector<const ValueInfo*> pointers;
  for (const ValueInfo& info : infos) pointers.push_back(&info);
  return pointers;
}

}  // namespace

StepPointer withFallback(StepPointer fast, StepPointer fallback) {
  return std::make_unique<FallbackStep>(std::move(fast), std::move(fallback));
}

StepPointer withEpilogue(StepPointer step, const NodeInfo& node) {
  if (node.epilogue.empty() || step->appliesEpilogue()) return step;
  return std::make_unique<EpilogueStep>(std::move(step), node);
}

StepPointer withDecoding(const NodeInfo& node, StepMaker makeFloatStep) {
  const std::vector<ValueInfo> operands = decodedInfos(node.operands, node.engine.pool);
  const std::vector<ValueInfo> results = decodedInfos(node.results, node.engine.pool);
  auto expendable = node.expendable;
  for (size_t i = 0; i < expendable.size(); ++i) {
    if (node.constant(i) != nullptr && node.type(i).isEncoded()) expendable.set(i);
  }
  StepPointer step = makeFloatStep(
      {node.op, pointersTo(operands), pointersTo(results), node.epilogue, node.engine, node.kernelHint, expendable});
  if (!step) return nullptr;
  std::vector<std::optional<Tensor>> constants(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!node.type(i).isEncoded() || !operands[i].constant || step->hasPacked(i)) continue;
    constants[i] = operands[i].constant;
    node.engine.weightBytes += constants[i]->buffer().size();
  }
  return std::make_unique<DecodingStep>(std::move(step), std::move(constants), node.engine.pool);
}

}  // namespace netfold::runtime
