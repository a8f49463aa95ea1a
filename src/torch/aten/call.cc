#include "torch/aten/call.h"

#include <algorithm>

#include "torch/aten/table.h"

namespace netfold::torch {

Datum Call::operator[](std::string_view name) const {
  const auto found = std::ranges::find(arguments_, name, &Arguments::value_type::first);
  return found == arguments_.end() ? Datum() : found->second;
}

bool Call::has(std::string_view name) const {
  const Datum given = (*this)[name];
  return !given.isNone() && !(given.isList() && given.items().empty());
}

Value* Call::indices(const Datum& tensor) {
  if (tensor.isTensor()) tracer().findType(tensor.tensor(), DType::Int64);
  if (!isInteger(tensor.dtype())) failInvalid("its indices are ", tensor.dtype(), ", not integers");
  return readAs(tensor, DType::Int64);
}

Value* Call::mask(const Datum& tensor) {
  if (tensor.isTensor()) tracer().findType(tensor.tensor(), DType::Bool);
  return readAs(tensor, DType::Bool);
}

/// Tensors with axes decide the type. Scalar tensors, and after them numbers, only count if they are of a higher kind.
Values Call::promoted(const Data& operands) {
  Values values;
  std::optional<DType> byStanding[3];
  for (const Datum& operand : operands) {
    const Value* value = values.emplace_back(read(operand));
    std::optional<DType>& type = byStanding[!operand.isTensor() ? 2 : rankOf(value) == 0 ? 1 : 0];
    type = torch::promoted(type.value_or(DType::Bool), computedType(value));
  }
  const auto kindOf = [](DType dtype) { return isFloat(dtype) ? 2 : isInteger(dtype) ? 1 : 0; };
  DType result = DType::Bool;
  for (const std::optional<DType>& type : byStanding) {
    if (type && kindOf(*type) > kindOf(result)) result = *type;
  }
  for (Value*& value : values) value = cast(value, result);
  return values;
}

Data Call::items(std::string_view name) const {
  const Datum given = (*this)[name];
  return given.isList() ? given.items() : given.isNone() ? Data() : Data{given};
}

Ints Call::integers(std::string_view name) {
  Ints numbers;
  for (const Datum& item : items(name)) numbers.push_back(unwrapped(item).integer());
  return numbers;
}

Ints Call::integers(std::string_view name, size_t count) {
  Ints numbers = integers(name);
  if (numbers.size() == 1) numbers.resize(count, Ints(numbers).front());
  if (numbers.size() != count) failInvalid("its ", name, " [", join(numbers), "] does not fit ", count, " axes");
  return numbers;
}

int64_t Call::axis(std::string_view name, size_t rank) { return resolveAxes({integer(name)}, rank).front(); }

DType Call::dtypeOr(DType otherwise) {
  if (!has("dtype")) return otherwise;
  const ScalarType type = scalarTypeOf(integer("dtype"));
  if (type == ScalarType::Double) tracer().warnOfDoubles();
  return ElementType(heldAs(type)).decoded();
}

Datum Call::call(std::string_view name, const Data& arguments) {
  std::vector<Argument> positional;
  for (const Datum& argument : arguments) positional.push_back({.value = argument});
  return dispatch(tracer(), name, positional);
}

Ints resolveAxes(const Ints& axes, size_t rank) {
  Ints resolved;
  for (const int64_t axis : axes)
    resolved.push_back(static_cast<int64_t>(resolveAxis(axis, std::max<size_t>(rank, 1))));
  return resolved;
}

void refuseTraining() { refuse("the model was saved in training mode. Call `model.eval()`, and export it again"); }

}  // namespace netfold::torch
