// Recognizes activations that an exporter spelled out. Each is x times a gate:
//
//   hard-swish  clip(x / 6 + 1/2, 0, 1)       GELU       (1 + erf(x / sqrt(2))) / 2
//   SiLU        1 / (1 + exp(-x))             tanh GELU  (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
//
// Exporters order the constant factors in every way, so the rules match any arithmetic with scalars and check what it
// comes to. A factor that is left over follows the activation, where the arithmetic pass cancels or folds it.
#include <cmath>
#include <numbers>

#include "ops/unary.h"
#include "passes/passes.h"
#include "passes/support/affine.h"
#include "passes/support/facts.h"
#include "passes/support/polynomial.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

Polynomial inTermsOf(const Match& match, std::string_view value, std::string_view x) {
  return Polynomial::of(match[value], match[x]);
}

/// The root is %linear, a multiple of x, times `height` times the activation's own gate.
Verdict activation(const Match& match, Op op, double height) {
  const std::optional<double> factor = inTermsOf(match, "linear", "x").factor();
  if (!factor) return noMatch();
  const Affine leftOver{.scale = Tensor::scalar(static_cast<float>(*factor * height))};
  if (!isModerate(leftOver.scale) || isZero(leftOver.scale)) return noMatch();
  for (const Node* node : match.nodes()) {
    for (const Value* operand : node->operands()) {
      const Tensor* constant = operand->constant();
      if (constant != nullptr && (constant->count() != 1 || !fitsWithin(operand, match["x"]->type()))) return noMatch();
    }
  }
  return replaceBy([op = std::move(op), x = match["x"], leftOver, clamp = clampOf(*match.root())](Rewriter& rewriter) {
    return buildAffine(rewriter, rewriter.add(op, {x}), leftOver, clamp);
  });
}

Verdict hardSwish(const Match& match) {
  const Node& core = *match.node("core");
  const Polynomial inner = Polynomial::of(match["inner"] != nullptr ? match["inner"] : core.result(), match["x"]);
  double slope = inner[1];
  double offset = inner[0];
  const ops::Clamp clamp = core.is(ops::HardSigmoid) ? ops::Clamp{0, 1} : clampOf(core);
  if (core.is(ops::HardSigmoid)) {
    const ops::HardSigmoidAttrs& attrs = core.attrs(ops::HardSigmoid);
    slope *= attrs.alpha;
    offset = offset * attrs.alpha + attrs.beta;
  }
  if (!std::isfinite(clamp.min) || !std::isfinite(clamp.max) || !(slope > 0) || clamp.min >= clamp.max)
    return noMatch();
  const double low = (clamp.min - offset) / slope;
  const double high = (clamp.max - offset) / slope;
  const Polynomial gate = inTermsOf(match, "gate", "core");
  if (!inner.isNear(low, -3) || !inner.isNear(high, 3) || !gate.isNear(-gate[0], gate[1] * clamp.min)) {
    return decline("its gate does not rise from 0 at -3 to its top at 3");
  }
  return activation(match, ops::HardSwish(), gate[1] * (clamp.max - clamp.min));
}

Verdict silu(const Match& match) {
  const std::optional<double> height = inTermsOf(match, "gate", "core").factor();
  return height ? activation(match, ops::Silu(), *height) : noMatch();
}

Verdict siluByExp(const Match& match) {
  const Polynomial divisor = inTermsOf(match, "divisor", "core");
  if (!inTermsOf(match, "inner", "x").is({0, -1}) || !divisor.is({divisor[1], divisor[1]})) return noMatch();
  return activation(match, ops::Silu(), 1 / divisor[1]);
}

Verdict gelu(const Match& match, const std::array<double, 4>& argument, bool approximate) {
  const Polynomial gate = inTermsOf(match, "gate", "core");
  if (!gate.is({gate[1], gate[1]})) return noMatch();
  if (!inTermsOf(match, "inner", "x").is(argument)) return decline("its constants are not those of GELU");
  return activation(match, ops::Gelu({approximate}), 2 * gate[1]);
}

Verdict geluByErf(const Match& match) { return gelu(match, {0, 1 / std::numbers::sqrt2}, false); }

Verdict geluByTanh(const Match& match) {
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return gelu(match, {0, kSlope, 0, kSlope * 0.044715}, true);
}

/// `core` defines %core from %x.
Pattern gated(std::string_view core) {
  return Pattern(concat(core, "\n Mul(%gate = affine(%core), %linear = affine(%x)) {...} where float(%x)"));
}

}  // namespace

Pass activations() {
  return rulePass(
      "recognize-activations", "Recognizes spelled-out hard-swish, SiLU and GELU", {"fold-constants"},
      {
          {"hard-swish", "recognized hard-swish", gated(R"(%core = Clip|HardSigmoid(%inner = affine(%x)) {...}
                          | Add|Sub|Mul|Div(affine(%x), const) {...})"),
           hardSwish},
          {"silu", "recognized SiLU", gated("%core = Sigmoid(%x)"), silu},
          {"silu-by-exp", "recognized SiLU",
           R"(%divisor = affine(%core = Exp(%inner = affine(%x)))
              Div(%linear = affine(%x), %divisor) {...})",
           siluByExp},
          {"gelu", "recognized GELU", gated("%core = Erf(%inner = affine(%x))"), geluByErf},
          {"gelu-by-tanh", "recognized GELU in its tanh form",
           gated(R"(%square = Mul(affine(%x), affine(%x)) | Pow(affine(%x), 2)
                    %cubic = Pow(affine(%x), 3) | Mul(affine(%square), affine(%x))
                    %core = Tanh(%inner = affine(Add(affine(%cubic), affine(%x)) | %cubic)))"),
           geluByTanh},
      });
}

}  // namespace netfold::passes
