#pragma once

#include "torch/files/archive.h"
#include "torch/values/heap.h"

namespace netfold::torch {

/// Reads NAME.pkl, whose tensors lie in the folder NAME. A pickle is a program, but nothing is run here: it may only
/// build numbers, strings, containers, tensors and TorchScript's objects, and anything else is refused.
/// An object is left with its state, from which its class makes its attributes.
Datum readPickle(Archive& archive, std::string_view name, Heap& heap, DenseTensors& tensors);

}  // namespace netfold::torch
