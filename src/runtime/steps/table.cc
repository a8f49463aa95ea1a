#include "runtime/steps/table.h"

#include <numeric>

#include "runtime/codec.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

class TableStep final : public Step {
 public:
  TableStep(const ByteTable& table, size_t operand, const ThreadPool& pool)
      : table_(table), operand_(operand), pool_(pool) {}

  Workspace reshape(Views, Views) override { return 0; }

  void run(Views operands, Views results, uint8_t*) override {
    pool_.forRanges(results[0].count(), ThreadPool::kGrain, [&](size_t first, size_t count, size_t) {
      kernels::lookUp(table_.data(), operands[operand_].data<uint8_t>() + first, results[0].data<uint8_t>() + first,
                      count);
    });
  }

 private:
  ByteTable table_;
  size_t operand_;
  const ThreadPool& pool_;
};

}  // namespace

ByteTable tabulate(const Op& op, std::vector<TensorView> operands, size_t varying, const ElementType& resultType) {
  ByteTable bytes{};
  ByteTable table{};
  std::iota(bytes.begin(), bytes.end(), 0);
  operands[varying].shape = {std::ssize(bytes)};
  operands[varying].bytes = bytes.data();
  const TensorView result{resultType, operands[varying].shape, table.data()};
  Scratch scratch;
  runReference(op, operands, {&result, 1}, scratch);
  return table;
}

StepPointer makeTableStep(const Node& node, Engine& engine) {
  if (!node.op.has(kElementwise) || !byteCodingOf(node.resultType())) return nullptr;
  std::optional<size_t> varying;
  std::vector<TensorView> operands;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Tensor* constant = node.constant(i);
    if (constant != nullptr && constant->count() == 1 &&
        (!constant->type().isQuantized() || constant->type().quantization()->isPerTensor())) {
      operands.push_back({constant->type(), {}, constant->view().bytes});
    } else if (!varying && byteCodingOf(node.type(i))) {
      varying = i;
      operands.push_back({node.type(i)});
    } else {
      return nullptr;
    }
  }
  if (!varying) return nullptr;
  return std::make_unique<TableStep>(tabulate(node.op, operands, *varying, node.resultType()), *varying, engine.pool);
}

}  // namespace netfold::runtime
