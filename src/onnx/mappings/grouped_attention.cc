// onnxruntime's GroupQueryAttention, which also rotates the queries and keys and keeps their cache.
#include "base/checked.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kPastKey, kPastValue, kLastPositions, kTotalLength, kCosines, kSines };

/// The queries, keys and values, as [batch, heads, length, size].
Values readHeads(Context& c, int64_t heads, int64_t sharedHeads) {
  if (c.optionalInput(kKey) != nullptr) {
    return {splitHeads(c, c.input(kQuery), heads), splitHeads(c, c.input(kKey), sharedHeads),
            splitHeads(c, c.input(kValue), sharedHeads)};
  }
  Value* packed = splitHeads(c, c.input(kQuery), checkedAdd(heads, checkedMul(2, sharedHeads)));
  return c.addNode(ops::Split({1, 3}), {packed, c.ints({heads, sharedHeads, sharedHeads})})->results();
}

/// The cache after this step: each sample's first `kept` past entries, its new ones, and zeros up to `length`.
Value* extendedCache(Context& c, Value* past, Value* now, Value* kept, Value* length) {
  Value* pastLength = past != nullptr ? c.size(past, 2) : c.ints({0});
  Values parts{now, c.zeros(now, c.list({c.sizes(now, 0, 2), 1, c.size(now, 3)}))};
  if (past != nullptr) parts.insert(parts.begin(), past);
  Value* places = c.iota(length);
  Value* amongNew = c.apply(ops::Min(), {c.apply(ops::Sub(), {places, kept}), c.size(now, 2)});
  Value* rows = c.apply(ops::Where(),
                        {c.apply(ops::Less(), {places, kept}), places, c.apply(ops::Add(), {amongNew, pastLength})});
  Value* indices = c.fold(ops::Expand(), {c.unsqueeze(rows, {1, 3}), c.list({c.size(now, 1), 1, 1})});
  return c.add(ops::GatherND({2}), {c.add(ops::Concat({2}), parts), indices});
}

/// [batch, 1, queries, keys]: a query sees the keys up to its own, as far as its sample and its window reach.
Value* causalBias(Context& c, Value* positions, Value* lastPositions, Value* length) {
  Value* keys = c.iota(length);
  Value* own = c.unsqueeze(c.apply(ops::Min(), {positions, lastPositions}), {1, 3});
  Value* isSeen = c.apply(ops::LessOrEqual(), {keys, own});
  if (const int64_t window = c.integer("local_window_size", -1); window >= 0) {
    isSeen = c.apply(ops::And(), {isSeen, c.apply(ops::Greater(), {keys, c.apply(ops::Sub(), {own, window})})});
  }
  return c.apply(ops::Where(), {isSeen, 0, -ops::Clamp::kInfinity});
}

Results groupQueryAttention(Context& c) {
  if (c.integer("smooth_softmax", 0) == 1) refuse("smooth_softmax is not supported");
  c.expect("qk_output", 0);
  const int64_t heads = c.integer("num_heads");
  const int64_t sharedHeads = c.integer("kv_num_heads");
  if (sharedHeads < 1 || heads % sharedHeads != 0) failInvalid(heads, " heads cannot share ", sharedHeads);
  Values qkv = readHeads(c, heads, sharedHeads);
  Value* count = c.size(qkv[0], 2);

  // The first step may be padded, so that a sample is shorter than it.
  Value* lastPositions = c.reshape(c.indexInput(kLastPositions), {-1, 1});
  Value* kept = c.apply(ops::Max(), {c.apply(ops::Sub(), {c.apply(ops::Add(), {lastPositions, 1}), count}), 0});
  Value* positions = c.apply(ops::Add(), {kept, c.iota(count)});
  const bool interleaved = c.flag("rotary_interleaved");
  // Exporters may give the tables without asking for the rotation.
  c.optionalInput(kCosines);
  c.optionalInput(kSines);
  if (c.flag("do_rotary")) {
    const auto table = [&](Input index) { return c.unsqueeze(c.add(ops::Gather(), {c.input(index), positions}), {1}); };
    const Rotation by{table(kCosines), table(kSines),
                      2 * staticSizeOf(c.input(kCosines), 1, "the width of its cosines"), interleaved};
    for (Value*& part : std::span(qkv).first(2)) part = rotated(c, part, by);
  }

  Value* length = c.reshape(c.indexInput(kTotalLength), {1});
  if (Value* past = c.optionalInput(kPastKey)) length = c.apply(ops::Max(), {length, c.size(past, 2)});
  Value* k = extendedCache(c, c.optionalInput(kPastKey), qkv[1], kept, length);
  Value* v = extendedCache(c, c.optionalInput(kPastValue), qkv[2], kept, length);

  // The heads that share keys go side by side as more queries, so that the cache need not be repeated for each.
  const int64_t group = heads / sharedHeads;
  Value* q =
      c.reshape(qkv[0], {c.size(qkv[0], 0), sharedHeads, c.apply(ops::Mul(), {count, group}), c.size(qkv[0], 3)});
  Value* bias = c.add(ops::Tile(), {causalBias(c, positions, lastPositions, length), c.ints({1, 1, group, 1})});
  const float scale = c.real("scale", 0) != 0 ? c.real("scale", 0) : defaultScale(c, q);
  Value* y = nullptr;
  if (const float cap = c.real("softcap", 0); cap > 0) {
    Value* scores = c.apply(ops::Mul(), {c.add(ops::MatMul(), {q, c.swapLastAxes(k)}), scale / cap});
    Value* capped = c.apply(ops::Mul(), {c.add(ops::Tanh(), {scores}), cap});
    y = c.add(ops::MatMul(), {c.add(ops::Softmax({-1}), {c.add(ops::Add(), {capped, bias})}), v});
  } else {
    y = c.add(ops::Attention({scale}), {q, k, v, bias});
  }
  return Values{mergeHeads(c, c.reshape(y, {c.sizes(qkv[0], 0, 3), c.size(v, 3)})), k, v};
}

constexpr Mapping kMappings[] = {
    {"com.microsoft.GroupQueryAttention", groupQueryAttention,
     "`position_ids`; `attention_bias`; `head_sink`; `smooth_softmax`; a quantized cache; the scores as an output"},
};

}  // namespace

Mappings groupedAttentionMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
