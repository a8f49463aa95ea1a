// The operators of a transformer's decoder. Heads are [batch, heads, positions, size].
#pragma once

#include "base/tensor.h"
#include "ops/op.h"

namespace netfold::ops {

struct RotaryAttrs {
  /// How many leading elements of each row are turned. The rest pass through.
  int64_t width = 0;
  /// Neighbours make a pair, in place of elements half the width apart.
  bool interleaved = false;
  void fields(Fields& field) {
    field("width", width);
    field("interleaved", interleaved);
  }
};

/// (x [..., D], cos, sin) turns each pair (a, b) into (a cos - b sin, b cos + a sin). The tables have one shape, whose
/// leading axes broadcast to those of x. Their last axis has an entry for each pair, or one for each turned element.
extern const OpKind<RotaryAttrs> Rotary;

struct CachedAttentionAttrs {
  float scale = 1;
  /// As in Attention.
  bool zeroNanRows = false;
  /// If positive, a causal query sees no more keys than this.
  int64_t window = 0;
  /// If positive, each scaled score s becomes softcap * tanh(s / softcap).
  float softcap = 0;
  void fields(Fields& field) {
    field("scale", scale);
    field("zero_nan_rows", zeroNanRows);
    field("window", window);
    field("softcap", softcap);
  }
};

/// (q [B, G * H, L, D], k [B, H, N, D], v [B, H, N, E], past k [B, H, P, D], past v [B, H, P, E], mask?) appends the
/// keys and values to their past, and attends to all of them. G neighbouring query heads share each head of keys. It
/// gives y [B, G * H, L, E] and the present keys and values. The float mask broadcasts to the scores.
///
/// Two more operands make it causal, as onnxruntime's GroupQueryAttention is: each sample's last position [B], and a
/// length that the present has at least. The new entries then end at that last position, unless they would start before
/// the first, and zeros follow them. A query sees the keys up to its own, and none past the last position.
extern const OpKind<CachedAttentionAttrs> CachedAttention;

namespace cached {

enum Operand : uint8_t { kQueries, kKeys, kValues, kPastKeys, kPastValues, kMask, kLastPositions, kLeastLength };
inline constexpr size_t kPositionAxis = 2;

/// How many positions the present keys and values have, for operands that passed the shape rule.
int64_t presentLength(std::span<const TensorView> operands);

/// Where one sample's new entries go, and what its queries see.
class Placement {
 public:
  /// Throws ErrorCode::InvalidInput if the sample's last position does not suit the other operands.
  Placement(const CachedAttentionAttrs& attrs, std::span<const TensorView> operands, size_t sample);

  /// How many entries of the past stand before the new ones.
  size_t kept() const { return kept_; }
  /// A query sees the keys from `firstKey` up to, but not including, `endKey`.
  size_t firstKey(size_t query) const { return window_ > 0 && endKey(query) > window_ ? endKey(query) - window_ : 0; }
  size_t endKey(size_t query) const { return isCausal_ && kept_ + query < end_ ? kept_ + query + 1 : end_; }

 private:
  bool isCausal_;
  size_t window_ = 0;
  size_t kept_;
  size_t end_;
};

}  // namespace cached
}  // namespace netfold::ops
