#include <cmath>

#include "base/encoding.h"
#include "onnx/import/doubles.h"
#include "onnx/import/tensors.h"
#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

constexpr float kInfinity = ops::Clamp::kInfinity;

template <Value* (*Lowering)(Emitter&, Value*)>
Results unary(Context& c) {
  return Lowering(c, c.input(0));
}

Value* chain(Context& c, const Op& op) {
  Value* result = c.input(0);
  for (Value* next : c.inputs(1)) result = c.add(op, {result, next});
  return result;
}

template <const auto& Kind>
Results variadic(Context& c) {
  return chain(c, Kind());
}

Results mean(Context& c) { return c.apply(ops::Div(), {chain(c, ops::Add()), c.inputCount()}); }

Results power(Context& c) {
  Value* base = c.input(0);
  Value* exponent = c.input(1);
  const DType dtype = computedType(base);
  if (isFloat(dtype) || !isFloat(computedType(exponent))) return c.add(ops::Pow(), {base, c.cast(exponent, dtype)});
  // A whole exponent takes the integer path, since float32 cannot hold every power.
  Value* isWhole = c.apply(ops::Equal(), {c.apply(ops::Floor(), {c.apply(ops::Abs(), {exponent})}), exponent});
  Value* whole = c.apply(ops::Pow(), {base, c.cast(c.apply(ops::Where(), {isWhole, exponent, 0}), dtype)});
  Value* other = c.cast(c.apply(ops::Pow(), {c.cast(base, DType::Float32), exponent}), dtype);
  return c.add(ops::Where(), {isWhole, whole, other});
}

Results modulo(Context& c) { return c.add(ops::Mod({c.flag("fmod")}), c.inputs()); }

Results bitShift(Context& c) {
  c.required("direction", AttributeType::String);
  const bool left = c.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
  return c.add(left ? ops::ShiftLeft() : ops::ShiftRight(), c.inputs());
}

Results clip(Context& c) {
  Value* x = c.input(0);
  if (c.opset() < 11) return c.add(ops::Clip({c.real("min", -kInfinity), c.real("max", kInfinity)}), {x});
  Value* low = c.optionalInput(1);
  Value* high = c.optionalInput(2);
  const auto isFixed = [&](const Value* bound) {
    return bound == nullptr || (c.known().isKnown(bound) && hasCount(bound, 1));
  };
  if (isFloat(computedType(x)) && isFixed(low) && isFixed(high)) {
    const auto read = [&](Value* bound, float none) { return bound ? toFloats(*c.known().evaluate(bound))[0] : none; };
    return c.add(ops::Clip({read(low, -kInfinity), read(high, kInfinity)}), {x});
  }
  if (low != nullptr) x = c.add(ops::Max(), {x, c.toScalar(low)});
  return high != nullptr ? c.add(ops::Min(), {x, c.toScalar(high)}) : x;
}

Results relu(Context& c) {
  Value* x = c.input(0);
  return isFloat(computedType(x)) ? c.add(ops::Relu(), {x}) : c.apply(ops::Max(), {x, 0});
}

Results parametricRelu(Context& c) {
  Value* x = c.input(0);
  if (isFloat(computedType(x))) return c.add(ops::PRelu(), c.inputs());
  // onnxruntime could not run the export of one on integers.
  return c.apply(ops::Where(), {c.apply(ops::Less(), {x, 0}), c.add(ops::Mul(), c.inputs()), x});
}

Results leakyRelu(Context& c) { return c.add(ops::LeakyRelu({c.real("alpha", 0.01F)}), c.inputs()); }
Results elu(Context& c) { return c.add(ops::Elu({c.real("alpha", 1)}), c.inputs()); }

Results hardSigmoid(Context& c) {
  return c.add(ops::HardSigmoid({c.real("alpha", 0.2F), c.real("beta", 0.5F)}), c.inputs());
}

Results selu(Context& c) { return seluOf(c, c.input(0), c.real("alpha", 1.67326319F), c.real("gamma", 1.05070102F)); }

Results celu(Context& c) {
  const float alpha = c.real("alpha", 1);
  if (!(alpha > 0)) refuse("alpha = ", alpha, " is not supported, only a positive one");
  if (alpha == 1) return c.add(ops::Elu(), c.inputs());
  return c.apply(ops::Mul(), {c.add(ops::Elu(), {c.apply(ops::Div(), {c.input(0), alpha})}), alpha});
}

