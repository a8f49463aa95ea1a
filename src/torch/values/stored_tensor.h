#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "base/tensor.h"
#include "torch/values/scalar_type.h"

namespace netfold::torch {

/// A tensor as PyTorch saves it: a strided view of bytes that others may share.
struct StoredTensor {
  Buffer bytes;
  ScalarType type;
  Ints sizes;
  /// These two count elements.
  Ints strides;
  int64_t offset = 0;
  std::optional<Quantization> quantization;
};

/// The axes from the outermost in memory to the innermost. Empty if the elements have gaps or overlap.
std::optional<Ints> memoryOrderOf(const Ints& sizes, const Ints& strides);

/// Makes stored tensors dense, each once. Those that are so already view the file.
class DenseTensors {
 public:
  Tensor of(const StoredTensor& stored);

 private:
  std::map<std::tuple<const uint8_t*, ScalarType, Ints, Ints, int64_t>, Tensor> made_;
};

}  // namespace netfold::torch
