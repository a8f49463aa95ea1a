// Dense, normalizing, reducing and recurrent layers.
#include <array>
#include <set>

#include "ops/binary.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/recurrent.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tflite/operators.h"
#include "tflite/weights.h"

namespace netfold::tflite {
namespace {

void fullyConnected(Call& call) {
  const auto& options = call.options<schema::FullyConnectedOptions>();
  if (options.weights_format() != 0) unsupported("the shuffled weights format");
  if (lengthOf(options.quant_spec()) != 0) unsupported("the option quant_spec");
  Value* x = call.input(0);
  Value* weights = weightsOf(call, 0, 1);
  expectRank(weights, 2, "the weights");
  const bool isMatrix = x->type().hasRank(2) && knownDims(x)[1] == knownDims(weights)[1];
  if (!options.keep_num_dims() && !isMatrix) {
    x = call.reshapeTo(x, call.list({-1, call.sizes(weights, 1)}));
  }
  call.finish(ops::Linear({clampOf(options.activation()), isHybrid(call, 0, 1)}), layerOperands(call, x, weights, 2));
}

Value* transposeMatrices(Call& call, Value* value, bool transposes) {
  if (rankOf(value) < 2) failInvalid("cannot multiply a tensor of shape ", knownDims(value), " as matrices");
  return transposes ? call.swapLastAxes(value) : value;
}

void batchMatMul(Call& call) {
  const auto& options = call.options<schema::BatchMatMulOptions>();
  // An int32 result holds the sums of products of the stored bytes, whatever their scales and zero points.
  const bool givesSums = call.outputType().storage() == DType::Int32;
  const auto operand = [&](size_t index) {
    return givesSums ? convert(call, call.storedInput(index), DType::Int32) : call.input(index);
  };
  Value* x = transposeMatrices(call, operand(0), options.transposes_x());
  Value* y = operand(1);
  if (!givesSums && y->constant() != nullptr && rankOf(y) == 2) {
    const ops::LinearAttrs attrs{.dynamicInt8 = isHybrid(call, 0, 1)};
    return call.finish(ops::Linear(attrs), {x, transposeMatrices(call, y, !options.transposes_y())});
  }
  call.finish(ops::MatMul(), {x, transposeMatrices(call, y, options.transposes_y())});
}

void softmax(Call& call) {
  const float beta = call.options<schema::SoftmaxOptions>().beta();
  Value* x = call.input(0);
  call.finish(ops::Softmax({-1}), {beta == 1 ? x : call.add(ops::Mul(), {x, call.scalar(beta)})});
}

void l2Normalize(Call& call) {
  constexpr float kLeastNorm = 1e-6F;
  if (call.options<schema::L2NormOptions>().activation() != schema::Activation::NONE) unsupported("a fused activation");
  Value* x = call.input(0);
  Value* squares = call.add(ops::ReduceSum(), {call.add(ops::Mul(), {x, x}), call.ints({-1})});
  call.finish(ops::Div(), {x, call.add(ops::Clip({.min = kLeastNorm}), {call.add(ops::Sqrt(), {squares})})});
}

void normalizeLocally(Call& call) {
  const auto& options = call.options<schema::LocalResponseNormalizationOptions>();
  const int64_t size = int64_t{2} * options.radius() + 1;
  // ONNX divides alpha by the size, and TFLite does not.
  call.finish(ops::LRN({size, options.alpha() * static_cast<float>(size), options.beta(), options.bias()}),
              call.inputs());
}

template <const OpKind<ops::ReduceAttrs>& Kind>
void reduce(Call& call) {
  Value* x = call.input(0);
  std::set<size_t> axes;
  for (const int64_t axis : call.knownInts(1, "the axes")) axes.insert(resolveAxis(axis, rankOf(x)));
  if (axes.empty()) return call.setOutput(x);
  call.finish(Kind({.keepDims = call.options<schema::ReducerOptions>().keep_dims()}),
              {x, call.ints({axes.begin(), axes.end()})});
}

void cumulativeSum(Call& call) {
  const auto& options = call.options<schema::CumsumOptions>();
  call.finish(ops::CumSum({options.exclusive(), options.reverse()}), {call.input(0), call.wideInput(1)});
}

enum LstmInput : uint8_t {
  kWeights = 1,
  kRecurrentWeights = 5,
  kPeepholes = 9,
  kBiases = 12,
  kProjection = 16,
  kHidden = 18,
  kCell = 19,
  kLayerNorms = 20,
};

/// Joins the four inputs from `first` on, which are in the order (input, forget, cell, output), as our LSTM takes them.
Value* joinGates(Call& call, size_t first) {
  Values gates;
  for (const size_t gate : {0, 3, 1, 2}) {
    gates.push_back(first == kBiases && call.has(first + gate)
                        ? layerOperands(call, call.input(0), call.input(kWeights + gate), first + gate).back()
                        : weightsOf(call, 0, first + gate));
  }
  return call.add(ops::Unsqueeze(), {call.add(ops::Concat(), gates), call.ints({0})});
}

/// A fully quantized LSTM holds its gates and its cell in int16, and its hidden state in int8. The first are fine
/// enough to be floats here, but all three saturate, and the rounding of the last is fed back.
void mimicIntegers(const Call& call, ops::RecurrentAttrs& attrs) {
  constexpr float kGateRange = 8;
  const ElementType hidden = call.outputType();
  const schema::Quantization* cell = call.subgraph().tensor(call.inputIndex(kCell)).quantization();
  if (hidden.storage() != DType::Int8 || !hidden.isQuantized() || cell == nullptr || lengthOf(cell->scales()) != 1) {
    unsupported("an LSTM that is quantized, but not to int8 with a cell of int16");
  }
  const float cellRange = cell->scales()->Get(0) * INT16_MAX;
  attrs.cellClip = attrs.cellClip > 0 ? std::min(attrs.cellClip, cellRange) : cellRange;
  attrs.clip = attrs.inputClip = kGateRange;
  attrs.hiddenStep = hidden.quantization()->scales[0];
  const auto realOf = [&](int code) {
    return static_cast<float>(code - hidden.quantization()->zeroPoints[0]) * attrs.hiddenStep;
  };
  attrs.hiddenRange = {realOf(INT8_MIN), realOf(INT8_MAX)};
}

void sequenceLstm(Call& call) {
  const auto& options = call.options<schema::UnidirectionalSequenceLSTMOptions>();
  const bool isQuantized = call.input(0)->type().element.isQuantized();
  ops::RecurrentAttrs attrs{.cellClip = options.cell_clip()};
  if (options.activation() == schema::Activation::RELU && !isQuantized) {
    attrs.candidate = attrs.output = {ops::Activation::Kind::Relu};
  } else if (options.activation() != schema::Activation::TANH) {
    unsupported("an activation other than tanh or, in float, ReLU");
  }
  if (options.diagonal_recurrent_tensors()) unsupported("diagonal_recurrent_tensors");
  if (!call.has(kWeights)) unsupported("coupling the input and forget gates");
  if (call.has(kPeepholes + 1)) unsupported("an LSTM with peepholes");
  if (call.has(kProjection)) unsupported("an LSTM with a projection");
  if (call.has(kLayerNorms + 1)) unsupported("an LSTM with layer normalization");
  if (isQuantized) mimicIntegers(call, attrs);

  const Ints timeFirst = options.time_major() ? Ints{0, 1, 2} : Ints{1, 0, 2};
  Value* x = call.permute(call.input(0), timeFirst);
  Value* bias =
      call.add(ops::Pad(), {joinGates(call, kBiases), call.ints({0, 0, 0, 4 * staticSize(call.input(kBiases), 0)})});
  Value* stateShape = call.list({1, call.size(x, 1), call.sizes(call.input(kBiases))});
  const auto state = [&](size_t index) {
    return call.add(ops::Expand(), {isQuantized ? call.scalar(0) : call.input(index), stateShape});
  };
  const Node* lstm = call.addNode(ops::LSTM(attrs), {x, joinGates(call, kWeights), joinGates(call, kRecurrentWeights),
                                                     bias, state(kHidden), state(kCell)});

  // The state's variables hold the last state for whatever reads them later in this run.
  if (!isQuantized) {
    call.subgraph().bind(call.inputIndex(kHidden), call.squeeze(lstm->result(1), {0}));
    call.subgraph().bind(call.inputIndex(kCell), call.squeeze(lstm->result(2), {0}));
  }
  call.setOutput(call.permute(call.squeeze(lstm->result(), {1}), timeFirst));
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"BATCH_MATMUL", batchMatMul},
    {"CUMSUM", cumulativeSum},
    {"FULLY_CONNECTED", fullyConnected},
    {"L2_NORMALIZATION", l2Normalize},
    {"LOCAL_RESPONSE_NORMALIZATION", normalizeLocally},
    {"LOG_SOFTMAX", [](Call& call) { call.finish(ops::LogSoftmax({-1}), call.inputs()); }},
    {"MEAN", reduce<ops::ReduceMean>},
    {"REDUCE_ALL", reduce<ops::ReduceMin>},
    {"REDUCE_ANY", reduce<ops::ReduceMax>},
    {"REDUCE_MAX", reduce<ops::ReduceMax>},
    {"REDUCE_MIN", reduce<ops::ReduceMin>},
    {"REDUCE_PROD", reduce<ops::ReduceProd>},
    {"SOFTMAX", softmax},
    {"SUM", reduce<ops::ReduceSum>},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequenceLstm},
});

}  // namespace

Translations layerTranslations() { return kTranslations; }

}  // namespace netfold::tflite
