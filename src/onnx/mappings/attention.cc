#include <utility>

#include "base/checked.h"
#include "onnx/mappings/mapping.h"
#include "onnx/mappings/quantization.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

constexpr float kMasked = -ops::Clamp::kInfinity;

Value* attend(Context& c, Values qkv, Value* bias, float scale) {
  if (bias != nullptr) qkv.push_back(bias);
  return c.add(ops::Attention({scale}), qkv);
}

/// Sums what is added to the scores.
class ScoreBias {
 public:
  explicit ScoreBias(Context& c) : c_(c) {}

  /// Null if there is nothing to add.
  Value* value() const { return sum_; }
  void add(Value* term) { sum_ = sum_ == nullptr ? term : c_.apply(ops::Add(), {sum_, term}); }
  void allowOnly(Value* allowed, float otherwise = kMasked) { add(c_.apply(ops::Where(), {allowed, 0, otherwise})); }

 private:
  Context& c_;
  Value* sum_ = nullptr;
};

/// [queries, keys]: how far each key lies after each query, where the first query stands at `offset`.
Value* keyDistances(Context& c, Value* q, Value* k, Operand offset) {
  Value* queries = c.apply(ops::Add(), {c.unsqueeze(c.iota(c.size(q, 2)), {1}), offset});
  return c.apply(ops::Sub(), {c.iota(c.size(k, 2)), queries});
}

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

Value* standardBias(Context& c, Value* q, Value* k) {
  ScoreBias bias(c);
  if (Value* mask = c.optionalInput(kMask)) {
    if (mask->dtype() == DType::Bool) mask = c.apply(ops::Where(), {mask, 0, kMasked});
    mask = c.cast(mask, DType::Float32);
    // A mask that is too short hides the remaining keys.
    if (c.opset() >= 24 && !(dimOf(mask, -1) == dimOf(k, 2))) {
      Value* missing = c.apply(ops::Sub(), {c.size(k, 2), c.size(mask, -1)});
      Value* pads = c.list({c.ints(Ints(std::max<size_t>(2 * rankOf(mask), 1) - 1)), missing});
      mask = c.add(ops::Pad(), {mask, pads, c.scalar(kMasked)});
    }
    bias.add(mask);
  }
  Operand offset = 0;
  if (Value* past = c.optionalInput(kPastKey)) {
    offset = c.size(past, 2);
  } else if (c.optionalInput(kKeyCounts) != nullptr) {
    Value* counts = c.alongAxis(c.indexInput(kKeyCounts), 0, 4);
    bias.allowOnly(c.apply(ops::Less(), {c.iota(c.size(k, 2)), counts}));
    offset = c.apply(ops::Sub(), {counts, c.size(q, 2)});
  }
  const int64_t behind = c.integer("left_window_size", -1);
  int64_t ahead = c.integer("right_window_size", -1);
  if (c.flag("is_causal")) ahead = 0;
  Value* distances = behind >= 0 || ahead >= 0 ? keyDistances(c, q, k, offset) : nullptr;
  if (ahead >= 0) bias.allowOnly(c.apply(ops::LessOrEqual(), {distances, ahead}));
  if (behind >= 0) bias.allowOnly(c.apply(ops::GreaterOrEqual(), {distances, -behind}));
  return bias.value();
}

/// A query that may see no key gives zeros, where the softmax gives NaN.
Value* zeroHiddenRows(Context& c, Value* rows, Value* bias) {
  const bool mayHideAll =
      c.optionalInput(kMask) || c.optionalInput(kKeyCounts) || c.integer("left_window_size", -1) >= 0;
  if (!mayHideAll) return rows;
  return c.apply(ops::Where(), {c.apply(ops::Equal(), {c.reduce(ops::ReduceMax, bias, {-1}), kMasked}), 0, rows});
}

