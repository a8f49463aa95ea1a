// Elementwise functions of one tensor.
#include "ops/unary.h"

#include <cfloat>
#include <numbers>

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

constexpr float kInfinity = ops::Clamp::kInfinity;

template <const auto& Kind>
Result ofFloats(Call& c) {
  return c.fold(Kind(), {c.floats()});
}

template <const auto& Kind>
Result ofNumbers(Call& c) {
  return c.fold(Kind(), {c.self()});
}

template <const auto& Kind>
Result rounding(Call& c) {
  return isFloat(c["self"].dtype()) ? c.fold(Kind(), {c.self()}) : c.self();
}

Value* truncated(Call& c, Value* x) {
  if (!isFloat(computedType(x))) return x;
  return c.apply(ops::Mul(), {c.apply(ops::Sign(), {x}), c.apply(ops::Floor(), {c.apply(ops::Abs(), {x})})});
}

Value* scaled(Call& c, Value* x, double factor) { return factor == 1 ? x : c.apply(ops::Mul(), {x, factor}); }

Value* isInfinite(Call& c) { return c.apply(ops::Equal(), {c.apply(ops::Abs(), {c.floats()}), kInfinity}); }

Value* clamped(Call& c, const Datum& low, const Datum& high) {
  const auto isFixed = [](const Datum& bound) { return bound.isNone() || bound.isStaticNumber(); };
  if (isFloat(c["self"].dtype()) && isFixed(low) && isFixed(high)) {
    const float most = high.isNone() ? kInfinity : static_cast<float>(high.real());
    const float least = low.isNone() ? -kInfinity : static_cast<float>(low.real());
    return c.fold(ops::Clip({std::min(least, most), most}), {c.self()});
  }
  Datum x = c["self"];
  if (!low.isNone()) x = c.call("maximum", {x, low});
  return c.read(high.isNone() ? x : c.call("minimum", {x, high}));
}

Result clamp(Call& c) { return clamped(c, c["min"], c["max"]); }

Result relu(Call& c) { return isFloat(c["self"].dtype()) ? c.fold(ops::Relu(), {c.self()}) : clamped(c, 0, {}); }

Result elu(Call& c) {
  Value* x = c.floats();
  const Op op = ops::Elu({c.real32("alpha")});
  if (c.real("input_scale") == 1) return scaled(c, c.add(op, {x}), c.real("scale"));
  Value* negative = c.add(op, {scaled(c, x, c.real("input_scale"))});
  return scaled(c, c.apply(ops::Where(), {c.apply(ops::Greater(), {x, 0}), x, negative}), c.real("scale"));
}

Result celu(Call& c) { return c.read(c.call("elu", {c["self"], c["alpha"], 1, 1 / c.real("alpha")})); }

Result gelu(Call& c) { return c.fold(ops::Gelu({c["approximate"].text() == "tanh"}), {c.floats()}); }

Result prelu(Call& c) {
  Value* x = c.floats();
  Value* slopes = c.floats("weight");
  if (c.name() == "prelu") slopes = rankOf(x) < 2 ? c.toScalar(slopes) : c.alongAxis(slopes, 1, rankOf(x));
  return c.add(ops::PRelu(), {x, slopes});
}

Result softplus(Call& c) {
  Value* x = c.floats();
  Value* steeper = scaled(c, x, c.real("beta"));
  Value* smooth = scaled(c, c.fold(ops::Softplus(), {steeper}), 1 / c.real("beta"));
  // From there on, float32 cannot tell the curve from the line.
  if (c.real("threshold") >= 15) return smooth;
  return c.apply(ops::Where(), {c.apply(ops::Greater(), {steeper, c.real("threshold")}), x, smooth});
}

Result logSigmoid(Call& c) { return c.fold(ops::Neg(), {c.fold(ops::Softplus(), {c.fold(ops::Neg(), {c.floats()})})}); }

