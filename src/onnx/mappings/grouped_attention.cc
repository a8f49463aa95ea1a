// onnxruntime's GroupQueryAttention, which also rotates the queries and keys and keeps their cache.
#include "base/checked.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/heads.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace netfold::onnx::importer {
namespace {

enum Input : uint8_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCosines,
  kSines,
  kPositionIds,
  kBias,
};

/// The queries, keys and values, as [batch, heads, length, size].
Values readHeads(Context& c, int64_t heads, int64_t sharedHeads) {
  if (c.optionalInput(kKey) != nullptr) {
    return {splitHeads(c, c.input(kQuery), heads), splitHeads(c, c.input(kKey), sharedHeads),
            splitHeads(c, c.input(kValue), sharedHeads)};
  }
  Value* packed = splitHeads(c, c.input(kQuery), checkedAdd(heads, checkedMul(2, sharedHeads)));
  return c.addNode(ops::Split({1, 3}), {packed, c.ints({heads, sharedHeads, sharedHeads})})->results();
}

/// The past of those new keys or values, which is empty if the node has none.
Value* readPast(Context& c, Input index, Value* now) {
  Value* past = c.optionalInput(index);
  if (past == nullptr) return c.zeros(now, c.list({c.sizes(now, 0, 2), 0, c.size(now, 3)}));
  // onnxruntime-genai leaves the size of a head open. Whoever starts an empty cache needs it, and no other can work.
  if (past->isInput() && past->type().hasRank(4) && !dimOf(past, 3).isStatic() && dimOf(now, 3).isStatic()) {
    TensorType type = past->type();
    type.dims->back() = dimOf(now, 3);
    c.graph().setInputType(past, type);
  }
  return past;
}

/// [batch, count]: where the new tokens stand.
Value* readPositions(Context& c, Value* lastPositions, Value* total, Value* count) {
  Value* steps = c.iota(count);
  if (c.optionalInput(kPositionIds) != nullptr) {
    // A first step counts on from the first of the given positions, and reads no other.
    Value* given = c.indexInput(kPositionIds);
    Value* counted = c.apply(ops::Add(), {c.slice(c.reshape(given, {-1}), 0, 0, 1), steps});
    return c.apply(ops::Where(), {c.apply(ops::Equal(), {total, count}), counted, given});
  }
  // The first step may be padded, so that a sample is shorter than it.
  Value* ends = c.apply(ops::Add(), {c.unsqueeze(lastPositions, {1}), 1});
  return c.apply(ops::Add(), {c.apply(ops::Max(), {c.apply(ops::Sub(), {ends, count}), 0}), steps});
}

Results groupQueryAttention(Context& c) {
  if (c.integer("smooth_softmax", 0) == 1) refuse("smooth_softmax is not supported");
  c.expect("qk_output", 0);
  const int64_t heads = c.integer("num_heads");
  const int64_t sharedHeads = c.integer("kv_num_heads");
  if (sharedHeads < 1 || heads % sharedHeads != 0) failInvalid(heads, " heads cannot share ", sharedHeads);
  const int64_t window = c.integer("local_window_size", -1);
  if (window == 0) failInvalid("its window holds no key");
  Values operands = readHeads(c, heads, sharedHeads);
  Value* lastPositions = c.indexInput(kLastPositions);
  if (!lastPositions->type().hasRank(1)) lastPositions = c.reshape(lastPositions, {-1});
  Value* total = c.indexInput(kTotalLength);

  const bool interleaved = c.flag("rotary_interleaved");
  // Exporters may give these without asking for the rotation.
  for (const Input index : {kCosines, kSines, kPositionIds}) c.optionalInput(index);
  if (c.flag("do_rotary")) {
    Value* positions = c.unsqueeze(readPositions(c, lastPositions, total, c.size(operands[0], 2)), {1});
    const auto table = [&](Input index) { return c.add(ops::Gather(), {c.input(index), positions}); };
    const Rotation by{table(kCosines), table(kSines),
                      checkedMul(2, staticSizeOf(c.input(kCosines), 1, "the width of its cosines")), interleaved};
    for (Value*& part : std::span(operands).first(2)) part = rotated(c, part, by);
  }

  const ops::CachedAttentionAttrs attrs{
      .scale = c.real("scale", 0) != 0 ? c.real("scale", 0) : defaultScale(c, operands[0]),
      .window = std::max<int64_t>(window, 0),
      .softcap = c.real("softcap", 0)};
  Value* bias = c.optionalInput(kBias);
  operands.insert(operands.end(), {readPast(c, kPastKey, operands[1]), readPast(c, kPastValue, operands[2]),
                                   bias != nullptr ? bias : c.scalar(0), lastPositions, total});
  Values results = c.addNode(ops::CachedAttention(attrs), operands)->results();
  results[0] = mergeHeads(c, results[0]);
  return results;
}

constexpr Mapping kMappings[] = {
    {"com.microsoft.GroupQueryAttention", groupQueryAttention,
     "`head_sink`; `smooth_softmax`; a quantized cache; the scores as an output"},
};

}  // namespace

Mappings groupedAttentionMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
