#include "ops/recurrent.h"

#include "ops/arithmetic.h"
#include "ops/define.h"
#include "ops/float_rows.h"

namespace netfold::ops {
namespace {

enum Operand : uint8_t { kInput, kWeights, kRecurrentWeights, kBias, kHidden, kCell, kPeepholes = 7 };

/// One step of one sequence in one direction.
struct TimeStep {
  const RecurrentAttrs& attrs;
  size_t width;
  Rows recurrentWeights;
  const float* recurrentBias;
  const float* peepholes;
  /// Room for the recurrent product of every gate, and for one more row.
  float* recurrent;
  /// The input's product with its bias, gate after gate.
  const float* input = nullptr;
  float* hidden = nullptr;
  float* cell = nullptr;

  void multiply(float* state, size_t firstGate, size_t gates) const {
    const size_t first = firstGate * width;
    std::copy_n(recurrentBias + first, gates * width, recurrent + first);
    addProductTransposed({1, gates * width, width}, {state, 0}, {recurrentWeights[first], width},
                         {recurrent + first, 0});
  }
  float sum(size_t index, size_t i) const {
    return clampWithin(attrs.inputClip)(input[index * width + i]) + recurrent[index * width + i];
  }
  float gate(size_t index, size_t i) const {
    const float peephole = peepholes != nullptr ? peepholes[index * width + i] * cell[i] : 0;
    return attrs.gate(clampWithin(attrs.clip)(sum(index, i) + peephole));
  }
  float candidate(size_t index, size_t i) const {
    return attrs.candidateActivation()(clampWithin(attrs.clip)(sum(index, i)));
  }
};

void stepRnn(const TimeStep& step) {
  step.multiply(step.hidden, 0, 1);
  for (size_t i = 0; i < step.width; ++i) step.hidden[i] = step.candidate(0, i);
}

void stepGru(const TimeStep& step) {
  enum Gate : uint8_t { kUpdate, kReset, kCandidate, kSpare };
  const size_t width = step.width;
  if (step.attrs.linearBeforeReset) {
    step.multiply(step.hidden, kUpdate, 3);
    for (size_t i = 0; i < width; ++i) step.recurrent[kCandidate * width + i] *= step.gate(kReset, i);
  } else {
    step.multiply(step.hidden, kUpdate, 2);
    float* reset = step.recurrent + kSpare * width;
    for (size_t i = 0; i < width; ++i) reset[i] = step.hidden[i] * step.gate(kReset, i);
    step.multiply(reset, kCandidate, 1);
  }
  for (size_t i = 0; i < width; ++i) {
    const float update = step.gate(kUpdate, i);
    step.hidden[i] = (1 - update) * step.candidate(kCandidate, i) + update * step.hidden[i];
  }
}

void stepLstm(const TimeStep& step) {
  enum Gate : uint8_t { kIn, kOut, kForget, kCandidate };
  const RecurrentAttrs& attrs = step.attrs;
  step.multiply(step.hidden, kIn, 4);
  for (size_t i = 0; i < step.width; ++i) {
    const float in = step.gate(kIn, i);
    const float forget = attrs.coupled ? 1 - in : step.gate(kForget, i);
    step.cell[i] = clampWithin(attrs.cellClip)(forget * step.cell[i] + in * step.candidate(kCandidate, i));
    float hidden = step.gate(kOut, i) * attrs.output(step.cell[i]);
    if (attrs.hiddenStep > 0) hidden = std::nearbyint(hidden / attrs.hiddenStep) * attrs.hiddenStep;
    step.hidden[i] = attrs.hiddenRange(hidden);
  }
}

struct Layer {
  size_t gates;
  size_t states;
  void (*step)(const TimeStep&);

