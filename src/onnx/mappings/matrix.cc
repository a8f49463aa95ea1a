#include "ops/matrix.h"

#include <algorithm>

#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/movement.h"

namespace netfold::onnx::importer {
namespace {

Value* scaled(Context& c, Value* value, float factor) {
  return factor == 1 ? value : c.apply(ops::Mul(), {value, factor});
}

/// The bias as a list with an entry for each output, or null if it differs from row to row.
Value* biasPerOutput(Context& c, Value* bias, const Dim& outputs) {
  const std::optional<Shape> shape = bias->type().staticShape();
  if (!shape || !c.known().isKnown(bias) || !outputs.isStatic() || shape->rank() > 2) return nullptr;
  if (*shape == Shape{outputs.value()}) return bias;
  if (*shape == Shape{1, outputs.value()}) return c.reshape(bias, {outputs.value()});
  return shape->count() == 1 ? c.fold(ops::Expand(), {c.toScalar(bias), c.ints({outputs.value()})}) : nullptr;
}

Results plainGemm(Context& c) { return gemm(c, c.input(0), c.input(1), c.optionalInput(2), c.real("beta", 1)); }

Results matMul(Context& c) { return c.add(ops::MatMul(), c.inputs()); }

Results fusedMatMul(Context& c) {
  const auto arranged = [&](Value* x, std::string_view rowsFirst, std::string_view transposed) {
    if (c.flag(rowsFirst)) {
      // The rows lead the batch axes.
      Ints perm = countingUp(0, rankOf(x));
      if (perm.size() > 2) std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
      x = c.permute(x, perm);
    }
    return c.flag(transposed) ? c.swapLastAxes(x) : x;
  };
  const Values operands{arranged(c.input(0), "transBatchA", "transA"), arranged(c.input(1), "transBatchB", "transB")};
  return scaled(c, c.add(ops::MatMul(), operands), c.real("alpha", 1));
}

Results einsum(Context& c) { return lowerEinsum(c, c.required("equation", AttributeType::String).text, c.inputs()); }

constexpr Mapping kMappings[] = {
    {"Einsum", einsum},
    {"Gemm", plainGemm},
    {"MatMul", matMul},
    {"com.microsoft.FusedMatMul", fusedMatMul},
};

}  // namespace

bool suitsLinear(Context& c, const Value* weights) {
  return c.known().isKnown(weights) && weights->type().hasRank(2) && isFloat(computedType(weights));
}

Value* gemm(Context& c, Value* a, Value* b, Value* bias, float beta, const Encoding& encoding) {
  const float alpha = c.real("alpha", 1);
  const bool transposesB = c.flag("transB");
  if (c.flag("transA")) a = a->type().dims ? c.swapLastAxes(a) : c.permute(a, {1, 0});
  if (beta == 0) bias = nullptr;

  Value* result = nullptr;
  if (suitsLinear(c, b) && (alpha == 1 || !b->type().element.isQuantized())) {
    Values operands{a, scaled(c, transposesB ? b : c.permute(b, {1, 0}), alpha)};
    if (Value* list = bias != nullptr ? biasPerOutput(c, bias, dimOf(operands[1], 0)) : nullptr) {
      operands.push_back(scaled(c, list, beta));
      bias = nullptr;
    }
    if (bias == nullptr) return c.add(ops::Linear(), operands, encoding);
    result = c.add(ops::Linear(), operands);
  } else {
    result = scaled(c, c.add(ops::MatMul(), {a, transposesB ? c.permute(b, {1, 0}) : b}), alpha);
  }
  if (bias != nullptr) result = c.add(ops::Add(), {result, scaled(c, bias, beta)});
  return encoding ? c.add(ops::Quantize(), {result}, encoding) : result;
}

Mappings matrixMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
