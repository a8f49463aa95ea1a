#include "tflite/subgraph.h"

#include "ops/convert.h"
#include "tflite/call.h"
#include "tflite/operators.h"

namespace netfold::tflite {

Subgraph::Subgraph(Progress& progress, int64_t index, Graph& graph)
    : progress_(progress),
      source_(progress.file.subgraph(index)),
      graph_(graph),
      values_(lengthOf(source_.tensors())) {}

Values Subgraph::translate(const Values& inputs) {
  if (++progress_.depth > kMaxNesting) {
    fail(ErrorCode::LimitExceeded, "subgraphs nest deeper than the limit of ", kMaxNesting);
  }
  const Ints parameters = intsOf(source_.inputs());
  if (parameters.size() != inputs.size())
    failInvalid("a subgraph of ", parameters.size(), " inputs is given ", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) bind(parameters[i], inputs[i]);
  for (const schema::Operator* op : entriesOf(source_.operators())) translate(*op);
  --progress_.depth;

  Values outputs;
  for (const int64_t index : intsOf(source_.outputs())) outputs.push_back(outputOf(index));
  return outputs;
}

void Subgraph::translate(const schema::Operator& op) {
  if (++progress_.operatorCount > kMaxNodes) {
    fail(ErrorCode::LimitExceeded, "the model has more operators than the limit of ", kMaxNodes);
  }
  const schema::OperatorCode& code = progress_.file.codeOf(op);
  const Translation* translation = findTranslation(code);
  if (translation == nullptr) fail(ErrorCode::UnsupportedOperator, "netfold lacks the operator ", describe(code));
  // TFLite's operators have no names of their own, so they go by their first output's.
  std::string source(translation->name);
  if (lengthOf(op.outputs()) > 0) {
    const int32_t first = op.outputs()->Get(0);
    const std::string name = textOf(tensor(first).name());
    source = name.empty() ? concat(source, '_', first) : name;
  }
  try {
    Call call(*this, op, translation->kind == kIgnoresScales);
    call.setSources(Sources(source));
    translation->translate(call);
  } catch (const Error& error) {
    throw error.at(translation->name, source);
  }
}

Value* Subgraph::valueOf(int64_t index) {
  const schema::Tensor& source = tensor(index);
  Value*& value = values_[static_cast<size_t>(index)];
  if (value == nullptr) value = graph_.addConstant(progress_.file.dataOf(source_, source), textOf(source.name()));
  return value;
}

Value* Subgraph::outputOf(int64_t index) {
  if (tensor(index).type() == schema::TensorType::COMPLEX64) unsupported("a complex output");
  Builder builder(graph_);
  builder.setSources(Sources(textOf(tensor(index).name())));
  return convert(builder, valueOf(index), typeOf(index));
}

void Subgraph::bind(int64_t index, Value* value) {
  const schema::Tensor& source = tensor(index);
  if (value->name.empty()) value->name = textOf(source.name());
  values_[static_cast<size_t>(index)] = value;
}

Value* convert(Builder& builder, Value* value, const ElementType& type) {
  const ElementType& current = value->type().element;
  if (current == type) return value;
  if (type.isQuantized()) {
    if (current.decoded() == DType::Float32) return builder.add(ops::Quantize(), {value}, type);
    return builder.add(ops::Reinterpret(), {convert(builder, value, type.storage())}, type);
  }
  if (!current.isQuantized()) return builder.add(ops::Cast({type.storage()}), {value});
  return convert(builder, builder.add(isFloat(type.storage()) ? ops::Dequantize() : ops::Reinterpret(), {value}), type);
}

}  // namespace netfold::tflite
