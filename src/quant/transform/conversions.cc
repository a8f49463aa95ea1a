#include "quant/transform/conversions.h"

#include "base/error.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "rewrite/rewriter.h"

namespace netfold::quant {
namespace {

std::vector<Use> usesOf(const Value* value) { return {value->uses().begin(), value->uses().end()}; }

/// New nodes go right after the value is made, and come from its producer or, for an input, from its name.
void startAfter(Rewriter& rewriter, const Value* value) {
  const Node* producer = value->producer();
  rewriter.insertBefore(producer != nullptr ? producer->next() : value->graph().firstNode());
  rewriter.setSources(producer != nullptr ? producer->sources : Sources(value->name));
}

Value* addRounded(Rewriter& rewriter, Value* value, const ElementType& type) {
  startAfter(rewriter, value);
  return rewriter.add(ops::Dequantize(), {rewriter.add(ops::Quantize(), {value}, type)});
}

/// The value rounded to the type, if that is in the graph already.
Value* findRounded(Value* value, const ElementType& type) {
  const Node* dequantize = value->producer(ops::Dequantize);
  if (dequantize != nullptr && dequantize->operand(0)->type().element == type) return value;
  for (const Use& use : value->uses()) {
    if (use.user == nullptr || !use.user->is(ops::Quantize) || use.user->encoding() != type) continue;
    const Node* reader = use.user->result()->onlyUser();
    if (reader != nullptr && reader->is(ops::Dequantize)) return reader->result();
  }
  return nullptr;
}

bool mayBeInt8Input(const Value* input, const Options& options) {
  return options.inputs == InputForm::Int8 && input->dtype() == DType::Float32 && !input->defaultValue &&
         !input->uses().empty();
}

bool mayBeInt8Output(const Value* output, const Options& options) {
  return options.outputs == OutputForm::Int8 && output->dtype() == DType::Float32 && output->producer() != nullptr;
}

/// State goes from an output straight into an input, so both become int8 or neither does.
bool staysFloat(const Method& method, const StatePair& pair, const Options& options) {
  return !mayBeInt8Input(method.inputOf(pair), options) ||
         !mayBeInt8Output(method.graph->outputs()[method.outputIndexOf(pair)], options);
}

bool becomesInt8(const Method& method, const Value* input, const Options& options) {
  const StatePair* pair = method.stateAt(*input);
  return pair != nullptr ? !staysFloat(method, *pair, options) : mayBeInt8Input(input, options);
}

bool becomesInt8(const Method& method, size_t output, const Options& options) {
  const auto pair = std::ranges::find(method.state, method.outputNames[output], &StatePair::output);
  if (pair != method.state.end()) return !staysFloat(method, *pair, options);
  return mayBeInt8Output(method.graph->outputs()[output], options);
}

}  // namespace

void insertRounding(Value* value, const ElementType& type) {
  const std::vector<Use> uses = usesOf(value);
  Rewriter rewriter(value->graph());
  Value* rounded = addRounded(rewriter, value, type);
  for (const Use use : uses) rewriter.redirect(use, rounded);
}

void roundOperand(ModelCopy& copy, const Layer& reader, const Value* operand, const ElementType& type) {
  Rewriter rewriter(copy.graph());
  Node* node = copy.of(reader.node);
  for (size_t i = 0; i < node->operands().size(); ++i) {
    if (reader.node->operand(i) != operand) continue;
    Value* rounded = findRounded(node->operand(i), type);
    rewriter.redirect({node, i}, rounded != nullptr ? rounded : addRounded(rewriter, node->operand(i), type));
  }
}

void insertQuantize(ModelCopy& copy, const Network& network, const Planner& planner, const Plan& plan) {
  for (const Layer& layer : network.layers()) {
    if (plan[network.indexOf(layer)] == Precision::Int8) {
      for (const Value* operand : layer.activations) roundOperand(copy, layer, operand, planner.typeOf(operand, plan));
    }
    if (planner.roundsResult(layer, plan))
      insertRounding(copy.of(layer.result()), planner.typeOf(layer.result(), plan));
  }
}

void roundInterface(ModelCopy& copy, const Network& network, const Scheme& scheme, const Planner& planner,
                    const Plan& plan, const Options& options) {
  const auto finiteTypeOf = [&](const Value* value, std::string_view name) {
    if (scheme.statisticsOf(value).finite) return planner.typeOf(value, plan);
    const char* const why = scheme.statisticsOf(value).missing ? " has no range in the saved calibration"
                                                               : " held a NaN or an infinity in calibration";
    fail(ErrorCode::InvalidArgument, quote(name), why, ", so it cannot be int8");
  };
  const Method& method = network.model().method();
  const Values& outputs = network.graph().outputs();
  for (const Value* input : network.graph().inputs()) {
    if (!becomesInt8(method, input, options)) continue;
    const StatePair* pair = method.stateAt(*input);
    const Value* source = pair != nullptr ? outputs[method.outputIndexOf(*pair)] : input;
    insertRounding(copy.of(input), finiteTypeOf(source, input->name));
  }
  Rewriter rewriter(copy.graph());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!becomesInt8(method, i, options)) continue;
    const ElementType type = finiteTypeOf(outputs[i], method.outputNames[i]);
    rewriter.redirect({nullptr, i}, addRounded(rewriter, copy.graph().outputs()[i], type));
  }
}

