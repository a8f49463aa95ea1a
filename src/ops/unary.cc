#include "ops/unary.h"

#include <numbers>

#include "ops/arithmetic.h"
#include "ops/define.h"

namespace netfold::ops {
namespace {

void inferFloats(ShapeContext& context) {
  context.expectFloats();
  context.addResult(DType::Float32, context.dims(0));
}

void inferNumbers(ShapeContext& context) {
  context.expectType(0, context.dtype(0) != DType::Bool);
  context.addResult(context.dtype(0), context.dims(0));
}

/// Adds the result of an operator that gives `offset - x`, and follows its elements.
void addReflected(ShapeContext& context, int64_t offset) {
  std::optional<Dims> elements = context.elements(0);
  if (elements) {
    for (Dim& element : *elements) element = offset - element;
  }
  context.addResult(context.dtype(0), context.dims(0), std::move(elements));
}

void inferNeg(ShapeContext& context) {
  context.expectType(0, context.dtype(0) != DType::Bool);
  addReflected(context, 0);
}

void inferNot(ShapeContext& context) {
  context.expectType(0, context.dtype(0) == DType::Bool);
  addReflected(context, 1);
}

void inferBitwiseNot(ShapeContext& context) {
  context.expectType(0, isInteger(context.dtype(0)));
  addReflected(context, -1);
}

void inferIsNaN(ShapeContext& context) {
  context.expectFloats();
  context.addResult(DType::Bool, context.dims(0));
}

template <class Function>
void mapFloats(KernelContext& context, Function function) {
  const Array& x = context.operand(0);
  std::transform(x.floats(), x.floats() + x.count, context.result().floats(), function);
}

void mapIntegers(KernelContext& context, int64_t (*function)(int64_t)) {
  const Array& x = context.operand(0);
  for (size_t i = 0; i < x.count; ++i) context.result().setInteger(i, function(x.integer(i)));
}

/// Functions that cost far more than a call share one loop.
[[gnu::noinline]] void callOnFloats(KernelContext& context, float (*function)(float)) { mapFloats(context, function); }

template <float (*Function)(float)>
void runCostly(KernelContext& context) {
  callOnFloats(context, Function);
}

template <auto Function>
void runFloats(KernelContext& context) {
  mapFloats(context, Function);
}

template <auto Function>
void runIntegers(KernelContext& context) {
  mapIntegers(context, Function);
}

template <auto Function>
void runNumbers(KernelContext& context) {
  context.operand(0).holdsFloats() ? mapFloats(context, Function) : mapIntegers(context, Function);
}

constexpr auto kNegate = []<class T>(T x) -> T { return scalar::negate(x); };
constexpr auto kAbs = []<class T>(T x) -> T { return x < 0 ? scalar::negate(x) : x + 0; };
constexpr auto kSign = []<class T>(T x) -> T { return x > 0 ? 1 : x < 0 ? -1 : x; };
constexpr auto kRelu = []<class T>(T x) -> T { return std::max<T>(x, 0); };
constexpr auto kHardSwish = [](float x) { return x * Clamp{0, 1}(x / 6 + 0.5F); };

float softplus(float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); }
float mish(float x) { return x * std::tanh(softplus(x)); }
float silu(float x) { return x * scalar::sigmoid(x); }
float gelu(float x) { return 0.5F * x * std::erfc(-x / std::numbers::sqrt2_v<float>); }

float tanhGelu(float x) {
  constexpr float kRootOfTwoOverPi = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return x * scalar::sigmoid(2 * kRootOfTwoOverPi * (x + 0.044715F * x * x * x));
}

void runIsNaN(KernelContext& context) {
  const Array& x = context.operand(0);
  std::transform(x.floats(), x.floats() + x.count, context.result().address(0), [](float v) { return std::isnan(v); });
}

void runClip(const Clamp& clamp, KernelContext& context) { mapFloats(context, clamp); }

void runLeakyRelu(const AlphaAttrs& attrs, KernelContext& context) {
  mapFloats(context, [alpha = attrs.alpha](float x) { return x < 0 ? alpha * x : x; });
}

void runElu(const AlphaAttrs& attrs, KernelContext& context) {
  mapFloats(context, [alpha = attrs.alpha](float x) { return x < 0 ? alpha * std::expm1(x) : x; });
}

void runHardSigmoid(const HardSigmoidAttrs& attrs, KernelContext& context) {
  mapFloats(context, [attrs](float x) { return Clamp{0, 1}(attrs.alpha * x + attrs.beta); });
}

void runGelu(const GeluAttrs& attrs, KernelContext& context) {
  callOnFloats(context, attrs.approximate ? tanhGelu : gelu);
}

template <auto Kernel, auto ShapeRule = inferFloats, class Attrs = NoAttrs>
constexpr OpKind<Attrs> unary(std::string_view name) {
  return define<Attrs, ShapeRule, Kernel>(name, {1}, kElementwise);
}

}  // namespace