Results attention(Context& c) {
  // The softmax is always taken in float32.
  c.ignore({"softmax_precision", "q_num_heads", "kv_num_heads"});
  const bool isPacked = rankOf(c.input(kQuery)) == 3;
  const auto headsOf = [&](Input index, std::string_view count) {
    return isPacked ? splitHeads(c, c.input(index), c.integer(count)) : c.input(index);
  };
  const auto afterPast = [&](Value* now, Input index) {
    return c.optionalInput(index) != nullptr ? c.add(ops::Concat({2}), {c.input(index), now}) : now;
  };
  Value* q = headsOf(kQuery, "q_num_heads");
  Value* presentKey = afterPast(headsOf(kKey, "kv_num_heads"), kPastKey);
  Value* presentValue = afterPast(headsOf(kValue, "kv_num_heads"), kPastValue);
  Value* k = repeatHeads(c, presentKey, q);
  Value* v = repeatHeads(c, presentValue, q);
  Value* bias = standardBias(c, q, k);
  const float scale = c.has("scale") ? c.real("scale", 1) : defaultScale(c, q);
  const float cap = c.real("softcap", 0);
  const int64_t stage = c.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) refuse("qk_matmul_output_mode = ", stage, " is not supported");
  const auto results = [&](Value* y, Value* scores) {
    return Values{isPacked ? mergeHeads(c, y) : y, c.wants(1) ? presentKey : nullptr,
                  c.wants(2) ? presentValue : nullptr, scores};
  };
  if (cap <= 0 && !c.wants(3)) return results(zeroHiddenRows(c, attend(c, {q, k, v}, bias, scale), bias), nullptr);

  Value* scores = c.apply(ops::Mul(), {c.add(ops::MatMul(), {q, c.swapLastAxes(k)}), scale});
  Value* capped = scores;
  if (cap > 0) capped = c.apply(ops::Mul(), {c.add(ops::Tanh(), {c.apply(ops::Div(), {scores, cap})}), cap});
  Value* biased = bias != nullptr ? c.add(ops::Add(), {capped, bias}) : capped;
  Value* weights = zeroHiddenRows(c, c.add(ops::Softmax({-1}), {biased}), bias);
  return results(c.add(ops::MatMul(), {weights, v}),
                 Values{scores, capped, biased, weights}[static_cast<size_t>(stage)]);
}

/// [batch, 1, queries or 1, keys]: the keys that one of onnxruntime's padding masks leaves. It has a flag for each key,
/// or is a list of where each sample's keys end. If the list is twice as long as the batch, their starts follow.
Value* unpaddedKeys(Context& c, Value* padding, Value* q, Value* k) {
  const size_t rank = rankOf(padding);
  if (rank < 1 || rank > 3) refuse("a mask of shape ", *padding->type().dims, " is not supported");
  Value* mask = c.cast(padding, DType::Int64);
  if (rank > 1) return c.apply(ops::Greater(), {c.unsqueeze(mask, countingUp(1, 5 - rank)), 0});

  Value* keys = c.iota(c.size(k, 2));
  if (dimOf(mask, 0) == dimOf(q, 0)) return c.apply(ops::Less(), {keys, c.alongAxis(mask, 0, 4)});
  Value* batch = c.size(q, 0);
  const auto entriesFrom = [&](Operand first) {
    return c.alongAxis(c.fold(ops::Gather(), {mask, c.apply(ops::Add(), {c.iota(batch), first})}), 0, 4);
  };
  Value* hasStarts = c.cast(c.apply(ops::Equal(), {c.size(mask, 0), c.apply(ops::Mul(), {batch, 2})}), DType::Int64);
  Value* starts = c.apply(ops::Mul(), {entriesFrom(c.apply(ops::Mul(), {batch, hasStarts})), hasStarts});
  return c.apply(ops::And(),
                 {c.apply(ops::GreaterOrEqual(), {keys, starts}), c.apply(ops::Less(), {keys, entriesFrom(0)})});
}

