// Collapses chains of arithmetic with constants, where that takes fewer nodes.
//
// Floats: any chain of add, subtract, multiply, divide and negate is x * scale + shift. That is exact in real numbers,
// and within rounding in floats unless a constant overflows or vanishes, or large shifts cancel: adding and subtracting
// 2^23 is how some models round. Those chains stay.
// Integers wrap, so sums and products regroup freely, and divisions never.
// Powers: (x^a)^b is x^(ab) for positive x. For negative x it takes both to be NaN, or both to keep track of the sign.
#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/unary.h"
#include "passes/passes.h"
#include "passes/support/affine.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

/// Constants that broadcast against each other combine only up to this many elements, or as many as they had.
constexpr size_t kMaxOuterProduct = 256;

/// Whether the constants that the matched nodes read combine into one that is no larger.
bool staysSmall(const Match& match) {
  std::array<size_t, kMaxRank> sizes{};
  size_t largest = kMaxOuterProduct;
  for (const Node* node : match.nodes()) {
    const Value* constant = constantOf(*node);
    if (constant == nullptr) continue;
    const Shape& shape = constant->constant()->shape();
    largest = std::max(largest, shape.count());
    for (size_t i = 0; i < shape.rank(); ++i)
      sizes[i] = std::max(sizes[i], static_cast<size_t>(shape[shape.rank() - 1 - i]));
  }
  double count = 1;
  for (const size_t size : sizes) count *= static_cast<double>(std::max<size_t>(size, 1));
  return count <= static_cast<double>(largest);
}

Verdict floatChain(const Match& match) {
  Value* x = match["x"];
  if (x->constant() != nullptr) return noMatch();
  if (!staysSmall(match)) return decline("the constants would broadcast into a much larger one");

  Affine total;
  bool isInRange = true;
  bool keepsPrecision = true;
  for (auto node = match.nodes().rbegin(); node != match.nodes().rend(); ++node) {
    const Affine affine = affineOf(**node);
    const float shiftBefore = largestMagnitude(total.shift);
    total = total.then(affine);
    isInRange = isInRange && isModerate(affine.scale) && isModerate(total.scale) &&
                std::isfinite(largestMagnitude(total.shift));
    // A large shift may be there to cancel against x, or to round it.
    const bool isLarge = shiftBefore * std::max(1.0F, largestMagnitude(affine.scale)) > kMaxCancellation;
    const bool staysLarge = isOne(affine.scale) && affine.shift.count() == 1 && total.shift.count() == 1 &&
                            largestMagnitude(total.shift) >= shiftBefore / 2;
    keepsPrecision = keepsPrecision && (!isLarge || staysLarge);
  }
  const ops::Clamp clamp = clampOf(*match.root());
  if (nodesFor(total, x->type(), clamp) >= match.nodes().size()) return noMatch();
  if (!isInRange) return decline("the constants would overflow or vanish");
  if (!keepsPrecision) return decline("the shifts are so large that their order decides the rounding");
  return replaceBy([=](Rewriter& rewriter) { return buildAffine(rewriter, x, total, clamp); });
}

Verdict integerChain(const Match& match) {
  const Node& inner = *match.node("inner");
  const Node& outer = *match.root();
  if (inner.is(ops::Mul) != outer.is(ops::Mul) || match["x"]->constant() != nullptr || !staysSmall(match))
    return noMatch();
  // x - a + b is x - (a - b).
  const Op combine = inner.is(ops::Mul) ? ops::Mul() : inner.is(outer.op().def()) ? ops::Add() : ops::Sub();
  const Tensor constant = evaluate(combine, std::array{*match["a"]->constant(), *match["b"]->constant()})[0];
  return replaceBy([op = inner.op(), x = match["x"], constant](Rewriter& rewriter) {
    return rewriter.add(op, {x, rewriter.constant(constant)});
  });
}

/// a / x * b is (a * b) / x.
Verdict scaledQuotient(const Match& match) {
  if (match["x"]->constant() != nullptr || !staysSmall(match)) return noMatch();
  const Affine numerator{.scale = decoded(*match["numerator"]->constant())};
  const Affine factor = affineOf(*match.root());
  const Tensor product = numerator.then(factor).scale;
  if (!isModerate(numerator.scale) || !isModerate(factor.scale) || !isModerate(product)) {
    return decline("the constants would overflow or vanish");
  }
  return replaceBy([x = match["x"], product, clamp = clampOf(*match.root())](Rewriter& rewriter) {
    return rewriter.add(ops::Div(clamp), {rewriter.constant(product), x});
  });
}

std::optional<float> exponentOf(const Node& node) {
  if (node.is(ops::Sqrt)) return 0.5F;
  if (node.is(ops::Reciprocal)) return -1.0F;
  return fitsWithin(node.operand(1), node.operand(0)->type()) ? constantScalar(node.operand(1)) : std::nullopt;
}

/// The sign of a power, from that of its base: 1, -1, or 0 for NaN.
int signOfPower(int base, float exponent) {
  if (base == 1 || exponent == 0) return 1;
  if (base == 0 || exponent != std::floor(exponent)) return 0;
  return std::fmod(exponent, 2.0F) == 0 ? 1 : -1;
}

Verdict powerChain(const Match& match) {
  const std::optional<float> a = exponentOf(*match.node("inner"));
  const std::optional<float> b = exponentOf(*match.root());
  // Without a Pow among them, the two are cheaper than the one.
  if (!a || !b || !(match.root()->is(ops::Pow) || match.node("inner")->is(ops::Pow))) return noMatch();
  const float product = *a * *b;
  if (!(std::abs(product) < 0x1p24F)) return decline("the exponents would overflow");
  if (signOfPower(signOfPower(-1, *a), *b) != signOfPower(-1, product))
    return decline("for a negative x, (x^", *a, ")^", *b, " is not x^", product);
  return replaceBy([x = match["x"], product, clamp = clampOf(*match.root())](Rewriter& rewriter) {
    return rewriter.add(ops::Pow(clamp), {x, rewriter.scalar(product)});
  });
}

}  // namespace

Pass arithmetic() {
  const std::string first = "%first = " + affinePattern("%x");
  const std::string pair = concat(first, ' ', affinePattern("%first", "{...}"), " where float(%x)");
  const std::string triple =
      concat(first, " %second = ", affinePattern("%first"), ' ', affinePattern("%second", "{...}"), " where float(%x)");
  return rulePass(
      "collapse-arithmetic", "Collapses chains of add, subtract, multiply, divide, negate and power with constants",
      {"fold-constants"},
      {
          {"two-steps", "collapsed two steps of arithmetic", Pattern(pair), floatChain},
          {"three-steps", "collapsed three steps of arithmetic", Pattern(triple), floatChain},
          {"integer-chain", "collapsed two steps of integer arithmetic",
           "Add|Sub|Mul(%inner = Add|Sub|Mul(%x, const %a), const %b) where integer(%x)", integerChain},
          {"scaled-quotient", "moved a factor into the numerator",
           "%quotient = Div(const %numerator, %x)  Mul|Div(%quotient, const) {...} | Neg(%quotient) where float(%x)",
           scaledQuotient},
          {"power-chain", "multiplied two exponents",
           R"(%inner = Pow(%x, const) | Sqrt|Reciprocal(%x)
              Pow(%inner, const) {...} | Sqrt|Reciprocal(%inner)
              where float(%x))",
           powerChain},
      });
}

}  // namespace netfold::passes