constinit const OpKind<NoAttrs> Abs = unary<runNumbers<kAbs>, inferNumbers>("Abs");
constinit const OpKind<NoAttrs> Neg = unary<runNumbers<kNegate>, inferNeg>("Neg");
constinit const OpKind<NoAttrs> Sign = unary<runNumbers<kSign>, inferNumbers>("Sign");
constinit const OpKind<NoAttrs> Relu = unary<runNumbers<kRelu>, inferNumbers>("Relu");
constinit const OpKind<NoAttrs> Ceil = unary<runFloats<[](float x) { return std::ceil(x); }>>("Ceil");
constinit const OpKind<NoAttrs> Floor = unary<runFloats<[](float x) { return std::floor(x); }>>("Floor");
constinit const OpKind<NoAttrs> Round = unary<runFloats<[](float x) { return std::nearbyint(x); }>>("Round");
constinit const OpKind<NoAttrs> Sqrt = unary<runFloats<[](float x) { return std::sqrt(x); }>>("Sqrt");
constinit const OpKind<NoAttrs> Reciprocal = unary<runFloats<[](float x) { return 1 / x; }>>("Reciprocal");
constinit const OpKind<NoAttrs> Exp = unary<runCostly<expf>>("Exp");
constinit const OpKind<NoAttrs> Log = unary<runCostly<logf>>("Log");
constinit const OpKind<NoAttrs> Erf = unary<runCostly<erff>>("Erf");
constinit const OpKind<NoAttrs> Sin = unary<runCostly<sinf>>("Sin");
constinit const OpKind<NoAttrs> Cos = unary<runCostly<cosf>>("Cos");
constinit const OpKind<NoAttrs> Tan = unary<runCostly<tanf>>("Tan");
constinit const OpKind<NoAttrs> Asin = unary<runCostly<asinf>>("Asin");
constinit const OpKind<NoAttrs> Acos = unary<runCostly<acosf>>("Acos");
constinit const OpKind<NoAttrs> Atan = unary<runCostly<atanf>>("Atan");
constinit const OpKind<NoAttrs> Sinh = unary<runCostly<sinhf>>("Sinh");
constinit const OpKind<NoAttrs> Cosh = unary<runCostly<coshf>>("Cosh");
constinit const OpKind<NoAttrs> Tanh = unary<runCostly<tanhf>>("Tanh");
constinit const OpKind<NoAttrs> Asinh = unary<runCostly<asinhf>>("Asinh");
constinit const OpKind<NoAttrs> Acosh = unary<runCostly<acoshf>>("Acosh");
constinit const OpKind<NoAttrs> Atanh = unary<runCostly<atanhf>>("Atanh");
constinit const OpKind<NoAttrs> Not = unary<runIntegers<[](int64_t x) { return 1 - x; }>, inferNot>("Not");
constinit const OpKind<NoAttrs> BitwiseNot =
    unary<runIntegers<[](int64_t x) { return ~x; }>, inferBitwiseNot>("BitwiseNot");
constinit const OpKind<NoAttrs> IsNaN = unary<runIsNaN, inferIsNaN>("IsNaN");
constinit const OpKind<NoAttrs> Sigmoid = unary<runCostly<scalar::sigmoid>>("Sigmoid");
constinit const OpKind<NoAttrs> HardSwish = unary<runFloats<kHardSwish>>("HardSwish");
constinit const OpKind<NoAttrs> Softplus = unary<runCostly<softplus>>("Softplus");
constinit const OpKind<NoAttrs> Mish = unary<runCostly<mish>>("Mish");
constinit const OpKind<NoAttrs> Silu = unary<runCostly<silu>>("Silu");
constinit const OpKind<Clamp> Clip = unary<runClip, inferFloats, Clamp>("Clip");
constinit const OpKind<AlphaAttrs> LeakyRelu = unary<runLeakyRelu, inferFloats, AlphaAttrs>("LeakyRelu");
constinit const OpKind<AlphaAttrs> Elu = unary<runElu, inferFloats, AlphaAttrs>("Elu");
constinit const OpKind<HardSigmoidAttrs> HardSigmoid =
    unary<runHardSigmoid, inferFloats, HardSigmoidAttrs>("HardSigmoid");
constinit const OpKind<GeluAttrs> Gelu = unary<runGelu, inferFloats, GeluAttrs>("Gelu");

}  // namespace netfold::ops