/// [queries, keys]. In onnxruntime the last query sees every key, also where there are more keys than queries.
Value* earlierKeys(Context& c, Value* q, Value* k, Value* past) {
  Value* distances = past != nullptr ? keyDistances(c, q, k, c.size(past, 2)) : keyDistances(c, q, k, 0);
  Value* isEarlier = c.apply(ops::LessOrEqual(), {distances, 0});
  if (dimOf(q, 2) == dimOf(k, 2)) return isEarlier;
  Value* isLast = c.apply(ops::Equal(), {c.iota(c.size(q, 2)), c.apply(ops::Sub(), {c.size(q, 2), 1})});
  return c.apply(ops::Or(), {isEarlier, c.unsqueeze(isLast, {1})});
}

/// The optional operands of onnxruntime's own attention operators.
struct Extras {
  Value* padding;
  Value* bias;
  /// The keys and the values, or none.
  Values past;
};

/// Gives the result, and the present keys and values.
Values contribAttention(Context& c, Values qkv, const Extras& extras) {
  for (size_t i = 0; i < extras.past.size(); ++i) qkv[1 + i] = c.add(ops::Concat({2}), {extras.past[i], qkv[1 + i]});
  ScoreBias bias(c);
  const float filtered = c.real("mask_filter_value", -10000);
  if (extras.padding != nullptr) bias.allowOnly(unpaddedKeys(c, extras.padding, qkv[0], qkv[1]), filtered);
  if (extras.bias != nullptr) bias.add(extras.bias);
  if (c.flag("unidirectional")) {
    bias.allowOnly(earlierKeys(c, qkv[0], qkv[1], extras.past.empty() ? nullptr : extras.past[0]));
  }
  const float scale = c.real("scale", 0) != 0 ? c.real("scale", 0) : defaultScale(c, qkv[0]);
  return {mergeHeads(c, attend(c, qkv, bias.value(), scale)), qkv[1], qkv[2]};
}

/// For the operators whose past and present each hold the keys and the values in one tensor.
Values stackedAttention(Context& c, const Values& qkv, Extras extras, Value* past) {
  for (int64_t i = 0; past != nullptr && i < 2; ++i) {
    extras.past.push_back(c.add(ops::Gather(), {past, c.constant(Tensor::scalar(i))}));
  }
  const Values results = contribAttention(c, qkv, extras);
  if (!c.wants(1)) return {results[0]};
  return {results[0], c.add(ops::Concat({0}), {c.unsqueeze(results[1], {0}), c.unsqueeze(results[2], {0})})};
}

/// The queries, keys and values, from one product whose bias is input 2.
Values projectedHeads(Context& c, Value* x, Value* weights) {
  c.expect("do_rotary", 0);
  c.expect("past_present_share_buffer", 0);
  Values packed{c.add(ops::Linear(), c.withOptional({x, c.permute(weights, {1, 0})}, 2))};
  if (c.has("qkv_hidden_sizes")) packed.push_back(c.ints(c.integers("qkv_hidden_sizes")));
  Values qkv = c.addNode(ops::Split({2, 3}), packed)->results();
  for (Value*& part : qkv) part = splitHeads(c, part, c.integer("num_heads"));
  return qkv;
}

Results projectingAttention(Context& c) {
  return stackedAttention(c, projectedHeads(c, c.input(0), c.input(1)), {c.optionalInput(3), c.optionalInput(5)},
                          c.optionalInput(4));
}

Results quantizedAttention(Context& c) {
  Value* x = realNumbers(c, c.input(0), {c.input(3), c.optionalInput(6)});
  Value* weights = realNumbers(c, c.input(1), {c.input(4), c.optionalInput(7), 1});
  return stackedAttention(c, projectedHeads(c, x, weights), {c.optionalInput(5)}, c.optionalInput(8));
}

