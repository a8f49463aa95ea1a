// Products of matrices.
#include "ops/matrix.h"

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

/// A decomposed linear layer transposes its weights, and this gives them back.
Value* transposedOf(Call& c, Value* matrix) {
  const Node* node = matrix->producer(ops::Transpose);
  return node != nullptr && node->attrs(ops::Transpose).perm == Ints{1, 0} ? node->operand(0) : c.swapLastAxes(matrix);
}

bool areWeights(Call& c, const Value* matrix) {
  return c.known().isKnown(matrix) && rankOf(matrix) == 2 && isFloat(computedType(matrix));
}

Value* product(Call& c, Value* a, Value* b, Value* addend = nullptr) {
  if (areWeights(c, b) && b->producer(ops::Transpose) != nullptr) return linear(c, a, transposedOf(c, b), addend);
  Value* y = c.add(ops::MatMul(), {a, b});
  return addend != nullptr ? c.add(ops::Add(), {y, addend}) : y;
}

Result addProduct(Call& c) {
  const auto scaled = [&](Value* x, std::string_view factor) {
    return c.real(factor) == 1 ? x : c.apply(ops::Mul(), {x, c.real(factor)});
  };
  Value* addend = c.real("beta") == 0 ? nullptr : scaled(c.self(), "beta");
  if (c.real("alpha") == 1) return product(c, c.tensor("a"), c.tensor("b"), addend);
  Value* y = scaled(product(c, c.tensor("a"), c.tensor("b")), "alpha");
  return addend != nullptr ? c.add(ops::Add(), {y, addend}) : y;
}

Result einsum(Call& c) { return lowerEinsum(c, c["equation"].text(), c.promoted(c.items("tensors"))); }

Result tensorDot(Call& c) {
  const auto lettersOf = [](size_t count, char first) {
    std::string letters;
    while (letters.size() < count) letters += static_cast<char>(first + letters.size());
    return letters;
  };
  const Values operands{c.self(), c.tensor("other")};
  const std::string left = lettersOf(rankOf(operands[0]), 'a');
  std::string right = lettersOf(rankOf(operands[1]), 'n');
  std::string result = left + right;
  const Ints own = c.integers("dims_self");
  const Ints others = c.integers("dims_other", own.size());
  for (size_t i = 0; i < own.size(); ++i) {
    char& letter = right[resolveAxis(others[i], right.size())];
    std::erase(result, letter);
    letter = left[resolveAxis(own[i], left.size())];
    std::erase(result, letter);
  }
  return lowerEinsum(c, concat(left, ',', right, "->", result), operands);
}

Result bilinear(Call& c) {
  Value* y = lowerEinsum(c, "...i,oij,...j->...o", {c.tensor("input1"), c.tensor("weight"), c.tensor("input2")});
  return c.has("bias") ? c.add(ops::Add(), {y, c.tensor("bias")}) : y;
}

/// What bilinear decomposes into.
Result trilinear(Call& c) {
  const auto factor = [&](char number) {
    return c.unsqueeze(c.tensor(concat('i', number)), c.integers(concat("expand", number)));
  };
  Value* products = c.add(ops::Mul(), {c.add(ops::Mul(), {factor('1'), factor('2')}), factor('3')});
  return c.has("sumdim") ? c.reduce(ops::ReduceSum, products, c.integers("sumdim"), false) : products;
}

constexpr Mapping kMappings[] = {
    {"linear", "self weight bias=None",
     [](Call& c) -> Result { return linear(c, c.self(), c.tensor("weight"), c.optionalTensor("bias")); }},
    {"matmul linalg_matmul mm bmm mv dot", "self other",
     [](Call& c) -> Result { return product(c, c.self(), c.tensor("other")); }},
    {"addmm baddbmm addmv", "self a b beta=1 alpha=1", addProduct},
    {"outer ger", "self other",
     [](Call& c) -> Result { return c.call("mul", {c.call("unsqueeze", {c["self"], 1}), c["other"]}); }},
    {"einsum", "equation tensors * path=None", einsum, kOwnLayout},
    {"tensordot", "self other dims_self dims_other", tensorDot},
    {"_trilinear", "i1 i2 i3 expand1 expand2 expand3 sumdim unroll_dim=1", trilinear},
    {"bilinear", "input1 input2 weight bias=None", bilinear},
};

}  // namespace

Value* linear(Call& c, Value* x, Value* weights, Value* bias) {
  Value* y = nullptr;
  if (!areWeights(c, weights)) {
    y = c.add(ops::MatMul(), {x, c.swapLastAxes(weights)});
  } else if (bias != nullptr && c.known().isKnown(bias) && rankOf(bias) == 1 && dimOf(bias, 0) == dimOf(weights, 0)) {
    return c.add(ops::Linear(), {x, weights, bias});
  } else {
    y = c.add(ops::Linear(), {x, weights});
  }
  return bias != nullptr ? c.add(ops::Add(), {y, bias}) : y;
}

Mappings matrixMappings() { return kMappings; }

}  // namespace netfold::torch
