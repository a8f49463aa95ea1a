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

StepPointer makeTableStep(const Node& node, Engine& engine) {
  const std::optional<size_t> varying = tabulatedOperandOf(node);
  return varying ? std::make_unique<TableStep>(tabulate(node), *varying, engine.pool) : nullptr;
}

}  // namespace netfold::runtime
