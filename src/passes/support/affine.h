// Float arithmetic with constants, as x * scale + shift.
#pragma once

#include "ir/graph.h"
#include "ops/clamp.h"
#include "rewrite/rewriter.h"

namespace netfold::passes {

/// The largest shift that may be added to one of the other sign. Their rounding errors stay, at about 1.5e-5.
inline constexpr float kMaxCancellation = 256;

/// Both tensors are float32 and broadcast against x.
struct Affine {
  Tensor scale = Tensor::scalar(1.0F);
  Tensor shift = Tensor::scalar(0.0F);

  /// The one that does this and then `next`.
  Affine then(const Affine& next) const;
};

/// For patterns: a node that may be affine, with `inner` as its operand and `attributes` after it.
std::string affinePattern(std::string_view inner, std::string_view attributes = "");

/// The constant that such a node reads, or null for a Neg.
const Value* constantOf(const Node& node);
/// What such a node does, but for its fused clamp.
Affine affineOf(const Node& node);

/// Whether it is 1 throughout, give or take the rounding of a reciprocal.
bool isOne(const Tensor& scale);
bool isZero(const Tensor& shift);
float largestMagnitude(const Tensor& tensor);
/// Whether each element is zero or so far from overflow and underflow that ordinary inputs reach neither.
bool isModerate(const Tensor& scale);

/// The fewest nodes that compute it on a value of this type: their number, and the nodes themselves.
size_t nodesFor(const Affine& affine, const TensorType& type, const ops::Clamp& clamp);
Value* buildAffine(Rewriter& rewriter, Value* x, const Affine& affine, const ops::Clamp& clamp);

}  // namespace netfold::passes
