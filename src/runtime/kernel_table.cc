#include "runtime/kernel_table.h"

#include <algorithm>

#include "ops/convolution.h"
#include "ops/heads.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/recurrent.h"
#include "ops/reduction.h"
#include "ops/sampling.h"
#include "ops/transposed.h"
#include "runtime/filter.h"
#include "runtime/kernels/device.h"
#include "runtime/steps/adapters.h"
#include "runtime/xnnpack/steps.h"

namespace netfold::runtime {
namespace {

/// Whether a kernel's name in a profile goes on with its precision, as in "gemm-f32".
enum Suffix : uint8_t { kPlain, kTyped };

struct Kernel {
  /// Null for any operator.
  const OpDef* op;
  /// Profiles show names and files hold hints, so neither may change.
  std::string_view name;
  Suffix suffix;
  StepMaker make;
  /// Kernels that have a hint give the same answer, up to the rounding of floats.
  std::string_view hint;
  /// Whether the row applies to a node whose hint does not ask for it. Null if it always does.
  bool (*isPreferred)(const Node& node, const Engine& engine) = nullptr;
};

/// Weights in blocks stay with `packed`, and so does a tied matrix, which a Gather can read there.
bool roundsToSevenBits(const Node& node) {
  const std::optional<Filter> filter = mayRoundToSevenBits(node) ? Filter::of(node) : std::nullopt;
  return filter && ByteWeights::of(*filter) && !node.operands[1]->isTied;
}

/// With a byte dot product, XNNPACK's int8 kernels take all 8 bits at full speed, where ours have outliers.
bool usesByteDotProduct(const Node& node, const Engine&) {
  return node.type(1).isQuantized() && !node.operands[1]->isTied && !roundsToSevenBits(node) &&
         kernels::hasByteDotProduct();
}

/// XNNPACK reads the groups of a float convolution in place, where ours would gather each.
bool hasNoFloatGroups(const Node& node, const Engine&) {
  return node.op.attrs(ops::Conv).groups == 1 || !isFloatFilter(node);
}

/// Decoding large weights in each run costs about as much as fetching the floats would. Small ones stay in the cache.
bool staysPacked(const Node& node, const Engine& engine) {
  constexpr size_t kSmallWeights = 32 << 10;
  const Tensor* weights = node.constant(1);
  if (weights == nullptr || !weights->type().isEncoded()) return false;
  if (node.op.is(ops::Linear) && weights->type().isQuantized()) return !roundsToSevenBits(node);
  if (engine.prefersMemory || node.operands[1]->isTied) return true;
  if (weights->count() <= kSmallWeights) return false;
  return node.op.is(ops::Linear) || !(isWinogradCheapest(node, 2) || isWinogradCheapest(node, 4));
}

template <size_t Tile>
StepPointer makeWinograd(const Node& node, Engine& engine) {
  return makeWinogradStep(node, engine, Tile);
}

template <size_t Tile>
bool prefersWinograd(const Node& node, const Engine&) {
  return isWinogradCheapest(node, Tile);
}

constexpr std::string_view kXnnpack = "xnnpack";
constexpr std::string_view kGemm = "gemm";
/// The one kernel that takes a whole group. Fusion chooses it, before any of the others is asked.
constexpr std::string_view kInvertedResidual = "inverted-residual";

/// In order of preference. A kernel has a second row where it is the last resort of the nodes that its first leaves.
constexpr Kernel kKernels[] = {
    {&ops::Conv, "depthwise", kTyped, makeDepthwiseStep},
    {&ops::Conv, "xnnpack-conv", kTyped, xnnpack::makeConv, kXnnpack, usesByteDotProduct},
    {&ops::Conv, "winograd4", kTyped, makeWinograd<4>, "winograd4", prefersWinograd<4>},
    {&ops::Conv, "winograd2", kTyped, makeWinograd<2>, "winograd2", prefersWinograd<2>},
    {&ops::Conv, "packed", kTyped, makePackedStep, {}, staysPacked},
    {&ops::Conv, "gemm", kTyped, makeGemmStep, kGemm, hasNoFloatGroups},
    {&ops::Conv, "xnnpack-conv", kTyped, xnnpack::makeConv},
    {&ops::Conv, "gemm", kTyped, makeGemmStep},
    {&ops::Linear, "xnnpack-linear", kTyped, xnnpack::makeLinear, kXnnpack, usesByteDotProduct},
    {&ops::Linear, "packed", kTyped, makePackedStep, {}, staysPacked},
    {&ops::Linear, "gemm", kTyped, makeGemmStep, kGemm},
    {&ops::Linear, "xnnpack-linear", kTyped, xnnpack::makeLinear},
    {&ops::MatMul, "matmul", kTyped, makeMatMulStep},
    {&ops::Attention, "attention", kTyped, makeAttentionStep},
    {&ops::CachedAttention, kCachedAttentionKernel, kTyped, makeCachedAttentionStep},
    {&ops::Gather, "embedding", kPlain, makeEmbeddingStep},
    {&ops::RNN, "recurrent", kTyped, makeRecurrentStep},
    {&ops::GRU, "recurrent", kTyped, makeRecurrentStep},
    {&ops::LSTM, "recurrent", kTyped, makeRecurrentStep},
    {&ops::Softmax, "softmax", kTyped, makeSoftmaxStep},
    {&ops::LayerNormalization, "normalize", kTyped, makeNormalizationStep},
    {&ops::RMSNormalization, "normalize", kTyped, makeNormalizationStep},
    {&ops::GroupNormalization, "normalize", kTyped, makeGroupNormStep},
    {&ops::ReduceSum, "reduce", kTyped, makeReductionStep},
    {&ops::ReduceMean, "reduce", kTyped, makeReductionStep},
    {&ops::ReduceMax, "reduce", kTyped, makeReductionStep},
    {&ops::Concat, "concat", kPlain, makeConcatStep},
    {&ops::Slice, "copy", kPlain, makeSliceStep},
    {&ops::Pad, "copy", kPlain, makeChannelPadStep},
    {&ops::Pad, "copy", kPlain, makeFoldingPadStep},
    {&ops::ConvTranspose, "xnnpack-deconv", kTyped, xnnpack::makeConvTranspose},
    {&ops::MaxPool, "xnnpack-maxpool", kTyped, xnnpack::makeMaxPool},
    {&ops::AveragePool, "xnnpack-avgpool", kTyped, xnnpack::makeAveragePool},
    {&ops::Resize, "xnnpack-resize", kTyped, xnnpack::makeResize},
    {&ops::Transpose, "xnnpack-transpose", kPlain, xnnpack::makeTranspose},
    {&ops::DepthToSpace, "xnnpack-transpose", kPlain, xnnpack::makeTranspose},
    {&ops::SpaceToDepth, "xnnpack-transpose", kPlain, xnnpack::makeTranspose},
    {&ops::Pad, "xnnpack-pad", kPlain, xnnpack::makePad},
    {nullptr, "table", kTyped, makeTableStep},
    {nullptr, "elementwise", kPlain, makeElementwiseStep},
    {nullptr, "convert", kPlain, makeConvertStep},
};

/// What is fastest with some instructions may be several times slower with others, so each set has its own hint.
std::string hintName() { return concat("kernel.", kernels::instructionSet()); }

bool isAllowed(std::string_view name, const Engine& engine) {
  if (engine.prefersMemory && name.starts_with("winograd")) return false;
  return std::none_of(engine.withoutKernels.begin(), engine.withoutKernels.end(),
                      [&](const std::string& start) { return name.starts_with(start); });
}

Precision precisionOf(const Node& node) {
  if (mayQuantizeInput(node)) return Precision::DynamicInt8;
  return node.type(0).isQuantized() || node.resultType().isQuantized() ? Precision::Int8 : Precision::Float32;
}

StepPointer labelled(StepPointer step, KernelLabel label) {
  if (step) step->label = label;
  return step;
}

/// The first kernel that takes the node: among those that its hint names, or else among those that are preferred.
StepPointer makeFromTable(const Node& node, Engine& engine, bool byHint) {
  for (const Kernel& kernel : kKernels) {
    if ((kernel.op != nullptr && !node.op.is(*kernel.op)) || !isAllowed(kernel.name, engine)) continue;
    const bool applies =
        byHint ? kernel.hint == node.kernelHint : !kernel.isPreferred || kernel.isPreferred(node, engine);
    if (StepPointer step = applies ? kernel.make(node, engine) : nullptr) {
      return labelled(std::move(step), {kernel.name, kernel.suffix == kTyped ? precisionOf(node) : Precision::Unnamed});
    }
  }
  return nullptr;
}

StepPointer makeFastStep(const Node& node, Engine& engine) {
  // A product with a constant matrix is a Linear, whose weights are packed once.
  const Tensor* right = node.op.is(ops::MatMul) ? node.constant(1) : nullptr;
  if (right != nullptr && right->shape().rank() == 2 && right->type().decoded() == DType::Float32) {
    Value weights{ValueInfo::of(transposed(*right, Ints{1, 0}))};
    weights.isExpendable = weights.constant->buffer().isSoleOwner();
    const Node linear{ops::Linear(), {node.operands[0], &weights}, node.results, node.kernelHint};
    if (StepPointer step = makeFastStep(linear, engine)) return step;
  }
  // The kernels for dynamic int8 keep different numbers of bits, so no hint chooses among them.
  StepPointer hinted = node.kernelHint.empty() || mayQuantizeInput(node) ? nullptr : makeFromTable(node, engine, true);
  return hinted ? std::move(hinted) : makeFromTable(node, engine, false);
}

/// Whether the node has encoded tensors, and a fast step for the float32 that they stand for.
bool isWorthDecoding(const Node& node) {
  if (node.op.has(kSeesStorage) || !node.hasEncodedTensors()) return false;
  // The reference kernels move stored bytes as they are, and a Gather decodes only the rows that it picks.
  if (node.op.is(ops::Gather)) return false;
  if (copiesElements(node.op) && !node.op.is(ops::Concat) && node.keepsStoredElements()) return false;
  return binaryKernelOf(node.op) || std::any_of(std::begin(kKernels), std::end(kKernels),
                                                [&](const Kernel& kernel) { return kernel.op == &node.op.def(); });
}

class ReferenceStep final : public Step {
 public:
  ReferenceStep(const Node& node, Engine& engine)
      : op_(node.op), operandCount_(node.operands.size()), scratch_(engine.scratch) {}