Result threshold(Call& c) {
  Value* x = c.self();
  return c.apply(ops::Where(), {c.apply(ops::LessOrEqual(), {x, c.real("threshold")}), c.real("value"), x});
}

Result hardShrink(Call& c) {
  Value* x = c.floats();
  return c.apply(ops::Where(), {c.apply(ops::LessOrEqual(), {c.apply(ops::Abs(), {x}), c.real("lambd")}), 0, x});
}

Result softShrink(Call& c) { return c.apply(ops::Sub(), {c.floats(), clamped(c, -c.real("lambd"), c["lambd"])}); }

Result glu(Call& c) {
  const Datum halves = c.call("chunk", {c["self"], 2, c["dim"]});
  return c.add(ops::Mul(), {c.read(halves.item(0)), c.add(ops::Sigmoid(), {c.read(halves.item(1))})});
}

Result logit(Call& c) {
  Value* x = c.has("eps") ? clamped(c, c["eps"], 1 - c.real("eps")) : c.floats();
  return c.apply(ops::Log(), {c.apply(ops::Div(), {x, c.apply(ops::Sub(), {1, x})})});
}

Result nanToNum(Call& c) {
  Value* x = c.self();
  if (!isFloat(computedType(x))) return x;
  const auto replaced = [&](Value* found, std::string_view name, double otherwise, Value* rest) {
    return c.apply(ops::Where(), {found, c.has(name) ? c.real(name) : otherwise, rest});
  };
  Value* y = replaced(c.apply(ops::IsNaN(), {x}), "nan", 0, x);
  y = replaced(c.apply(ops::Equal(), {x, kInfinity}), "posinf", FLT_MAX, y);
  return replaced(c.apply(ops::Equal(), {x, -kInfinity}), "neginf", -FLT_MAX, y);
}

Result bitwiseNot(Call& c) {
  c.tracer().findType(c.variable(), DType::Bool);
  return c.fold(c["self"].dtype() == DType::Bool ? ops::Not() : ops::BitwiseNot(), {c.self()});
}

Result dropout(Call& c) {
  if (c.flag("train") && c.real("p") != 0) refuseTraining();
  return c.name() == "native_dropout" ? Datum(c.heap().list({c.call("clone", {c["self"]}), Absent{}})) : c["self"];
}

