#include "onnx/export/state.h"

#include <algorithm>

#include "base/encoding.h"
#include "ir/builder.h"
#include "ops/convert.h"

namespace netfold::onnx::out {
namespace {

void takeReals(Graph& graph, Value* input) {
  const TensorType stored = input->type();
  const std::vector<Use> uses(input->uses().begin(), input->uses().end());
  graph.setInputType(input, {DType::Float32, stored.dims});
  input->defaultValue = decoded(*input->defaultValue);
  Builder builder(graph);
  builder.setSources(Sources(input->name));
  builder.insertBefore(graph.firstNode());
  Value* quantized = builder.add(ops::Quantize(), {input}, stored.element);
  for (const Use use : uses) graph.redirect(use, quantized);
}

}  // namespace

void exposeHiddenState(Method& method) {
  Graph& graph = *method.graph;
  for (StatePair& pair : method.state) {
    if (!std::exchange(pair.hidden, false)) continue;
    Value* input = method.inputOf(pair);
    if (input->type().element.isQuantized()) takeReals(graph, input);
    const size_t index = method.outputIndexOf(pair);
    if (Value* output = graph.outputs()[index]; output->type().element.isQuantized()) {
      Builder builder(graph);
      builder.setSources(Sources(pair.output));
      graph.redirect({nullptr, index}, builder.add(ops::Dequantize(), {output}));
    }
    const bool isZero = std::ranges::all_of(toFloats(*input->defaultValue), [](float value) { return value == 0; });
    if (isZero && input->type().staticShape()) input->defaultValue.reset();
  }
}

}  // namespace netfold::onnx::out
