#pragma once

#include <functional>

#include "ops/window.h"
#include "torch/aten/call.h"

namespace netfold::torch {

enum MappingTrait : uint8_t {
  /// On a quantized tensor, its result has that tensor's scale. Other mappings refuse to make a tensor of one.
  kKeepsScale = 1 << 0,
  /// PyTorch may lay its result out in any order, even if the operands are contiguous.
  kOwnLayout = 1 << 1,
};

/// One overload of an operator. Of those with one name, the first that takes the arguments is called.
struct Mapping {
  /// With spaces between them. ATen's have no namespace. Each also stands for the same with an underscore, in place.
  std::string_view names;
  /// As in "self dim:number=-1 * dtype=None": a name, the kind that it must be, and a default. What follows the star
  /// is only given by name. The kinds are tensor, quantized, number, bool, list, text and object.
  std::string_view parameters;
  Result (*lower)(Call& call);
  uint8_t traits = 0;
};

using Mappings = std::span<const Mapping>;

Mappings numberMappings();
Mappings containerMappings();
Mappings packedMappings();
Mappings unaryMappings();
Mappings binaryMappings();
Mappings viewMappings();
Mappings movementMappings();
Mappings creationMappings();
Mappings indexingMappings();
Mappings reductionMappings();
Mappings matrixMappings();
Mappings attentionMappings();
Mappings convolutionMappings();
Mappings poolingMappings();
Mappings samplingMappings();
Mappings normalizationMappings();
Mappings recurrentMappings();

// What the families share.

/// The bias may be null.
Value* linear(Call& c, Value* x, Value* weights, Value* bias);
/// A view of the elements from `start` to `end` along an axis.
Variable* sliceOf(Call& c, Variable& base, int64_t axis, Value* start, Value* end, Value* result = nullptr);
/// Of integers or floats, rounded down.
Value* floorQuotient(Call& c, Value* a, Value* b);
/// From the arguments stride, dilation and padding. A pool without a stride steps by its kernel.
ops::Window windowOf(Call& c, size_t axes);
/// Gives `layer` a batch of one, if `x` has one axis less than `rank`.
Value* batched(Call& c, Value* x, size_t rank, const std::function<Value*(Value*)>& layer);
/// The number in a name such as "max_pool2d".
size_t spatialRankOf(const Call& c);

}  // namespace netfold::torch
