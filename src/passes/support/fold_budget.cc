#include "passes/support/fold_budget.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ir/op_facts.h"
#include "ops/binary.h"
#include "ops/matrix.h"

namespace netfold::passes {
namespace {

/// All folds together may double the constants, and add this much more.
constexpr int64_t kBaseGrowth = 64 << 10;
/// What one fold may add, unless it gives weights, which other passes need as constants.
constexpr int64_t kMaxGrowthOfOne = 1 << 20;
/// A node takes about this much of a file itself, so a fold that adds no more is always made.
constexpr int64_t kBytesOfANode = 128;
constexpr double kBaseWork = 4e9;
constexpr double kWorkPerByte = 200;

bool isWeights(const Value* value, int movesLeft = 4) {
  return std::any_of(value->uses().begin(), value->uses().end(), [&](const Use& use) {
    const Node* user = use.user;
    if (user == nullptr) return false;
    // A Fourier basis is multiplied by a window on its way.
    const bool passesOn = user->op().has(kMovesData) || user->is(ops::Mul);
    if (passesOn) return use.index == 0 && movesLeft > 0 && isWeights(user->result(), movesLeft - 1);
    return use.index == 1 && (user->has(kWeighted) || user->is(ops::MatMul));
  });
}

int64_t bytesOf(const Value* constant) { return static_cast<int64_t>(constant->constant()->buffer().size()); }

struct Growth {
  /// The results less the operands.
  int64_t own = 0;
  /// The same, less only the operands that no other node keeps in the file.
  int64_t ofFile = 0;
};

Growth growthOf(const Node& node, std::optional<DType> dtype) {
  int64_t bytes = 0;
  for (const Value* result : node.results()) {
    const auto count = static_cast<int64_t>(result->type().staticShape().value_or(Shape{}).count());
    bytes += static_cast<int64_t>(byteSizeOf(dtype.value_or(result->dtype()), count));
  }
  std::map<const Value*, size_t> usesHere;
  for (const Value* operand : node.operands()) ++usesHere[operand];
  Growth growth{bytes, bytes};
  for (const auto& [operand, uses] : usesHere) {
    growth.own -= bytesOf(operand);
    if (uses == operand->uses().size()) growth.ofFile -= bytesOf(operand);
  }
  return growth;
}

int64_t constantBytesOf(const Model& model) {
  int64_t bytes = 0;
  for (const Method& method : model.methods) {
    for (const Graph* graph : nestedGraphs(*method.graph)) {
      for (const Value* constant : graph->constants()) bytes += bytesOf(constant);
    }
  }
  return bytes;
}

}  // namespace

FoldBudget::FoldBudget(const Model& model, Folding folding)
    : bytesLeft_(kBaseGrowth + constantBytesOf(model)),
      workLeft_(kBaseWork + kWorkPerByte * static_cast<double>(bytesLeft_)) {
  if (folding == Folding::Eager) bytesLeft_ = kMaxTensorBytes;
}

std::string FoldBudget::growthProblem(const Node& node, std::optional<DType> dtype) const {
  const Growth growth = growthOf(node, dtype);
  if (growth.own > kMaxGrowthOfOne && !isWeights(node.result())) {
    return concat("it would add ", growth.own, " bytes to the file, and the limit is ", kMaxGrowthOfOne);
  }
  if (growth.ofFile <= std::max(bytesLeft_, kBytesOfANode)) return {};
  return concat("it would add ", growth.ofFile, " bytes to the file, and folding may only double its constants");
}

void FoldBudget::spendRoom(const Node& node, std::optional<DType> dtype) { bytesLeft_ -= growthOf(node, dtype).ofFile; }

bool FoldBudget::spendWork(double work) {
  if (work > workLeft_) return false;
  workLeft_ -= work;
  return true;
}

}  // namespace netfold::passes
