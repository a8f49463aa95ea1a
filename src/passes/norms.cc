// Recognizes normalizations that an exporter spelled out, from the inside outwards:
//
//   RMS norm    x / sqrt(mean(x^2) + epsilon), over trailing axes
//   layer norm  the RMS norm of x - mean(x), over the same axes
//
// A scale and a bias that follow become operands. These are the operators' definitions, so only rounding differs.
#include <algorithm>

#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/normalization.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

/// The first of the axes, counted from the end, if they are all those from there on.
std::optional<int64_t> firstOfTrailing(const Value* axesValue, const Value* x) {
  std::optional<Ints> axes = knownInts(axesValue);
  if (!axes || axes->empty()) return std::nullopt;
  for (int64_t& axis : *axes) axis -= axis >= 0 ? static_cast<int64_t>(rankOf(x).value_or(0)) : 0;
  std::sort(axes->begin(), axes->end());
  const bool isTrailing = axes->back() == -1 && axes->front() == -std::ssize(*axes);
  return isTrailing ? std::optional(axes->front()) : std::nullopt;
}

int64_t axisFromEnd(const Node& norm) {
  const int64_t axis = norm.attrs(ops::LayerNormalization).axis;
  return axis < 0 ? axis : axis - static_cast<int64_t>(rankOf(norm.operand(0)).value_or(0));
}

/// A constant in the shape of the normalized axes, if it has one number for each of their elements.
std::optional<Tensor> asParameter(const Value* constant, const Value* x, int64_t axis) {
  const std::optional<Dims>& dims = x->type().dims;
  if (!dims || axis >= 0 || !fitsWithin(constant, x->type())) return std::nullopt;
  const std::optional<Shape> shape = staticShapeOf(Dims(dims->end() + axis, dims->end()));
  const Tensor& tensor = *constant->constant();
  if (!shape || tensor.count() != shape->count() || tensor.type().isQuantized()) return std::nullopt;
  const size_t rank = tensor.shape().rank();
  if (rank > shape->rank() && tensor.shape().count(0, rank - shape->rank()) != 1) return std::nullopt;
  return tensor.reshaped(*shape);
}

/// Checks what `kDeviation` matched.
template <class Build>
Verdict withNormAttrs(const Match& match, Build build) {
  const Value* v = match["v"];
  const std::optional<float> epsilon = match["epsilon"] == nullptr ? 0.0F : constantScalar(match["epsilon"]);
  if (!epsilon) return noMatch();
  for (const Node* node : match.nodes()) {
    for (const Value* operand : node->operands()) {
      if (operand->constant() != nullptr && isReal(operand) && !fitsWithin(operand, v->type())) {
        return decline("a constant widens the shape");
      }
      if (node->is(ops::Pow) && operand->constant() != nullptr && operand->constant()->count() != 1) return noMatch();
    }
  }
  const std::optional<int64_t> axis = firstOfTrailing(match["axes"], v);
  if (!axis) return decline("it does not normalize over the trailing axes");
  return build(ops::NormAttrs{*axis, *epsilon});
}

/// Matches the root mean square of %v, which the pattern must define first, and its reciprocal.
constexpr std::string_view kDeviation = R"(
    %variance = ReduceMean(Pow(%v, 2) | Mul(%v, %v), const %axes) {empty_means_none=%unused}
    %padded = Add(%variance, const %epsilon) | %variance
    %root = Sqrt(%padded) | Pow(%padded, 0.5)
    %inverse = Reciprocal(%root) | Div(1, %root) | Pow(%root, -1) | Pow(%padded, -0.5)
)";

Verdict rmsNorm(const Match& match) {
  return withNormAttrs(match, [&](const ops::NormAttrs& attrs) {
    return replaceBy([attrs, v = match["v"], gain = match["gain"], clamp = clampOf(*match.root())](Rewriter& rewriter) {
      Value* norm = rewriter.add(ops::RMSNormalization(attrs), {v});
      if (gain != nullptr) return rewriter.add(ops::Mul(clamp), {norm, gain});
      return clamp.isNone() ? norm : rewriter.add(clampOp(clamp), {norm});
    });
  });
}

Verdict layerNorm(const Match& match) {
  const Node& norm = *match.root();
  if (firstOfTrailing(match["axes"], match["x"]) != axisFromEnd(norm)) return decline("the mean is over other axes");
  Values operands = norm.operands();
  operands[0] = match["x"];
  return replaceBy(ops::LayerNormalization(norm.attrs(ops::RMSNormalization)), operands);
}

/// TensorFlow's order, x * k + (bias - mean * k), where k is the gain over the deviation.
Verdict distributedLayerNorm(const Match& match) {
  return withNormAttrs(match, [&](const ops::NormAttrs& attrs) {
    if (firstOfTrailing(match["mean_axes"], match["x"]) != attrs.axis) return decline("the mean is over other axes");
    return replaceBy([attrs, x = match["x"], gain = match["gain"], bias = match["bias"],
                      clamp = clampOf(*match.root())](Rewriter& rewriter) {
      Value* norm = rewriter.add(ops::LayerNormalization(attrs), {x});
      return rewriter.add(ops::Add(clamp), {gain == nullptr ? norm : rewriter.add(ops::Mul(), {norm, gain}), bias});
    });
  });
}

Verdict takeParameter(const Match& match) {
  const Node& norm = *match.node("norm");
  const std::optional<Tensor> parameter = asParameter(match["parameter"], norm.operand(0), axisFromEnd(norm));
  if (!parameter) return decline("the constant is not one number for each normalized element");
  return replaceBy([&norm, tensor = *parameter, isBias = match.root()->is(ops::Add),
                    name = match["parameter"]->name](Rewriter& rewriter) {
    Values operands = norm.operands();
    if (isBias && operands.size() == 1) {
      operands.push_back(rewriter.constant(Tensor::of(tensor.shape(), Floats(tensor.count(), 1))));
    }
    operands.push_back(rewriter.graph().addConstant(tensor, name));
    return rewriter.add(norm.op(), operands);
  });
}

}  // namespace

Pass norms() {
  return rulePass(
      "recognize-norms", "Recognizes spelled-out layer norm and RMS norm", {"fold-constants", "merge-subexpressions"},
      {
          {"rms-norm", "recognized a normalization", Pattern(concat(kDeviation, R"(
              Div(%v, %root) {...} | Mul(%v, %inverse | Mul(%inverse, const %gain) | Div(const %gain, %root)) {...}
              where float(%v))")),
           rmsNorm},
          {"layer-norm", "recognized a layer norm",
           "RMSNormalization(Sub(%x, ReduceMean(%x, const %axes) {empty_means_none=%unused}), ...) {...}", layerNorm},
          {"distributed-layer-norm", "recognized a layer norm",
           Pattern(concat(R"(
              %mean = ReduceMean(%x, const %mean_axes) {empty_means_none=%unused}
              %v = Sub(%x, %mean))",
                          kDeviation, R"(
              %k = Mul(%inverse, const %gain) | Div(const %gain, %root) | %inverse
              Add(Mul(%x, %k), Sub(const %bias, Mul(%mean, %k))) {...}
              where float(%x))")),
           distributedLayerNorm},
          {"norm-scale", "became the scale of the normalization before it",
           "Mul(%norm = LayerNormalization|RMSNormalization(_) {...}, const %parameter)", takeParameter},
          {"norm-bias", "became the bias of the layer norm before it",
           "Add(%norm = LayerNormalization(_, _?) {...}, const %parameter)", takeParameter},
      });
}

}  // namespace netfold::passes