constexpr Mapping kMappings[] = {
    {"abs absolute prim::abs", "self", ofNumbers<ops::Abs>},
    {"neg negative", "self", ofNumbers<ops::Neg>},
    {"sign sgn", "self", ofNumbers<ops::Sign>},
    {"ceil", "self", rounding<ops::Ceil>},
    {"floor", "self", rounding<ops::Floor>},
    {"round", "self", rounding<ops::Round>},
    {"trunc fix", "self", [](Call& c) -> Result { return truncated(c, c.self()); }},
    {"frac", "self", [](Call& c) -> Result { return c.apply(ops::Sub(), {c.self(), truncated(c, c.self())}); }},
    {"square", "self", [](Call& c) -> Result { return c.apply(ops::Mul(), {c.self(), c.self()}); }},
    {"sqrt _sym_sqrt", "self", ofFloats<ops::Sqrt>},
    {"rsqrt", "self", [](Call& c) -> Result { return c.fold(ops::Reciprocal(), {c.fold(ops::Sqrt(), {c.floats()})}); }},
    {"reciprocal", "self", ofFloats<ops::Reciprocal>},
    {"exp", "self", ofFloats<ops::Exp>},
    {"exp2", "self", [](Call& c) -> Result { return c.apply(ops::Pow(), {2, c.floats()}); }},
    {"expm1", "self", [](Call& c) -> Result { return expm1Of(c, c.floats()); }},
    {"log", "self", ofFloats<ops::Log>},
    {"log2", "self",
     [](Call& c) -> Result { return c.apply(ops::Div(), {c.fold(ops::Log(), {c.floats()}), std::numbers::ln2}); }},
    {"log10", "self",
     [](Call& c) -> Result { return c.apply(ops::Div(), {c.fold(ops::Log(), {c.floats()}), std::numbers::ln10}); }},
    {"log1p", "self", [](Call& c) -> Result { return log1pOf(c, c.floats()); }},
    {"logit", "self eps=None", logit},
    {"erf special_erf", "self", ofFloats<ops::Erf>},
    {"erfc", "self", [](Call& c) -> Result { return c.apply(ops::Sub(), {1, c.fold(ops::Erf(), {c.floats()})}); }},
    {"sin", "self", ofFloats<ops::Sin>},
    {"cos", "self", ofFloats<ops::Cos>},
    {"tan", "self", ofFloats<ops::Tan>},
    {"asin", "self", ofFloats<ops::Asin>},
    {"acos", "self", ofFloats<ops::Acos>},
    {"atan", "self", ofFloats<ops::Atan>},
    {"sinh", "self", ofFloats<ops::Sinh>},
    {"cosh", "self", ofFloats<ops::Cosh>},
    {"tanh", "self", ofFloats<ops::Tanh>},
    {"asinh", "self", ofFloats<ops::Asinh>},
    {"acosh", "self", ofFloats<ops::Acosh>},
    {"atanh", "self", ofFloats<ops::Atanh>},
    {"isnan", "self", ofFloats<ops::IsNaN>},
    {"isinf", "self", [](Call& c) -> Result { return isInfinite(c); }},
    {"isfinite", "self",
     [](Call& c) -> Result { return c.apply(ops::Less(), {c.apply(ops::Abs(), {c.floats()}), kInfinity}); }},
    {"nan_to_num", "self nan=None posinf=None neginf=None", nanToNum},
    {"logical_not", "self", [](Call& c) -> Result { return c.fold(ops::Not(), {c.readAs(c["self"], DType::Bool)}); }},
    {"bitwise_not", "self", bitwiseNot},

    {"clamp clip", "self min=None max=None", clamp, kKeepsScale},
    {"clamp_min", "self min", clamp, kKeepsScale},
    {"clamp_max", "self max", clamp, kKeepsScale},
    {"hardtanh", "self min_val=-1 max_val=1", [](Call& c) -> Result { return clamped(c, c["min_val"], c["max_val"]); },
     kKeepsScale},
    {"relu", "self", relu, kKeepsScale},
    {"relu6", "self", [](Call& c) -> Result { return clamped(c, 0, 6); }, kKeepsScale},
    {"leaky_relu", "self negative_slope=0.01",
     [](Call& c) -> Result { return c.fold(ops::LeakyRelu({c.real32("negative_slope")}), {c.floats()}); }, kKeepsScale},
    {"prelu _prelu_kernel", "self weight", prelu},
    {"elu", "self alpha=1 scale=1 input_scale=1", elu},
    {"celu", "self alpha=1", celu},
    {"selu", "self", [](Call& c) -> Result { return seluOf(c, c.floats(), 1.6732632F, 1.050701F); }},
    {"gelu", "self approximate=none", gelu},
    {"sigmoid special_expit", "self", ofFloats<ops::Sigmoid>},
    {"hardsigmoid", "self", [](Call& c) -> Result { return c.fold(ops::HardSigmoid({1.0F / 6, 0.5F}), {c.floats()}); }},
    {"log_sigmoid", "self", logSigmoid},
    {"silu", "self", ofFloats<ops::Silu>},
    {"hardswish", "self", ofFloats<ops::HardSwish>},
    {"mish", "self", ofFloats<ops::Mish>},
    {"softplus", "self beta=1 threshold=20", softplus},
    {"threshold", "self threshold value", threshold},
    {"hardshrink", "self lambd=0.5", hardShrink},
    {"softshrink", "self lambd=0.5", softShrink},
    {"glu", "self dim=-1", glu},
    {"dropout feature_dropout alpha_dropout feature_alpha_dropout native_dropout", "self p train", dropout},
};

}  // namespace

Mappings unaryMappings() { return kMappings; }

}  // namespace netfold::torch
