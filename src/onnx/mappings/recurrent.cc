#include "ops/recurrent.h"

#include <algorithm>
#include <cctype>

#include "onnx/mappings/mapping.h"
#include "onnx/mappings/quantization.h"
#include "ops/movement.h"

namespace netfold::onnx::importer {
namespace {

using ops::Activation;
using ops::Direction;
using Activations = std::vector<Activation>;

enum Input : uint8_t { kX, kWeights, kRecurrence, kBias, kLengths, kHidden, kCell, kPeepholes, kWeightScale };

/// Exporters differ in their use of capitals.
Activation::Kind kindNamed(std::string_view name) {
  const auto isAlike = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  const std::span<const std::string_view> names = namesOf(Activation::Kind{});
  const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view known) {
    return std::equal(name.begin(), name.end(), known.begin(), known.end(), isAlike);
  });
  if (found == names.end()) refuse("the activation ", quote(name), " is not supported, only ", join(names));
  return static_cast<Activation::Kind>(found - names.begin());
}

/// Alpha and beta default to those of the ONNX operator of the same name.
Activation withDefaults(Activation::Kind kind) {
  if (kind == Activation::Kind::LeakyRelu) return {kind, 0.01F};
  if (kind == Activation::Kind::HardSigmoid) return {kind, 0.2F, 0.5F};
  return {kind, Activation{kind}.takesAlpha() ? 1.0F : 0, kind == Activation::Kind::ScaledTanh ? 1.0F : 0};
}

/// The activations of every direction, in one list. Each takes the next alpha and beta only if it has a use for them.
Activations readActivations(Context& c) {
  const AttributeProto* names = c.attribute("activations", AttributeType::Strings);
  const AttributeProto* alphas = c.attribute("activation_alpha", AttributeType::Floats);
  const AttributeProto* betas = c.attribute("activation_beta", AttributeType::Floats);
  const auto take = [](const AttributeProto* list, size_t& next, float& parameter) {
    if (list != nullptr && next < list->reals.size()) parameter = list->reals[next++];
  };
  Activations activations;
  if (names == nullptr) return activations;
  size_t nextAlpha = 0;
  size_t nextBeta = 0;
  for (const std::string_view name : names->texts) {
    Activation& activation = activations.emplace_back(withDefaults(kindNamed(name)));
    if (activation.takesAlpha()) take(alphas, nextAlpha, activation.alpha);
    if (activation.takesBeta()) take(betas, nextBeta, activation.beta);
  }
  return activations;
}

/// `attrs` with the activations of one direction.
Op withActivations(const OpKind<ops::RecurrentAttrs>& kind, ops::RecurrentAttrs attrs, const Activations& given,
                   size_t direction) {
  if (given.empty()) return kind(attrs);
  const std::vector<Activation*> slots = &kind == &ops::RNN ? std::vector{&attrs.candidate}
                                         : &kind == &ops::GRU
                                             ? std::vector{&attrs.gate, &attrs.candidate}
                                             : std::vector{&attrs.gate, &attrs.candidate, &attrs.output};
  if (given.size() % slots.size() != 0) failInvalid("it needs ", slots.size(), " activations for each direction");
  for (size_t i = 0; i < slots.size(); ++i) *slots[i] = given[(direction * slots.size() + i) % given.size()];
  return kind(attrs);
}

/// Our layer has one set of activations, so a layer with another for each direction becomes two.
Values addEachDirection(Context& c, const std::array<Op, 2>& layers, const Values& operands, const Value* lengths) {
  std::array<Values, 2> halves;
  for (const int64_t direction : {0, 1}) {
    Values own = operands;
    for (Value*& operand : std::span(own).subspan(1)) {
      if (operand != lengths) operand = c.slice(operand, 0, direction, direction + 1);
    }
    const Op op = layers[direction].with({{"direction", direction == 0 ? "forward" : "reverse"}});
    halves[direction] = c.addNode(op, own)->results();
  }
  Values results;
  for (size_t i = 0; i < halves[0].size(); ++i) {
    results.push_back(c.add(ops::Concat({i == 0 ? 1 : 0}), {halves[0][i], halves[1][i]}));
  }
  return results;
}

