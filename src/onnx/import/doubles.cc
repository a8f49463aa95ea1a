#include "onnx/import/doubles.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "onnx/import/graph_importer.h"
#include "onnx/import/wide_types.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

using Function = double (*)(double, double);

/// Null unless the operator is elementwise arithmetic. A unary one ignores its second argument.
Function arithmeticOf(std::string_view type) {
  static constexpr std::pair<std::string_view, Function> kFunctions[] = {
      {"Add", [](double a, double b) { return a + b; }},
      {"Sub", [](double a, double b) { return a - b; }},
      {"Mul", [](double a, double b) { return a * b; }},
      {"Div", [](double a, double b) { return a / b; }},
      {"Pow", [](double a, double b) { return std::pow(a, b); }},
      {"Neg", [](double a, double) { return -a; }},
      {"Reciprocal", [](double a, double) { return 1 / a; }},
      {"Sqrt", [](double a, double) { return std::sqrt(a); }},
      {"Exp", [](double a, double) { return std::exp(a); }},
      {"Log", [](double a, double) { return std::log(a); }},
      {"Sin", [](double a, double) { return std::sin(a); }},
      {"Cos", [](double a, double) { return std::cos(a); }},
      {"Floor", [](double a, double) { return std::floor(a); }},
      {"Ceil", [](double a, double) { return std::ceil(a); }},
      {"Round", [](double a, double) { return std::nearbyint(a); }},
  };
  for (const auto& [name, function] : kFunctions) {
    if (name == type) return function;
  }
  return nullptr;
}

/// Computes arithmetic on constant doubles that have one shape, or of which one is a single number.
std::optional<Binding> foldArithmetic(Context& c) {
  const Function function = arithmeticOf(c.node().opType);
  const Bindings& inputs = c.bindings();
  if (function == nullptr || inputs.size() > 2 || !inputs.front().doubles || !inputs.back().doubles) return {};
  const Tensor& first = *c.input(0)->constant();
  const Tensor& last = *c.input(inputs.size() - 1)->constant();
  const auto spreadsOver = [](const Tensor& one, const Tensor& other) {
    return one.shape() == other.shape() || (one.count() == 1 && one.shape().rank() <= other.shape().rank());
  };
  if (!spreadsOver(first, last) && !spreadsOver(last, first)) return {};
  const Shape& shape = spreadsOver(first, last) ? last.shape() : first.shape();
  const std::vector<double>& a = *inputs.front().doubles;
  const std::vector<double>& b = *inputs.back().doubles;
  std::vector<double> elements(shape.count());
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = function(a[i % a.size()], b[i % b.size()]);
  return doubleConstant(c.graph(), shape, std::move(elements));
}

std::vector<double> widened(const Tensor& data) {
  const auto widen = [](const auto& numbers) { return std::vector<double>(numbers.begin(), numbers.end()); };
  return isFloat(data.type().decoded()) ? widen(toFloats(data)) : widen(toInts(data));
}

/// The operands that must be counts for the node's result to be one. Empty if it may be anything.
std::optional<Values> countedOperands(const Node& node) {
  if (node.isAnyOf(ops::ShapeOf, ops::Size, ops::NonZero, ops::ArgMax, ops::ArgMin)) return Values{};
  if (node.is(ops::Concat)) return node.operands();
  if (node.op().has(kMovesData) || node.is(ops::CumSum) || node.is(ops::ReduceSum)) return Values{node.operand(0)};
  const bool isArithmetic = isOneOf(
      node.op().name(), {"Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Range", "Where", "Cast", "Floor", "Ceil"});
  return isArithmetic ? std::optional(node.operands()) : std::nullopt;
}

