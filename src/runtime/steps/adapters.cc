#include "runtime/steps/adapters.h"

#include <list>

#include "ops/convolution.h"
#include "ops/matrix.h"
#include "runtime/codec.h"
#include "runtime/steps/layout.h"

namespace netfold::runtime {
namespace {

/// Passes everything on, for subclasses to change a part.
class Adapter : public Step {
 public:
  explicit Adapter(StepPointer inner) : inner_(std::move(inner)) { label = inner_->label; }

  bool hasPacked(size_t operand) const override { return inner_->hasPacked(operand); }

 protected:
  Step& inner() const { return *inner_; }
  /// The step that was reshaped last is the one that runs, and that a profile names.
  Workspace reshapeWith(Step& step, Views operands, Views results) {
    const Workspace workspace = step.reshape(operands, results);
    label = step.label;
    return workspace;
  }

 private:
  StepPointer inner_;
};

class FallbackStep final : public Adapter {
 public:
  FallbackStep(StepPointer fast, StepPointer fallback)
      : Adapter(std::move(fast)), fallback_(std::move(fallback)), chosen_(&inner()) {}

  Workspace reshape(Views operands, Views results) override {
    chosen_ = &inner();
    if (const Workspace workspace = reshapeWith(inner(), operands, results)) return workspace;
    chosen_ = fallback_.get();
    return reshapeWith(*fallback_, operands, results);
  }
  void run(Views operands, Views results, uint8_t* workspace) override { chosen_->run(operands, results, workspace); }

 private:
  StepPointer fallback_;
  Step* chosen_;
};

class EpilogueStep final : public Adapter {
 public:
  EpilogueStep(StepPointer step, Epilogue epilogue, const ThreadPool& pool)
      : Adapter(std::move(step)), epilogue_(std::move(epilogue)), pool_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    unrounded_ = {DType::Float32, results[0].shape};
    const Workspace workspace = reshapeWith(inner(), operands, innerResults(results));
    if (!workspace || !epilogue_.rounds()) return workspace;
    WorkspaceLayout layout;
    layout.add<uint8_t>(*workspace);
    unroundedOffset_ = layout.add<float>(unrounded_.count());
    return layout.size();
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    unrounded_.bytes = workspace + unroundedOffset_;
    inner().run(operands, innerResults(results), workspace);
    const auto at = [](const TensorView& tensor, size_t element) {
      return tensor.data<uint8_t>() + byteSizeOf(tensor.type.storage(), element);
    };
    pool_.forRanges(results[0].count(), ThreadPool::kGrain, [&](size_t first, size_t count, size_t) {
      epilogue_.apply(at(innerResults(results)[0], first), at(results[0], first), first, count, operands);
    });
  }

 private:
  Views innerResults(Views results) const { return epilogue_.rounds() ? Views(&unrounded_, 1) : results; }

  Epilogue epilogue_;
  const ThreadPool& pool_;
  TensorView unrounded_;
  size_t unroundedOffset_ = 0;
};

class DecodingStep final : public Adapter {
 public:
  /// `constants` has the decoded operands that the step reads in each run.
  DecodingStep(StepPointer step, std::vector<std::optional<Tensor>> constants, bool encodes, const ThreadPool& pool)
      : Adapter(std::move(step)),
        ownOperands_(constants.size()),
        constants_(std::move(constants)),
        encodes_(encodes),
        pool_(pool) {}

  Epilogue* epilogue() override { return encodes_ ? nullptr : inner().epilogue(); }

  Workspace reshape(Views operands, Views results) override {
    WorkspaceLayout layout;
    constants_.resize(operands.size());
    operands_.resize(operands.size());
    results_.resize(results.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const bool decodes = i < ownOperands_ && !hasPacked(i);
      operands_.set(i, constants_[i] ? constants_[i]->view() : operands[i], decodes ? &layout : nullptr);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      results_.views[i] = results[i];
      if (encodes_) results_.set(i, results[i], &layout);
    }
    const Workspace workspace = reshapeWith(inner(), operands_.views, results_.views);
    if (!workspace) return std::nullopt;
    label.converts = layout.size() > 0;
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

  /// Those after them are the epilogue's, which decodes them itself.
  size_t ownOperands_;
  std::vector<std::optional<Tensor>> constants_;
  /// Whether the node has an encoded result. If not, the step's result can still be bytes, from its epilogue.
  bool encodes_;
  const ThreadPool& pool_;
  StandIns operands_;
  StandIns results_;
  size_t innerOffset_ = 0;
};

/// The values, with a float32 stand-in for each that is encoded. `standIns` keeps those.
std::vector<Value*> decoded(std::vector<Value*> values, std::list<Value>& standIns, const ThreadPool& pool) {
  for (Value*& value : values) {
    if (!value->type.element.isEncoded()) continue;
    value = &standIns.emplace_back(*value);
    value->type.element = DType::Float32;
    if (value->constant) value->constant = decodedCopyOf(*value->constant, pool);
    value->isExpendable = true;
  }
  return values;
}

}  // namespace

StepPointer withFallback(StepPointer fast, StepPointer fallback) {
  return std::make_unique<FallbackStep>(std::move(fast), std::move(fallback));
}

StepPointer withEpilogue(StepPointer step, Epilogue epilogue, const ThreadPool& pool) {
  if (epilogue.empty()) return step;
  if (step->epilogue() == nullptr) return std::make_unique<EpilogueStep>(std::move(step), std::move(epilogue), pool);
  *step->epilogue() = std::move(epilogue);
  return step;
}

StepPointer withDecoding(const Node& node, Engine& engine, StepMaker makeFloatStep) {
  std::list<Value> standIns;
  Node floats{node.op, node.operands, decoded(node.results, standIns, engine.pool), node.kernelHint};
  StepPointer step;
  // Compact weights under float16 activations can stay packed.
  const bool isFilter = node.op.is(ops::Linear) || node.op.is(ops::Conv);
  if (isFilter && node.constant(1) != nullptr && node.type(1).isEncoded() && node.type(0) == DType::Float16) {
    floats.operands[0] = decoded({node.operands[0]}, standIns, engine.pool)[0];
    step = makeFloatStep(floats, engine);
  }
  if (!step) {
    floats.operands = decoded(node.operands, standIns, engine.pool);
    step = makeFloatStep(floats, engine);
  }
  if (!step) return nullptr;
  std::vector<std::optional<Tensor>> constants(node.operands.size());
  for (size_t i = 0; i < constants.size(); ++i) {
    const Tensor* constant = floats.constant(i);
    if (constant == nullptr || !node.type(i).isEncoded() || step->hasPacked(i)) continue;
    constants[i] = engine.weights.share(*constant);
  }
  return std::make_unique<DecodingStep>(std::move(step), std::move(constants), floats.results != node.results,
                                        engine.pool);
}

}  // namespace netfold::runtime
