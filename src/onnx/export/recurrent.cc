#include "onnx/export/recurrent.h"

#include <algorithm>

#include "base/encoding.h"
#include "ir/builder.h"
#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/control_flow.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/recurrent.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace netfold::onnx::out {
namespace {

using ops::Activation;

enum Operand : uint8_t { kInput, kWeights, kRecurrentWeights, kBias, kHidden, kCell };

/// With the default activations, a step adds at most 1 to the cell's magnitude. So a short sequence may never reach
/// the clip.
bool mayClipCell(const Node& node) {
  const ops::RecurrentAttrs& attrs = node.attrs(ops::LSTM);
  if (!node.is(ops::LSTM) || !(attrs.cellClip > 0)) return false;
  const std::optional<Dims>& dims = node.operand(kInput)->type().dims;
  const std::optional<Floats> start = constantFloats(node.operand(kCell));
  const ops::RecurrentAttrs defaults;
  const bool isBounded = attrs.gate == defaults.gate && attrs.candidateActivation() == defaults.candidate;
  if (!isBounded || !start || !dims || !dims->front().isStatic()) return true;
  const float room = attrs.cellClip - static_cast<float>(dims->front().value());
  return !std::all_of(start->begin(), start->end(), [&](float cell) { return std::abs(cell) <= room; });
}

bool needsLoop(const Node& node) {
  return node.is(ops::LSTM) && (mayClipCell(node) || node.attrs(ops::LSTM).mimicsIntegers());
}

Value* clamped(Builder& builder, Value* x, ops::Clamp bounds) {
  return bounds.isNone() ? x : builder.add(ops::Clip(bounds), {x});
}

Value* activated(Builder& builder, const Activation& activation, Value* x) {
  switch (activation.kind) {
    case Activation::Kind::Sigmoid: return builder.add(ops::Sigmoid(), {x});
    case Activation::Kind::Tanh: return builder.add(ops::Tanh(), {x});
    case Activation::Kind::Relu: return builder.add(ops::Relu(), {x});
    default: failUnexportable("an LSTM that has this activation and clips its cell");
  }
}

/// Takes (trip, condition, hidden, cell, the input's products, recurrent weights, recurrent bias).
std::unique_ptr<Graph> stepOf(const Node& lstm, const Values& operands) {
  const ops::RecurrentAttrs& attrs = lstm.attrs(ops::LSTM);
  auto body = std::make_unique<Graph>();
  Values inputs;
  for (const Value* operand : operands) inputs.push_back(body->addInput({}, operand->type()));
  Builder builder(*body);
  builder.setSources(lstm.sources);
  const auto times = [&](Value* a, Value* b) { return builder.add(ops::Mul(), {a, b}); };

  Value* fromInput = builder.add(ops::Gather(), {inputs[4], inputs[0]});
  Value* sums = builder.add(ops::Add(), {fromInput, builder.add(ops::Linear(), {inputs[2], inputs[5], inputs[6]})});
  const Node* gates = builder.addNode(ops::Split({1, 4}), {clamped(builder, sums, ops::clampWithin(attrs.clip))});
  enum Gate : uint8_t { kIn, kOut, kForget, kCandidate };
  const auto opening = [&](Gate gate) { return activated(builder, attrs.gate, gates->result(gate)); };
  Value* news = times(opening(kIn), activated(builder, attrs.candidateActivation(), gates->result(kCandidate)));
  Value* cell = builder.add(ops::Add(ops::clampWithin(attrs.cellClip)), {times(opening(kForget), inputs[3]), news});
  Value* hidden = times(opening(kOut), activated(builder, attrs.output, cell));
  if (attrs.hiddenStep > 0) {
    Value* step = builder.scalar(attrs.hiddenStep);
    hidden = times(builder.add(ops::Round(), {builder.add(ops::Div(), {hidden, step})}), step);
  }
  hidden = clamped(builder, hidden, attrs.hiddenRange);
  for (Value* output : {inputs[1], hidden, cell, hidden}) body->addOutput(output);
  return body;
}

void replaceByLoop(Graph& graph, Node* lstm) {
  const ops::RecurrentAttrs& attrs = lstm->attrs(ops::LSTM);
  if (attrs.direction != ops::Direction::Forward || attrs.coupled || lstm->operand(kCell + 1) != nullptr) {
    failUnexportable("an LSTM that clips its cell and is not a plain forward one");
  }
  Builder builder(graph);
  builder.insertBefore(lstm);
  builder.setSources(lstm->sources);
  const auto operand = [&](Operand index) {
    Value* value = lstm->operand(index);
    if (value->type().element.isQuantized()) value = builder.add(ops::Dequantize(), {value});
    return builder.add(ops::Squeeze(), {value, builder.ints({0})});
  };
  Value* x = lstm->operand(kInput);
  const Node* biases = builder.addNode(ops::Split({0, 2}), {operand(kBias)});
  Value* products =
      builder.add(ops::Linear({ops::clampWithin(attrs.inputClip)}), {x, operand(kWeights), biases->result(0)});
  Value* steps = builder.add(ops::Squeeze(), {builder.add(ops::ShapeOf({0, 1}), {x})});
  Value* always = builder.constant(fromInts(DType::Bool, {}, Ints{1}));
  const Values operands{
      steps, always, operand(kHidden), operand(kCell), products, operand(kRecurrentWeights), biases->result(1)};
  Regions regions;
  regions.push_back(stepOf(*lstm, operands));
  const Node* loop = builder.addNode(ops::Loop({2}), operands, {}, std::move(regions));

  // The loop gives (hidden, cell, every hidden), and none has the axis of directions.
  for (size_t i = 0; i < 3; ++i) {
    Value* result =
        builder.add(ops::Unsqueeze(), {loop->result((i + 2) % 3), builder.ints({i == 0 ? 1 : 0})}, lstm->encoding());
    const std::vector<Use> uses(lstm->result(i)->uses().begin(), lstm->result(i)->uses().end());
    for (const Use use : uses) graph.redirect(use, result);
  }
  graph.erase(lstm);
}

/// Empty if the activations are the default ones.
void addActivations(const Node& node, NodeMessage& message) {
  const ops::RecurrentAttrs& attrs = node.attrs(ops::LSTM);
  const auto listOf = [&](const ops::RecurrentAttrs& of) {
    if (node.is(ops::RNN)) return std::vector{of.candidateActivation()};
    if (node.is(ops::GRU)) return std::vector{of.gate, of.candidateActivation()};
    return std::vector{of.gate, of.candidateActivation(), of.output};
  };
  if (listOf(attrs) == listOf({})) return;
  Names names;
  Floats alphas;
  Floats betas;
  for (int direction = attrs.direction == ops::Direction::Bidirectional ? 2 : 1; direction > 0; --direction) {
    for (const Activation& activation : listOf(attrs)) {
      names.emplace_back(namesOf(activation.kind)[static_cast<size_t>(activation.kind)]);
      if (activation.takesAlpha()) alphas.push_back(activation.alpha);
      if (activation.takesBeta()) betas.push_back(activation.beta);
    }
  }
  message.stringLists.emplace_back("activations", std::move(names));
  if (!alphas.empty()) message.attributes.push_back({"activation_alpha", alphas});
  if (!betas.empty()) message.attributes.push_back({"activation_beta", betas});
}

}  // namespace

