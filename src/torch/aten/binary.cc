// Elementwise functions of several tensors or numbers, which broadcast and are promoted to one type.
#include "ops/binary.h"

#include <algorithm>
#include <numbers>

#include "ops/unary.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

Values operandsOf(Call& c) { return c.promoted({c["self"], c["other"]}); }

template <const auto& Kind>
Result plain(Call& c) {
  return c.fold(Kind(), operandsOf(c));
}

template <const auto& OfNumbers, const auto& OfBools>
Result numbersOrBools(Call& c) {
  const Values operands = operandsOf(c);
  return c.fold(operands[0]->dtype() == DType::Bool ? OfBools() : OfNumbers(), operands);
}

template <const auto& Kind>
Result logical(Call& c) {
  return c.fold(Kind(), {c.readAs(c["self"], DType::Bool), c.readAs(c["other"], DType::Bool)});
}

Datum times(Call& c, const Datum& x, const Datum& factor) {
  return factor.isStaticNumber() && factor.real() == 1 ? x : c.call("mul", {x, factor});
}

Value* sum(Call& c) {
  const Values operands = c.promoted({c["self"], times(c, c["other"], c["alpha"])});
  return c.fold(operands[0]->dtype() == DType::Bool ? ops::Or() : ops::Add(), operands);
}

Value* difference(Call& c, const Datum& a, const Datum& b) {
  return c.fold(ops::Sub(), c.promoted({a, times(c, b, c["alpha"])}));
}

Result divide(Call& c) {
  if (!c.has("rounding_mode")) return c.fold(ops::Div(), {c.floats(), c.floats("other")});
  const Values operands = operandsOf(c);
  if (c["rounding_mode"].text() == "floor") return floorQuotient(c, operands[0], operands[1]);
  return c.read(c.call("trunc", {c.wrap(c.fold(ops::Div(), operands))}));
}

Result floorDivide(Call& c) {
  const Values operands = operandsOf(c);
  return floorQuotient(c, operands[0], operands[1]);
}

Result atan2(Call& c) {
  Value* y = c.floats();
  Value* x = c.floats("other");
  const auto isNegative = [&](Value* value) { return c.apply(ops::Less(), {value, 0}); };
  Value* onAxis = c.apply(ops::Equal(), {y, 0});
  Value* angle = c.apply(ops::Atan(), {c.apply(ops::Where(), {onAxis, 0, c.apply(ops::Div(), {y, x})})});
  Value* halfTurn = c.apply(ops::Where(), {isNegative(y), -std::numbers::pi, std::numbers::pi});
  return c.apply(ops::Where(), {isNegative(x), c.apply(ops::Add(), {angle, halfTurn}), angle});
}

Result logAddExp(Call& c) {
  Value* a = c.floats();
  Value* b = c.floats("other");
  // Equal infinities have no difference.
  Value* gap = c.apply(ops::Where(), {c.apply(ops::Equal(), {a, b}), 0, c.apply(ops::Sub(), {a, b})});
  Value* excess = c.apply(ops::Softplus(), {c.apply(ops::Neg(), {c.apply(ops::Abs(), {gap})})});
  return c.apply(ops::Add(), {c.apply(ops::Max(), {a, b}), excess});
}

Result where(Call& c) {
  const Values sides = operandsOf(c);
  return c.fold(ops::Where(), {c.mask(c["condition"]), sides[0], sides[1]});
}

Result maskedFill(Call& c) {
  return c.fold(ops::Where(), {c.mask(c["mask"]), c.readAs(c["value"], c["self"].dtype()), c.self()});
}

Result lerp(Call& c) {
  Value* step = c.apply(ops::Mul(), {c.apply(ops::Sub(), {c.floats("end"), c.floats()}), c.floats("weight")});
  return c.apply(ops::Add(), {c.floats(), step});
}

Result addProduct(Call& c) {
  const Datum term = c.call(c.name() == "addcmul" ? "mul" : "div", {c["tensor1"], c["tensor2"]});
  return c.read(c.call("add", {c["self"], times(c, term, c["value"])}));
}

Result isIn(Call& c) {
  Value* candidates = c.reshape(c.tensor("test_elements"), {-1});
  const Datum matches = c.call("eq", {c.wrap(c.unsqueeze(c.tensor("elements"), {-1})), c.wrap(candidates)});
  Value* found = c.read(c.call("any", {matches, -1}));
  return c.flag("invert") ? c.fold(ops::Not(), {found}) : found;
}

