#include "onnx/mappings/quantization.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/encoding.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

bool isPerTensor(const Parameters& parameters) {
  return hasCount(parameters.scale, 1) && (parameters.zeroPoint == nullptr || hasCount(parameters.zeroPoint, 1));
}

/// Whether a scale or zero point varies along no axis but the stated one. Those of a batch of matrices may.
bool followsAxis(const Value* parameter, int64_t axis, size_t rank) {
  const std::optional<Shape> shape = parameter->type().staticShape();
  if (!shape || shape->rank() <= 1 || shape->count() == 1) return true;
  const size_t fromEnd = rank - resolveAxis(axis, rank);
  return fromEnd <= shape->rank() && static_cast<size_t>((*shape)[shape->rank() - fromEnd]) == shape->count();
}

/// Empty unless the parameters are constant and the scales finite. `rank` is the quantized tensor's.
std::optional<Quantization> readQuantization(Context& c, const Parameters& parameters, size_t rank) {
  const auto& [scale, zeroPoint, axis, blockSize] = parameters;
  for (const Value* parameter : {scale, zeroPoint}) {
    if (parameter == nullptr) continue;
    if (!c.known().isKnown(parameter) || (blockSize == 0 && !followsAxis(parameter, axis, rank))) return std::nullopt;
  }
  Quantization quantization{toFloats(*c.known().evaluate(scale))};
  Floats& scales = quantization.scales;
  if (!std::all_of(scales.begin(), scales.end(), [](float one) { return std::isfinite(one); })) return std::nullopt;
  const Ints zeroPoints = zeroPoint != nullptr ? toInts(*c.known().evaluate(zeroPoint)) : Ints{0};
  if (scales.empty() || zeroPoints.empty() || blockSize > INT32_MAX) return std::nullopt;
  quantization.zeroPoints.assign(zeroPoints.begin(), zeroPoints.end());
  if (zeroPoints.size() == 1) quantization.zeroPoints.assign(scales.size(), static_cast<int32_t>(zeroPoints[0]));
  if (scales.size() == 1) scales.assign(zeroPoints.size(), Floats::value_type{scales[0]});
  if (scales.size() > 1) {
    quantization.axis = static_cast<int32_t>(resolveAxis(axis, rank));
    quantization.blockSize = static_cast<int32_t>(blockSize);
  }
  return quantization;
}

/// The type of a computed value with these parameters, if there is one.
Encoding encodingOf(Context& c, const Parameters& parameters, DType storage) {
  const auto quantization = isPerTensor(parameters) ? readQuantization(c, parameters, 0) : std::nullopt;
  return quantization && quantization->scales[0] > 0 ? Encoding(ElementType(storage, *quantization)) : std::nullopt;
}

/// Which of the scales an element has.
size_t scaleIndexOf(size_t element, const Shape& shape, const Quantization& quantization) {
  if (quantization.isPerTensor()) return 0;
  const auto axis = static_cast<size_t>(quantization.axis);
  const auto length = static_cast<size_t>(shape[axis]);
  const auto blockSize = static_cast<size_t>(quantization.blockSize);
  const size_t inner = shape.count(axis + 1, shape.rank());
  const size_t index = element / inner % length;
  if (blockSize == 0) return index;
  return (element / inner / length * divideRoundingUp(length, blockSize) + index / blockSize) * inner + element % inner;
}

