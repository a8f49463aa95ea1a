#include "pipeline/encoder_decoder.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "ir/verifier.h"
#include "passes/passes.h"
#include "pipeline/signature.h"
#include "rewrite/pass_manager.h"
#include "rewrite/rewriter.h"

namespace netfold {
namespace {

/// A merged decoder is one If on this input: the first token takes one branch, and all later ones the other.
constexpr std::string_view kBranchInput = "use_cache_branch";

Value* findInput(const Method& method, std::string_view name) {
  for (Value* input : method.graph->inputs()) {
    if (input->name == name) return input;
  }
  return nullptr;
}

bool hasOutput(const Method& method, const std::string& name) {
  return std::ranges::find(method.outputNames, name) != method.outputNames.end();
}

/// The output that fills this input of a cache. Empty for any other input.
std::string presentOf(const Value& input) {
  for (const std::string_view past : {"past_key_values", "past"}) {
    if (input.name.starts_with(past)) return "present" + input.name.substr(past.size());
  }
  return {};
}

bool attendsToEncoder(const std::string& name) { return name.find(".encoder.") != std::string::npos; }

/// Keeps the outputs that `keeps` names, and only the nodes and the inputs that those need.
void prune(Method& method, const std::function<bool(const std::string&)>& keeps) {
  for (size_t i = method.outputNames.size(); i-- > 0;) {
    if (keeps(method.outputNames[i])) continue;
    method.graph->eraseOutput(i);
    method.outputNames.erase(method.outputNames.begin() + static_cast<ptrdiff_t>(i));
  }
  // Many values are read only for their shape, and are dead once that is a constant. Weights are left as they are.
  Model alone;
  alone.methods.push_back(std::move(method));
  const Pass folding = passes::constants(Folding::Careful);
  runPasses(alone, std::vector{passes::deadCode(), passes::shapes(), folding, passes::branches()},
            {.skip = {folding.name}});
  method = std::move(alone.methods[0]);
  const Values inputs = method.graph->inputs();
  for (size_t i = inputs.size(); i-- > 0;) {
    if (inputs[i]->uses().empty()) method.graph->eraseInput(i);
  }
}

/// The model's method for a batch of one. With `takesOneToken`, its ids have a length of one too.
Method forOneSequence(const Model& model, bool takesOneToken) {
  Method method = model.method().clone();
  method.state.clear();
  for (Value* input : method.graph->inputs()) {
    TensorType type = input->type();
    if (!type.dims || type.dims->size() < 2) continue;
    (*type.dims)[0] = 1;
    if (takesOneToken && input->name.ends_with("input_ids")) (*type.dims)[1] = 1;
    method.graph->setInputType(input, type);
  }
  return method;
}

Tensor filledWith(const Value& input, int64_t value) {
  const Shape shape = input.type().staticShape().value_or(Shape{1});
  return fromInts(input.dtype(), shape, Ints(shape.count(), value));
}

void takeBranch(Method& decoder, bool hasPast) {
  Graph& graph = *decoder.graph;
  if (Value* flag = findInput(decoder, kBranchInput)) {
    Rewriter(graph).replaceUses(flag, graph.addConstant(filledWith(*flag, hasPast ? 1 : 0)));
  }
  graph.inferTypes();
}

/// The decoder that continues from its cache.
Method laterSteps(const Model& model) {
  Method decoder = forOneSequence(model, true);
  takeBranch(decoder, true);
  const std::string logits = decoder.outputNames.at(0);
  prune(decoder, [&](const std::string& name) {
    return name == logits || (name.starts_with("present") && !attendsToEncoder(name));
  });
  for (const Value* input : decoder.graph->inputs()) {
    if (hasOutput(decoder, presentOf(*input))) decoder.state.push_back({input->name, presentOf(*input)});
  }
  return decoder;
}

/// The keys and values of the encoder's result are made once, in the decoder's first step, and depend on no token.
void addCrossCache(Method& encoder, const Model& firstStep) {
  Method projections = forOneSequence(firstStep, true);
  takeBranch(projections, false);
  prune(projections, attendsToEncoder);
  Builder builder(*encoder.graph);
  Values operands;
  for (const Value* input : projections.graph->inputs()) {
    Value* operand = input->name == "encoder_hidden_states"    ? encoder.graph->outputs()[0]
                     : input->name == "encoder_attention_mask" ? findInput(encoder, "attention_mask")
                                                               : builder.constant(filledWith(*input, 0));
    if (operand == nullptr) fail(ErrorCode::InvalidModel, "the encoder takes no mask, which the decoder needs");
    operands.push_back(operand);
  }
  for (Value* result : builder.inlineGraph(*projections.graph, operands)) encoder.graph->addOutput(result);
  std::ranges::copy(projections.outputNames, std::back_inserter(encoder.outputNames));
}

bool hasCache(const Model& decoder) {
  return std::ranges::any_of(decoder.method().graph->inputs(), [](Value* input) { return !presentOf(*input).empty(); });
}

Method decoderFor(Method& encoder, std::span<const Model* const> decoders) {
  if (!hasCache(*decoders.back())) {
    Method decoder = forOneSequence(*decoders.front(), false);
    decoder.graph->inferTypes();
    prune(decoder, [logits = decoder.outputNames.at(0)](const std::string& name) { return name == logits; });
    return decoder;
  }
  if (decoders.size() > 1 || findInput(decoders[0]->method(), kBranchInput) != nullptr) {
    addCrossCache(encoder, *decoders.front());
  }
  Method decoder = laterSteps(*decoders.back());
  for (const Value* input : decoder.graph->inputs()) {
    const std::string present = presentOf(*input);
    if (present.empty() || hasOutput(decoder, present) || hasOutput(encoder, present)) continue;
    fail(ErrorCode::InvalidModel, "nothing gives the decoder's input ", quote(input->name));
  }
  return decoder;
}

}  // namespace

Model joinEncoderAndDecoder(const Model& encoder, std::span<const Model* const> decoders,
                            const std::map<std::string, Ints>& shapes) {
  Model joined{.metadata = encoder.metadata, .warnings = encoder.warnings};
  try {
    joined.methods.push_back(forOneSequence(encoder, false));
    joined.methods[0].graph->inferTypes();
    pinShapes(joined, shapes);
    // Some exports give every attention's probabilities, which are large and keep it from being fused.
    prune(joined.methods[0], [](const std::string& name) { return name.find("attentions") == std::string::npos; });
    if (joined.methods[0].outputNames.empty()) fail(ErrorCode::InvalidModel, "the encoder gives no hidden states");
    Method decoder = decoderFor(joined.methods[0], decoders);
    joined.methods.push_back(std::move(decoder));
    joined.methods[0].name = "encoder";
    joined.methods[1].name = "decoder";
    verify(joined);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidModel && error.code() != ErrorCode::InvalidArgument) throw;
    const std::string message =
        concat("the encoder, its decoder and their settings do not fit together: ", error.what());
    throw Error(ErrorCode::InvalidModel, message, error.node());
  }
  for (const Model* decoder : decoders) {
    for (const std::string& warning : decoder->warnings) joined.warnings.push_back(warning);
  }
  return joined;
}

}  // namespace netfold
