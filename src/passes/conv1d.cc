// A convolution over one axis is one over two, of which the first has size 1, and for those there are fast kernels.
// It waits for the other passes, because the changes of shape around it would keep its neighbours from folding in.
#include "ir/encodings.h"
#include "ops/convolution.h"
#include "ops/shaping.h"
#include "passes/passes.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

void addAxis(Ints& perAxis, int64_t entry) {
  if (!perAxis.empty()) perAxis.insert(perAxis.begin(), entry);
}

void addAxis(ops::Window& window) {
  addAxis(window.strides, 1);
  addAxis(window.dilations, 1);
  if (!window.pads.empty()) window.pads = {0, window.pads[0], 0, window.pads[1]};
}

Op twoDimensional(const Node& node) {
  if (node.is(ops::Conv)) {
    ops::ConvAttrs attrs = node.attrs(ops::Conv);
    addAxis(attrs.window);
    return ops::Conv(attrs);
  }
  ops::ConvTransposeAttrs attrs = node.attrs(ops::ConvTranspose);
  addAxis(attrs.window);
  addAxis(attrs.outputPadding, 0);
  return ops::ConvTranspose(attrs);
}

Verdict toTwoDimensions(const Match& match) {
  const Node& node = *match.root();
  const Quantization* weights = match["weights"]->type().element.quantization();
  if (hasManyScales(match["x"]->type().element) || hasManyScales(node.result()->type().element) ||
      (weights != nullptr && weights->blockSize > 0)) {
    return decline("its scales run along an axis that would move");
  }
  return replaceBy([&node](Rewriter& rewriter) {
    Value* axis = rewriter.ints({1});
    const auto reshape = [&](const Op& op, Value* value) {
      return rewriter.add(op, {value, axis},
                          value->constant() == nullptr ? encodingAfterMove(value->type().element) : std::nullopt);
    };
    Values operands = node.operands();
    for (size_t i = 0; i < 2; ++i) operands[i] = reshape(ops::Unsqueeze(), operands[i]);
    return reshape(ops::Squeeze(), rewriter.add(twoDimensional(node), operands, node.encoding()));
  });
}

}  // namespace

Pass conv1d() {
  Pass pass = rulePass(
      "conv-1d-to-2d", "Turns convolutions over one axis into ones over two",
      {"fold-constants", "simplify-reshapes", "fuse-clamps"},
      {{"conv-1d", "now runs over two axes", "Conv|ConvTranspose(%x, %weights, ...) {...} where rank(%weights) == 3",
        toTwoDimensions, Encodings::Checked}});
  pass.late = true;
  return pass;
}

}  // namespace netfold::passes
