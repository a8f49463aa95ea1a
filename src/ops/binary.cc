#include "ops/binary.h"

#include <functional>

#include "ops/arithmetic.h"
#include "ops/define.h"
#include "ops/float_rows.h"
#include "ops/walk.h"

namespace netfold::ops {
namespace {

/// One operator on each kind of element.
struct Function {
  enum class Types : uint8_t { Numbers, Integers, Bools, Compares };

  Types types;
  FloatRowFunction floats;
  scalar::IntegerFunction integers;
  /// On elements of which at least one is not static. Null if nothing is known then.
  Dim (*symbols)(const Dim&, const Dim&) = nullptr;
  bool divides = false;
};
using enum Function::Types;

int64_t divide(int64_t a, int64_t b) { return b == -1 ? scalar::negate(a) : a / b; }
int64_t truncatedRemainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }
float truncatedFloatRemainder(float a, float b) { return std::fmod(a, b); }

template <class T, T (*Truncated)(T, T)>
T flooredRemainder(T a, T b) {
  const T remainder = Truncated(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

int64_t integerPower(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t power = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) power = scalar::multiply(power, base);
    base = scalar::multiply(base, base);
  }
  return power;
}

float floatPower(float base, float exponent) { return exponent == 2 ? base * base : std::pow(base, exponent); }

int64_t shiftLeft(int64_t a, int64_t bits) {
  return bits < 0 || bits > 63 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(a) << bits);
}
int64_t shiftRight(int64_t a, int64_t bits) { return a >> (bits < 0 || bits > 63 ? 63 : bits); }

template <class T>
T prelu(T x, T slope) {
  return x < 0 ? scalar::multiply(x, slope) : x;
}

Dim verdict(bool isTrue, bool isFalse) { return isTrue ? 1 : isFalse ? 0 : Dim::unknown(); }
Dim isLess(const Dim& a, const Dim& b) { return verdict((b - a).isAtLeast(1), (a - b).isAtLeast(0)); }

/// Integer division truncates, which is the floor if nothing is negative or nothing remains.
Dim quotientOf(const Dim& a, const Dim& b) {
  const Dim quotient = floorDiv(a, b);
  return (a.isAtLeast(0) && b.isAtLeast(0)) || quotient * b == a ? quotient : Dim::unknown();
}
Dim remainderOf(const Dim& a, const Dim& b) { return a - quotientOf(a, b) * b; }

template <auto Compare>
constexpr Function comparison(Dim (*symbols)(const Dim&, const Dim&)) {
  return {Compares, floatRow<Compare>, [](int64_t a, int64_t b) -> int64_t { return Compare(a, b); }, symbols};
}

using Symbol = const Dim&;
constexpr Function kAdd{Numbers, floatRow<scalar::add<float>>, scalar::add, [](Symbol a, Symbol b) { return a + b; }};
constexpr Function kSub{Numbers, floatRow<scalar::subtract<float>>, scalar::subtract,
                        [](Symbol a, Symbol b) { return a - b; }};
constexpr Function kMul{Numbers, floatRow<scalar::multiply<float>>, scalar::multiply,
                        [](Symbol a, Symbol b) { return a * b; }};
constexpr Function kDiv{Numbers, floatRow<std::divides<float>{}>, divide, quotientOf, true};
constexpr Function kPow{Numbers, floatRow<floatPower>, integerPower};
constexpr Function kMin{Numbers, floatRow<scalar::smaller<float>>, scalar::smaller,
                        [](Symbol a, Symbol b) { return minimum(a, b); }};
constexpr Function kMax{Numbers, floatRow<scalar::larger<float>>, scalar::larger,
                        [](Symbol a, Symbol b) { return maximum(a, b); }};
constexpr Function kPRelu{Numbers, floatRow<prelu<float>>, prelu};
constexpr Function kTruncatedMod{Numbers, floatRow<truncatedFloatRemainder>, truncatedRemainder, remainderOf, true};
constexpr Function kFlooredMod{Numbers, floatRow<flooredRemainder<float, truncatedFloatRemainder>>,
                               flooredRemainder<int64_t, truncatedRemainder>,
                               [](Symbol a, Symbol b) { return a - floorDiv(a, b) * b; }, true};

constexpr Function kEqual =
    comparison<std::equal_to{}>([](Symbol a, Symbol b) { return verdict(a == b, a.neverEquals(b)); });
