// Reads and writes through views. See values/variable.h.
#include "ir/constants.h"
#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "torch/trace/lowering.h"

namespace netfold::torch {
namespace {

using frontend::dimOf;
using frontend::rankOf;

/// A longer chain of views is cut, which keeps reading it cheap.
constexpr size_t kMaxViews = 64;

std::optional<Ints> orderAfter(const Variable& base, const Op& op, const Value* result) {
  if (op.is(ops::Transpose) && base.order) return permuted(inverse(op.attrs(ops::Transpose).perm), *base.order);
  if (op.has(kReshapes) && isContiguous(base)) return identityPermutation(rankOf(result));
  return std::nullopt;
}

}  // namespace

bool isContiguous(const Variable& tensor) { return tensor.order && isIdentity(*tensor.order); }

Values Lowering::operandsOf(const View& view, Value* base) {
  Values operands{base};
  for (Value* operand : view.operands) operands.push_back(tracer_.local(operand));
  return operands;
}

Value* Lowering::readView(Storage& storage, View* view) {
  Value* contents = tracer_.contentsOf(storage);
  if (view == nullptr) return tracer_.local(contents);
  if (view->source != contents || !tracer_.isVisible(view->result)) {
    const Values operands = operandsOf(*view, readView(storage, view->parent));
    // Weights are not copied for a transpose that the next operator may undo.
    Value* result = view->op.is(ops::Transpose) ? add(view->op, operands) : fold(view->op, operands);
    view->result = rounded(result, storage.rounding);
    view->source = contents;
  }
  return tracer_.local(view->result);
}

Variable* Lowering::view(Variable& base, Op op, Values operands, Value* result) {
  if (base.view != nullptr && base.view->depth == kMaxViews) {
    return view(*viewOrCopy(base, read(&base), base.order), std::move(op), std::move(operands), result);
  }
  View* made = heap().view({base.view, std::move(op), std::move(operands), base.view ? base.view->depth + 1 : 1});
  if (result != nullptr) {
    made->result = rounded(result, base.storage->rounding);
    made->source = base.storage->contents;
  }
  return heap().variable({base.storage, made, orderAfter(base, made->op, readView(*base.storage, made))});
}

Variable* Lowering::copy(const Variable& original, Value* contents, std::optional<Ints> order) {
  Variable* result = heap().tensor(contents, std::move(order));
  result->storage->rounding = original.storage->rounding;
  return result;
}

Variable* Lowering::viewOrCopy(const Variable& base, Value* contents, std::optional<Ints> order) {
  Variable* result = copy(base, contents, std::move(order));
  heap().relate(*base.storage, *result->storage);
  return result;
}

/// `base` with `piece` in place of as many elements along the axis.
Value* Lowering::spliced(Value* base, int64_t axis, Value* start, Value* piece) {
  const auto part = [&](Value* from, Value* to) {
    return fold(ops::Slice(), {base, from, to, ints({axis}), ints({1})});
  };
  Value* before = part(ints({0}), start);
  Value* after = part(apply(ops::Add(), {size(before, axis), size(piece, axis)}), ints({INT64_MAX}));
  Values pieces{piece};
  if (dimOf(before, axis) != 0) pieces.insert(pieces.begin(), before);
  if (dimOf(after, axis) != 0) pieces.push_back(after);
  Value* whole = pieces.size() == 1 ? piece : fold(ops::Concat({axis}), pieces);
  // Inference cannot always tell that the pieces add up.
  return whole->type().hasShapeOf(base->type()) ? whole : reshaped(whole, sizes(base));
}

/// What `base` holds once its view holds `elements`.
Value* Lowering::writtenBack(const View& view, Value* base, Value* elements) {
  const Op& op = view.op;
  Values operands = operandsOf(view, base);
  if (op.has(kReshapes)) return reshaped(elements, sizes(base));
  if (op.is(ops::Transpose)) return permute(elements, inverse(op.attrs(ops::Transpose).perm));
  if (op.is(ops::Slice) && knownInts(operands[4]) == Ints{1}) {
    return spliced(base, knownInts(operands[3])->front(), operands[1], elements);
  }
  if (op.is(ops::Gather) && operands[1]->type().hasRank(0)) {
    const int64_t axis = op.attrs(ops::Gather).axis;
    return spliced(base, axis, reshape(operands[1], {1}), unsqueeze(elements, {axis}));
  }
  // The view of each element's position tells where its elements belong.
  Value* flat = reshape(base, {-1});
  operands[0] = reshaped(iota(size(flat, 0)), sizes(base));
  Value* positions = reshape(fold(op, operands), {-1});
  return reshaped(fold(ops::ScatterElements(), {flat, positions, reshape(elements, {-1})}), sizes(base));
}

void Lowering::write(Variable& tensor, Value* elements) {
  Storage& storage = *tensor.storage;
  tracer_.contentsOf(storage);
  elements = rounded(elements, storage.rounding);
  Value* whole = elements;
  for (const View* view = tensor.view; view != nullptr; view = view->parent) {
    whole = writtenBack(*view, readView(storage, view->parent), whole);
  }
  tracer_.overwrite(storage, whole);
  if (tensor.view == nullptr) return;
  tensor.view->result = elements;
  tensor.view->source = whole;
}

}  // namespace netfold::torch