/// Whether the numbers are sizes, positions or counts, as opposed to data that may have any number of digits.
bool isCount(Value* numbers) {
  constexpr size_t kMostVisited = 256;
  std::unordered_set<const Value*> seen{numbers};
  Values waiting{numbers};
  while (!waiting.empty()) {
    const Value* value = waiting.back();
    waiting.pop_back();
    if (bitsOf(computedType(value)) <= 8) continue;
    if (const Tensor* data = value->constant()) {
      if (StandIn::of(widened(*data)).magnitude > 16) return false;
      continue;
    }
    const std::optional<Values> operands = value->isInput() ? std::nullopt : countedOperands(*value->producer());
    if (!operands || seen.size() > kMostVisited) return false;
    std::copy_if(operands->begin(), operands->end(), std::back_inserter(waiting),
                 [&](const Value* operand) { return seen.insert(operand).second; });
  }
  return true;
}

std::optional<double> constantExponent(Context& c) {
  if (c.node().opType != "Pow" || !hasCount(c.input(1), 1)) return std::nullopt;
  const std::optional<Tensor> exponent = c.known().evaluate(c.input(1));
  return exponent ? std::optional(widened(*exponent)[0]) : std::nullopt;
}

}  // namespace

Binding doubleConstant(Graph& graph, const Shape& shape, std::vector<double> elements) {
  Binding binding(graph.addConstant(Tensor::of(shape, Floats(elements.begin(), elements.end()))), DataType::Double);
  binding.standIn = StandIn::of(elements);
  binding.doubles = std::make_shared<const std::vector<double>>(std::move(elements));
  return binding;
}

Results lowerOnDoubles(Context& c, const Mapping& mapping) {
  const std::string_view type = c.node().opType;
  if (const std::optional<Binding> folded = foldArithmetic(c)) return *folded;
  // These would lose track of how well the float32 stands in for the double.
  if (isOneOf(type, {"Loop", "Scan"}) || type.find("Sequence") != type.npos) {
    refuse("it takes doubles, which netfold lacks; export the model with float32 throughout");
  }
  std::vector<StandIn> operands;
  for (const Binding& input : c.bindings()) {
    if (input.value != nullptr && isFloat(computedType(input.value))) operands.push_back(input.standIn);
  }
  const StandIn standIn = standInAfter(type, operands, constantExponent(c));
  Results results = mapping.lower(c);
  for (Binding& result : results.items) {
    result.standIn = standIn;
    result.doubles = nullptr;
  }
  if (!onlyMoves(type)) c.importer().departures().noteDoubles(c.sources().first());
  return results;
}

Binding castToDouble(Context& c, const Binding& from) {
  if (from.declared == DataType::Double) return from;
  if (const std::optional<Tensor> data = c.known().evaluate(from.value)) {
    return doubleConstant(c.graph(), data->shape(), widened(*data));
  }
  Binding result(c.cast(from.value, DType::Float32), DataType::Double);
  const DType dtype = computedType(from.value);
  if (isInteger(dtype) && bitsOf(dtype) == 8) {
    result.standIn = {Precision::Short, 8};
  } else if (isCount(from.value)) {
    result.standIn = {isFloat(dtype) ? Precision::Exact : Precision::Short, 0};
  } else if (!isFloat(dtype)) {
    result.standIn = {Precision::LongInteger, 0};
  } else if (from.declared == DataType::Float16) {
    result.standIn.magnitude = 16;
  }
  return result;
}

Value* castFromDouble(Context& c, const Binding& from, DType to) {
  if (isFloat(to)) return c.cast(from.value, to);
  if (!from.doubles) {
    if (to == DType::Bool && from.standIn.mayLeaveRange()) refuseLostRange();
    if (to != DType::Bool && from.standIn.precision >= Precision::Rounded) refuseLostIntegers();
    return c.cast(from.value, to);
  }
  Ints integers;
  for (const double number : *from.doubles) {
    const double bounded = std::isnan(number) ? 0 : std::clamp(number, -0x1p63, std::nextafter(0x1p63, 0));
    integers.push_back(to == DType::Bool ? int64_t{number != 0} : static_cast<int64_t>(bounded));
  }
  return c.constant(fromInts(to, from.value->constant()->shape(), integers));
}

void checkFitsFloat32(const Binding& output) {
  if (output.standIn.mayLeaveRange()) refuseLostRange();
  if (output.standIn.precision == Precision::LongInteger) refuseLostIntegers();
}

}  // namespace netfold::onnx::importer