constexpr Function kLess = comparison<std::less{}>(isLess);
constexpr Function kLessOrEqual = comparison<std::less_equal{}>([](Symbol a, Symbol b) { return 1 - isLess(b, a); });
constexpr Function kGreater = comparison<std::greater{}>([](Symbol a, Symbol b) { return isLess(b, a); });
constexpr Function kGreaterOrEqual =
    comparison<std::greater_equal{}>([](Symbol a, Symbol b) { return 1 - isLess(a, b); });

constexpr Function kBitwiseAnd{Integers, nullptr, [](int64_t a, int64_t b) { return a & b; }};
constexpr Function kBitwiseOr{Integers, nullptr, [](int64_t a, int64_t b) { return a | b; }};
constexpr Function kBitwiseXor{Integers, nullptr, [](int64_t a, int64_t b) { return a ^ b; }};
constexpr Function kShiftLeft{Integers, nullptr, shiftLeft};
constexpr Function kShiftRight{Integers, nullptr, shiftRight};
constexpr Function kAnd{Bools, nullptr, kBitwiseAnd.integers, kMul.symbols};
constexpr Function kOr{Bools, nullptr, kBitwiseOr.integers,
                       [](Symbol a, Symbol b) { return verdict(a == 1 || b == 1, false); }};
constexpr Function kXor{Bools, nullptr, kBitwiseXor.integers};

/// An operand's elements, broadcast to the result's sizes.
std::optional<Dims> spreadElements(const ShapeContext& context, size_t operand, const std::optional<Dims>& dims) {
  const std::optional<Shape> shape = followedShapeOf(dims);
  const std::optional<Dims> elements = context.elements(operand);
  if (!shape || !elements) return std::nullopt;
  const Strides strides = stridesOf(*staticShapeOf(*context.dims(operand)), shape->rank());
  Dims spread(shape->count());
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = (*elements)[offsetOf(i, *shape, strides)];
  return spread;
}

Dim combine(const Function& function, const Dim& a, const Dim& b) {
  if (function.divides && b == 0) return Dim::unknown();
  if (a.isStatic() && b.isStatic()) return function.integers(a.value(), b.value());
  return function.symbols != nullptr ? function.symbols(a, b) : Dim::unknown();
}

void infer(const Function& function, const Clamp& clamp, ShapeContext& context) {
  const DType dtype = context.commonDType();
  const bool isBool = dtype == DType::Bool;
  context.expectType(0, function.types == Integers ? isInteger(dtype)
                                                   : function.types == Compares || isBool == (function.types == Bools));
  if (!clamp.isNone() && dtype != DType::Float32) reject("only floats take a clamp, not ", dtype);

  const std::optional<Dims> dims = broadcastDims(context.dims(0), context.dims(1));
  const std::optional<Dims> a = spreadElements(context, 0, dims);
  const std::optional<Dims> b = spreadElements(context, 1, dims);
  std::optional<Dims> elements;
  if (a && b) {
    elements.emplace();
    for (size_t i = 0; i < a->size(); ++i) elements->push_back(combine(function, (*a)[i], (*b)[i]));
  }
  context.addResult(function.types == Compares ? DType::Bool : dtype, dims, std::move(elements));
}

void run(const Function& function, const Clamp& clamp, KernelContext& context) {
  const Array& a = context.operand(0);
  const Array& b = context.operand(1);
  const Array& y = context.result();
  if (a.holdsFloats()) {
    broadcastFloats(a, b, y, function.floats);
    return clampAll(y, clamp);
  }
  for (Walk walk(y.shape, stridesOf(a.shape, y.rank()), stridesOf(b.shape, y.rank())); !walk.isDone(); walk.nextRow()) {
    for (size_t i = 0; i < walk.rowLength(); ++i) {
      const int64_t right = b.integer(walk.at(1, i));
      if (function.divides && right == 0) fail(ErrorCode::InvalidInput, "an integer is divided by zero");
      y.setInteger(walk.position() + i, function.integers(a.integer(walk.at(0, i)), right));
    }
  }
}

template <const Function& F>
constexpr OpKind<Clamp> clamped(std::string_view name, uint16_t traits = 0) {
  return define<Clamp, [](const Clamp& clamp, ShapeContext& context) { infer(F, clamp, context); },
                [](const Clamp& clamp, KernelContext& context) { run(F, clamp, context); }>(name, {2},
                                                                                            kElementwise | traits);
}

template <const Function& F>
constexpr OpKind<NoAttrs> plain(std::string_view name, uint16_t traits = 0) {
  return define<NoAttrs, [](ShapeContext& context) { infer(F, {}, context); },
                [](KernelContext& context) { run(F, {}, context); }>(name, {2}, kElementwise | traits);
}

