#include "runtime/lowering.h"

#include <algorithm>

#include "ops/apply.h"
#include "ops/convert.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/recurrent.h"
#include "ops/reduction.h"
#include "ops/sampling.h"
#include "ops/transposed.h"
#include "runtime/filter.h"
#include "runtime/hints.h"
#include "runtime/kernels/device.h"
#include "runtime/steps/adapters.h"
#include "runtime/steps/steps.h"
#include "runtime/xnnpack/steps.h"

namespace netfold::runtime {
namespace {

class ReferenceStep final : public Step {
 public:
  explicit ReferenceStep(const NodeInfo& node)
      : op_(node.op), operandCount_(node.operands.size()), scratch_(node.engine.scratch) {}

  std::string kernel() const override { return "reference"; }
  Workspace reshape(Views, Views) override { return 0; }
  void run(Views operands, Views results, uint8_t*) override {
    runReference(op_, operands.first(operandCount_), results, scratch_);
  }

 private:
  Op op_;
  size_t operandCount_;
  Scratch& scratch_;
};

struct Lowering {
  /// Null for any operator.
  const OpDef* op;
  std::string_view family;
  StepMaker make;
};

StepPointer makeFastStep(const NodeInfo& node);

/// With a byte dot product, XNNPACK's int8 kernels do several times as much in an instruction as ours.
template <StepMaker Make>
StepPointer onByteDotProduct(const NodeInfo& node) {
  return node.type(1).isQuantized() && kernels::hasByteDotProduct() ? Make(node) : nullptr;
}

/// XNNPACK reads the groups of a float convolution in place, where ours would gather each.
StepPointer makeGemmIfFaster(const NodeInfo& node) {
  const bool isGrouped = node.op.is(ops::Conv) && node.op.attrs(ops::Conv).groups > 1;
  return isGrouped && isFloatFilter(node) ? nullptr : makeGemmStep(node);
}

StepPointer makeMatMulAsLinear(const NodeInfo& node) {
  const Tensor* right = node.constant(1);
  if (right == nullptr || right->shape().rank() != 2 || right->type().decoded() != DType::Float32) return nullptr;
  const ValueInfo weights = ValueInfo::of(transposed(*right, Ints{1, 0}));
  const std::array operands{node.operands[0], &weights};
  const Op op = ops::Linear();
  NodeInfo linear{op, operands, node.results, node.epilogue, node.engine, node.kernelHint};
  linear.expendable[1] = weights.constant->buffer().isSoleOwner();
  return makeFastStep(linear);
}

/// In order of preference.
constexpr Lowering kLowerings[] = {
    {&ops::Conv, "depthwise", makeDepthwiseStep},
    {&ops::Conv, "xnnpack", onByteDotProduct<xnnpack::makeConv>},
    {&ops::Conv, "winograd", makeWinogradStep},
    {&ops::Conv, "gemm", makeGemmIfFaster},
    {&ops::Conv, "xnnpack", xnnpack::makeConv},
    {&ops::Conv, "gemm", makeGemmStep},
    {&ops::Linear, "xnnpack", onByteDotProduct<xnnpack::makeLinear>},
    {&ops::Linear, "gemm", makeGemmStep},
    {&ops::Linear, "xnnpack", xnnpack::makeLinear},
    {&ops::MatMul, "", makeMatMulAsLinear},
    {&ops::MatMul, "matmul", makeMatMulStep},
    {&ops::Attention, "attention", makeAttentionStep},
    {&ops::RNN, "recurrent", makeRecurrentStep},
    {&ops::GRU, "recurrent", makeRecurrentStep},
    {&ops::LSTM, "recurrent", makeRecurrentStep},
    {&ops::Softmax, "softmax", makeSoftmaxStep},
    {&ops::LayerNormalization, "normalize", makeNormalizationStep},
    {&ops::RMSNormalization, "normalize", makeNormalizationStep},
    {&ops::ReduceSum, "reduce", makeReductionStep},
    {&ops::ReduceMean, "reduce", makeReductionStep},
    {&ops::ReduceMax, "reduce", makeReductionStep},
    {&ops::Concat, "concat", makeConcatStep},
    {&ops::Slice, "copy", makeSliceStep},
    {&ops::Pad, "copy", makeChannelPadStep},
    {&ops::Pad, "copy", makeFoldingPadStep},
    {&ops::ConvTranspose, "xnnpack", xnnpack::makeConvTranspose},
    {&ops::MaxPool, "xnnpack", xnnpack::makeMaxPool},
    {&ops::AveragePool, "xnnpack", xnnpack::makeAveragePool},
    {&ops::Resize, "xnnpack", xnnpack::makeResize},
    {&ops::Transpose, "xnnpack", xnnpack::makeTranspose},
    {&ops::DepthToSpace, "xnnpack", xnnpack::makeTranspose},
    {&ops::SpaceToDepth, "xnnpack", xnnpack::makeTranspose},
    {&ops::Pad, "xnnpack", xnnpack::makePad},
    {nullptr, "table", makeTableStep},
    {nullptr, "elementwise", makeElementwiseStep},
};

/// For a Conv or a Linear. These give the same answer, up to the rounding of floats.
StepPointer makeHintedStep(const NodeInfo& node) {
  const bool isConv = node.op.is(ops::Conv);
  // The kernels for dynamic int8 keep different numbers of bits.
  if (!isConv && (!node.op.is(ops::Linear) || mayQuantizeInput(node))) return nullptr;
  if (node.kernelHint == kXnnpackHint) return isConv ? xnnpack::makeConv(node) : xnnpack::makeLinear(node);
  if (node.kernelHint == kGemmHint) return makeGemmStep(node);
  if (node.kernelHint == kWinograd2Hint) return makeWinogradStepWithTile(node, 2);
  if (node.kernelHint == kWinograd4Hint) return makeWinogradStepWithTile(node, 4);
  return nullptr;
}

StepPointer makeFastStep(const NodeInfo& node) {
  if (StepPointer step = makeHintedStep(node)) return step;
  for (const Lowering& lowering : kLowerings) {
    if (lowering.op != nullptr && !node.op.is(*lowering.op)) continue;
    if (!node.engine.allows(lowering.family)) continue;
    if (StepPointer step = lowering.make(node)) return step;
  }
  return nullptr;
}

/// Whether the node has encoded tensors, and a fast step for the float32 that they stand for.
bool isWorthDecoding(const NodeInfo& node) {
  if (node.op.has(kSeesStorage) || !node.hasEncodedTensors()) return false;
  // The reference kernels move stored bytes as they are.
  if (copiesElements(node.op) && !node.op.is(ops::Concat) && node.keepsStoredElements()) return false;
  return binaryKernelOf(node.op) ||
         std::any_of(std::begin(kLowerings), std::end(kLowerings),
                     [&](const Lowering& lowering) { return lowering.op == &node.op.def(); });
}

}  // namespace

bool onlyReshapes(const Op& op) { return op.has(kReshapes) || op.is(ops::Reinterpret); }

bool isAlias(const NodeInfo& node) {
  if (!onlyReshapes(node.op) || node.results.size() != 1) return false;
  if (node.op.is(ops::Reinterpret)) return node.type(0).storage() == node.resultType().storage();
  return node.keepsStoredElements();
}

StepPointer makeReferenceStep(const NodeInfo& node) {
  return node.op.has(kRandom) ? makeRandomStep(node) : std::make_unique<ReferenceStep>(node);
}

StepPointer makeStep(const NodeInfo& node) {
  StepPointer fast = makeFastStep(node);
  if (!fast && isWorthDecoding(node)) fast = withDecoding(node, makeFastStep);
  if (!fast) return withEpilogue(makeReferenceStep(node), node);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (fast->hasPacked(i)) return withEpilogue(std::move(fast), node);
  }
  return withFallback(withEpilogue(std::move(fast), node), withEpilogue(makeReferenceStep(node), node));
}

}  // namespace netfold::runtime
