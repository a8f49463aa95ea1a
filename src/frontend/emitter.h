#pragma once

#include "frontend/known_values.h"
#include "frontend/values.h"
#include "ir/builder.h"
#include "ops/reduction.h"

namespace netfold::frontend {

/// A value or a number.
struct Operand {
  Operand(Value* given) : value(given) {}  // NOLINT(google-explicit-constructor)
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number given) : number(static_cast<double>(given)) {}  // NOLINT(google-explicit-constructor)

  Value* value = nullptr;
  double number = 0;
};

/// A builder with the vocabulary of lowerings. `add` always makes a node, and is for the operator that the model asked
/// for. The methods here are for the plumbing around it, and give a constant where their operands are constants.
class Emitter : public Builder {
 public:
  Emitter(Graph& graph, KnownValues& known) : Builder(graph), known_(known) {}

  KnownValues& known() const { return known_; }

  /// Numbers take the type of the first value that is not a bool, or else float32.
  Value* apply(const Op& op, std::initializer_list<Operand> operands);
  Value* fold(const Op& op, const Values& operands);
  /// For arithmetic on sizes: gives a constant whenever inference knows the result, even if the operands are dynamic.
  Value* foldSizes(const Op& op, const Values& operands);
  /// How `reshape`, `unsqueeze`, `squeeze` and `slice` add their operator. A format whose tensors carry their own
  /// quantization overrides this and `permute`, so that it is kept.
  virtual Value* move(const Op& op, const Values& operands) { return fold(op, operands); }
  /// Adds an operator that only moves or selects elements of operand 0 (of all, for Concat). Where those are the plain
  /// integers of a quantized value it works on that value, so that quantized operators stay next to each other.
  Values addMove(const Op& op, Values operands);

  /// A scalar of the type that `model` is computed in.
  Value* numberLike(const Value* model, double number);
  Value* cast(Value* value, DType to);
  /// As float32, if it is stored as float16 or quantized.
  Value* decode(Value* value);
  /// The integers that a quantized value stores.
  Value* plainIntegers(Value* quantized);
  /// Plain integers, seen as a quantized type.
  Value* asQuantized(Value* integers, const ElementType& type);

  /// These keep a quantized value quantized.
  virtual Value* permute(Value* value, const Ints& perm);
  Value* channelsLast(Value* value, size_t rank);
  Value* channelsFirst(Value* value, size_t rank);
  Value* swapLastAxes(Value* value);

  /// Each size is a number or an int64 list. As in ONNX, -1 is inferred, and the number 0 copies the operand's size.
  Value* reshape(Value* value, std::initializer_list<Operand> sizes);
  Value* unsqueeze(Value* value, const Ints& axes);
  Value* squeeze(Value* value, const Ints& axes);
  /// Makes a list into a tensor that broadcasts along one axis of a tensor of that rank.
  Value* alongAxis(Value* list, size_t axis, size_t rank);
  Value* slice(Value* value, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  Value* reduce(const OpKind<ops::ReduceAttrs>& kind, Value* value, const Ints& axes, bool keepDims = true);
  /// Zeros of the type that `model` is computed in.
  Value* zeros(const Value* model, Value* shape);

  /// Joins numbers and int64 lists into one list.
  Value* list(std::initializer_list<Operand> parts);
  Value* joined(const Values& lists);
  /// The sizes of axes [start, end), as a list.
  Value* sizes(Value* value, int64_t start = 0, int64_t end = INT64_MAX);
  /// A list of one.
  Value* size(Value* value, int64_t axis) { return sizes(value, axis, axis == -1 ? INT64_MAX : axis + 1); }
  Value* toScalar(Value* value);
  /// 0, 1, ..., count - 1, where `count` has one element.
  Value* iota(Value* count);

 private:
  void didInsert(Node* node) override { known_.noteNode(*node); }

  KnownValues& known_;
};

}  // namespace netfold::frontend