Value* geluOf(Context& c, Value* x) {
  return c.add(ops::Gelu({c.choice<bool>("approximate", {{"none", false}, {"tanh", true}})}), {x});
}

Value* swishOf(Context& c, Value* x, float defaultAlpha = 1) {
  const float alpha = c.real("alpha", defaultAlpha);
  if (alpha == 1) return c.add(ops::Silu(), {x});
  return c.add(ops::Mul(), {x, c.add(ops::Sigmoid(), {c.apply(ops::Mul(), {x, alpha})})});
}

Results gelu(Context& c) { return geluOf(c, c.input(0)); }
Results geGlu(Context& c) { return c.add(ops::Mul(), {geluOf(c, c.input(0)), c.input(1)}); }
Results swish(Context& c) { return swishOf(c, c.input(0)); }
Results swiGlu(Context& c) { return c.add(ops::Mul(), {swishOf(c, c.input(0)), c.input(1)}); }
Results quickGelu(Context& c) { return swishOf(c, c.input(0), 1.702F); }

Results thresholdedRelu(Context& c) { return thresholded(c, c.input(0), c.real("alpha", 1)); }

Results shrink(Context& c) {
  Value* x = c.input(0);
  const float bias = c.real("bias", 0);
  const float limit = c.real("lambd", 0.5F);
  Value* above = c.apply(ops::Where(), {c.apply(ops::Greater(), {x, limit}), c.apply(ops::Sub(), {x, bias}), 0});
  return c.apply(ops::Where(), {c.apply(ops::Less(), {x, -limit}), c.apply(ops::Add(), {x, bias}), above});
}

Results isInf(Context& c) {
  Value* x = c.input(0);
  const bool negative = c.flag("detect_negative", true);
  const bool positive = c.flag("detect_positive", true);
  if (negative && positive) return c.apply(ops::Equal(), {c.apply(ops::Abs(), {x}), kInfinity});
  if (!negative && !positive) return c.apply(ops::Greater(), {x, kInfinity});
  return c.apply(ops::Equal(), {x, positive ? kInfinity : -kInfinity});
}

Binding castTo(Context& c, DataType to) {
  // These attributes matter only for 8-bit floats, which are refused below.
  c.ignore({"saturate", "round_mode"});
  Value* x = c.input(0);
  if (c.binding(0).declared == DataType::String) {
    if (to != DataType::String) refuse("strings cannot be cast to numbers");
    return c.binding(0);
  }
  if (to == DataType::Double) return castToDouble(c, c.binding(0));
  const DType dtype = supportedType(to, "its result");
  if (c.binding(0).declared == DataType::Double) return {castFromDouble(c, c.binding(0), dtype), to};
  if (computedType(x) == dtype || x->type().element == dtype) return {x, to};
  return {c.add(ops::Cast({dtype}), {x->type().element.isQuantized() ? c.decode(x) : x}), to};
}

Results cast(Context& c) { return castTo(c, static_cast<DataType>(c.integer("to"))); }
Results castLike(Context& c) { return castTo(c, c.binding(1).declared); }

/// Naming the result makes the Identity node.
Results identity(Context& c) { return c.binding(0); }

// Those that are just our operator of the same name need no row: see mapping.cc.
constexpr Mapping kMappings[] = {
    {"BitShift", bitShift},
    {"Cast", cast, "To a type that netfold lacks, other than double"},
    {"CastLike", castLike, "As Cast"},
    {"Celu", celu, "An alpha that is not positive"},
    {"Clip", clip},
    {"Elu", elu},
    {"Expm1", unary<expm1Of>},
    {"GeGLU", geGlu},
    {"Gelu", gelu},
    {"HardSigmoid", hardSigmoid},
    {"Identity", identity},
    {"IsInf", isInf},
    {"LeakyRelu", leakyRelu},
    {"Log1p", unary<log1pOf>},
    {"Max", variadic<ops::Max>},
    {"Mean", mean},
    {"Min", variadic<ops::Min>},
    {"Mod", modulo},
    {"PRelu", parametricRelu},
    {"Pow", power},
    {"Relu", relu},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Softsign", unary<softsignOf>},
    {"Sum", variadic<ops::Add>},
    {"SwiGLU", swiGlu},
    {"Swish", swish},
    {"ThresholdedRelu", thresholdedRelu},
    {"com.microsoft.Gelu", gelu},
    {"com.microsoft.QuickGelu", quickGelu},
};

}  // namespace

Mappings elementwiseMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
