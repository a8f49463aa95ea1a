#pragma once

#include "torch/trace/lowering.h"

namespace netfold::torch {

using frontend::computedType;
using frontend::countingUp;
using frontend::dimOf;
using frontend::Operand;
using frontend::rankOf;
using frontend::staticSizeOf;

/// One call of an operator, with its arguments by the names that its mapping gives them.
class Call : public Lowering {
 public:
  using Arguments = std::vector<std::pair<std::string_view, Datum>>;

  Call(Tracer& tracer, std::string_view name, Arguments arguments)
      : Lowering(tracer), name_(name), arguments_(std::move(arguments)) {}

  /// Without the underscore of an operator that works in place.
  std::string_view name() const { return name_; }
  const Arguments& arguments() const { return arguments_; }
  /// None if the mapping has no such parameter.
  Datum operator[](std::string_view name) const;
  /// Whether it is neither None nor an empty list.
  bool has(std::string_view name) const;

  Variable& variable() const { return (*this)["self"].tensor(); }
  Value* tensor(std::string_view name) { return read((*this)[name]); }
  Value* self() { return tensor("self"); }
  /// Null for None.
  Value* optionalTensor(std::string_view name) { return has(name) ? tensor(name) : nullptr; }
  Value* floats(std::string_view name = "self") { return readAs((*this)[name], DType::Float32); }
  /// A tensor of indices, as int64, and one that is a mask.
  Value* indices(const Datum& tensor);
  Value* mask(const Datum& tensor);
  /// The operands in the one type that PyTorch computes them in.
  Values promoted(const Data& operands);

  /// These must be the same in every run.
  int64_t integer(std::string_view name) { return unwrapped((*this)[name]).integer(); }
  double real(std::string_view name) { return unwrapped((*this)[name]).real(); }
  float real32(std::string_view name) { return static_cast<float>(real(name)); }
  bool flag(std::string_view name) { return has(name) && real(name) != 0; }
  Ints integers(std::string_view name);
  /// One number may stand for all.
  Ints integers(std::string_view name, size_t count);
  /// Counted from the front. A scalar takes 0 and -1, as if it had one axis.
  int64_t axis(std::string_view name, size_t rank);
  /// The argument `dtype`, or else this.
  DType dtypeOr(DType otherwise);

  /// An argument that may be a list or a lone number.
  Data items(std::string_view name) const;
  Value* sizeList(std::string_view name) { return listOf(items(name)); }
  Value* index(std::string_view name) { return listOfOne((*this)[name]); }

  /// For a mapping that is spelled with other operators.
  Datum call(std::string_view name, const Data& arguments);
  Datum wrap(Value* value) { return heap().tensor(value); }

 private:
  std::string_view name_;
  Arguments arguments_;
};

/// What a mapping gives: a new tensor, a tuple of them in which null is a result that is not computed, or anything.
using Result = std::variant<Value*, Values, Datum>;

/// The axes of a list, counted from the front.
Ints resolveAxes(const Ints& axes, size_t rank);
[[noreturn]] void refuseTraining();

}  // namespace netfold::torch
