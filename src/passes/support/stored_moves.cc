#include "passes/support/stored_moves.h"

#include <algorithm>
#include <numeric>

#include "base/encoding.h"
#include "ir/encodings.h"
#include "ops/movement.h"
#include "ops/transposed.h"

namespace netfold::passes {
namespace {

/// Which index along one axis an element has.
struct AxisIndex {
  size_t stride;
  size_t size;

  AxisIndex(const Shape& shape, size_t axis)
      : stride(shape.count(axis + 1, shape.rank())), size(static_cast<size_t>(shape[axis])) {}
  size_t operator()(size_t element) const { return element / stride % size; }
};

/// The scales along one axis of the result, if each index there takes all its elements from one channel.
std::optional<Quantization> scalesAlong(size_t axis, const Tensor& positions, const Quantization& source,
                                        const AxisIndex& channelOf) {
  const AxisIndex indexOf(positions.shape(), axis);
  const std::span<const int32_t> from = positions.elements<int32_t>();
  const auto channelAt = [&](size_t element) { return channelOf(static_cast<size_t>(from[element])); };
  for (size_t i = 0; i < from.size(); ++i) {
    if (channelAt(i) != channelAt(indexOf(i) * indexOf.stride)) return std::nullopt;
  }
  Quantization result{.axis = static_cast<int32_t>(axis)};
  for (size_t index = 0; index < indexOf.size; ++index) {
    const size_t channel = channelAt(index * indexOf.stride);
    result.scales.push_back(source.scales[channel]);
    result.zeroPoints.push_back(source.zeroPoints[channel]);
  }
  return result;
}

std::optional<ElementType> movedType(const Op& op, const Tensor& data, const Tensor& positions) {
  const Quantization* source = data.type().quantization();
  if (source == nullptr || source->isPerTensor()) return data.type();
  if (positions.count() == 0) return std::nullopt;
  if (source->blockSize > 0) {
    if (!op.is(ops::Transpose)) return std::nullopt;
    return transposed(data.type(), data.shape(), op.attrs(ops::Transpose).perm);
  }
  const AxisIndex channelOf(data.shape(), static_cast<size_t>(source->axis));
  for (size_t axis = 0; axis < positions.shape().rank(); ++axis) {
    if (std::optional<Quantization> moved = scalesAlong(axis, positions, *source, channelOf)) {
      return ElementType(data.dtype(), std::move(*moved));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<Tensor>> moveStored(const Node& node) {
  std::vector<Tensor> operands;
  for (const Value* operand : node.operands()) operands.push_back(*operand->constant());
  const Tensor data = operands[0];
  const bool movesBytes = !hasManyScales(data.type()) && data.dtype() != DType::Int4;
  if (node.is(ops::Concat) && operands.size() > 1) {
    const auto isAlike = [&](const Tensor& part) { return part.type() == data.type(); };
    if (!movesBytes || !std::all_of(operands.begin(), operands.end(), isAlike)) return std::nullopt;
  }
  if (movesBytes) return evaluate(node.op(), operands, data.type());

  // Running the operator on the elements' positions shows where each one goes.
  operands[0] = Tensor(DType::Int32, data.shape());
  const std::span<int32_t> numbers = operands[0].mutableElements<int32_t>();
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Tensor> results;
  for (const Tensor& positions : evaluate(node.op(), operands)) {
    const std::optional<ElementType> type = movedType(node.op(), data, positions);
    if (!type) return std::nullopt;
    const TensorView& result = results.emplace_back(*type, positions.shape()).view();
    size_t index = 0;
    for (const int32_t position : positions.elements<int32_t>()) {
      storeInteger(result, index++, storedInteger(data.view(), static_cast<size_t>(position)));
    }
  }
  return results;
}

}  // namespace netfold::passes
