// Pools. ONNX's text, its shape inference and onnxruntime agree only on plain windows, so others get a Pad in front.
#include "ops/pooling.h"

#include <array>
#include <cmath>
#include <utility>

#include "base/encoding.h"
#include "onnx/export/operators.h"
#include "onnx/export/windows.h"

namespace netfold::onnx::out {
namespace {

int64_t extentOf(const ops::PoolAttrs& attrs, size_t axis) {
  return (attrs.kernel[axis] - 1) * attrs.window.dilation(axis) + 1;
}

/// Whether rounding down would give fewer windows, for some size of the input.
bool roundsUp(const Node& node) {
  ops::PoolAttrs attrs = node.attrs(ops::MaxPool);
  if (!std::exchange(attrs.ceilMode, false)) return false;
  const ValueInfo* operand = &node.operand(0)->info();
  try {
    return !inferResults(ops::MaxPool(attrs), std::span(&operand, 1))[0].type.hasShapeOf(node.result()->type());
  } catch (const Error&) {
    return true;  // Rounded down, no window fits.
  }
}

/// The pads with which rounding down gives the same windows. Rounding up adds none that would start past the input,
/// but opset 21's shape inference counts those too.
Ints padsForRoundingDown(const ops::PoolAttrs& attrs, Ints pads) {
  for (size_t axis = 0; axis < attrs.kernel.size(); ++axis) {
    int64_t& end = pads[attrs.kernel.size() + axis];
    end = std::min(end + attrs.window.stride(axis), extentOf(attrs, axis)) - 1;
  }
  return pads;
}

/// onnxruntime refuses a pool whose pads do not pass this test.
bool areUnderKernel(const Ints& pads, const Ints& kernel) {
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return true;
}

class PoolWriter {
 public:
  PoolWriter(const Node& node, GraphWriter& writer)
      : node_(node),
        attrs_(node.attrs(ops::MaxPool)),
        countsPads_(attrs_.countPads && node.is(ops::AveragePool)),
        writer_(writer),
        x_(writer.real(node.operand(0))) {}

  std::string write() {
    const std::optional<Ints> pads = fixedPads(attrs_.window, node_.operand(0)->type(), attrs_.kernel);
    if (!pads) {
      if (canPadByItself(attrs_.window, attrs_.kernel)) return pool(x_, {autoPad(attrs_.window)}, countsPads_);
      const std::string computed = samePads(x_, attrs_.window, attrs_.kernel, writer_);
      return padThenPool(computed, computed);
    }
    const Ints wide = roundsUp(node_) ? padsForRoundingDown(attrs_, *pads) : *pads;
    const bool isCounted = countsPads_ && *pads != Ints(pads->size());
    if (areUnderKernel(wide, attrs_.kernel) && (!isCounted || wide == *pads)) {
      return pool(x_, {{"pads", wide}}, isCounted);
    }
    return padThenPool(writer_.ints(wide), countsPads_ ? writer_.ints(*pads) : "");
  }

 private:
  std::string pool(const std::string& x, Attributes attributes = {}, bool countsPads = false) {
    for (auto& attribute : stepAttributes(attrs_.window)) attributes.push_back(std::move(attribute));
    attributes.push_back({"kernel_shape", attrs_.kernel});
    if (countsPads) attributes.push_back({"count_include_pad", int64_t{1}});
    return writer_.add(node_.op().name(), {x}, std::move(attributes));
  }

  std::string pad(const std::string& x, const std::string& pads, float value) {
    const Tensor filling = fromFloats(node_.operand(0)->type().element.decoded(), {}, Floats{value});
    return padImage(x, pads, attrs_.kernel.size(), writer_, writer_.constant(filling));
  }

  /// `ownPads` are the node's, which an average may count.
  std::string padThenPool(const std::string& pads, const std::string& ownPads) {
    if (node_.is(ops::MaxPool)) return pool(pad(x_, pads, -INFINITY));
    std::string counted = writer_.add("Expand", {writer_.scalar(1), writer_.add("Shape", {x_})});
    counted =
        countsPads_ ? pad(pad(counted, ownPads, 1), writer_.add("Sub", {pads, ownPads}), 0) : pad(counted, pads, 0);
    // A window that holds nothing gives zero.
    const float oneTap = 1 / static_cast<float>(Shape(attrs_.kernel).count());
    return writer_.add("Div", {pool(pad(x_, pads, 0)), writer_.add("Max", {pool(counted), writer_.scalar(oneTap)})});
  }

  const Node& node_;
  const ops::PoolAttrs& attrs_;
  bool countsPads_;
  GraphWriter& writer_;
  std::string x_;
};

Names spellPool(const Node& node, GraphWriter& writer) { return {PoolWriter(node, writer).write()}; }

}  // namespace

std::span<const SpecialOperator> poolingOperators() {
  static constexpr auto kOperators = std::to_array<SpecialOperator>({
      {&ops::MaxPool, spellPool},
      {&ops::AveragePool, spellPool},
  });
  return kOperators;
}

}  // namespace netfold::onnx::out
