// Recognizes x cos + rotate_half(x) sin, where rotate_half(x) is the negated second half of each row and then its
// first. That turns each element and the one half a row later as a pair, with the same products and sums that Rotary
// has.
#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/heads.h"
#include "ops/movement.h"
#include "ops/unary.h"
#include "passes/passes.h"
#include "passes/support/declared.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

/// Whether the Slice takes that half of the last axis, whose size is `width`, and cuts nothing else.
bool takesHalf(const Node& slice, int64_t width, bool isSecond) {
  const std::optional<Ints> starts = knownInts(slice.operand(1));
  const std::optional<Ints> axes = knownInts(slice.operand(3));
  if (!starts || !axes || axes->size() != 1 || knownInts(slice.operand(4)) != Ints{1}) return false;
  const int64_t start = starts->front();
  return isLastAxis(axes->front(), slice.operand(0)) && slice.result()->type().dims->back() == width / 2 &&
         (isSecond ? start == width / 2 || start == -width / 2 : start == 0);
}

Verdict recognize(const Match& match) {
  Value* x = match["x"];
  const Dims dims = declaredDimsOf(x);
  if (!isReal(x) || dims.empty() || !dims.back().isStatic()) return noMatch();
  const int64_t width = dims.back().value();
  if (width < 2 || width % 2 != 0 || !isLastAxis(match.node("turned")->attrs(ops::Concat).axis, x) ||
      !takesHalf(*match.node("first"), width, false) || !takesHalf(*match.node("second"), width, true)) {
    return noMatch();
  }
  const Dims table = declaredDimsOf(match["cos"]);
  if (table.empty() || table.back() != width || table != declaredDimsOf(match["sin"]) ||
      seemsToWiden(match["cos"], dims)) {
    return decline("its tables do not have one entry for each element of a row");
  }
  return replaceBy(ops::Rotary({width}), {x, match["cos"], match["sin"]});
}

Verdict spellOut(const Match& match) {
  const int64_t width = match.root()->attrs(ops::Rotary).width;
  const auto isWide = [&](const Value* value) { return value->type().dims && value->type().dims->back() == width; };
  if (!isWide(match["x"]) || !isWide(match["cos"])) return noMatch();
  return replaceBy([width, x = match["x"], cos = match["cos"], sin = match["sin"]](Rewriter& rewriter) {
    const auto part = [&](int64_t start, int64_t end) {
      return rewriter.add(ops::Slice(),
                          {x, rewriter.ints({start}), rewriter.ints({end}), rewriter.ints({-1}), rewriter.ints({1})});
    };
    Value* kept = rewriter.add(ops::Mul(), {x, cos});
    Value* first = part(0, width / 2);
    Value* turned = rewriter.add(ops::Concat({-1}), {rewriter.add(ops::Neg(), {part(width / 2, width)}), first});
    return rewriter.add(ops::Add(), {kept, rewriter.add(ops::Mul(), {turned, sin})});
  });
}

}  // namespace

Pass rotary() {
  return rulePass("recognize-rotary", "Recognizes rotary position embeddings", {"fold-shapes"},
                  {{"rotary", "recognized a rotary position embedding", R"(
                      %turned = Concat(Neg(%second = Slice(%x, ...)), %first = Slice(%x, ...)) {...}
                      Add(Mul(%x, %cos), Mul(%turned, %sin)))",
                    recognize}});
}

Pass spellOutRotary() {
  return rulePass("spell-out-rotary", "", {},
                  {{"spell-out-rotary", "", "Rotary(%x, %cos, %sin) {width=%w}", spellOut}});
}

}  // namespace netfold::passes
