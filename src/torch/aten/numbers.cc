// Python's numbers, and what a program asks about tensors. Sizes that only a run tells go to the tensors' operators.
#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "ops/reduction.h"
#include "torch/aten/mapping.h"
#include "torch/trace/control_flow.h"

namespace netfold::torch {
namespace {

bool areStatic(const Call& c) {
  return std::ranges::all_of(c.arguments(), [](const auto& argument) { return argument.second.isStaticNumber(); });
}

Datum onTensors(Call& c) {
  Data tensors;
  for (const auto& [name, number] : c.arguments()) tensors.push_back(c.wrap(c.listOfOne(number, number.dtype())));
  return c.unwrapped(c.call(c.name(), tensors));
}

int64_t truncated(double number) {
  if (!(std::abs(number) < 0x1p63)) failInvalid(number, " is not an integer of 64 bits");
  return static_cast<int64_t>(number);
}

int64_t flooredRemainder(int64_t a, int64_t b) {
  if (b == 0) failInvalid("it divides by zero");
  const int64_t remainder = b == -1 ? 0 : a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

int64_t flooredQuotient(int64_t a, int64_t b) {
  const bool isRounded = flooredRemainder(a, b) != 0 && (a < 0) != (b < 0);
  return b == -1 ? checkedMul(a, -1) : a / b - isRounded;
}

/// `OnIntegers` may be null.
template <auto OnIntegers, auto OnReals>
Result binary(Call& c) {
  if (!areStatic(c)) return onTensors(c);
  if constexpr (!std::is_null_pointer_v<decltype(OnIntegers)>) {
    if (!c["a"].is<double>() && !c["b"].is<double>()) return Datum(OnIntegers(c.integer("a"), c.integer("b")));
  }
  return Datum(OnReals(c.real("a"), c.real("b")));
}

template <auto Function>
constexpr auto kEither = binary<Function, Function>;

template <auto Function>
Result bitwise(Call& c) {
  if (!areStatic(c)) return onTensors(c);
  const int64_t bits = Function(c.integer("a"), c.integer("b"));
  return c["a"].is<bool>() && c["b"].is<bool>() ? Datum(bits != 0) : Datum(bits);
}

Result toInteger(Call& c) {
  const Datum a = c.unwrapped(c["a"]);
  if (a.is<Symbol>()) return c.number(c.listOfOne(a));
  return Datum(a.is<double>() ? truncated(a.real()) : a.integer());
}

Result toReal(Call& c) {
  const Datum a = c.unwrapped(c["a"]);
  return a.is<Symbol>() ? c.number(c.listOfOne(a, DType::Float32)) : Datum(a.real());
}

template <double (*Round)(double)>
Result roundToInteger(Call& c) {
  if (c["a"].dtype() != DType::Float32) return c["a"];
  return areStatic(c) ? Datum(truncated(Round(c.real("a")))) : c.number(c.listOfOne(onTensors(c)));
}

template <double (*Function)(double)>
Result ofReal(Call& c) {
  return areStatic(c) ? Datum(Function(c.real("a"))) : onTensors(c);
}

Result negate(Call& c) { return c.call("mul", {c["a"], -1}); }

Result logicalNot(Call& c) { return c.call("eq", {truthOf(c.tracer(), c["a"]), false}); }

Result power(Call& c) {
  if (!areStatic(c)) return onTensors(c);
  const double result = std::pow(c.real("a"), c.real("b"));
  const bool isWhole = !c["a"].is<double>() && !c["b"].is<double>() && c.integer("b") >= 0;
  return isWhole ? Datum(truncated(result)) : Datum(result);
}

Result sum(Call& c) {
  Datum total = 0;
  for (const Datum& item : c.items("self")) total = c.call("add", {total, item});
  return total;
}

Result rangeLength(Call& c) {
  const Datum span = c.call("sub", {c["start"], c["end"]});
  return c.call("max", {c.call("neg", {c.call("floordiv", {span, c["step"]})}), 0});
}

Result rangeItem(Call& c) { return c.call("add", {c["start"], c.call("mul", {c["index"], c["step"]})}); }

Result sizes(Call& c) {
  Value* x = c.self();
  if (c.has("dim")) return c.sizeAt(x, static_cast<int64_t>(resolveAxis(c.integer("dim"), rankOf(x))));
  Data all;
  for (const int64_t axis : countingUp(0, rankOf(x))) all.push_back(c.sizeAt(x, axis));
  return Datum(c.heap().list(all));
}

Result count(Call& c) {
  return rankOf(c.self()) == 0 ? Datum(1) : c.number(c.reduce(ops::ReduceProd, c.sizes(c.self()), {0}));
}

template <auto Answer>
Result always(Call&) {
  return Datum(Answer);
}

Result nothing(Call&) { return Datum(); }

Result raise(Call& c) { throw Raised{std::string(c["message"].isText() ? c["message"].text() : "")}; }

constexpr std::string_view kTwo = "a:number b:number";

constexpr Mapping kMappings[] = {
    {"add", kTwo, binary<checkedAdd, std::plus{}>},
    {"sub", kTwo, binary<[](int64_t a, int64_t b) { return checkedAdd(a, checkedMul(b, -1)); }, std::minus{}>},
    {"mul", kTwo, binary<checkedMul, std::multiplies{}>},
    {"div truediv", kTwo, binary<nullptr, std::divides{}>},
    {"floordiv", kTwo, binary<flooredQuotient, [](double a, double b) { return std::floor(a / b); }>},
    {"remainder mod", kTwo, binary<flooredRemainder, [](double a, double b) { return a - std::floor(a / b) * b; }>},
    {"pow", kTwo, power},
    {"min prim::min sym_min", kTwo, kEither<[](auto a, auto b) { return std::min(a, b); }>},
    {"max prim::max sym_max", kTwo, kEither<[](auto a, auto b) { return std::max(a, b); }>},
    {"eq", kTwo, kEither<std::equal_to{}>},
    {"ne", kTwo, kEither<std::not_equal_to{}>},
    {"lt", kTwo, kEither<std::less{}>},
    {"le", kTwo, kEither<std::less_equal{}>},
    {"gt", kTwo, kEither<std::greater{}>},
    {"ge", kTwo, kEither<std::greater_equal{}>},
    {"__and__ and_", kTwo, bitwise<std::bit_and{}>},
    {"__or__ or_", kTwo, bitwise<std::bit_or{}>},
    {"__xor__", kTwo, bitwise<std::bit_xor{}>},
    {"__not__ sym_not", "a", logicalNot},
    {"neg", "a:number", negate},
    {"prim::abs", "a:number", [](Call& c) -> Result { return c.call("max", {c["a"], c.call("neg", {c["a"]})}); }},
    {"floor", "a:number", roundToInteger<std::floor>},
    {"ceil", "a:number", roundToInteger<std::ceil>},
    {"trunc", "a:number", roundToInteger<std::trunc>},
    {"round", "a:number", ofReal<std::nearbyint>},
    {"sqrt _sym_sqrt", "a:number", ofReal<std::sqrt>},
    {"exp", "a:number", ofReal<std::exp>},
    {"log", "a:number", ofReal<std::log>},
    {"Int IntImplicit sym_int", "a", toInteger},
    {"Float FloatImplicit sym_float", "a", toReal},
    {"Bool is_nonzero", "a", [](Call& c) -> Result { return truthOf(c.tracer(), c["a"]); }},
    {"item _local_scalar_dense ScalarImplicit", "a", [](Call& c) -> Result { return c.unwrapped(c["a"]); }},
    {"sum", "self:list", sum},
    {"__range_length", "start end step", rangeLength},
    {"__derive_index", "index start step", rangeItem},

    {"size sym_size prim::shape", "self dim=None", sizes},
    {"len", "self:tensor", [](Call& c) -> Result { return c.sizeAt(c.self(), 0); }},
    {"dim", "self", [](Call& c) -> Result { return Datum(rankOf(c.self())); }},
    {"numel sym_numel", "self", count},
    {"prim::dtype", "self", [](Call& c) -> Result { return Datum(static_cast<int>(scalarTypeOf(c["self"].dtype()))); }},
    {"is_floating_point", "self", [](Call& c) -> Result { return Datum(isFloat(c["self"].dtype())); }},
    {"prim::is_quantized", "self", [](Call& c) -> Result { return Datum(c.variable().storage->rounding.has_value()); }},
    // The model runs as it would for inference on a CPU.
    {"prim::device prim::type device", "self", [](Call&) -> Result { return Datum(std::string_view("cpu")); }},
    {"prim::layout", "self", always<0>},
    {"prim::is_cpu", "self", always<true>},
    {"prim::is_cuda prim::is_nested prim::is_sparse prim::is_meta prim::is_mkldnn prim::requires_grad is_complex "
     "is_grad_enabled is_autocast_enabled is_autocast_cpu_enabled",
     "self=None", always<false>},
    {"set_grad_enabled warn prim::Print _assert_async _assert_scalar _assert_tensor_metadata "
     "sym_constrain_range sym_constrain_range_for_size",
     "a=None b=None c=None d=None * size=None stride=None dtype=None min=None max=None", nothing},
    {"prim::RaiseException", "message type=None", raise},
};

}  // namespace

Mappings numberMappings() { return kMappings; }

}  // namespace netfold::torch