  size_t lengthsOperand() const { return kHidden + states; }
};

constexpr Layer kRnn{1, 1, stepRnn};
constexpr Layer kGru{3, 1, stepGru};
constexpr Layer kLstm{4, 2, stepLstm};

void inferLayer(const Layer& layer, const RecurrentAttrs& attrs, ShapeContext& context) {
  if (attrs.mimicsIntegers() && &layer != &kLstm) reject("only an LSTM rounds as integers do");
  const size_t lengths = layer.lengthsOperand();
  context.expectFloats(0, lengths);
  context.expectFloats(lengths + 1);
  const Dims x = context.dimsOfRank(kInput, 3, "the input");
  const Dim width = context.dimsOfRank(kRecurrentWeights, 3, "the recurrent weights")[2];
  const Dim directions = attrs.direction == Direction::Bidirectional ? 2 : 1;
  const Dim gateWidth = width * static_cast<int64_t>(layer.gates);
  context.expectDims(kWeights, {directions, gateWidth, x[2]}, "the weights");
  context.expectDims(kRecurrentWeights, {directions, gateWidth, width}, "the recurrent weights");
  context.expectDims(kBias, {directions, gateWidth * 2}, "the bias");
  context.expectDims(kPeepholes, {directions, width * 3}, "the peepholes");
  context.expectDims(lengths, {x[1]}, "the lengths");
  if (context.has(lengths)) context.expectIndices(lengths, "the lengths");

  context.addResult(DType::Float32, Dims{x[0], directions, x[1], width});
  const Dims state{directions, x[1], width};
  for (size_t i = 0; i < layer.states; ++i) {
    context.expectDims(kHidden + i, state, "the initial state");
    context.addResult(DType::Float32, state);
  }
}

size_t sequenceLength(const Layer& layer, size_t sequence, const KernelContext& context) {
  const int64_t most = context.operand(kInput).shape[0];
  const size_t lengths = layer.lengthsOperand();
  const int64_t length = context.has(lengths) ? context.operand(lengths).integer(sequence) : most;
  if (length < 0 || length > most) {
    fail(ErrorCode::InvalidInput, "a sequence's length is ", length, ", but the input has ", most, " steps");
  }
  return static_cast<size_t>(length);
}

void runLayer(const Layer& layer, const RecurrentAttrs& attrs, KernelContext& context) {
  const Array& x = context.operand(kInput);
  const Array& y = context.result(0);
  const size_t directions = y.size(1);
  const size_t batch = y.size(2);
  const size_t width = y.size(3);
  const size_t gateWidth = layer.gates * width;
  const ProductSize inputSize{x.size(0) * batch, gateWidth, x.size(2)};
  const Rows inputs{context.take<float>(inputSize.rows, gateWidth), gateWidth};
  auto* recurrent = context.take<float>(layer.gates + 1, width);
  fillWithBias(y, nullptr);

  for (size_t direction = 0; direction < directions; ++direction) {
    const auto share = [&](size_t operand) {
      return context.operand(operand).floats() + direction * (context.operand(operand).count / directions);
    };
    for (size_t row = 0; row < inputSize.rows; ++row) std::copy_n(share(kBias), gateWidth, inputs[row]);
    addProductTransposed(inputSize, {x.floats(), inputSize.depth}, {share(kWeights), inputSize.depth}, inputs);
    TimeStep step{attrs,
                  width,
                  {share(kRecurrentWeights), width},
                  share(kBias) + gateWidth,
                  context.has(kPeepholes) ? share(kPeepholes) : nullptr,
                  recurrent};
    const bool isReversed = direction == 1 || attrs.direction == Direction::Reverse;

    for (size_t sequence = 0; sequence < batch; ++sequence) {
      const size_t length = sequenceLength(layer, sequence, context);
      const size_t state = (direction * batch + sequence) * width;
      for (size_t i = 0; i < layer.states; ++i) {
        float* last = context.result(1 + i).floats() + state;
        std::copy_n(context.operand(kHidden + i).floats() + state, width, last);
        // An empty sequence ends in zeros, as in onnxruntime.
        if (length == 0) std::fill_n(last, width, 0.0F);
      }
      step.hidden = context.result(1).floats() + state;
      step.cell = context.result(layer.states).floats() + state;
      for (size_t i = 0; i < length; ++i) {
        const size_t time = isReversed ? length - 1 - i : i;
        step.input = inputs[time * batch + sequence];
        layer.step(step);
        std::copy_n(step.hidden, width, y.floats() + time * directions * batch * width + state);
      }
    }
  }
}

template <const Layer& Kind>
constexpr OpKind<RecurrentAttrs> recurrent(std::string_view name, Arity operands) {
  return define<RecurrentAttrs,
                [](const RecurrentAttrs& attrs, ShapeContext& context) { inferLayer(Kind, attrs, context); },
                [](const RecurrentAttrs& attrs, KernelContext& context) { runLayer(Kind, attrs, context); }>(name,
                                                                                                             operands);
}

}  // namespace

std::span<const std::string_view> namesOf(Direction) {
  static constexpr auto kNames = std::to_array<std::string_view>({"forward", "reverse", "bidirectional"});
  return kNames;
}

std::span<const std::string_view> namesOf(Activation::Kind) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"Sigmoid", "Tanh", "Relu", "Affine", "LeakyRelu", "ThresholdedRelu",
                                       "ScaledTanh", "HardSigmoid", "Elu", "Softsign", "Softplus"});
  return kNames;
}

float Activation::operator()(float x) const {
  switch (kind) {
    case Kind::Sigmoid: return scalar::sigmoid(x);
    case Kind::Tanh: return std::tanh(x);
    case Kind::Relu: return std::max(x, 0.0F);
    case Kind::Affine: return alpha * x + beta;
    case Kind::LeakyRelu: return x < 0 ? alpha * x : x;
    case Kind::ThresholdedRelu: return x > alpha ? x : 0;
    case Kind::ScaledTanh: return alpha * std::tanh(beta * x);
    case Kind::HardSigmoid: return Clamp{0, 1}(alpha * x + beta);
    case Kind::Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::Softsign: return x / (1 + std::abs(x));
    case Kind::Softplus: break;
  }
  return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

constinit const OpKind<RecurrentAttrs> RNN = recurrent<kRnn>("RNN", {5, 6});
constinit const OpKind<RecurrentAttrs> GRU = recurrent<kGru>("GRU", {5, 6});
constinit const OpKind<RecurrentAttrs> LSTM = recurrent<kLstm>("LSTM", {6, 8});

}  // namespace netfold::ops
