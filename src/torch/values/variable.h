// PyTorch's tensors are mutable and share memory, and the IR's values do neither. So a storage holds the value that its
// memory has now, a write gives it another, and a tensor is a chain of views that is read from that value afresh.
#pragma once

#include "torch/values/datum.h"
#include "torch/values/stored_tensor.h"

namespace netfold::torch {

struct Storage {
  Moment birth = 0;
  /// Null until a stored tensor is first read.
  Value* contents = nullptr;
  /// Of a parameter, a buffer or a constant. A write to one of those outlasts the run.
  std::optional<StoredTensor> stored;
  /// Of a stored tensor or an input.
  std::string name;
  /// Of a quantized tensor: what its contents have been rounded to. They are held as the floats that they stand for.
  Encoding rounding;
  /// The storages that may be the very same memory, this one among them. Null if there are none.
  std::vector<Storage*>* kin = nullptr;
  /// One of its kin was written, so nobody can tell what it holds.
  bool isStale = false;
  bool isWritten = false;
  /// More than one attribute holds it.
  bool isShared = false;
  /// It is an input whose type the file does not give.
  bool isTypeAssumed = false;

  DType dtype() const {
    if (contents != nullptr) return frontend::computedType(contents);
    return stored->quantization ? DType::Float32 : ElementType(heldAs(stored->type)).decoded();
  }
};

/// One operator that picks or rearranges the elements of the view before it.
struct View {
  /// Null for the storage itself.
  View* parent;
  Op op;
  /// Those after the first.
  Values operands;
  size_t depth;
  /// What it last gave, and the storage's contents at that time.
  Value* result = nullptr;
  const Value* source = nullptr;
};

struct Variable {
  Storage* storage;
  View* view = nullptr;
  /// How PyTorch lays it out, where that is known: see `memoryOrderOf`. That decides whether a reshape copies.
  std::optional<Ints> order;
  Moment birth = 0;
};

}  // namespace netfold::torch