  Workspace reshape(Views, Views) override { return 0; }
  void run(Views operands, Views results, uint8_t*) override {
    runReference(op_, operands.first(operandCount_), results, scratch_);
  }

 private:
  Op op_;
  size_t operandCount_;
  Scratch& scratch_;
};

StepPointer makeReferenceStep(const Node& node, Engine& engine) {
  if (node.op.has(kRandom)) return labelled(makeRandomStep(node, engine), {"random"});
  return labelled(std::make_unique<ReferenceStep>(node, engine), {"reference"});
}

}  // namespace

StepPointer makeStep(const Group& group, Engine& engine) {
  if (std::count_if(group.nodes.begin(), group.nodes.end(), [](const Node& node) { return !node.isInEpilogue; }) > 1) {
    const bool hasIntegers = std::any_of(group.nodes.begin(), group.nodes.end(), [](const Node& node) {
      return !node.isInEpilogue && node.type(0).isQuantized();
    });
    return labelled(makeInvertedResidualStep(group, engine),
                    {kInvertedResidual, hasIntegers ? Precision::Int8 : Precision::Float32});
  }
  const Node& node = group.first();
  const auto finish = [&](StepPointer step) { return withEpilogue(std::move(step), {group, node}, engine.pool); };
  if (!node.fitsOperands) return makeReferenceStep(node, engine);
  StepPointer fast = makeFastStep(node, engine);
  if (!fast && isWorthDecoding(node)) fast = withDecoding(node, engine, makeFastStep);
  if (!fast) return finish(makeReferenceStep(node, engine));
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (fast->hasPacked(i)) return finish(std::move(fast));
  }
  return withFallback(finish(std::move(fast)), finish(makeReferenceStep(node, engine)));
}

