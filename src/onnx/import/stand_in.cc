#include "onnx/import/stand_in.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "onnx/import/wide_types.h"

namespace netfold::onnx::importer {
namespace {

/// Powers of two: where float32 and double end, and how many digits float32 has.
constexpr double kFloatRange = 128;
constexpr double kDoubleRange = 1024;
constexpr double kFloatDigits = 24;

Precision precisionOf(double number) {
  if (std::abs(number) <= 0x1p16 && number * 256 == std::floor(number * 256)) return Precision::Short;
  if (static_cast<float>(number) == number || std::isnan(number)) return Precision::Exact;
  return number == std::floor(number) && std::abs(number) < 0x1p53 ? Precision::LongInteger : Precision::Rounded;
}

bool selects(std::string_view type) {
  return onlyMoves(type) || isOneOf(type, {"Neg", "Abs", "Min", "Max", "Clip", "Relu", "ReduceMin", "ReduceMax"});
}

bool compares(std::string_view type) {
  return isOneOf(type, {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"});
}

bool rounds(std::string_view type) { return isOneOf(type, {"Floor", "Ceil", "Round"}); }
bool multiplies(std::string_view type) { return isOneOf(type, {"Mul", "MatMul", "Einsum", "Gemm", "Conv"}); }

bool adds(std::string_view type) {
  return isOneOf(type, {"Add", "Sub", "Sum", "Mean", "ReduceSum", "ReduceMean", "ReduceL1", "CumSum", "Pad"});
}

/// These give for an infinity what they give for any large number.
bool saturates(std::string_view type) { return isOneOf(type, {"Tanh", "Sigmoid", "Erf", "Atan"}); }

Precision precisionAfter(std::string_view type, Precision worst) {
  const bool isExact = worst <= Precision::Exact;
  if (selects(type)) return worst;
  if (worst == Precision::Short && isOneOf(type, {"Add", "Sub", "Mul", "Range"})) return worst;
  if (worst == Precision::Short && type == "Div") return Precision::Quotient;
  if (isExact && (rounds(type) || type == "Equal")) return worst;
  if (worst == Precision::Quotient && isOneOf(type, {"Floor", "Ceil"})) return Precision::Short;
  // The least rounding can change these by a whole step.
  if (rounds(type) || isOneOf(type, {"Equal", "Range"})) refuseLostIntegers();
  if (worst != Precision::LongInteger) return Precision::Rounded;
  // A product keeps its relative error, where a difference could cancel down to the digits that were dropped.
  if (multiplies(type) || isOneOf(type, {"Div", "Reciprocal", "Sqrt", "Pow"})) return worst;
  if (saturates(type) || isOneOf(type, {"Log", "Sin", "Cos"})) return Precision::Rounded;
  refuseLostIntegers();
}

/// The operand that decides the magnitude of a sum: the largest, unless one is out of range.
const StandIn& leading(std::span<const StandIn> operands) {
  return *std::max_element(operands.begin(), operands.end(), [](const StandIn& a, const StandIn& b) {
    return std::pair(a.mayLeaveRange(), a.magnitude) < std::pair(b.mayLeaveRange(), b.magnitude);
  });
}

double magnitudeAfter(std::string_view type, std::span<const StandIn> operands, std::optional<double> exponent) {
  const double first = operands.front().magnitude;
  const double last = operands.back().magnitude;
  if (multiplies(type)) {
    // A bias is added, and is no factor.
    const size_t factors = isOneOf(type, {"Gemm", "Conv"}) ? std::min<size_t>(operands.size(), 2) : operands.size();
    double sum = 0;
    for (const StandIn& factor : operands.first(factors)) sum += factor.magnitude;
    return sum;
  }
  // A divisor that comes at run time may as well be near 1.
  if (type == "Div") {
    return operands.back().isConstant || operands.front().mayLeaveRange() ? first - last
                                                                          : std::max(first, first - last);
  }
  if (type == "Log") return std::log2(std::max(std::abs(first), kFloatDigits) * std::numbers::ln2);
  if (type == "Reciprocal") return -first;
  if (type == "Sqrt") return first / 2;
  if (type == "ReduceSumSquare") return first * 2;
  if (type == "Pow") return first * exponent.value_or(std::exp2(std::min(last, kFloatRange)));
  if (isOneOf(type, {"Exp", "Sinh", "Cosh"})) return std::exp2(std::min(first, kFloatRange)) * std::numbers::log2e;
  if (type == "ReduceProd") return first > 0 ? kDoubleRange : first;
  if (saturates(type) || compares(type) || isOneOf(type, {"Sin", "Cos", "Softmax", "Sign"})) return 0;
  return leading(operands).magnitude;
}

/// A number beyond float32's range is an infinity or a zero there, as it would be after a cast at the end. That only
/// matters once an operator brings it back.
void checkRange(std::string_view type, std::span<const StandIn> operands, double result) {
  if (isOneOf(type, {"ReduceL2", "LpNormalization"}) && StandIn{.magnitude = 2 * result}.mayLeaveRange()) {
    refuseLostRange();
  }
  const auto outside = std::count_if(operands.begin(), operands.end(), std::mem_fn(&StandIn::mayLeaveRange));
  if (outside == 0 || selects(type) || adds(type) || rounds(type) || saturates(type)) return;
  const StandIn& worst = leading(operands);
  if (compares(type) && outside == 1 && !worst.isConstant) return;
  const bool scales = multiplies(type) || isOneOf(type, {"Div", "Pow", "Exp"});
  const bool staysOutside = std::abs(result) >= std::max(std::abs(worst.magnitude) - kFloatDigits, kFloatRange);
  if (!scales || !staysOutside || worst.isConstant || (type == "Div" && outside > 1)) refuseLostRange();
}

}  // namespace

StandIn StandIn::of(std::span<const double> constant) {
  StandIn standIn{.precision = Precision::Short, .isConstant = true};
  double largest = 0;
  for (const double element : constant) {
    standIn.precision = std::max(standIn.precision, precisionOf(element));
    if (std::isfinite(element)) largest = std::max(largest, std::abs(element));
  }
  standIn.magnitude = largest > 0 ? std::log2(largest) : 0;
  return standIn;
}

bool StandIn::mayLeaveRange() const { return std::abs(magnitude) >= kFloatRange; }

StandIn standInAfter(std::string_view type, std::span<const StandIn> operands, std::optional<double> exponent) {
  Precision worst = Precision::Short;
  for (const StandIn& operand : operands) worst = std::max(worst, operand.precision);
  const double magnitude = std::clamp(magnitudeAfter(type, operands, exponent), -kDoubleRange, kDoubleRange);
  checkRange(type, operands, magnitude);
  const bool isConstant = std::all_of(operands.begin(), operands.end(), std::mem_fn(&StandIn::isConstant));
  const Precision precision = precisionAfter(type, worst);
  const bool outgrowsDigits = precision == Precision::Short && magnitude > kFloatDigits;
  return {outgrowsDigits ? Precision::LongInteger : precision, magnitude, isConstant};
}

void refuseLostIntegers() {
  refuse("it computes in double, and float32, which netfold has in its place, could give other integers here; ",
         "export the model with int64 for them");
}

void refuseLostRange() {
  refuse("it computes in double on numbers that may be beyond the range of float32, which netfold has in its place; ",
         "if they never are, export the model in float32");
}

}  // namespace netfold::onnx::importer
