#include <array>

#include "ops/binary.h"
#include "ops/unary.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

bool holdsReals(const Value* value) { return isFloat(computedType(value)); }

template <const OpKind<ops::Clamp>& Kind, class Options>
void arithmetic(Call& call) {
  const ops::Clamp clamp = clampOf(call.options<Options>().activation());
  if (holdsReals(call.input(0))) return call.finish(Kind(clamp), call.inputs());
  call.finish(Kind(), call.inputs(), clamp);
}

template <int Low, int High>
void clip(Call& call) {
  call.finish(ops::Clip({Low, High}), call.inputs());
}

void addAll(Call& call) {
  Value* sum = call.input(0);
  for (size_t i = 1; i < call.inputCount(); ++i) sum = call.add(ops::Add(), {sum, call.input(i)});
  call.setOutput(sum);
}

void square(Call& call, Value* value) { call.finish(ops::Mul(), {value, value}); }

void floorDivide(Call& call) {
  if (isFloat(call.outputType().storage())) return call.finish(ops::Floor(), {call.add(ops::Div(), call.inputs())});
  // The multiple below a number near the lowest needs the wider type.
  const Values operands{call.wideInput(0), call.wideInput(1)};
  Value* multiple = call.add(ops::Sub(), {operands[0], call.add(ops::Mod(), operands)});
  call.setOutput(call.add(ops::Div(), {multiple, operands[1]}));
}

/// Unlike SELECT_V2, it lines a list of conditions up with the first axis.
void select(Call& call) {
  Value* condition = call.input(0);
  if (rankOf(condition) == 1 && rankOf(call.input(1)) > 1) {
    Ints shape(rankOf(call.input(1)), 1);
    shape[0] = -1;
    condition = call.reshapeTo(condition, call.ints(shape));
  }
  call.finish(ops::Where(), {condition, call.input(1), call.input(2)});
}

/// It casts what is stored, whatever that stands for.
void cast(Call& call) {
  if (call.givesComplex()) unsupported("casting to complex numbers");
  Value* x = call.storedInput(0);
  const DType to = call.outputType().storage();
  if (isFloat(x->dtype()) && (to == DType::Int8 || to == DType::UInt8)) {
    // LiteRT saturates where Cast would wrap around.
    x = call.add(ops::Clip({static_cast<float>(rangeOf(to).min), static_cast<float>(rangeOf(to).max)}), {x});
  }
  call.setOutput(convert(call, x, to));
}

void quantize(Call& call) {
  if (!holdsReals(call.input(0))) failInvalid("cannot convert ", call.input(0)->dtype(), " that has no scale");
  call.setOutput(call.input(0));
}

/// Weights stay in their encoding, since every operator reads encoded operands.
void dequantize(Call& call) {
  if (call.input(0)->constant() == nullptr || !holdsReals(call.input(0))) return quantize(call);
  call.subgraph().bind(call.outputIndex(0), call.input(0));
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"ABS", direct<ops::Abs>},
    {"ADD", arithmetic<ops::Add, schema::AddOptions>},
    {"ADD_N", addAll},
    {"BITWISE_XOR", direct<ops::BitwiseXor>},
    {"CAST", cast},
    {"CEIL", direct<ops::Ceil>},
    {"COS", direct<ops::Cos>},
    {"DENSIFY", [](Call& call) { call.setOutput(call.input(0)); }},
    {"DEQUANTIZE", dequantize},
    {"DIV", arithmetic<ops::Div, schema::DivOptions>},
    {"ELU", direct<ops::Elu>},
    {"EQUAL", direct<ops::Equal>},
    {"EXP", direct<ops::Exp>},
    {"FLOOR", direct<ops::Floor>},
    {"FLOOR_DIV", floorDivide},
    {"FLOOR_MOD", [](Call& call) { call.setOutput(call.add(ops::Mod(), {call.storedInput(0), call.storedInput(1)})); }},
    {"GELU",
     [](Call& call) { call.finish(ops::Gelu({call.options<schema::GeluOptions>().approximate()}), call.inputs()); }},
    {"GREATER", direct<ops::Greater>},
    {"GREATER_EQUAL", direct<ops::GreaterOrEqual>},
    {"HARD_SWISH", direct<ops::HardSwish>},
    {"LEAKY_RELU",
     [](Call& call) {
       call.finish(ops::LeakyRelu({call.options<schema::LeakyReluOptions>().alpha()}), call.inputs());
     }},
    {"LESS", direct<ops::Less>},
    {"LESS_EQUAL", direct<ops::LessOrEqual>},
    {"LOG", direct<ops::Log>},
    {"LOGICAL_AND", direct<ops::And>},
    {"LOGICAL_NOT", direct<ops::Not>},
    {"LOGICAL_OR", direct<ops::Or>},
    {"LOGISTIC", direct<ops::Sigmoid>},
    {"MAXIMUM", direct<ops::Max>, kIgnoresScales},
    {"MINIMUM", direct<ops::Min>, kIgnoresScales},
    {"MUL", arithmetic<ops::Mul, schema::MulOptions>},
    {"NEG", [](Call& call) { call.setOutput(call.add(ops::Neg(), {call.storedInput(0)})); }},
    {"NOT_EQUAL", [](Call& call) { call.finish(ops::Not(), {call.add(ops::Equal(), call.inputs())}); }},
    {"POW", direct<ops::Pow>},
    {"PRELU", direct<ops::PRelu>},
    {"QUANTIZE", quantize},
    {"RELU", direct<ops::Relu>},
    {"RELU6", clip<0, 6>},
    {"RELU_0_TO_1", clip<0, 1>},
    {"RELU_N1_TO_1", clip<-1, 1>},
    {"RIGHT_SHIFT", direct<ops::ShiftRight>},
    {"ROUND", direct<ops::Round>},
    {"RSQRT", [](Call& call) { call.finish(ops::Reciprocal(), {call.add(ops::Sqrt(), call.inputs())}); }},
    {"SELECT", select, kIgnoresScales},
    {"SELECT_V2", direct<ops::Where>, kIgnoresScales},
    {"SIGN", direct<ops::Sign>},
    {"SIN", direct<ops::Sin>},
    {"SQRT", direct<ops::Sqrt>},
    {"SQUARE", [](Call& call) { square(call, call.input(0)); }},
    {"SQUARED_DIFFERENCE", [](Call& call) { square(call, call.add(ops::Sub(), call.inputs())); }},
    {"SUB", arithmetic<ops::Sub, schema::SubOptions>},
    {"TANH", direct<ops::Tanh>},
});

}  // namespace

Translations elementwiseTranslations() { return kTranslations; }

}  // namespace netfold::tflite