/// Counts the boundaries below each element.
Result bucketize(Call& c) {
  const Datum passed = c.call(c.flag("right") ? "ge" : "gt", {c.wrap(c.unsqueeze(c.self(), {-1})), c["boundaries"]});
  return c.reduce(ops::ReduceSum, c.readAs(passed, c.flag("out_int32") ? DType::Int32 : DType::Int64), {-1}, false);
}

constexpr std::string_view kTwo = "self other";
constexpr std::string_view kScaled = "self other alpha=1";

constexpr Mapping kMappings[] = {
    {"add", kScaled, [](Call& c) -> Result { return sum(c); }},
    {"_add_relu", kScaled, [](Call& c) -> Result { return c.add(ops::Relu(), {sum(c)}); }},
    {"sub subtract", kScaled, [](Call& c) -> Result { return difference(c, c["self"], c["other"]); }},
    {"rsub", kScaled, [](Call& c) -> Result { return difference(c, c["other"], c["self"]); }},
    {"mul multiply", kTwo, numbersOrBools<ops::Mul, ops::And>},
    {"div divide true_divide truediv", "self other * rounding_mode=None", divide},
    {"floor_divide floordiv", kTwo, floorDivide},
    {"remainder mod", kTwo, plain<ops::Mod>},
    {"fmod", kTwo, [](Call& c) -> Result { return c.fold(ops::Mod({.fmod = true}), operandsOf(c)); }},
    {"pow", kTwo, plain<ops::Pow>},
    {"atan2", kTwo, atan2},
    {"logaddexp", kTwo, logAddExp},
    {"maximum", kTwo, numbersOrBools<ops::Max, ops::Or>},
    {"minimum", kTwo, numbersOrBools<ops::Min, ops::And>},
    {"max prim::max sym_max", "self other:tensor", numbersOrBools<ops::Max, ops::Or>},
    {"min prim::min sym_min", "self other:tensor", numbersOrBools<ops::Min, ops::And>},
    {"eq", kTwo, plain<ops::Equal>},
    {"ne not_equal", kTwo, [](Call& c) -> Result { return c.fold(ops::Not(), {c.fold(ops::Equal(), operandsOf(c))}); }},
    {"lt less", kTwo, plain<ops::Less>},
    {"le less_equal", kTwo, plain<ops::LessOrEqual>},
    {"gt greater", kTwo, plain<ops::Greater>},
    {"ge greater_equal", kTwo, plain<ops::GreaterOrEqual>},
    {"logical_and", kTwo, logical<ops::And>},
    {"logical_or", kTwo, logical<ops::Or>},
    {"logical_xor", kTwo, logical<ops::Xor>},
    {"bitwise_and __and__ and_", kTwo, numbersOrBools<ops::BitwiseAnd, ops::And>},
    {"bitwise_or __or__ or_", kTwo, numbersOrBools<ops::BitwiseOr, ops::Or>},
    {"bitwise_xor __xor__", kTwo, numbersOrBools<ops::BitwiseXor, ops::Xor>},
    {"__iand__", kTwo, [](Call& c) -> Result { return c.call("bitwise_and_", {c["self"], c["other"]}); }},
    {"__ior__", kTwo, [](Call& c) -> Result { return c.call("bitwise_or_", {c["self"], c["other"]}); }},
    {"bitwise_left_shift __lshift__", kTwo, plain<ops::ShiftLeft>},
    {"bitwise_right_shift __rshift__", kTwo, plain<ops::ShiftRight>},
    {"where", "condition self other", where},
    {"masked_fill", "self mask value", maskedFill},
    {"lerp", "self end weight", lerp},
    {"addcmul addcdiv", "self tensor1 tensor2 value=1", addProduct},
    {"isin", "elements test_elements * assume_unique=False invert=False", isIn},
    {"bucketize", "self boundaries * out_int32=False right=False", bucketize},
};

bool isNeverNegative(const Value* value) {
  const std::optional<Dims>& elements = value->info().elements;
  return elements && std::ranges::all_of(*elements, [](const Dim& element) { return element.isAtLeast(0); });
}

}  // namespace

/// The remainder goes first, so that the division is exact.
Value* floorQuotient(Call& c, Value* a, Value* b) {
  if (isNeverNegative(a) && isNeverNegative(b)) return c.fold(ops::Div(), {a, b});
  Value* quotient = c.fold(ops::Div(), {c.fold(ops::Sub(), {a, c.fold(ops::Mod(), {a, b})}), b});
  return isFloat(computedType(a)) ? c.fold(ops::Round(), {quotient}) : quotient;
}

Mappings binaryMappings() { return kMappings; }

}  // namespace netfold::torch
