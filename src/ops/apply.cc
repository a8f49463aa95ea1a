#include "ops/apply.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/encoding.h"
#include "ops/indexing.h"
#include "ops/kernel_context.h"
#include "ops/movement.h"
#include "ops/sampling.h"
#include "ops/shape_context.h"

namespace netfold {
namespace {

void checkArity(const Op& op, size_t count) {
  const Arity arity = op.def().operands;
  if (count >= arity.min && count <= arity.max) return;
  const std::string most = arity.max == Arity::kAny ? " or more" : concat(" to ", arity.max);
  reject(op.name(), " takes ", arity.min, arity.max == arity.min ? "" : most, " operands, not ", count);
}

void checkType(const TensorType& type) {
  if (type.dtype() == DType::Int4 && !type.element.isQuantized()) {
    fail(ErrorCode::UnsupportedFeature, "int4 is only supported for quantized values");
  }
  if (!type.dims) return;
  checkRank(type.dims->size());
  for (const Dim& dim : *type.dims) {
    if (!dim.isStatic()) continue;
    if (dim.value() < 0) reject("the shape ", *type.dims, " has a negative size");
    if (dim.value() > kMaxSize) {
      fail(ErrorCode::LimitExceeded, "a tensor of shape ", *type.dims, " is over the limit of 2 GiB a tensor");
    }
  }
  if (const std::optional<Shape> shape = type.staticShape()) {
    byteSizeOf(type.dtype(), static_cast<int64_t>(shape->count()));
    type.element.checkFits(*shape);
  }
}

void applyEncoding(const Op& op, const ElementType& encoding, ElementType& result) {
  if (!encoding.isEncoded()) reject("an encoding must be float16 or quantized, not plain ", encoding.storage());
  if (result.decoded() != DType::Float32) return;
  if (op.has(kSeesStorage) && result != encoding) reject(op.name(), " cannot declare an encoding");
  result = encoding;
}

/// Follows symbolic elements through any operator that moves data, by running it on their positions.
void followElements(const Op& op, const ShapeContext& context, std::vector<ValueInfo>& results) {
  if (context.dtype(0) == DType::Float32) return;
  std::vector<Tensor> tensors;
  Dims moved;
  for (size_t i = 0; context.has(i); ++i) {
    if (i >= dataOperandCount(op, context.operandCount())) {
      // A reshape has no use for its other operands, which may well be symbolic.
      if (op.has(kReshapes)) break;
      const std::optional<Tensor> data = context.data(i);
      if (!data) return;
      tensors.push_back(*data);
      continue;
    }
    const std::optional<Dims> elements = context.elements(i);
    if (!elements) return;
    Tensor& positions = tensors.emplace_back(DType::Int32, *staticShapeOf(*context.dims(i)));
    const std::span<int32_t> numbers = positions.mutableElements<int32_t>();
    std::iota(numbers.begin(), numbers.end(), static_cast<int32_t>(moved.size()));
    moved.insert(moved.end(), elements->begin(), elements->end());
  }
  const size_t operandCount = tensors.size();
  for (const ValueInfo& result : results) {
    const std::optional<Shape> shape = followedShapeOf(result.type.dims);
    if (!shape) return;
    tensors.emplace_back(DType::Int32, *shape);
  }

  std::vector<TensorView> views(tensors.size());
  std::transform(tensors.begin(), tensors.end(), views.begin(), [](const Tensor& tensor) { return tensor.view(); });
  try {
    Scratch scratch;
    runReference(op, std::span(views).first(operandCount), std::span(views).subspan(operandCount), scratch);
  } catch (const Error& error) {
    // An index out of range is only wrong once the node runs, which one in a branch may never do.
    if (error.code() == ErrorCode::InvalidInput) return;
    throw;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    Dims& elements = results[i].elements.emplace();
    for (const int32_t position : tensors[operandCount + i].elements<int32_t>()) {
      elements.push_back(moved[static_cast<size_t>(position)]);
    }
  }
}

/// Whether decoding the data and encoding the results would only give back the bytes that were there.
bool movesStoredBytes(const Op& op, std::span<const TensorView> data, std::span<const TensorView> results) {
  if (!copiesElements(op)) return false;
  const ElementType& type = data[0].type;
  if (type.storage() == DType::Int4 || (type.isQuantized() && !type.quantization()->isPerTensor())) return false;
  const auto hasType = [&](const TensorView& view) { return view.type == type; };
  return std::all_of(data.begin(), data.end(), hasType) && std::all_of(results.begin(), results.end(), hasType);
}

/// The first `storedCount` stay as they are. Each other one that is encoded gets room for float32 in its place.
std::span<const Array> arraysFor(std::span<const TensorView> views, size_t storedCount, Scratch& scratch) {
  const std::span<Array> arrays = scratch.take<Array>(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    const TensorView& view = views[i];
    const bool isDecoded = i >= storedCount && view.type.isEncoded();
    std::construct_at(
        &arrays[i], Array::of(isDecoded ? TensorView{{}, view.shape, scratch.take<float>(view.count()).data()} : view));
  }
  return arrays;
}

}  // namespace

bool copiesElements(const Op& op) {
  if (op.is(ops::Resize)) return op.attrs(ops::Resize).mode == ops::Interpolation::Nearest;
  return op.has(kMovesData) || op.is(ops::Pad);
}

size_t dataOperandCount(const Op& op, size_t operandCount) { return op.is(ops::Concat) ? operandCount : 1; }

std::vector<ValueInfo> inferResults(const Op& op, std::span<const ValueInfo* const> operands,
                                    const Encoding& encoding) {
  invariant(!op.has(kControlFlow), "control flow is inferred from its regions");
  checkArity(op, operands.size());
  bool hasAllData = true;
  for (const ValueInfo* operand : operands) {
    checkType(operand->type);
    hasAllData = hasAllData && operand->constant;
  }

  ShapeContext context(operands, encoding);
  op.def().infer(op.untypedAttrs(), context);
  std::vector<ValueInfo> results = context.takeResults();
  for (ValueInfo& result : results) {
    if (encoding) applyEncoding(op, *encoding, result.type.element);
    checkType(result.type);
    // Only an overflow leaves a size unknown when nothing else is.
    if (hasAllData && !result.type.staticShape()) failOverflow();
  }
  if (op.has(kMovesData)) followElements(op, context, results);
  return results;
}

void runReference(const Op& op, std::span<const TensorView> operands, std::span<const TensorView> results,
                  Scratch& scratch) {
  invariant(!op.has(kControlFlow), "control flow is run through its regions");
  if (std::all_of(results.begin(), results.end(), [](const TensorView& view) { return view.count() == 0; })) return;

  size_t storedOperands = op.is(ops::Gather) ? 1 : 0;
  size_t storedResults = 0;
  const size_t dataCount = dataOperandCount(op, operands.size());
  if (op.has(kSeesStorage) || movesStoredBytes(op, operands.first(dataCount), results)) {
    storedOperands = dataCount;
    storedResults = results.size();
  }

  const Scratch::Scope scope(scratch);
  KernelContext context(arraysFor(operands, storedOperands, scratch), arraysFor(results, storedResults, scratch),
                        operands, results, scratch);
  for (size_t i = storedOperands; i < operands.size(); ++i) {
    if (operands[i].type.isEncoded()) decode(operands[i], context.operand(i).floats());
  }
  op.def().run(op.untypedAttrs(), context);
  for (size_t i = storedResults; i < results.size(); ++i) {
    if (results[i].type.isEncoded()) encode(context.result(i).floats(), results[i]);
  }
}

std::vector<Tensor> evaluate(const Op& op, std::span<const Tensor> operands, const Encoding& encoding) {
  std::vector<ValueInfo> infos(operands.size());
  std::vector<const ValueInfo*> known(operands.size());
  std::vector<TensorView> views(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    infos[i] = ValueInfo::of(operands[i]);
    known[i] = &infos[i];
    views[i] = operands[i].view();
  }
  std::vector<Tensor> results;
  for (const ValueInfo& result : inferResults(op, known, encoding)) {
    views.push_back(results.emplace_back(result.type.element, *result.type.staticShape()).view());
  }
  Scratch scratch;
  runReference(op, std::span(views).first(operands.size()), std::span(views).subspan(operands.size()), scratch);
  return results;
}

}  // namespace netfold
