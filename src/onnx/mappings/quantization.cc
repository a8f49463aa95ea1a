#include "onnx/mappings/quantization.h"

#include <algorithm>
#include <cmath>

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

/// Two to a byte. Unsigned integers are shifted into the signed range.
Tensor packedNibbles(const Tensor& integers, const ElementType& type) {
  const Tensor packed(type, integers.shape());
  const uint8_t* from = integers.buffer().data();
  auto* to = packed.view().data<uint8_t>();
  const int flip = integers.dtype() == DType::UInt8 ? 8 : 0;
  for (size_t i = 0, count = integers.count(); i < count; ++i) to[i / 2] |= ((from[i] ^ flip) & 15) << (i % 2 * 4);
  return packed;
}

/// The same numbers in a type. Outside blocks its scales must be positive: where one is negative, the integers and the
/// zero point are mirrored in their range, and where it is zero, they become equal.
Tensor quantizedTensor(const Tensor& integers, DType storage, Quantization quantization) {
  if (storage == DType::Int4 && integers.dtype() == DType::UInt8) {
    for (int32_t& zeroPoint : quantization.zeroPoints) zeroPoint -= 8;
  }
  const auto stored = [&](const ElementType& type) {
    return storage == DType::Int4 ? packedNibbles(integers, type) : integers.reinterpreted(type);
  };
  const Floats given = quantization.scales;
  if (quantization.blockSize > 0 || std::ranges::min(given) > 0) return stored({storage, std::move(quantization)});

  const int64_t mirror = rangeOf(storage).min + rangeOf(storage).max;
  const auto restated = [&](int64_t integer, float scale) {
    return scale > 0 ? integer : scale < 0 ? mirror - integer : 0;
  };
  for (size_t i = 0; i < given.size() && i < quantization.zeroPoints.size(); ++i) {
    quantization.zeroPoints[i] = static_cast<int32_t>(restated(quantization.zeroPoints[i], given[i]));
    quantization.scales[i] = given[i] != 0 ? std::abs(given[i]) : 1;
  }
  const Shape& shape = integers.shape();
  const size_t inner = quantization.isPerTensor() ? 1 : shape.count(quantization.axis + 1, shape.rank());
  const Tensor source = stored({storage, std::move(quantization)});
  const Tensor result(source.type(), shape);
  for (size_t i = 0, count = result.count(); i < count; ++i) {
    storeInteger(result.view(), i, restated(storedInteger(source.view(), i), given[i / inner % given.size()]));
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

Value* quantizedConstant(Context& c, const Tensor& integers, const Parameters& parameters, DataType fileType) {
  std::optional<Quantization> quantization = readQuantization(c, parameters, integers.shape().rank());
  if (!quantization) return nullptr;
  const bool hasFourBits = fileType == DataType::Int4 || fileType == DataType::UInt4;
  return c.constant(quantizedTensor(integers, hasFourBits ? DType::Int4 : integers.dtype(), *std::move(quantization)));
}

Value* realNumbers(Context& c, Value* integers, const Parameters& parameters, DataType fileType) {
  const DType storage = computedType(integers);
  if (!isInteger(storage)) failInvalid("it expects quantized integers, but has ", storage);
  if (storage != DType::Int64 && c.known().isKnown(integers)) {
    if (Value* constant = quantizedConstant(c, *c.known().evaluate(integers), parameters, fileType)) return constant;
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
