// A Gather of rows from a table that is packed as a Linear packs it, so that a tied embedding is in memory once.
#include "base/encoding.h"
#include "ops/indexing.h"
#include "runtime/steps/packed_weights.h"
#include "runtime/steps/panels.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;

class EmbeddingStep final : public Step {
 public:
  EmbeddingStep(const Value& table, Engine& engine)
      : rows_(table.constant->shape()[0]), width_(static_cast<size_t>(table.constant->shape()[1])) {
    if (table.type.element.isEncoded()) {
      packed_.emplace(table, engine);
    } else {
      floats_ = engine.weights.share(
          panelsOf(table.constant->buffer(), {1, static_cast<size_t>(rows_), width_}, table.isExpendable));
    }
  }

  bool hasPacked(size_t operand) const override { return operand == 0; }
  Workspace reshape(Views, Views) override { return 0; }

  void run(Views operands, Views results, uint8_t*) override {
    auto* y = results[0].data<float>();
    for (size_t i = 0, count = operands[1].count(); i < count; ++i, y += width_) {
      const size_t row = ops::resolveIndex(storedInteger(operands[1], i), rows_);
      if (packed_) {
        kernels::decodeColumn(packed_->matrix(), row, width_, y);
        continue;
      }
      const auto* panel = reinterpret_cast<const float*>(floats_.data()) + row / kPanel * kPanel * width_;
      for (size_t k = 0; k < width_; ++k) y[k] = panel[k * kPanel + row % kPanel];
    }
  }

 private:
  int64_t rows_;
  size_t width_;
  std::optional<PackedWeights> packed_;
  Buffer floats_;
};

}  // namespace

StepPointer makeEmbeddingStep(const Node& node, Engine& engine) {
  const Value& table = *node.operands[0];
  if (node.op.attrs(ops::Gather).axis != 0 || node.resultType() != DType::Float32) return nullptr;
  // Any other table is as small as it is stored, and faster to read so.
  const bool isInBlocks = node.type(0).isQuantized() && node.type(0).quantization()->blockSize > 0;
  if (!table.constant || table.constant->shape().rank() != 2 || !(table.isTied || isInBlocks)) return nullptr;
  const bool suits = table.type.element == DType::Float32 ? table.constant->count() > 0 : PackedWeights::suits(table);
  return suits ? std::make_unique<EmbeddingStep>(table, engine) : nullptr;
}

}  // namespace netfold::runtime
