#include "ops/control_flow.h"

#include <array>

#include "ir/inference.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

Values inlineSubgraph(const Call& call, uint32_t index, Graph& graph, const Values& inputs) {
  return Subgraph(call.subgraph().progress(), index, graph).translate(inputs);
}

/// What a region sees of a value that it only reads. Weights and axes must stay constants there.
Value* capture(Graph& region, const Value* value) {
  if (value->constant() != nullptr) return region.addConstant(*value->constant(), value->name);
  return region.addInput(value->name, value->type());
}

void branch(Call& call) {
  const auto& options = call.options<schema::IfOptions>();
  Values operands{call.input(0)};
  for (size_t i = 1; i < call.inputCount(); ++i) {
    if (call.input(i)->constant() == nullptr) operands.push_back(call.input(i));
  }
  Regions regions;
  for (const uint32_t index : {options.then_subgraph(), options.else_subgraph()}) {
    Graph& region = *regions.emplace_back(std::make_unique<Graph>());
    Values inputs;
    for (size_t i = 1; i < call.inputCount(); ++i) inputs.push_back(capture(region, call.input(i)));
    for (Value* output : inlineSubgraph(call, index, region, inputs)) region.addOutput(output);
  }
  call.setOutputs(call.addNode(ops::If(), operands, {}, std::move(regions))->results());
}

/// WHILE passes all that its body reads through the body. Only what the body changes is carried here.
class WhileLoop {
 public:
  explicit WhileLoop(Call& call) : call_(call), options_(call.options<schema::WhileOptions>()), values_(call.inputs()) {
    const schema::Subgraph& body = call.subgraph().progress().file.subgraph(options_.body_subgraph());
    const Ints inputs = intsOf(body.inputs());
    const Ints outputs = intsOf(body.outputs());
    if (inputs.size() != values_.size() || outputs.size() != values_.size()) {
      failInvalid("the body must take and give ", values_.size(), " values");
    }
    for (size_t i = 0; i < values_.size(); ++i) {
      (inputs[i] == outputs[i] ? fixed_ : carried_).push_back(i);
      if (inputs[i] == outputs[i]) continue;
      values_[i] = convert(call, values_[i], call.outputType(i));
      carriedTypes_.push_back(values_[i]->type());
    }
  }

  void translate() {
    Values operands{call_.constant(Tensor::scalar(INT64_MAX)), condition(call_.graph(), values_)};
    for (const size_t i : carried_) operands.push_back(values_[i]);
    for (const size_t i : fixed_) {
      if (values_[i]->constant() == nullptr) operands.push_back(values_[i]);
    }
    // Translating folds what is known of shapes, so it must not rely on a size that the body changes.
    Regions regions;
    regions.push_back(body(operands[1]->type()));
    while (widenTypes(*regions[0])) regions[0] = body(operands[1]->type());

    const Node* loop = call_.addNode(ops::Loop({std::ssize(carried_)}), operands, {}, std::move(regions));
    for (size_t k = 0; k < carried_.size(); ++k) values_[carried_[k]] = loop->result(k);
    call_.setOutputs(values_);
  }

 private:
  Value* condition(Graph& graph, const Values& values) const {
    const Values outputs = inlineSubgraph(call_, options_.condition_subgraph(), graph, values);
    if (outputs.size() != 1) failInvalid("the condition must give one value, not ", outputs.size());
    return outputs[0];
  }

  std::unique_ptr<Graph> body(const TensorType& conditionType) const {
    auto region = std::make_unique<Graph>();
    region->addInput("trip", {DType::Int64, Dims()});
    region->addInput("condition", conditionType);
    Values values(values_.size());
    for (size_t k = 0; k < carried_.size(); ++k) values[carried_[k]] = region->addInput({}, carriedTypes_[k]);
    for (const size_t i : fixed_) values[i] = capture(*region, values_[i]);

    const Values outputs = inlineSubgraph(call_, options_.body_subgraph(), *region, values);
    for (const size_t i : carried_) values[i] = outputs[i];
    region->addOutput(condition(*region, values));
    for (const size_t i : carried_) region->addOutput(values[i]);
    return region;
  }

  bool widenTypes(const Graph& region) {
    bool widened = false;
    for (size_t k = 0; k < carried_.size(); ++k) {
      TensorType common = ops::commonType(carriedTypes_[k], region.outputs()[k + 1]->type());
      widened = widened || !isIdentical(common, carriedTypes_[k]);
      carriedTypes_[k] = std::move(common);
    }
    return widened;
  }

  Call& call_;
  const schema::WhileOptions& options_;
  Values values_;
  /// Positions in `values_`.
  std::vector<size_t> carried_;
  std::vector<size_t> fixed_;
  std::vector<TensorType> carriedTypes_;
};

/// A composite names an operator that a delegate may know, and spells it out in a subgraph for all others.
void composite(Call& call) {
  const schema::CompositeOptions* options = call.source().more_options_as_CompositeOptions();
  if (options == nullptr) failInvalid("the options are missing");
  call.setOutputs(inlineSubgraph(call, options->decomposition_subgraph(), call.graph(), call.inputs()));
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"IF", branch},
    {"STABLEHLO_COMPOSITE", composite},
    {"WHILE", [](Call& call) { WhileLoop(call).translate(); }},
});

}  // namespace

Translations controlFlowTranslations() { return kTranslations; }

}  // namespace netfold::tflite
