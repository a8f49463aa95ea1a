#include "tflite/call.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ir/encodings.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "ops/transposed.h"
#include "ops/unary.h"

namespace netfold::tflite {
namespace {

bool differOnlyInScale(const ElementType& a, const ElementType& b) {
  return a != b && a.storage() == b.storage() && bitsOf(a.storage()) == 8 && !hasManyScales(a) && !hasManyScales(b);
}

}  // namespace

const void* Call::emptyTable() {
  // A vtable without fields, then a table that points back at it.
  alignas(4) static constexpr std::array<uint8_t, 8> kBytes{4, 0, 4, 0, 4, 0, 0, 0};
  return &kBytes[4];
}

bool Call::isComplex(size_t input) const {
  return subgraph_.tensor(inputIndex(input)).type() == schema::TensorType::COMPLEX64;
}

Value* Call::input(size_t index) {
  if (!has(index)) failInvalid("input ", index, " is missing");
  if (isComplex(index)) unsupported("a complex input to this operator");
  Value* value = subgraph_.valueOf(inputIndex(index));
  if (!ignoresScales_ || !differOnlyInScale(value->type().element, outputType())) return value;
  return convert(*this, convert(*this, value, value->dtype()), outputType());
}

Value* Call::storedInput(size_t index) {
  return convert(*this, input(index), subgraph_.typeOf(inputIndex(index)).storage());
}

Values Call::inputs() {
  Values values;
  for (size_t i = 0; i < inputCount(); ++i) values.push_back(input(i));
  return values;
}

Value* Call::complexInput(size_t index) {
  if (!isComplex(index)) failInvalid("input ", index, " must be complex");
  return subgraph_.valueOf(inputIndex(index));
}

Value* Call::wideInput(size_t index) {
  Value* value = storedInput(index);
  if (!isInteger(value->dtype())) failInvalid("input ", index, " must hold integers, not ", value->dtype());
  if (const Tensor* data = value->constant()) return constant(fromInts(DType::Int64, data->shape(), toInts(*data)));
  return value->dtype() == DType::Int64 ? value : foldSizes(ops::Cast({DType::Int64}), {value});
}

Value* Call::listInput(size_t index) {
  Value* value = wideInput(index);
  return value->type().hasRank(1) ? value : foldSizes(ops::Reshape(), {value, ints({-1})});
}

Ints Call::knownInts(size_t index, std::string_view what) {
  const Value* value = wideInput(index);
  const std::optional<Ints> values = value->constant() != nullptr ? constantInts(value) : netfold::knownInts(value);
  if (!values) unsupported("computing ", what, " while the model runs");
  return *values;
}

int64_t Call::knownInt(size_t index, std::string_view what) {
  const Ints values = knownInts(index, what);
  if (values.size() != 1) failInvalid(what, " must be one number, not ", values.size());
  return values[0];
}

void Call::setOutput(Value* value, size_t output) {
  subgraph_.bind(outputIndex(output), convert(*this, value, outputType(output)));
}

void Call::setOutputs(const Values& values) {
  if (values.size() != outputCount()) failInvalid("should have ", values.size(), " outputs, not ", outputCount());
  for (size_t i = 0; i < values.size(); ++i) setOutput(values[i], i);
}

void Call::finish(Op op, const Values& operands) {
  setOutputs(addNode(std::move(op), operands, encodingAfterMove(outputType()))->results());
}

void Call::finish(Op op, const Values& operands, const ops::Clamp& clamp) {
  if (clamp.isNone()) return finish(std::move(op), operands);
  Value* value = add(std::move(op), operands, encodingAfterMove(outputType()));
  if (isFloat(computedType(value))) return finish(ops::Clip(clamp), {value});
  value = add(ops::Max(), {value, nearestLike(value, clamp.min)});
  finish(ops::Min(), {value, nearestLike(value, clamp.max)});
}

Value* Call::move(const Op& op, const Values& operands) {
  return add(op, operands, encodingAfterMove(operands[0]->type().element));
}

Value* Call::permute(Value* value, const Ints& perm) {
  if (value->constant() != nullptr) return graph().addConstant(transposed(*value->constant(), perm), value->name);
  return transpose(value, perm, encodingAfterMove(value->type().element));
}

Value* Call::reshapeTo(Value* value, Value* shape) {
  const std::optional<Ints> sizes = netfold::knownInts(shape);
  const bool mayHoldZero = !sizes || std::find(sizes->begin(), sizes->end(), 0) != sizes->end();
  return move(ops::Reshape({.allowZero = mayHoldZero}), {value, shape});
}

Value* Call::nearestLike(const Value* value, float number) {
  return constant(fromFloats(computedType(value), {}, std::span(&number, 1)));
}

void expectRank(const Value* value, size_t rank, std::string_view what) {
  if (rankOf(value) != rank) failInvalid(what, " must have rank ", rank, ", not the shape ", knownDims(value));
}

ops::Clamp clampOf(schema::Activation activation) {
  switch (activation) {
    case schema::Activation::NONE: return {};
    case schema::Activation::RELU: return {.min = 0};
    case schema::Activation::RELU_N1_TO_1: return {-1, 1};
    case schema::Activation::RELU6: return {0, 6};
    default: unsupported("the fused activation ", quote(EnumNameActivation(activation)));
  }
}

}  // namespace netfold::tflite
