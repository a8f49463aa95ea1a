// RNN, GRU and LSTM on packed weights, a whole batch at a time. Sequence lengths, peepholes and the rarer
// attributes are left to the reference.
#include "ops/recurrent.h"

#include "ops/unary.h"
#include "runtime/kernels/gemm.h"
#include "runtime/steps/panels.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::Binary;
using kernels::kPanel;
using kernels::Unary;

enum Operand : uint8_t { kInput, kWeights, kRecurrentWeights, kBias, kHidden, kCell };

std::optional<Unary> kernelOf(const ops::Activation& activation) {
  using Kind = ops::Activation::Kind;
  switch (activation.kind) {
    case Kind::Sigmoid: return kernels::unaryOf(ops::Sigmoid());
    case Kind::Tanh: return kernels::unaryOf(ops::Tanh());
    case Kind::Relu: return kernels::unaryOf(ops::Relu());
    case Kind::LeakyRelu: return kernels::unaryOf(ops::LeakyRelu({activation.alpha}));
    case Kind::HardSigmoid: return kernels::unaryOf(ops::HardSigmoid({activation.alpha, activation.beta}));
    case Kind::Elu: return kernels::unaryOf(ops::Elu({activation.alpha}));
    default: return std::nullopt;
  }
}

/// y = x * weightsT + bias.
class Affine {
 public:
  /// Takes `columns` rows of the weights, from `firstRow` on.
  Affine(Engine& engine, const Value& weights, size_t firstRow, size_t columns, const float* bias)
      : columns_(columns), depth_(static_cast<size_t>(weights.constant->shape().back())), bias_(bias, bias + columns) {
    bias_.resize(columns + kPanel);
    const size_t rowSize = depth_ * sizeof(float);
    const Buffer rows = weights.constant->buffer().slice(firstRow * rowSize, columns * rowSize);
    panels_ = engine.weights.share(panelsOf(rows, {1, columns, depth_}, weights.isExpendable));
  }

  void apply(const float* x, size_t rows, float* y, size_t stride, size_t first = 0, size_t columns = SIZE_MAX) const {
    kernels::multiply(
        {rows, std::min(columns, columns_), depth_, x, depth_, panels_.data() + first * depth_ * sizeof(float)},
        {y + first, stride, &bias_[first]});
  }

 private:
  size_t columns_;
  size_t depth_;
  Floats bias_;
  Buffer panels_;
};

class RecurrentStep final : public Step {
 public:
  RecurrentStep(const Node& node, Engine& engine)
      : op_(node.op), attrs_(node.op.attrs(ops::RNN)), tiling_(engine.pool) {
    const Shape& shape = node.constant(kWeights)->shape();
    gates_ = static_cast<size_t>(shape[1]);
    inputs_ = static_cast<size_t>(shape[2]);
    width_ = static_cast<size_t>(node.constant(kRecurrentWeights)->shape()[2]);
    // A GRU's candidate is a product of its own, as the reset gate may come before it.
    const size_t joint = op_.is(ops::GRU) ? 2 * width_ : gates_;
    const Value& recurrent = *node.operands[kRecurrentWeights];
    for (size_t direction = 0; direction < static_cast<size_t>(shape[0]); ++direction) {
      const size_t first = direction * gates_;
      const float* bias = node.constant(kBias)->view().data<float>() + 2 * first;
      directions_.push_back({{engine, *node.operands[kWeights], first, gates_, bias},
                             {engine, recurrent, first, joint, bias + gates_},
                             {engine, recurrent, first + joint, gates_ - joint, bias + gates_ + joint}});
    }
  }

  bool hasPacked(size_t operand) const override { return operand >= kWeights && operand <= kBias; }