/// The same numbers in a type, whose scales must be positive. Where a scale is negative, as symmetric 4-bit quantizers
/// make half of them, the integers and the zero point are mirrored in their range. Where it is zero, they become equal.
Tensor quantizedTensor(const Tensor& integers, DType storage, Quantization quantization) {
  const Floats given = quantization.scales;
  // Unsigned 4-bit integers are shifted into the signed range.
  const int32_t shift = storage == DType::Int4 && integers.dtype() == DType::UInt8 ? 8 : 0;
  const int64_t mirror = rangeOf(storage).min + rangeOf(storage).max;
  const auto restated = [&](int64_t integer, float scale) {
    return scale > 0 ? integer - shift : scale < 0 ? mirror - (integer - shift) : 0;
  };
  for (size_t i = 0; i < given.size() && i < quantization.zeroPoints.size(); ++i) {
    quantization.zeroPoints[i] = static_cast<int32_t>(restated(quantization.zeroPoints[i], given[i]));
    quantization.scales[i] = given[i] != 0 ? std::abs(given[i]) : 1;
  }
  const bool arePositive = quantization.scales == given;
  const ElementType type(storage, std::move(quantization));
  if (arePositive && storage == integers.dtype()) return integers.reinterpreted(type);

  const Tensor result(type, integers.shape());
  for (size_t i = 0, count = result.count(); i < count; ++i) {
    const float scale = arePositive ? 1 : given[scaleIndexOf(i, result.shape(), *type.quantization())];
    storeInteger(result.view(), i, restated(storedInteger(integers.view(), i), scale));
  }
  return result;
}

/// Makes a scale or a zero point broadcast against `x`.
Value* spread(Context& c, Value* parameter, const Parameters& parameters, Value* x) {
  if (hasCount(parameter, 1) || parameter->type().hasRank(0)) return c.toScalar(parameter);
  if (parameters.blockSize > 0) {
    Value* blocks = c.apply(ops::Div(), {c.iota(c.size(x, parameters.axis)), parameters.blockSize});
    return c.fold(ops::Gather({parameters.axis}), {parameter, blocks});
  }
  if (rankOf(parameter) > 1) return parameter;
  return c.alongAxis(parameter, resolveAxis(parameters.axis, rankOf(x)), rankOf(x));
}

}  // namespace

Value* realNumbers(Context& c, Value* integers, const Parameters& parameters, DataType fileType) {
  const DType storage = computedType(integers);
  if (!isInteger(storage)) failInvalid("it expects quantized integers, but has ", storage);
  if (storage != DType::Int64 && c.known().isKnown(integers)) {
    const Tensor data = *c.known().evaluate(integers);
    if (std::optional<Quantization> quantization = readQuantization(c, parameters, data.shape().rank())) {
      const bool hasFourBits = fileType == DataType::Int4 || fileType == DataType::UInt4;
      return c.constant(quantizedTensor(data, hasFourBits ? DType::Int4 : storage, *std::move(quantization)));
    }
  } else if (const Encoding encoding = bitsOf(storage) == 8 ? encodingOf(c, parameters, storage) : std::nullopt) {
    return c.asQuantized(integers, *encoding);
  }
  Value* steps = c.cast(integers, DType::Float32);
  if (parameters.zeroPoint != nullptr) {
    steps = c.apply(ops::Sub(), {steps, spread(c, c.cast(parameters.zeroPoint, DType::Float32), parameters, integers)});
  }
  return c.apply(ops::Mul(), {steps, spread(c, parameters.scale, parameters, integers)});
}

Quantizer::Quantizer(Context& c, Parameters parameters, DType storage)
    : c_(c), parameters_(parameters), storage_(storage) {
  if (storage != DType::Int8 && storage != DType::UInt8) refuse("quantizing to ", storage, " is not supported");
  encoding_ = encodingOf(c, parameters, storage);
}

Value* Quantizer::integersOf(Value* result) const {
  if (encoding_ && result->constant() == nullptr) {
    const bool isEncoded = result->type().element == *encoding_;
    return c_.plainIntegers(isEncoded ? result : c_.add(ops::Quantize(), {result}, encoding_));
  }
  // On constant weights, as training with quantization leaves them, all of this folds.
  Value* real = c_.cast(result, DType::Float32);
  Value* steps =
      c_.apply(ops::Round(), {c_.apply(ops::Div(), {real, spread(c_, parameters_.scale, parameters_, real)})});
  if (parameters_.zeroPoint != nullptr) {
    steps =
        c_.apply(ops::Add(), {steps, spread(c_, c_.cast(parameters_.zeroPoint, DType::Float32), parameters_, real)});
  }
  const IntegerRange range = rangeOf(storage_);
  return c_.cast(c_.apply(ops::Clip({static_cast<float>(range.min), static_cast<float>(range.max)}), {steps}),
                 storage_);
}

}  // namespace netfold::onnx::importer
