// Works through the result in tiles that stay in the first-level cache: fetch, compute, epilogue, encode.
#include <algorithm>

#include "ops/convert.h"
#include "runtime/codec.h"
#include "runtime/steps/broadcast.h"
#include "runtime/steps/layout.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

constexpr size_t kTile = Epilogue::kTile;
using Tile = Epilogue::Tile;

/// An operand, read as float32 in the result's shape.
class Source {
 public:
  explicit Source(Codec codec) : codec_(codec) {}

  void reshape(const TensorView& operand, const TensorView& result, WorkspaceLayout& layout) {
    count_ = operand.count();
    isBroadcast_ = count_ != result.count();
    broadcast_ = {operand.shape, result.shape};
    if (isBroadcast_ && !codec_.isFloat32()) offset_ = layout.add<float>(count_);
  }

  void bind(const TensorView& operand, uint8_t* workspace) {
    data_ = operand.bytes;
    if (!isBroadcast_ || codec_.isFloat32()) return;
    // Decoded once, as each element is read many times.
    codec_.decode(operand.bytes, 0, count_, arrayAt<float>(workspace, offset_));
    data_ = workspace + offset_;
  }

  /// Uses `tile`, which needs padding, unless the elements can be read where they are.
  const float* fetch(size_t first, size_t count, float* tile) const {
    if (isBroadcast_) {
      broadcast_.gather(static_cast<const float*>(data_), first, count, tile);
    } else if (codec_.isFloat32()) {
      return static_cast<const float*>(data_) + first;
    } else {
      codec_.decode(data_, first, count, tile);
    }
    return tile;
  }

 private:
  Codec codec_;
  Broadcast broadcast_;
  bool isBroadcast_ = false;
  size_t count_ = 0;
  size_t offset_ = 0;
  const void* data_ = nullptr;
};

class ElementwiseStep final : public Step {
 public:
  /// With neither function it only converts.
  struct Function {
    std::optional<kernels::Unary> unary;
    std::optional<kernels::Binary> binary;
    /// The binary function in one pass, if neither operand is broadcast: a quantized network's residual connection.
    std::optional<kernels::ByteSum> byteSum;
  };

  ElementwiseStep(const Function& function, std::vector<Source> sources, Codec result, const ThreadPool& pool)
      : function_(function), sources_(std::move(sources)), result_(result), pool_(pool) {}

  Epilogue* epilogue() override { return &epilogue_; }

  Workspace reshape(Views operands, Views results) override {
    sumsBytes_ =
        function_.byteSum && operands[0].count() == results[0].count() && operands[1].count() == results[0].count();
    label.precision = sumsBytes_ ? Precision::Int8 : Precision::Unnamed;
    WorkspaceLayout layout;
    for (size_t i = 0; i < sources_.size(); ++i) sources_[i].reshape(operands[i], results[0], layout);
    return layout.size();
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    for (size_t i = 0; i < sources_.size(); ++i) sources_[i].bind(operands[i], workspace);
    pool_.forRanges(results[0].count(), ThreadPool::kGrain, [&](size_t first, size_t count, size_t) {
      if (sumsBytes_) {
        return kernels::addBytes(*function_.byteSum, operands[0].data<uint8_t>() + first,
                                 operands[1].data<uint8_t>() + first, results[0].data<uint8_t>() + first, count);
      }
      for (size_t done = 0; done < count; done += kTile) {
        runTile(first + done, std::min(kTile, count - done), operands, results[0]);
      }
    });
  }

 private:
  void runTile(size_t first, size_t count, Views operands, const TensorView& result) const {
    alignas(16) Tile left;   // NOLINT(*-member-init): written before it is read
    alignas(16) Tile right;  // NOLINT(*-member-init)
    const bool rounds = epilogue_.rounds();
    float* out = result_.isFloat32() && !rounds ? result.data<float>() + first : left.data();
    const bool onlyConverts = !function_.unary && !function_.binary;
    const float* x = sources_[0].fetch(first, count, onlyConverts ? out : left.data());
    if (function_.unary) kernels::apply(*function_.unary, x, out, count);
    if (function_.binary)
      kernels::apply(*function_.binary, x, sources_[1].fetch(first, count, right.data()), out, count);
    if (rounds) return epilogue_.apply(out, result.data<uint8_t>() + first, first, count, operands);
    const float* values = onlyConverts ? x : out;
    if (!result_.isFloat32() || values != out) result_.encode(values, result.bytes, first, count);
    epilogue_.apply(out, out, first, count, operands);
  }

  Function function_;
  bool sumsBytes_ = false;
  std::vector<Source> sources_;
  Codec result_;
  Epilogue epilogue_;
  const ThreadPool& pool_;
};

std::optional<Codec> operandCodec(const Node& node, size_t operand) {
  const ElementType& type = node.type(operand);
  if (node.op.is(ops::Cast) && type == DType::Int8) return Codec(kernels::ByteCoding{});
  if (node.op.is(ops::Cast) && type == DType::UInt8) return Codec(kernels::ByteCoding{1, INT8_MIN, 0x80});
  return Codec::of(type);
}

StepPointer makeIfCoded(const Node& node, Engine& engine, const ElementwiseStep::Function& function) {
  const std::optional<Codec> result = Codec::of(node.resultType());
  if (!result) return nullptr;
  std::vector<Source> sources;
  for (size_t i = 0; i < (function.binary ? 2 : 1); ++i) {
    const std::optional<Codec> codec = operandCodec(node, i);
    if (!codec) return nullptr;
    sources.emplace_back(*codec);
  }
  return std::make_unique<ElementwiseStep>(function, std::move(sources), *result, engine.pool);
}

}  // namespace

StepPointer makeElementwiseStep(const Node& node, Engine& engine) {
  if (const auto unary = unaryKernelOf(node)) return makeIfCoded(node, engine, {.unary = unary});
  const auto binary = binaryKernelOf(node.op);
  return binary ? makeIfCoded(node, engine, {.binary = binary, .byteSum = byteSumOf(node)}) : nullptr;
}

StepPointer makeConvertStep(const Node& node, Engine& engine) {
  const Op& op = node.op;
  const bool converts = op.is(ops::Cast) || op.is(ops::Quantize) || op.is(ops::Dequantize) || op.has(kReshapes);
  return converts ? makeIfCoded(node, engine, {}) : nullptr;
}

}  // namespace netfold::runtime