Results multiHeadAttention(Context& c) {
  Values qkv;
  Value* biasStart = c.ints({0});
  for (size_t index = 0; index < 3; ++index) {
    Value* part = c.optionalInput(index);
    // Keys and values that are split into heads already come from a cache, and have had their bias.
    if (part != nullptr && index > 0 && rankOf(part) == 4) {
      qkv.push_back(part);
      continue;
    }
    if (part == nullptr || rankOf(part) != 3) refuse("packed queries, keys and values are not supported");
    if (Value* bias = c.optionalInput(3)) {
      Value* biasEnd = c.apply(ops::Add(), {biasStart, c.size(part, 2)});
      Value* own = c.fold(ops::Slice(), {bias, std::exchange(biasStart, biasEnd), biasEnd, c.ints({0}), c.ints({1})});
      part = c.add(ops::Add(), {part, own});
    }
    qkv.push_back(splitHeads(c, part, c.integer("num_heads")));
  }
  const Values past = c.optionalInput(6) != nullptr ? Values{c.input(6), c.input(7)} : Values();
  return contribAttention(c, qkv, {c.optionalInput(4), c.optionalInput(5), past});
}

Results rotaryEmbedding(Context& c) {
  Value* given = c.input(0);
  const bool isPacked = rankOf(given) == 3;
  c.ignore({"num_heads"});
  Value* x = isPacked ? splitHeads(c, given, c.integer("num_heads")) : given;
  const int64_t stated = c.integer("rotary_embedding_dim", 0);
  const int64_t width = stated == 0 ? staticSizeOf(x, 3, "the size of a head") : stated;
  const auto table = [&](Value* cache) {
    Value* positions = c.optionalInput(3);
    return c.unsqueeze(positions != nullptr ? c.add(ops::Gather(), {cache, positions}) : cache, {1});
  };
  Value* y = rotated(c, x, {table(c.input(1)), table(c.input(2)), width, c.flag("interleaved")});
  return isPacked ? mergeHeads(c, y) : y;
}

Results contribRotaryEmbedding(Context& c) {
  c.expect("is_packed_batching", 0);
  if (c.real("scale", 1) != 1) refuse("a scale other than 1 is not supported");
  Value* given = c.input(0);
  const bool isPacked = rankOf(given) == 3;
  const int64_t tableWidth = checkedMul(2, staticSizeOf(c.input(2), 1, "the width of its cosines"));
  const int64_t stated = c.integer("rotary_embedding_dim", 0);
  int64_t heads = c.integer("num_heads", 0);
  if (isPacked && (heads == 0 || stated == 0) && tableWidth > 0)
    heads = staticSizeOf(given, 2, "its width") / tableWidth;
  Value* x = isPacked ? splitHeads(c, given, heads) : given;
  if (stated != 0 && stated != tableWidth) failInvalid("its cosines do not suit its rotary_embedding_dim");

  // A single position is that of the first token.
  Value* positions = c.indexInput(1);
  if (rankOf(positions) < 2) positions = c.unsqueeze(c.apply(ops::Add(), {positions, c.iota(c.size(x, 2))}), {0});
  const auto table = [&](size_t index) { return c.add(ops::Gather(), {c.input(index), c.unsqueeze(positions, {1})}); };
  Value* y = rotated(c, x, {table(2), table(3), tableWidth, c.flag("interleaved")});
  return isPacked ? mergeHeads(c, y) : y;
}

constexpr Mapping kMappings[] = {
    {"Attention", attention},
    {"RotaryEmbedding", rotaryEmbedding},
    {"com.microsoft.Attention", projectingAttention, "`past_present_share_buffer`; `do_rotary`"},
    {"com.microsoft.MultiHeadAttention", multiHeadAttention, "Packed inputs; a past with room to spare"},
    {"com.microsoft.QAttention", quantizedAttention, "`past_present_share_buffer`; `do_rotary`"},
    {"com.microsoft.RotaryEmbedding", contribRotaryEmbedding, "Packed batches; a `scale`"},
};

}  // namespace

Mappings attentionMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