Results recurrent(Context& c, const OpKind<ops::RecurrentAttrs>& kind, ops::RecurrentAttrs attrs, Value* weights,
                  Value* recurrence) {
  attrs.direction = c.choice<Direction>(
      "direction",
      {{"forward", Direction::Forward}, {"reverse", Direction::Reverse}, {"bidirectional", Direction::Bidirectional}});
  attrs.clip = c.real("clip", 0);
  if (c.has("clip") && !(attrs.clip > 0)) failInvalid("its clip must be positive, not ", attrs.clip);
  const bool isBatchFirst = c.flag("layout");
  const auto swapBatch = [&](Value* value) { return isBatchFirst ? c.permute(value, {1, 0, 2}) : value; };

  Value* x = swapBatch(c.input(kX));
  if (c.has("hidden_size") && dimOf(recurrence, 2).neverEquals(c.integer("hidden_size"))) {
    failInvalid("its hidden_size, ", c.integer("hidden_size"), ", does not fit its weights");
  }
  const auto state = [&](Input index) {
    if (Value* given = c.optionalInput(index)) return swapBatch(given);
    return c.zeros(x, c.list({c.size(recurrence, 0), c.size(x, 1), c.size(recurrence, 2)}));
  };
  Value* bias = c.optionalInput(kBias);
  if (bias == nullptr) {
    Value* half = c.zeros(x, c.sizes(recurrence, 0, 2));
    bias = c.fold(ops::Concat({1}), {half, half});
  }
  Values operands{x, weights, recurrence, bias, state(kHidden)};
  const bool isLstm = &kind == &ops::LSTM;
  if (isLstm) operands.push_back(state(kCell));
  Value* lengths = c.optionalInput(kLengths);
  Value* peepholes = isLstm ? c.optionalInput(kPeepholes) : nullptr;
  if (lengths == nullptr && peepholes != nullptr) {
    lengths = c.fold(ops::Expand(), {c.cast(c.size(x, 0), DType::Int32), c.size(x, 1)});
  }
  for (Value* optional : {lengths, peepholes}) {
    if (optional != nullptr) operands.push_back(optional);
  }

  const Activations activations = readActivations(c);
  const std::array layers{withActivations(kind, attrs, activations, 0), withActivations(kind, attrs, activations, 1)};
  const bool isOneLayer = attrs.direction != Direction::Bidirectional || layers[0] == layers[1];
  Values results =
      isOneLayer ? c.addNode(layers[0], operands)->results() : addEachDirection(c, layers, operands, lengths);
  if (!isBatchFirst) return results;
  results[0] = c.permute(results[0], {2, 0, 1, 3});
  for (Value*& state : std::span(results).subspan(1)) state = swapBatch(state);
  return results;
}

Results rnn(Context& c) { return recurrent(c, ops::RNN, {}, c.input(kWeights), c.input(kRecurrence)); }

Results gru(Context& c) {
  const ops::RecurrentAttrs attrs{.linearBeforeReset = c.flag("linear_before_reset")};
  return recurrent(c, ops::GRU, attrs, c.input(kWeights), c.input(kRecurrence));
}

Results lstmWith(Context& c, Value* weights, Value* recurrence) {
  return recurrent(c, ops::LSTM, {.coupled = c.flag("input_forget")}, weights, recurrence);
}

Results lstm(Context& c) { return lstmWith(c, c.input(kWeights), c.input(kRecurrence)); }

/// From integers [directions, depth, gates], with a scale for each direction or for each of its gates' rows.
Value* quantizedWeights(Context& c, Input index, size_t scaleIndex) {
  Value* integers = c.permute(c.input(index), {0, 2, 1});
  Parameters parameters{c.input(scaleIndex), c.input(scaleIndex + 1)};
  if (rankOf(parameters.scale) == 2) {
    // A block that spans a row gives each row of each direction its own scale.
    parameters = {c.unsqueeze(parameters.scale, {2}), c.unsqueeze(parameters.zeroPoint, {2}), 2,
                  staticSizeOf(integers, 2, "the size of its weights")};
  }
  return realNumbers(c, integers, parameters);
}

/// The weights stay 8-bit. onnxruntime also rounds the inputs and states to 8 bits, where we keep them as they are.
Results dynamicQuantizeLstm(Context& c) {
  Value* weights = quantizedWeights(c, kWeights, kWeightScale);
  return lstmWith(c, weights, quantizedWeights(c, kRecurrence, kWeightScale + 2));
}

constexpr Mapping kMappings[] = {
    {"GRU", gru},
    {"LSTM", lstm},
    {"RNN", rnn},
    {"com.microsoft.DynamicQuantizeLSTM", dynamicQuantizeLstm},
};

}  // namespace

Mappings recurrentMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
