// What the attention operators share. Heads are [batch, heads, length, size].
#pragma once

#include "onnx/mappings/mapping.h"

namespace netfold::onnx::importer {

/// From [batch, length, heads * size], and back.
Value* splitHeads(Context& c, Value* x, int64_t heads);
Value* mergeHeads(Context& c, Value* x);

/// One over the root of the size of a head. If only a run tells that size,
/// the queries are divided instead.
float defaultScale(Context& c, Value*& q);

/// A rotary position embedding.
struct Rotation {
  /// Each is [batch, 1, length, width / 2].
  Value* cosine;
  Value* sine;
  /// How many of a head's elements it turns.
  int64_t width;
  /// Neighbours make a pair, in place of elements half the width apart.
  bool interleaved;
};

Value* rotated(Context& c, Value* heads, const Rotation& by);

}  // namespace netfold::onnx::importer