const Function& functionOf(const ModAttrs& attrs) { return attrs.fmod ? kTruncatedMod : kFlooredMod; }
void inferMod(const ModAttrs& attrs, ShapeContext& context) { infer(functionOf(attrs), {}, context); }
void runMod(const ModAttrs& attrs, KernelContext& context) { run(functionOf(attrs), {}, context); }

void inferWhere(ShapeContext& context) {
  if (context.dtype(0) != DType::Bool) reject("the condition must be bool, not ", context.dtype(0));
  const std::optional<Dims> dims = broadcastDims(context.dims(0), broadcastDims(context.dims(1), context.dims(2)));
  std::optional<Dims> elements = spreadElements(context, 0, dims);
  const std::optional<Dims> ifTrue = spreadElements(context, 1, dims);
  const std::optional<Dims> ifFalse = spreadElements(context, 2, dims);
  if (!elements || !ifTrue || !ifFalse) return context.addResult(context.commonDType(1), dims);
  for (size_t i = 0; i < elements->size(); ++i) {
    Dim& element = (*elements)[i];
    const bool isDecided = element.isStatic() || (*ifTrue)[i] == (*ifFalse)[i];
    element = !isDecided ? Dim::unknown() : element == 0 ? (*ifFalse)[i] : (*ifTrue)[i];
  }
  context.addResult(context.commonDType(1), dims, std::move(elements));
}

void runWhere(KernelContext& context) {
  const Array& y = context.result();
  const auto strides = [&](size_t operand) { return stridesOf(context.operand(operand).shape, y.rank()); };
  const uint8_t* conditions = context.operand(0).address(0);
  for (Walk walk(y.shape, strides(0), strides(1), strides(2)); !walk.isDone(); walk.nextRow()) {
    for (size_t i = 0; i < walk.rowLength(); ++i) {
      const size_t chosen = conditions[walk.at(0, i)] != 0 ? 1 : 2;
      copyBytes(y.address(walk.position() + i), context.operand(chosen).address(walk.at(chosen, i)), y.elementSize);
    }
  }
}

}  // namespace

constinit const OpKind<Clamp> Add = clamped<kAdd>("Add", kCommutative);
constinit const OpKind<Clamp> Sub = clamped<kSub>("Sub");
constinit const OpKind<Clamp> Mul = clamped<kMul>("Mul", kCommutative);
constinit const OpKind<Clamp> Div = clamped<kDiv>("Div");
constinit const OpKind<Clamp> Pow = clamped<kPow>("Pow");
constinit const OpKind<Clamp> Min = clamped<kMin>("Min", kCommutative);
constinit const OpKind<Clamp> Max = clamped<kMax>("Max", kCommutative);
constinit const OpKind<NoAttrs> PRelu = plain<kPRelu>("PRelu");
constinit const OpKind<NoAttrs> Equal = plain<kEqual>("Equal", kCommutative);
constinit const OpKind<NoAttrs> Less = plain<kLess>("Less");
constinit const OpKind<NoAttrs> LessOrEqual = plain<kLessOrEqual>("LessOrEqual");
constinit const OpKind<NoAttrs> Greater = plain<kGreater>("Greater");
constinit const OpKind<NoAttrs> GreaterOrEqual = plain<kGreaterOrEqual>("GreaterOrEqual");
constinit const OpKind<NoAttrs> And = plain<kAnd>("And", kCommutative);
constinit const OpKind<NoAttrs> Or = plain<kOr>("Or", kCommutative);
constinit const OpKind<NoAttrs> Xor = plain<kXor>("Xor", kCommutative);
constinit const OpKind<NoAttrs> BitwiseAnd = plain<kBitwiseAnd>("BitwiseAnd", kCommutative);
constinit const OpKind<NoAttrs> BitwiseOr = plain<kBitwiseOr>("BitwiseOr", kCommutative);
constinit const OpKind<NoAttrs> BitwiseXor = plain<kBitwiseXor>("BitwiseXor", kCommutative);
constinit const OpKind<NoAttrs> ShiftLeft = plain<kShiftLeft>("ShiftLeft");
constinit const OpKind<NoAttrs> ShiftRight = plain<kShiftRight>("ShiftRight");
constinit const OpKind<ModAttrs> Mod = define<ModAttrs, inferMod, runMod>("Mod", {2}, kElementwise);
constinit const OpKind<NoAttrs> Where = define<NoAttrs, inferWhere, runWhere>("Where", {3}, kElementwise);

}  // namespace netfold::ops
