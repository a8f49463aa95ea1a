#include "ops/convert.h"
#include "ops/movement.h"
#include "runtime/codec.h"
#include "runtime/steps/steps.h"
#include "runtime/table.h"

namespace netfold::runtime {
namespace {

class ConcatStep final : public Step {
 public:
  /// Null unless the operand is quantized otherwise than the result.
  using Requantizer = std::unique_ptr<ByteTable>;

  ConcatStep(const Node& node, const ThreadPool& pool, std::vector<Requantizer> tables)
      : axis_(node.op.attrs(ops::Concat).axis), tables_(std::move(tables)), sizes_(tables_.size()), pool_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    const Shape& shape = results[0].shape;
    rows_ = shape.count(0, resolveAxis(axis_, shape.rank()));
    rowSize_ = results[0].byteSize() / rows_;
    for (size_t i = 0; i < sizes_.size(); ++i) sizes_[i] = operands[i].byteSize() / rows_;
    return 0;
  }

  void run(Views operands, Views results, uint8_t*) override {
    pool_.forRows(rows_, rowSize_, [&](size_t first, size_t count, size_t) {
      uint8_t* to = results[0].data<uint8_t>() + first * rowSize_;
      for (size_t i = 0; i < sizes_.size(); ++i) {
        const size_t size = sizes_[i];
        const uint8_t* from = operands[i].data<uint8_t>() + first * size;
        if (tables_[i]) {
          for (size_t row = 0; row < count; ++row) {
            kernels::lookUp(tables_[i]->data(), from + row * size, to + row * rowSize_, size);
          }
        } else {
          kernels::copyRows(from, size, to, rowSize_, size, count);
        }
        to += size;
      }
    });
  }

 private:
  int64_t axis_;
  std::vector<Requantizer> tables_;
  /// In bytes, of each operand's part of a row.
  std::vector<size_t> sizes_;
  const ThreadPool& pool_;
  size_t rows_ = 0;
  size_t rowSize_ = 0;
};

}  // namespace

StepPointer makeConcatStep(const Node& node, Engine& engine) {
  const ElementType& result = node.resultType();
  if (!Codec::of(result)) return nullptr;
  std::vector<ConcatStep::Requantizer> tables(node.operands.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    if (node.type(i) == result) continue;
    if (!byteCodingOf(node.type(i)) || !byteCodingOf(result)) return nullptr;
    tables[i] = std::make_unique<ByteTable>(tabulate(ops::Quantize(), {{node.type(i)}}, 0, result));
  }
  return std::make_unique<ConcatStep>(node, engine.pool, std::move(tables));
}

}  // namespace netfold::runtime
