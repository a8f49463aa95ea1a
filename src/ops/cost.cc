#include "ops/cost.h"

#include "ops/convolution.h"
#include "ops/heads.h"
#include "ops/matrix.h"
#include "ops/pooling.h"
#include "ops/recurrent.h"

namespace netfold {
namespace {

using Views = std::span<const TensorView>;

constexpr double kWorkOfAnElement = 20;

double count(const TensorView& tensor, size_t firstAxis = 0, size_t axesLeftOut = 0) {
  return static_cast<double>(tensor.shape.count(firstAxis, tensor.shape.rank() - axesLeftOut));
}

double lastSize(const TensorView& tensor) { return static_cast<double>(tensor.shape.back()); }

}  // namespace

double countMultiplyAdds(const Op& op, Views operands, Views results) {
  if (op.is(ops::Conv) || op.is(ops::Linear)) return count(results[0]) * count(operands[1], 1);
  if (op.is(ops::ConvTranspose)) return count(operands[0], 0, 1) * count(operands[1]);
  if (op.is(ops::MatMul)) return count(results[0]) * lastSize(operands[0]);
  if (op.is(ops::Attention)) {
    const Shape& values = operands[2].shape;
    const double scores = count(results[0], 0, 1) * static_cast<double>(values[values.rank() - 2]);
    return scores * (lastSize(operands[0]) + lastSize(results[0]));
  }
  if (op.is(ops::CachedAttention)) {
    using namespace ops::cached;
    const int64_t keys = operands[kPastKeys].shape[kPositionAxis] + operands[kKeys].shape[kPositionAxis];
    return count(results[0], 0, 1) * static_cast<double>(keys) * (lastSize(operands[0]) + lastSize(results[0]));
  }
  if (op.is(ops::RNN) || op.is(ops::GRU) || op.is(ops::LSTM)) {
    return count(operands[0], 0, 1) * (count(operands[1]) + count(operands[2]));
  }
  return 0;
}

double estimateWork(const Op& op, Views operands, Views results) {
  double elements = 0;
  for (const TensorView& result : results) elements += count(result);
  if (op.is(ops::MaxPool) || op.is(ops::AveragePool)) {
    for (const int64_t size : op.attrs(ops::MaxPool).kernel) elements *= static_cast<double>(size);
  }
  // An operator that only moves data reads no more than it writes, however large a table it picks from.
  for (const TensorView& operand : op.has(kMovesData) ? Views() : operands) elements += count(operand);
  const double multiplyAdds = countMultiplyAdds(op, operands, results);
  if (multiplyAdds == 0) return kWorkOfANode + kWorkOfAnElement * elements;
  // Only products of floats have vector kernels.
  return kWorkOfANode + elements + multiplyAdds * (results[0].type.decoded() == DType::Float32 ? 1 : kWorkOfAnElement);
}

double estimateWork(const Op& op, std::span<const Tensor> constants, const Encoding& encoding) {
  std::vector<ValueInfo> infos;
  std::vector<const ValueInfo*> pointers;
  std::vector<TensorView> operands;
  infos.reserve(constants.size());
  for (const Tensor& constant : constants) {
    pointers.push_back(&infos.emplace_back(ValueInfo::of(constant)));
    operands.push_back(constant.view());
  }
  std::vector<TensorView> results;
  for (const ValueInfo& result : inferResults(op, pointers, encoding)) {
    results.push_back({result.type.element, result.type.staticShape().value_or(Shape{})});
  }
  return estimateWork(op, operands, results);
}

}  // namespace netfold
