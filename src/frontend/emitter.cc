#include "frontend/emitter.h"

#include <algorithm>

#include "base/encoding.h"
#include "ir/encodings.h"
#include "ir/permutation.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shaping.h"

namespace netfold::frontend {
namespace {

/// A constant may be this large, or as large as what it is made from. Larger ones are for constant folding to weigh.
constexpr size_t kSmallCount = 1024;

bool isWorthFolding(const Op& op, const Values& operands) {
  if (!std::all_of(operands.begin(), operands.end(), fixedData)) return false;
  std::vector<const ValueInfo*> infos;
  uint64_t budget = kSmallCount;
  for (const Value* operand : operands) {
    infos.push_back(&operand->info());
    budget += operand->constant()->count();
  }
  const std::optional<Shape> shape = inferResults(op, infos).front().type.staticShape();
  return shape && shape->count() <= budget;
}

/// The quantized value whose plain integers these are, or null.
Value* quantizedSourceOf(const Value* integers) {
  const Node* node = integers->producer(ops::Reinterpret);
  return node != nullptr && !node->encoding() && hasOneScale(node->operand(0)->type().element) ? node->operand(0)
                                                                                               : nullptr;
}

}  // namespace

Value* Emitter::apply(const Op& op, std::initializer_list<Operand> operands) {
  const auto* typed = std::find_if(operands.begin(), operands.end(), [](const Operand& operand) {
    return operand.value != nullptr && operand.value->dtype() != DType::Bool;
  });
  Values values;
  for (const Operand& operand : operands) {
    if (operand.value != nullptr) {
      values.push_back(operand.value);
    } else {
      values.push_back(typed == operands.end() ? scalar(static_cast<float>(operand.number))
                                               : numberLike(typed->value, operand.number));
    }
  }
  return fold(op, values);
}

Value* Emitter::fold(const Op& op, const Values& operands) {
  if (!isWorthFolding(op, operands)) return add(op, operands);
  std::vector<Tensor> data;
  for (const Value* operand : operands) data.push_back(*operand->constant());
  return constant(evaluate(op, data, op.has(kReshapes) ? encodingAfterMove(data[0].type()) : std::nullopt).front());
}

Value* Emitter::foldSizes(const Op& op, const Values& operands) {
  Value* value = add(op, operands);
  const std::optional<Tensor> data = inferredData(value);
  if (!data) return value;
  graph().erase(value->producer());
  return constant(*data);
}

Values Emitter::addMove(const Op& op, Values operands) {
  const size_t moved = dataOperandCount(op, operands.size());
  const Value* first = quantizedSourceOf(operands.at(0));
  const bool staysQuantized = std::all_of(operands.begin(), operands.begin() + moved, [&](const Value* operand) {
    const Value* source = quantizedSourceOf(operand);
    return source != nullptr && source->type().element == first->type().element;
  });
  if (!staysQuantized) return addNode(op, operands)->results();

  for (size_t i = 0; i < moved; ++i) operands[i] = quantizedSourceOf(operands[i]);
  Values results = addNode(op, operands, first->type().element)->results();
  for (Value*& result : results) result = plainIntegers(result);
  return results;
}

Value* Emitter::numberLike(const Value* model, double number) {
  const DType dtype = computedType(model);
  if (isFloat(dtype)) return scalar(static_cast<float>(number));
  if (!(number >= -0x1p53 && number <= 0x1p53) || static_cast<double>(static_cast<int64_t>(number)) != number) {
    refuse("the number ", number, " does not go with ", dtype, " operands");
  }
  return constant(fromInts(dtype, {}, Ints{static_cast<int64_t>(number)}));
}

Value* Emitter::cast(Value* value, DType to) {
  if (computedType(value) == to || value->type().element == to) return value;
  return fold(ops::Cast({to}), {value->type().element.isQuantized() ? decode(value) : value});
}

Value* Emitter::decode(Value* value) {
  if (value->type().element.isQuantized()) return add(ops::Dequantize(), {value});
  return value->dtype() == DType::Float16 ? add(ops::Cast({DType::Float32}), {value}) : value;
}

Value* Emitter::plainIntegers(Value* quantized) { return add(ops::Reinterpret(), {quantized}); }

Value* Emitter::asQuantized(Value* integers, const ElementType& type) {
  Value* source = quantizedSourceOf(integers);
  if (source != nullptr && source->type().element == type) return source;
  return add(ops::Reinterpret(), {source != nullptr ? source : integers}, type);
}

Value* Emitter::permute(Value* value, const Ints& perm) {
  if (isIdentity(perm)) return value;
  if (const Tensor* data = fixedData(value)) return constant(known_.transposed(*data, perm));
  if (hasOneScale(value->type().element)) return transpose(value, perm, value->type().element);
  return addMove(ops::Transpose({perm}), {value}).front();
}

Value* Emitter::channelsLast(Value* value, size_t rank) {
  if (rank < 3) failInvalid("it needs a batch, a channel and a spatial axis, but the rank is ", rank);
  if (value->type().dims && rankOf(value) != rank) {
    failInvalid("it needs an input of rank ", rank, ", but has one of shape ", *value->type().dims);
  }
  return permute(value, toChannelsLast(rank));
}

Value* Emitter::channelsFirst(Value* value, size_t rank) { return permute(value, toChannelsFirst(rank)); }

Value* Emitter::swapLastAxes(Value* value) {
  Ints perm = identityPermutation(rankOf(value));
  if (perm.size() >= 2) std::swap(perm[perm.size() - 2], perm.back());
  return permute(value, perm);
}

Value* Emitter::reshape(Value* value, std::initializer_list<Operand> sizes) {
  const bool copies = std::any_of(sizes.begin(), sizes.end(),
                                  [](const Operand& size) { return size.value == nullptr && size.number == 0; });
  const bool infers = std::any_of(sizes.begin(), sizes.end(), [](const Operand& size) { return size.number < 0; });
  return move(ops::Reshape({.allowZero = !copies && !infers}), {value, list(sizes)});
}

Value* Emitter::unsqueeze(Value* value, const Ints& axes) {
  return axes.empty() ? value : move(ops::Unsqueeze(), {value, ints(axes)});
}

Value* Emitter::squeeze(Value* value, const Ints& axes) {
  return axes.empty() ? value : move(ops::Squeeze(), {value, ints(axes)});
}

Value* Emitter::alongAxis(Value* list, size_t axis, size_t rank) { return unsqueeze(list, countingUp(1, rank - axis)); }

Value* Emitter::slice(Value* value, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return move(ops::Slice(), {value, ints({start}), ints({end}), ints({axis}), ints({step})});
}

Value* Emitter::reduce(const OpKind<ops::ReduceAttrs>& kind, Value* value, const Ints& axes, bool keepDims) {
  return fold(kind({.keepDims = keepDims}), {value, ints(axes)});
}

Value* Emitter::zeros(const Value* model, Value* shape) { return fold(ops::Expand(), {numberLike(model, 0), shape}); }

Value* Emitter::list(std::initializer_list<Operand> parts) {
  Values lists;
  for (const Operand& part : parts) {
    if (part.value == nullptr && !(part.number >= -0x1p53 && part.number <= 0x1p53)) {
      fail(ErrorCode::LimitExceeded, "the size ", part.number, " is too large");
    }
    lists.push_back(part.value != nullptr ? part.value : ints({static_cast<int64_t>(part.number)}));
  }
  return joined(lists);
}

Value* Emitter::joined(const Values& lists) {
  if (lists.empty()) return ints({});
  return lists.size() == 1 ? lists[0] : fold(ops::Concat(), lists);
}

Value* Emitter::sizes(Value* value, int64_t start, int64_t end) {
  return foldSizes(ops::ShapeOf({start, end}), {value});
}

Value* Emitter::toScalar(Value* value) {
  return value->type().hasRank(0) ? value : fold(ops::Reshape(), {value, ints({})});
}

Value* Emitter::iota(Value* count) { return apply(ops::Range(), {0, toScalar(count), 1}); }

}  // namespace netfold::frontend
