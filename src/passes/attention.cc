// Recognizes softmax(scale * q kT + mask) v, which Attention computes without storing the scores.
//
// Scalar factors on q, on k and on their product all multiply into the one scale. Replacing masked scores by a hugely
// negative number is the same as adding that number, because it absorbs any finite score. A row of a softmax
// is NaN throughout or nowhere, so PyTorch's guard against NaN weights zeroes whole rows.
#include <algorithm>

#include "ir/constants.h"
#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/matrix.h"
#include "ops/normalization.h"
#include "passes/passes.h"
#include "passes/support/declared.h"
#include "passes/support/polynomial.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

constexpr float kAbsorbing = -1e30F;

/// Attention broadcasts as the nodes do that it replaces, so it is right whatever the sizes turn out to be. Their names
/// only tell whether this is ordinary attention.
bool haveEqualLeadingAxes(const Value* a, const Value* b) {
  const std::optional<Dims> first = declaredTypeOf(a).dims;
  const std::optional<Dims> second = declaredTypeOf(b).dims;
  return first && second && first->size() >= 2 && first->size() == second->size() &&
         std::equal(first->begin(), first->end() - 2, second->begin());
}

Verdict recognize(const Match& match) {
  if (!isLastAxis(match.node("weights")->attrs(ops::Softmax).axis, match["weights"])) return noMatch();
  double scale = 1;
  for (const auto& [scaled, plain] : {std::pair("scaled_q", "q"), {"scaled_keys", "keys"}, {"scores", "product"}}) {
    const std::optional<double> factor = Polynomial::of(match[scaled], match[plain]).factor();
    if (!factor) return noMatch();
    scale *= *factor;
  }
  Value* q = match["q"];
  if (!haveEqualLeadingAxes(q, match["keys"]) || !haveEqualLeadingAxes(q, match["v"])) {
    return decline("the leading axes of q, k and v are not known to be equal");
  }
  Value* mask = match["mask"];
  if (mask != nullptr && seemsToWiden(mask, declaredDimsOf(match["product"])))
    return decline("the mask may widen the scores");
  Value* fill = match["fill"];
  if (fill != nullptr &&
      !(constantScalar(fill).value_or(0) <= kAbsorbing && fitsWithin(fill, match["product"]->type()))) {
    return decline("masked scores are not set to one hugely negative number");
  }

  const bool isGuarded = match["guarded"] != match["weights"];
  if (isGuarded && !fitsWithin(match.node("guarded")->operand(1), match["product"]->type())) {
    return decline("the zeros for NaN weights may widen them");
  }

  const bool hidesWhereTrue = fill != nullptr && match.node("masked")->operand(1) == fill;
  return replaceBy([=, keys = match["keys"], v = match["v"]](Rewriter& rewriter) {
    Ints perm = identityPermutation(rankOf(keys).value_or(0));
    std::swap(perm[perm.size() - 2], perm.back());
    Values operands{q, rewriter.transpose(keys, perm), v};
    if (fill != nullptr) {
      Value* zero = rewriter.scalar(0);
      operands.push_back(
          rewriter.add(ops::Where(), {mask, hidesWhereTrue ? fill : zero, hidesWhereTrue ? zero : fill}));
    } else if (mask != nullptr) {
      operands.push_back(mask);
    }
    return rewriter.add(ops::Attention({static_cast<float>(scale), isGuarded}), operands);
  });
}

}  // namespace

Pass attention() {
  return rulePass("recognize-attention", "Recognizes scaled dot-product attention", {"fold-shapes", "fold-constants"},
                  {{"attention", "recognized attention", R"(
                      %product = MatMul(%scaled_q = affine(%q), %scaled_keys = affine(%keys))
                      %scores = affine(%product)
                      %masked = Add(%scores, %mask) | Where(%mask, const %fill, %scores)
                              | Where(%mask, %scores, const %fill) | %scores
                      %weights = Softmax(%masked) {...}
                      %guarded = Where(IsNaN(%weights), 0, %weights) | %weights
                      MatMul(%guarded, %v))",
                    recognize}});
}

}  // namespace netfold::passes
