// Attention and its rotation. Standard ONNX of our opset has neither, so they are spelled as exporters spell them.
#include <array>

#include "ir/constants.h"
#include "ir/permutation.h"
#include "onnx/export/operators.h"
#include "ops/heads.h"
#include "ops/matrix.h"

namespace netfold::onnx::out {
namespace {

using namespace ops::cached;

int64_t staticSizeOf(const Value* value, int64_t axis) {
  const std::optional<Dims>& dims = value->type().dims;
  const Dim size = dims ? (*dims)[resolveAxis(axis, dims->size())] : Dim::unknown();
  if (!size.isStatic()) failUnexportable("this with heads of unknown size or number");
  return size.value();
}

/// The inputs are the queries, keys and values, and perhaps a mask.
std::string attend(const Names& inputs, size_t rank, const ops::CachedAttentionAttrs& attrs, GraphWriter& writer) {
  Ints swapLastTwo = identityPermutation(rank);
  std::swap(swapLastTwo[rank - 1], swapLastTwo[rank - 2]);
  std::string scores = writer.add("MatMul", {inputs[0], writer.add("Transpose", {inputs[1]}, {{"perm", swapLastTwo}})});
  if (attrs.scale != 1) scores = writer.add("Mul", {scores, writer.scalar(attrs.scale)});
  if (attrs.softcap > 0) {
    const std::string cap = writer.scalar(attrs.softcap);
    scores = writer.add("Mul", {writer.add("Tanh", {writer.add("Div", {scores, cap})}), cap});
  }
  if (inputs.size() > 3) scores = writer.add("Add", {scores, inputs[3]});
  std::string weights = writer.add("Softmax", {scores}, {{"axis", int64_t{-1}}});
  if (attrs.zeroNanRows) weights = writer.add("Where", {writer.add("IsNaN", {weights}), writer.scalar(0), weights});
  return writer.add("MatMul", {weights, inputs[2]});
}

Names spellAttention(const Node& node, GraphWriter& writer) {
  const std::optional<Dims>& keys = node.operand(1)->type().dims;
  if (!keys) failUnexportable("this on a tensor of unknown rank");
  const auto& [scale, zeroNanRows] = node.attrs(ops::Attention);
  return {attend(writer.reals(node.operands()), keys->size(), {scale, zeroNanRows}, writer)};
}

/// Only onnxruntime's own operator has the causal form.
Names spellGroupQueryAttention(const Node& node, GraphWriter& writer) {
  const ops::CachedAttentionAttrs& attrs = node.attrs(ops::CachedAttention);
  if (attrs.zeroNanRows || attrs.scale == 0) failUnexportable("causal attention with these attributes");
  const int64_t heads = staticSizeOf(node.operand(kQueries), 1);
  const Attributes swapped{{"perm", Ints{0, 2, 1, 3}}};
  Names inputs = writer.reals(std::span(node.operands()).first(kMask));
  for (const size_t i : {kQueries, kKeys, kValues}) {
    inputs[i] = writer.add("Reshape", {writer.add("Transpose", {inputs[i]}, swapped), writer.ints({0, 0, -1})});
  }
  for (const size_t i : {kLastPositions, kLeastLength}) inputs.push_back(asType(node.operand(i), DType::Int32, writer));
  if (constantScalar(node.operand(kMask)) != 0.0F) {
    inputs.insert(inputs.end(), {"", "", "", writer.real(node.operand(kMask))});
  }
  const Attributes attributes{{"num_heads", heads},
                              {"kv_num_heads", staticSizeOf(node.operand(kKeys), 1)},
                              {"scale", attrs.scale},
                              {"softcap", attrs.softcap},
                              {"local_window_size", attrs.window > 0 ? attrs.window : -1}};
  Names results = writer.addContrib("GroupQueryAttention", inputs, attributes, 3).outputs;
  results[0] = writer.add("Transpose", {writer.add("Reshape", {results[0], writer.ints({0, 0, heads, -1})})}, swapped);
  return results;
}

Names spellCachedAttention(const Node& node, GraphWriter& writer) {
  if (node.operand(kLastPositions) != nullptr) return spellGroupQueryAttention(node, writer);
  const Names given = writer.reals(node.operands());
  const int64_t heads = staticSizeOf(node.operand(kQueries), 1);
  const int64_t group = heads / staticSizeOf(node.operand(kKeys), 1);
  Names inputs{given[kQueries]};
  Names results{""};
  for (size_t i = 0; i < 2; ++i) {
    std::string all = writer.add("Concat", {given[kPastKeys + i], given[kKeys + i]}, {{"axis", int64_t{2}}});
    results.push_back(all);
    if (group > 1) {
      all = writer.add("Expand", {writer.add("Unsqueeze", {all, writer.ints({2})}), writer.ints({group, 1, 1})});
      all = writer.add("Reshape", {all, writer.ints({0, heads, -1, staticSizeOf(node.operand(kKeys + i), 3)})});
    }
    inputs.push_back(all);
  }
  if (given.size() > kMask) inputs.push_back(given[kMask]);
  results[0] = attend(inputs, 4, node.attrs(ops::CachedAttention), writer);
  return results;
}

/// x cos + turned(x) sin, where turning takes each pair (a, b) to (-b, a).
Names spellRotary(const Node& node, GraphWriter& writer) {
  const int64_t width = node.attrs(ops::Rotary).width;
  const Names inputs = writer.reals(node.operands());
  const Attributes lastAxis{{"axis", int64_t{-1}}};
  const auto part = [&](int64_t start, int64_t end) {
    return writer.add("Slice", {inputs[0], writer.ints({start}), writer.ints({end}), writer.ints({-1})});
  };
  const bool isWhole = staticSizeOf(node.operand(0), -1) == width;
  const bool hasOneForEach = staticSizeOf(node.operand(1), -1) == width;
  const std::string x = isWhole ? inputs[0] : part(0, width);
  std::string turned;
  Names tables{inputs[1], inputs[2]};
  if (node.attrs(ops::Rotary).interleaved) {
    Ints partners;
    Ints pairs;
    Floats signs;
    for (int64_t i = 0; i < width; ++i) {
      partners.push_back(i ^ 1);
      pairs.push_back(hasOneForEach ? i : i / 2);
      signs.push_back(i % 2 == 0 ? -1 : 1);
    }
    turned = writer.add("Gather", {x, writer.ints(partners)}, lastAxis);
    turned = writer.add("Mul", {turned, writer.constant(Tensor::list(signs))});
    for (std::string& table : tables) table = writer.add("Gather", {table, writer.ints(pairs)}, lastAxis);
  } else {
    turned = writer.add("Concat", {writer.add("Neg", {part(width / 2, width)}), part(0, width / 2)}, lastAxis);
    for (std::string& table : tables) table = hasOneForEach ? table : writer.add("Concat", {table, table}, lastAxis);
  }
  const std::string y = writer.add("Add", {writer.add("Mul", {x, tables[0]}), writer.add("Mul", {turned, tables[1]})});
  return {isWhole ? y : writer.add("Concat", {y, part(width, INT64_MAX)}, lastAxis)};
}

}  // namespace

std::span<const SpecialOperator> attentionOperators() {
  static constexpr auto kOperators = std::to_array<SpecialOperator>({
      {&ops::Attention, spellAttention},
      {&ops::CachedAttention, spellCachedAttention},
      {&ops::Rotary, spellRotary},
  });
  return kOperators;
}

}  // namespace netfold::onnx::out
