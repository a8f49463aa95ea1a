// Folds a Pad into the window that reads it, where the window's own padding gives the same numbers.
// A convolution pads with zeros. An average pool does too, if its pads count in the divisor. A max pool ignores its
// pads, which is the same as long as every window holds a real element and the pad's value is no greater than any.
#include <algorithm>

#include "ir/constants.h"
#include "ops/convolution.h"
#include "ops/movement.h"
#include "ops/pooling.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

/// A Pad and its reader's padding as one.
struct Padding {
  /// Why the two are not one, or nothing.
  std::string problem;
  ops::Window window;
  float value = 0;
  /// Whether the reader had pads of its own.
  bool hadPads = false;
};

Padding combine(const Node& pad, const ops::Window& window, const Ints& kernel) {
  const std::optional<Ints> pads = knownInts(pad.operand(1));
  const std::optional<float> value = pad.operand(2) == nullptr ? 0.0F : constantScalar(pad.operand(2));
  if (pad.attrs(ops::Pad).mode != ops::PadMode::Constant) return {"it does not pad with a constant"};
  if (!pads || !value) return {"its amounts or its value are not constant"};
  if (!movesExactly(pad) || (pad.encoding() && *value != 0)) return {"it rounds its result"};
  const size_t rank = kernel.size() + 2;
  if (std::any_of(pads->begin(), pads->end(), [](int64_t amount) { return amount < 0; })) return {"it crops"};
  for (const size_t axis : {size_t{0}, rank - 1}) {
    if ((*pads)[axis] != 0 || (*pads)[rank + axis] != 0) return {"it pads the batch or the channels"};
  }

  Padding result{.window = window, .value = *value};
  result.window.padding = ops::Padding::Explicit;
  result.window.pads.assign(2 * kernel.size(), 0);
  const std::optional<Dims>& dims = pad.result()->type().dims;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const Dim size = dims ? (*dims)[axis + 1] : Dim::unknown();
    if (window.padding != ops::Padding::Explicit && !size.isStatic()) {
      return {"its reader's own padding depends on a dynamic size"};
    }
    const ops::Window::Pads own = window.padsFor(axis, size.isStatic() ? size.value() : 0, kernel[axis]);
    result.hadPads = result.hadPads || own.start != 0 || own.end != 0;
    result.window.pads[axis] = own.start + (*pads)[axis + 1];
    result.window.pads[kernel.size() + axis] = own.end + (*pads)[rank + axis + 1];
  }
  return result;
}

Verdict replaceReader(const Match& match, Op op) {
  Values operands = match.root()->operands();
  operands[0] = match["x"];
  return replaceBy(std::move(op), std::move(operands), match.root()->encoding());
}

Verdict intoConv(const Match& match) {
  const std::optional<Shape> weights = match.root()->operand(1)->type().staticShape();
  if (!weights) return noMatch();
  ops::ConvAttrs attrs = match.root()->attrs(ops::Conv);
  const Padding padding = combine(*match.node("padded"), attrs.window, Ints(weights->begin() + 1, weights->end() - 1));
  if (!padding.problem.empty()) return decline(padding.problem);
  if (padding.value != 0) return decline("it pads with ", padding.value, ", and a convolution with 0");
  attrs.window = padding.window;
  return replaceReader(match, ops::Conv(attrs));
}

float lowerBoundOf(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr) return -ops::Clamp::kInfinity;
  const float bound = std::min(clampOf(*node).min, clampOf(*node).max);
  // Every encoding holds 0 exactly, but may round another bound down.
  return node->encoding() ? (bound >= 0 ? 0 : -ops::Clamp::kInfinity) : bound;
}

Verdict intoPool(const Match& match) {
  ops::PoolAttrs attrs = match.root()->attrs(ops::MaxPool);
  if (!isReal(match["x"])) return noMatch();
  const Padding padding = combine(*match.node("padded"), attrs.window, attrs.kernel);
  if (!padding.problem.empty()) return decline(padding.problem);
  if (attrs.ceilMode) return decline("in ceil mode, a pool drops a window that starts in its own pads");
  for (size_t i = 0; i < padding.window.pads.size(); ++i) {
    const size_t axis = i % attrs.kernel.size();
    if (padding.window.pads[i] >= attrs.kernel[axis] || attrs.window.dilation(axis) != 1) {
      return decline("a window might hold nothing but padding");
    }
  }
  attrs.window = padding.window;
  if (match.root()->is(ops::MaxPool)) {
    if (!(padding.value <= lowerBoundOf(match["x"]))) return decline("its value ", padding.value, " may be a maximum");
    return replaceReader(match, ops::MaxPool(attrs));
  }
  if (padding.value != 0) return decline("it pads with ", padding.value, ", and an average pool with 0");
  if (padding.hadPads && !attrs.countPads) return decline("it counts in the divisor, and the pool's own pads do not");
  attrs.countPads = true;
  return replaceReader(match, ops::AveragePool(attrs));
}

}  // namespace

Pass pads() {
  return rulePass("fold-pads", "Folds a Pad into the convolution or pool that reads it, where that is exact",
                  {"fold-constants"},
                  {
                      {"pad-into-conv", "the convolution now pads by itself",
                       "Conv(%padded = shared Pad(%x, ...) {...}, ...) {...}", intoConv, Encodings::Checked},
                      {"pad-into-pool", "the pool now pads by itself",
                       "pool(%padded = shared Pad(%x, ...) {...}) {...}", intoPool, Encodings::Checked},
                  });
}

}  // namespace netfold::passes