ResidualPart residualPartFor(const Node& node, const Engine& engine) {
  // These two take any part. Winograd takes none, so its hints do not apply.
  const bool hasOwnKernel = node.kernelHint == kGemm || node.kernelHint == kXnnpack;
  const bool mayJoin = !hasOwnKernel && isAllowed(kInvertedResidual, engine) && isAllowed("depthwise", engine);
  const ResidualPart part = mayJoin ? residualPartOf(node) : ResidualPart::None;
  const bool goesToXnnpack = part == ResidualPart::Pointwise && node.resultType().isQuantized() &&
                             usesByteDotProduct(node, engine) && isAllowed("xnnpack-conv", engine);
  return goesToXnnpack ? ResidualPart::None : part;
}

std::vector<std::string_view> kernelHints() {
  std::vector<std::string_view> hints;
  for (const Kernel& kernel : kKernels) {
    const bool isNew = std::find(hints.begin(), hints.end(), kernel.hint) == hints.end();
    if (isNew && !kernel.hint.empty()) hints.push_back(kernel.hint);
  }
  return hints;
}

std::string_view findKernelHint(const Attributes& hints) {
  for (const Attribute& hint : hints) {
    const auto* kernel = std::get_if<std::string>(&hint.value);
    if (kernel != nullptr && hint.name == hintName()) return *kernel;
  }
  return {};
}

void setKernelHint(Attributes& hints, std::string_view kernel) {
  std::erase_if(hints, [](const Attribute& hint) { return hint.name == hintName(); });
  if (!kernel.empty()) hints.push_back({hintName(), std::string(kernel)});
}

StepProfile describeStep(const Group& group) {
  static constexpr const char* kSuffixes[] = {"", "-f32", "-i8", "-dynamic-i8"};
  const KernelLabel& label = group.step->label;
  StepProfile step;
  step.kernel = concat(label.name, kSuffixes[static_cast<size_t>(label.precision)], label.converts ? "+convert" : "");
  step.isInteger = label.precision == Precision::Int8 || label.precision == Precision::DynamicInt8;
  for (const Node& node : group.nodes) {
    step.op += concat(step.op.empty() ? "" : "+", node.op.name());
    step.sources.insert(step.sources.end(), node.sources.begin(), node.sources.end());
  }
  return step;
}

}  // namespace netfold::runtime