  Workspace reshape(Views operands, Views) override {
    length_ = static_cast<size_t>(operands[kInput].shape[0]);
    batch_ = static_cast<size_t>(operands[kInput].shape[1]);
    if (length_ > 0)
      tiling_.plan({.rows = length_ * batch_, .columns = gates_, .depth = inputs_, .mostRows = 128, .fewestRows = 32});
    WorkspaceLayout layout;
    layout.add<float>(uint64_t{length_} * batch_ * gates_);
    recurrentOffset_ = layout.add<float>(uint64_t{batch_} * gates_);
    return layout.size();
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    const size_t stateSize = batch_ * width_;
    auto* inputGates = arrayAt<float>(workspace, 0);
    for (size_t index = 0; index < directions_.size(); ++index) {
      const Direction& direction = directions_[index];
      for (size_t i = 1; i < results.size(); ++i) {
        float* state = results[i].data<float>() + index * stateSize;
        std::copy_n(operands[kHidden + i - 1].data<float>() + index * stateSize, stateSize, state);
        if (length_ == 0) std::fill_n(state, stateSize, 0.0F);
      }
      if (length_ == 0) continue;
      tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
        direction.input.apply(operands[kInput].data<float>() + piece.firstRow * inputs_, piece.rows,
                              inputGates + piece.firstRow * gates_, gates_, piece.firstColumn, piece.columns);
      });
      float* hidden = results[1].data<float>() + index * stateSize;
      float* cell = results.back().data<float>() + index * stateSize;
      for (size_t done = 0; done < length_; ++done) {
        const size_t time = index == 1 || attrs_.direction == ops::Direction::Reverse ? length_ - 1 - done : done;
        advance(direction, inputGates + time * batch_ * gates_, arrayAt<float>(workspace, recurrentOffset_), hidden,
                cell);
        std::copy_n(hidden, stateSize, results[0].data<float>() + (time * directions_.size() + index) * stateSize);
      }
    }
  }

 private:
  struct Direction {
    Affine input;
    Affine recurrent;
    Affine candidate;
  };

  /// These three work on `gates` gates of one sequence.
  void map(const ops::Activation& function, const float* x, float* y, size_t gates = 1) const {
    kernels::apply(*kernelOf(function), x, y, gates * width_);
  }
  void sum(const float* input, const float* recurrent, float* y, size_t gates = 1) const {
    zip({Binary::Add, ops::clampWithin(attrs_.clip)}, input, recurrent, y, gates);
  }
  void zip(Binary function, const float* a, const float* b, float* y, size_t gates = 1) const {
    kernels::apply(function, a, b, y, gates * width_);
  }

  /// `input` and `recurrent` are the two products for every gate, and both are overwritten.
  void advance(const Direction& direction, float* input, float* recurrent, float* hidden, float* cell) const {
    direction.recurrent.apply(hidden, batch_, recurrent, gates_);
    for (size_t i = 0; i < batch_; ++i, input += gates_, recurrent += gates_, hidden += width_, cell += width_) {
      if (op_.is(ops::LSTM)) {
        advanceLstm(input, recurrent, hidden, cell);
      } else if (op_.is(ops::GRU)) {
        advanceGru(direction.candidate, input, recurrent, hidden);
      } else {
        sum(input, recurrent, hidden);
        map(attrs_.candidateActivation(), hidden, hidden);
      }
    }
  }

  void advanceLstm(float* gates, const float* recurrent, float* hidden, float* cell) const {
    float* in = gates;
    const float* out = gates + width_;
    const float* forget = gates + 2 * width_;
    float* candidate = gates + 3 * width_;
    sum(gates, recurrent, gates, 4);
    map(attrs_.gate, gates, gates, 3);
    map(attrs_.candidateActivation(), candidate, candidate);
    zip({Binary::Mul}, in, candidate, in);
    zip({Binary::Mul}, forget, cell, cell);
    zip({Binary::Add, ops::clampWithin(attrs_.cellClip)}, cell, in, cell);
    map(attrs_.output, cell, hidden);
    zip({Binary::Mul}, out, hidden, hidden);
  }

  void advanceGru(const Affine& candidateWeights, float* gates, float* recurrent, float* hidden) const {
    const float* update = gates;
    float* reset = gates + width_;
    float* candidate = gates + 2 * width_;
    sum(gates, recurrent, gates, 2);
    map(attrs_.gate, gates, gates, 2);
    if (attrs_.linearBeforeReset) {
      candidateWeights.apply(hidden, 1, recurrent, 0);
      zip({Binary::Mul}, reset, recurrent, recurrent);
    } else {
      zip({Binary::Mul}, reset, hidden, reset);
      candidateWeights.apply(reset, 1, recurrent, 0);
    }
    sum(candidate, recurrent, candidate);
    map(attrs_.candidateActivation(), candidate, candidate);
    // (1 - update) * candidate + update * hidden.
    zip({Binary::Sub}, hidden, candidate, hidden);
    zip({Binary::Mul}, hidden, update, hidden);
    zip({Binary::Add}, hidden, candidate, hidden);
  }

  Op op_;
  ops::RecurrentAttrs attrs_;
  Tiling tiling_;
  std::vector<Direction> directions_;
  /// The width of all gates together.
  size_t gates_ = 0;
  size_t inputs_ = 0;
  size_t width_ = 0;
  size_t length_ = 0;
  size_t batch_ = 0;
  size_t recurrentOffset_ = 0;
};

}  // namespace

StepPointer makeRecurrentStep(const Node& node, Engine& engine) {
  if (!node.isAllFloat32() || node.operands.size() > node.op.def().operands.min) return nullptr;
  const ops::RecurrentAttrs& attrs = node.op.attrs(ops::RNN);
  if (attrs.coupled || attrs.mimicsIntegers()) return nullptr;
  if (!kernelOf(attrs.gate) || !kernelOf(attrs.candidateActivation()) || !kernelOf(attrs.output)) return nullptr;
  for (const Operand operand : {kWeights, kRecurrentWeights, kBias}) {
    if (node.constant(operand) == nullptr || node.constant(operand)->count() == 0) return nullptr;
  }
  return std::make_unique<RecurrentStep>(node, engine);
}

}  // namespace netfold::runtime
