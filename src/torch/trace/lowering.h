#pragma once

#include "frontend/emitter.h"
#include "torch/trace/tracer.h"

namespace netfold::torch {

/// An emitter at the end of the tracer's current graph, which also turns data into values and back.
/// Sizes and indices are int64 lists of one, as the emitter has them.
class Lowering : public frontend::Emitter {
 public:
  explicit Lowering(Tracer& tracer);

  Tracer& tracer() const { return tracer_; }
  Heap& heap() const { return tracer_.heap(); }

  // lowering.cc

  /// What a tensor holds now. A number gives a scalar.
  Value* read(const Datum& datum);
  Value* readAs(const Datum& datum, DType dtype);
  /// The one element of a value, as a number.
  Datum number(Value* value);
  /// The one element of a tensor, and anything else as it is.
  Datum unwrapped(const Datum& datum) { return datum.isTensor() ? number(read(datum)) : datum; }
  /// A number, or the one element of a tensor, as a list of one.
  Value* listOfOne(const Datum& datum, DType dtype = DType::Int64);
  Value* listOf(const Data& sizes);
  Datum sizeAt(Value* x, int64_t axis) { return number(size(x, axis)); }
  /// To sizes as PyTorch means them: -1 is inferred, and 0 is 0.
  Op reshapeTo(const Value* sizes) const;
  Value* reshaped(Value* x, Value* sizes) { return fold(reshapeTo(sizes), {x, sizes}); }
  /// Broadcasts to the shape of `model`.
  Value* expandedLike(Value* x, Value* model);
  /// Rounds floats to a quantized type, and gives the floats that those stand for.
  Value* rounded(Value* x, const Encoding& type);

  // aliasing.cc

  /// A tensor in the memory of another. `result` is what the operator gives, if that is at hand.
  Variable* view(Variable& base, Op op, Values operands = {}, Value* result = nullptr);
  /// A tensor that may be in the memory of another, or may be a copy.
  Variable* viewOrCopy(const Variable& base, Value* contents, std::optional<Ints> order = {});
  Variable* copy(const Variable& original, Value* contents, std::optional<Ints> order = {});
  /// Gives a tensor other elements, of its own shape and type. Every view of its memory sees them.
  void write(Variable& tensor, Value* elements);

 private:
  Value* readView(Storage& storage, View* view);
  Values operandsOf(const View& view, Value* base);
  Value* writtenBack(const View& view, Value* base, Value* elements);
  Value* spliced(Value* base, int64_t axis, Value* start, Value* piece);

  Tracer& tracer_;
};

/// Whether its elements are known to lie in row-major order.
bool isContiguous(const Variable& tensor);

}  // namespace netfold::torch