void loopWhatLstmLacks(Graph& graph) {
  for (Graph* nested : nestedGraphs(graph)) {
    for (Node* node : nested->nodes()) {
      if (needsLoop(*node)) replaceByLoop(*nested, node);
    }
  }
}

Names spellRecurrent(const Node& node, GraphWriter& writer) {
  const ops::RecurrentAttrs& attrs = node.attrs(ops::LSTM);
  const std::optional<Dims>& weights = node.operand(kRecurrentWeights)->type().dims;
  if (!weights || !weights->back().isStatic()) failUnexportable("a recurrent layer of a dynamic size");
  // ONNX has the lengths before the states, and we have them after.
  constexpr size_t kLengthsInOnnx = 4;
  const size_t lengths = node.is(ops::LSTM) ? 6 : 5;
  Names inputs = writer.reals(node.operands());
  std::string lengthsName;
  if (lengths < inputs.size()) {
    lengthsName = asType(node.operand(lengths), DType::Int32, writer);
    inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(lengths));
  }
  inputs.insert(inputs.begin() + kLengthsInOnnx, lengthsName);
  Attributes attributes{{"direction", std::string(namesOf(attrs.direction)[static_cast<size_t>(attrs.direction)])},
                        {"hidden_size", weights->back().value()}};
  if (node.is(ops::GRU)) attributes.push_back({"linear_before_reset", int64_t{attrs.linearBeforeReset}});
  if (node.is(ops::LSTM) && attrs.coupled) attributes.push_back({"input_forget", int64_t{1}});
  if (attrs.clip > 0) attributes.push_back({"clip", attrs.clip});
  NodeMessage& message = writer.addNode(node.op().name(), inputs, attributes, node.resultCount());
  addActivations(node, message);
  return message.outputs;
}

}  // namespace netfold::onnx::out
