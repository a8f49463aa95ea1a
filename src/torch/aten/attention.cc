// Attention, and the fused transformer layers that PyTorch runs for inference.
#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/matrix.h"
#include "ops/normalization.h"
#include "ops/unary.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

constexpr float kMasked = -ops::Clamp::kInfinity;

Result scaledDotProduct(Call& c) {
  if (c.real("dropout_p") != 0) refuseTraining();
  Value* q = c.tensor("query");
  Values operands{q, c.tensor("key"), c.tensor("value")};
  if (c.flag("enable_gqa")) {
    if (rankOf(q) != 4) refuse("grouped queries must have 4 axes");
    for (const size_t i : {1, 2}) operands[i] = repeatHeads(c, operands[i], q);
  }
  Value* mask = c.optionalTensor("attn_mask");
  if (mask != nullptr && mask->dtype() == DType::Bool) mask = c.apply(ops::Where(), {mask, 0, kMasked});
  if (c.flag("is_causal")) {
    Value* rows = c.unsqueeze(c.iota(c.size(q, -2)), {1});
    Value* isSeen = c.apply(ops::LessOrEqual(), {c.iota(c.size(operands[1], -2)), rows});
    mask = c.apply(ops::Where(), {isSeen, mask != nullptr ? Operand(mask) : Operand(0), kMasked});
  }
  if (mask != nullptr) operands.push_back(mask);
  float scale = 1;
  if (c["scale"].is<Symbol>()) {
    operands[0] = c.add(ops::Mul(), {q, c.floats("scale")});
  } else {
    scale = c.has("scale") ? c.real32("scale") : defaultScale(c, operands[0]);
  }
  Value* y = c.add(ops::Attention({.scale = scale, .zeroNanRows = c.has("attn_mask")}), operands);
  return c.name().starts_with('_') ? Result(Values{y, nullptr}) : y;
}

/// What is added to the scores [batch, heads, queries, keys]. Anything but zero in the mask hides a key.
Value* scoreBias(Call& c) {
  constexpr int64_t kOfKeys = 1;
  Value* bias = c.apply(ops::Where(), {c.readAs(c["mask"], DType::Bool), kMasked, 0});
  return rankOf(bias) == 2 && c["mask_type"] == Datum(kOfKeys) ? c.unsqueeze(bias, {1, 2}) : bias;
}

/// Gives the result, and the weights of each head.
Values multiHead(Call& c, const Values& inputs) {
  const int64_t width = staticSizeOf(c.tensor("qkv_weight"), 1, "the width");
  Values heads;
  for (int64_t i = 0; i < 3; ++i) {
    const auto third = [&](std::string_view name) { return c.slice(c.tensor(name), 0, i * width, (i + 1) * width); };
    heads.push_back(
        splitHeads(c, linear(c, inputs[i], third("qkv_weight"), third("qkv_bias")), c.integer("num_heads")));
  }
  const float scale = defaultScale(c, heads[0]);
  Value* scores = c.apply(ops::Mul(), {c.add(ops::MatMul(), {heads[0], c.swapLastAxes(heads[1])}), scale});
  if (c.has("mask")) scores = c.add(ops::Add(), {scores, heads.emplace_back(scoreBias(c))});
  Value* merged = mergeHeads(c, c.add(ops::Attention({scale}), heads));
  return {linear(c, merged, c.tensor("proj_weight"), c.tensor("proj_bias")), c.add(ops::Softmax({-1}), {scores})};
}

Result multiHeadAttention(Call& c) {
  Values results = multiHead(c, {c.tensor("query"), c.tensor("key"), c.tensor("value")});
  if (c.flag("average_attn_weights")) results[1] = c.reduce(ops::ReduceMean, results[1], {1}, false);
  return results;
}

Result encoderLayer(Call& c) {
  const auto residual = [&](Value* x, char number, const auto& block) {
    const auto normed = [&](Value* y) {
      return c.add(ops::LayerNormalization({.epsilon = c.real32("eps")}),
                   {y, c.tensor(concat("norm_weight_", number)), c.tensor(concat("norm_bias_", number))});
    };
    return c.flag("norm_first") ? c.add(ops::Add(), {x, block(normed(x))}) : normed(c.add(ops::Add(), {x, block(x)}));
  };
  Value* attended = residual(c.tensor("src"), '1', [&](Value* x) { return multiHead(c, {x, x, x})[0]; });
  return residual(attended, '2', [&](Value* x) {
    Value* wide = linear(c, x, c.tensor("ffn_weight_1"), c.tensor("ffn_bias_1"));
    wide = c.add(c.flag("use_gelu") ? ops::Gelu() : ops::Relu(), {wide});
    return linear(c, wide, c.tensor("ffn_weight_2"), c.tensor("ffn_bias_2"));
  });
}

constexpr Mapping kMappings[] = {
    {"scaled_dot_product_attention",
     "query key value attn_mask=None dropout_p=0 is_causal=False * scale=None enable_gqa=False", scaledDotProduct,
     kOwnLayout},
    {"_scaled_dot_product_flash_attention_for_cpu",
     "query key value dropout_p=0 is_causal=False * attn_mask=None scale=None", scaledDotProduct, kOwnLayout},
    {"_native_multi_head_attention",
     "query key value embed_dim num_heads qkv_weight qkv_bias proj_weight proj_bias mask=None need_weights=True "
     "average_attn_weights=True mask_type=None",
     multiHeadAttention},
    {"_transformer_encoder_layer_fwd",
     "src embed_dim num_heads qkv_weight qkv_bias proj_weight proj_bias use_gelu norm_first eps norm_weight_1 "
     "norm_bias_1 norm_weight_2 norm_bias_2 ffn_weight_1 ffn_bias_1 ffn_weight_2 ffn_bias_2 mask=None mask_type=None",
     encoderLayer},
};

}  // namespace

Mappings attentionMappings() { return kMappings; }

}  // namespace netfold::torch