void exposeQuantized(ModelCopy& copy, const Network& network, const Options& options) {
  Rewriter rewriter(copy.graph());
  const Method& method = network.model().method();
  for (const Value* original : network.graph().inputs()) {
    if (!becomesInt8(method, original, options)) continue;
    Value* input = copy.of(original);
    Node* quantize = input->onlyUser();
    copy.graph().setInputType(input, {*quantize->encoding(), input->type().dims});
    rewriter.replace(quantize, input);
  }
  for (size_t i = 0; i < method.outputNames.size(); ++i) {
    if (becomesInt8(method, i, options))
      rewriter.redirect({nullptr, i}, copy.graph().outputs()[i]->producer()->operand(0));
  }
}

void takePixels(Graph& graph, const Normalization& normalization) {
  const Values inputs = graph.inputs();
  const auto found = std::find_if(inputs.begin(), inputs.end(),
                                  [&](const Value* input) { return input->name == normalization.input; });
  if (found == inputs.end() || (*found)->dtype() != DType::Float32 || !(*found)->type().dims) {
    fail(ErrorCode::InvalidArgument, "to take pixels, ", quote(normalization.input), " must be a float32 input");
  }
  Value* input = *found;
  const Dims dims = *input->type().dims;
  Shape shape{static_cast<int64_t>(normalization.mean.size())};
  for (size_t axis = normalization.axis + 1; axis < dims.size(); ++axis) shape.append(1);
  Floats factors;
  for (const float deviation : normalization.deviation) factors.push_back(1 / deviation);

  const std::vector<Use> uses = usesOf(input);
  graph.setInputType(input, {DType::UInt8, dims});
  Rewriter rewriter(graph);
  startAfter(rewriter, input);
  Value* value = rewriter.add(ops::Cast({DType::Float32}), {input});
  const auto applyUnless = [&](float neutral, const Op& op, const Floats& numbers) {
    if (std::all_of(numbers.begin(), numbers.end(), [&](float number) { return number == neutral; })) return;
    value = rewriter.add(op, {value, rewriter.constant(Tensor::of(shape, numbers))});
  };
  applyUnless(0, ops::Sub(), normalization.mean);
  applyUnless(1, ops::Mul(), factors);
  for (const Use use : uses) graph.redirect(use, value);
}

void markDynamic(ModelCopy& copy, const Layer& linear, bool sevenBitRows) {
  Node* node = copy.of(linear.node);
  const Op dynamic = node->op().with({{"dynamic_int8", int64_t{1}}, {"seven_bit_rows", int64_t{sevenBitRows}}});
  copy.pair(*linear.node, *Rewriter(node->graph()).replaceWith(node, dynamic, Values(node->operands())));
}

}  // namespace netfold::quant
