// The operators of models that are quantized already.
#include <algorithm>

#include "base/checked.h"
#include "base/encoding.h"
#include "onnx/import/tensors.h"
#include "onnx/mappings/layers.h"
#include "onnx/mappings/quantization.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/sliding.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

/// The scale at that input, and the zero point after it.
Parameters parametersAt(Context& c, size_t scale, int64_t axis = 0) {
  return {c.input(scale), c.optionalInput(scale + 1), axis};
}

/// The integers at that input, with the parameters after them.
Value* realInput(Context& c, size_t index, int64_t axis = 0) {
  return realNumbers(c, c.input(index), parametersAt(c, index + 1, axis));
}

/// The result's parameters start at that input. Without a zero point, it is stored as the input `like` is.
Quantizer quantizerAt(Context& c, size_t scale, size_t like = 0) {
  const Parameters parameters = parametersAt(c, scale);
  return {c, parameters, (parameters.zeroPoint != nullptr ? parameters.zeroPoint : c.input(like))->dtype()};
}

Parameters linearParameters(Context& c) {
  Parameters parameters = parametersAt(c, 1, c.integer("axis", 1));
  parameters.blockSize = c.integer("block_size", 0);
  if (parameters.blockSize < 0) failInvalid("its block_size is ", parameters.blockSize);
  return parameters;
}

Results quantizeLinear(Context& c) {
  // `saturate` matters only for 8-bit floats, which are refused. Whatever `precision` asks, we divide in float32.
  c.ignore({"saturate", "precision"});
  const Parameters parameters = linearParameters(c);
  const auto stated = static_cast<DataType>(c.integer("output_dtype", 0));
  DType storage = stated == DataType::Undefined ? DType::UInt8 : supportedType(stated, "its result");
  if (parameters.zeroPoint != nullptr) storage = parameters.zeroPoint->dtype();
  return Quantizer(c, parameters, storage).integersOf(c.cast(c.input(0), DType::Float32));
}

Results dequantizeLinear(Context& c) {
  const auto stated = static_cast<DataType>(c.integer("output_dtype", 0));
  const DataType type = stated == DataType::Undefined ? c.binding(1).declared : stated;
  supportedType(type, "its result");
  Value* real = realNumbers(c, c.input(0), linearParameters(c), c.binding(0).declared);
  return Binding(real->constant() != nullptr ? real : c.decode(real), type);
}

/// What DynamicQuantizeLinear gives, with the integers and the zero point still held in floats.
struct Levels {
  Value* integers;
  Value* scale;
  Value* zeroPoint;
};

Levels dynamicLevelsOf(Context& c, Value* input) {
  Value* x = c.cast(input, DType::Float32);
  const auto saturated = [&](Value* steps) { return c.apply(ops::Clip({0, UINT8_MAX}), {steps}); };
  Value* low = c.apply(ops::Min(), {c.reduce(ops::ReduceMin, x, {}, false), 0});
  Value* high = c.apply(ops::Max(), {c.reduce(ops::ReduceMax, x, {}, false), 0});
  Value* width = c.apply(ops::Sub(), {high, low});
  Value* scale = c.apply(ops::Where(), {c.apply(ops::Equal(), {width, 0}), 1, c.apply(ops::Div(), {width, 255})});
  const auto inSteps = [&](Value* real) { return c.apply(ops::Round(), {c.apply(ops::Div(), {real, scale})}); };
  Value* zeroPoint = saturated(inSteps(c.apply(ops::Neg(), {low})));
  return {saturated(c.apply(ops::Add(), {inSteps(x), zeroPoint})), scale, zeroPoint};
}

Results dynamicQuantizeLinear(Context& c) {
  const auto [integers, scale, zeroPoint] = dynamicLevelsOf(c, c.input(0));
  return Values{c.cast(integers, DType::UInt8), scale, c.cast(zeroPoint, DType::UInt8)};
}

/// An int32 bias counts in steps of the product of the scales. Null if that input is absent.
Value* realBias(Context& c, size_t index, Value* inputScale, Value* weightScale, float alpha = 1) {
  Value* bias = c.optionalInput(index);
  if (bias == nullptr) return nullptr;
  Value* scale = c.apply(ops::Mul(), {c.toScalar(inputScale), weightScale});
  return realNumbers(c, bias, {alpha == 1 ? scale : c.apply(ops::Mul(), {scale, alpha}), nullptr, -1});
}

Results qLinearConv(Context& c) {
  const Quantizer output = quantizerAt(c, 6);
  Value* bias = realBias(c, 8, c.input(1), c.input(4));
  return output.integersOf(convolve(c, realInput(c, 0), realInput(c, 3), bias, output.encoding()));
}

Value* product(Context& c, Value* a, Value* b, const Encoding& encoding = {}, bool dynamicInt8 = false) {
  if (!suitsLinear(c, b)) return c.add(ops::MatMul(), {a, b}, encoding);
  const Op op = ops::Linear({.dynamicInt8 = dynamicInt8 && b->type().element.isQuantized()});
  return c.add(op, {a, c.permute(b, {1, 0})}, encoding);
}

Results qLinearMatMul(Context& c) {
  const Quantizer output = quantizerAt(c, 6);
  return output.integersOf(product(c, realInput(c, 0, -2), realInput(c, 3, -1), output.encoding()));
}

Results qGemm(Context& c) {
  Value* a = realInput(c, 0);
  Value* b = realInput(c, 3, c.flag("transB") ? 0 : 1);
  Value* bias = realBias(c, 6, c.input(1), c.input(4), c.real("alpha", 1));
  if (c.optionalInput(7) == nullptr) return gemm(c, a, b, bias, 1);
  const Quantizer output = quantizerAt(c, 7);
  return output.integersOf(gemm(c, a, b, bias, 1, output.encoding()));
}

Results dynamicQuantizeMatMul(Context& c) {
  return c.plusOptional(product(c, c.input(0), realInput(c, 1, -1), {}, true), 4);
}

/// In the two operators that dynamic_quantization.h writes, the scale at input 2 multiplied the result, and so may vary
/// along any of its axes. These are the weights without it.
Value* unscaledWeights(Context& c, int64_t axis) {
  return realNumbers(c, c.input(1), {c.scalar(1), c.optionalInput(3), axis});
}

/// Input 0 of those two operators, after rounding to 8 bits.
Value* roundedInput(Context& c) {
  const auto [integers, scale, zeroPoint] = dynamicLevelsOf(c, c.input(0));
  return c.apply(ops::Mul(), {c.apply(ops::Sub(), {integers, zeroPoint}), scale});
}

Results rescaledMatMul(Context& c) {
  Value* scale = c.input(2);
  const std::optional<Shape> shape = scale->type().staticShape();
  const bool isOfWeights = c.input(1)->type().hasRank(2) && shape && shape->rank() <= 1 &&
                           (shape->count() == 1 || dimOf(scale, 0) == dimOf(c.input(1), 1));
  if (isOfWeights) return dynamicQuantizeMatMul(c);
  return c.add(ops::Mul(), {product(c, roundedInput(c), unscaledWeights(c, -1)), scale});
}

Results rescaledConv(Context& c) {
  Value* real = roundedInput(c);
  if (hasCount(c.input(2), 1) && rankOf(c.input(2)) <= 3) return convolve(c, real, realInput(c, 1), nullptr);
  return c.add(ops::Mul(), {convolve(c, real, unscaledWeights(c, 0), nullptr), c.input(2)});
}

Results matMulIntegerToFloat(Context& c) {
  Value* a = realNumbers(c, c.input(0), {c.input(2), c.optionalInput(4), -2});
  return c.plusOptional(product(c, a, realNumbers(c, c.input(1), {c.input(3), c.optionalInput(5), -1})), 6);
}

/// The integers at that input less the zero point two inputs later, which float32 holds exactly.
Value* stepsOf(Context& c, size_t index, int64_t axis) {
  return realNumbers(c, c.input(index), {c.scalar(1), c.optionalInput(index + 2), axis});
}

Results matMulInteger(Context& c) {
  return c.add(ops::MatMul(), {c.cast(stepsOf(c, 0, -2), DType::Int32), c.cast(stepsOf(c, 1, -1), DType::Int32)});
}

/// Float32 rounds sums past 2^24, which does not matter if they are on their way to becoming floats.
Results roundedConvInteger(Context& c) {
  return c.cast(c.add(ops::Round(), {convolve(c, stepsOf(c, 0, 0), stepsOf(c, 1, 0), nullptr)}), DType::Int32);
}

Results roundedMatMulInteger(Context& c) {
  return c.cast(c.add(ops::Round(), {product(c, stepsOf(c, 0, -2), stepsOf(c, 1, -1))}), DType::Int32);
}

Results convInteger(Context& c) {
  // Float32 holds the sums exactly while they stay under 2^24.
  constexpr size_t kMaxTerms = (size_t{1} << 24) / (size_t{255} * 255);
  const std::optional<Shape> shape = c.input(1)->type().staticShape();
  if (!shape || shape->rank() < 3 || shape->count(1, shape->rank()) > kMaxTerms) {
    refuse("sums of more than ", kMaxTerms,
           " terms are only supported after DynamicQuantizeLinear and before a rescale");
  }
  return roundedConvInteger(c);
}

/// Unpacks weights or zero points to that shape. The bytes of each row, along the last axis, hold it and its padding.
Tensor unpackedRows(const Tensor& packed, int64_t bits, const Shape& shape) {
  if (packed.dtype() != DType::UInt8) refuse(packed.dtype(), " weights or zero points are not supported, only uint8");
  const size_t rows = shape.count(0, shape.rank() - 1);
  const size_t rowBytes = rows == 0 ? 0 : packed.count() / rows;
  if (rows > 0 && (packed.count() % rows != 0 || int64_t{rowBytes} * 8 / bits < shape.back())) {
    failInvalid("its weights or zero points do not fit its sizes");
  }
  Tensor result(DType::UInt8, shape);
  auto out = result.mutableElements<uint8_t>().begin();
  for (size_t row = 0; row < rows; ++row) {
    const uint8_t* bytes = packed.buffer().data() + row * rowBytes;
    for (uint64_t bit = 0, end = shape.back() * bits; bit < end; bit += bits) {
      *out++ = (bytes[bit / 8] >> (bit % 8)) & ((1 << bits) - 1);
    }
  }
  return result;
}

int64_t readBits(Context& c) {
  const int64_t bits = c.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("bits = ", bits, " is not supported, only 2, 4 and 8");
  return bits;
}

/// Unsigned integers that are packed into bytes, in blocks along the last axis. Inputs 2 and 3 are their parameters.
Value* packedBlocks(Context& c, const Tensor& packed, const Shape& shape, int64_t blockSize) {
  if (blockSize < 1) failInvalid("its block_size is ", blockSize);
  const int64_t bits = readBits(c);
  const Tensor integers = unpackedRows(packed, bits, shape);
  Shape blocks = shape;
  blocks[shape.rank() - 1] = divideRoundingUp(shape.back(), blockSize);
  const Tensor zeroPoints = c.optionalInput(3) != nullptr
                                ? unpackedRows(c.constantInput(3, "the zero points"), bits, blocks)
                                : Tensor::scalar(static_cast<uint8_t>(1 << (bits - 1)));
  const Parameters parameters{c.reshape(c.input(2), {c.ints({blocks.begin(), blocks.end()})}), c.constant(zeroPoints),
                              -1, blockSize};
  Value* constant = quantizedConstant(c, integers, parameters, bits < 8 ? DataType::UInt4 : DataType::UInt8);
  return constant != nullptr ? constant : realNumbers(c, c.constant(integers), parameters);
}

Results matMulNBits(Context& c) {
  constexpr int64_t kInt8Accuracy = 4;
  c.expect("weight_prepacked", 0);
  const Shape shape{c.integer("N"), c.integer("K")};
  if (shape[0] < 0 || shape[1] < 0) failInvalid("its K or N is negative");
  Value* weights = packedBlocks(c, c.constantInput(1, "the weights"), shape, c.integer("block_size"));
  const bool dynamicInt8 = c.integer("accuracy_level", 0) == kInt8Accuracy && weights->type().element.isQuantized();
  return c.add(ops::Linear({.dynamicInt8 = dynamicInt8}), c.withOptional({c.input(0), weights}, 5));
}

Value* blockQuantizedTable(Context& c) {
  const DataType type = c.binding(0).declared;
  const int64_t axis = c.integer("quantize_axis", 1);
  const int64_t blockSize = c.integer("block_size", 128);
  if (type == DataType::Int4 || type == DataType::UInt4) {
    c.expect("bits", 4);
    if (blockSize < 1) failInvalid("its block_size is ", blockSize);
    return realNumbers(c, c.input(0), {c.input(2), c.optionalInput(3), axis, blockSize}, type);
  }
  const Tensor packed = c.constantInput(0, "the table");
  Shape shape = packed.shape();
  const size_t last = resolveAxis(axis, shape.rank());
  if (last + 1 != shape.rank()) failInvalid("a table of bytes must be quantized along its last axis");
  shape[last] *= 8 / readBits(c);
  return packedBlocks(c, packed, shape, blockSize);
}

Results gatherBlockQuantized(Context& c) {
  Value* table = blockQuantizedTable(c);
  return Binding(c.add(ops::Gather({c.integer("gather_axis", 0)}), {table, c.input(1)}), c.binding(2).declared);
}

template <const auto& Kind>
Results qLinearBinary(Context& c) {
  const Quantizer output = quantizerAt(c, 6);
  return output.integersOf(c.add(Kind(), {realInput(c, 0), realInput(c, 3)}, output.encoding()));
}

Value* quantizedUnary(Context& c, const Op& op) {
  const Quantizer output = quantizerAt(c, 3);
  return output.integersOf(c.add(op, {realInput(c, 0)}, output.encoding()));
}

Results qLinearSigmoid(Context& c) { return quantizedUnary(c, ops::Sigmoid()); }
Results qLinearLeakyRelu(Context& c) { return quantizedUnary(c, ops::LeakyRelu({c.real("alpha", 0.01F)})); }

Results qLinearSoftmax(Context& c) {
  const int64_t axis = c.integer("axis", -1);
  if (c.integer("opset") >= 13) return quantizedUnary(c, ops::Softmax({axis}));
  const Quantizer output = quantizerAt(c, 3);
  return output.integersOf(softmaxOfTrailingAxes(c, ops::Softmax, realInput(c, 0), axis, output.encoding()));
}

/// The same windows without `ceilMode`. onnxruntime's quantized pool, unlike its float one, also counts the taps that
/// rounding up puts past the padding.
ops::PoolAttrs paddedToRoundUp(ops::PoolAttrs attrs) {
  ops::Window& window = attrs.window;
  const size_t axes = attrs.kernel.size();
  if (window.padding != ops::Padding::Explicit) return attrs;
  ops::checkWindow(window, axes);
  window.pads.resize(2 * axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    int64_t& end = window.pads[axes + axis];
    // No window may start past the input.
    if (end < attrs.kernel[axis]) end = std::min(end + window.stride(axis), attrs.kernel[axis]) - 1;
  }
  attrs.ceilMode = false;
  return attrs;
}

Results qLinearAveragePool(Context& c) {
  ops::PoolAttrs attrs = readPool(c);
  attrs.countPads = c.flag("count_include_pad");
  if (attrs.countPads && attrs.ceilMode) attrs = paddedToRoundUp(attrs);
  if (c.flag("channels_last")) return quantizedUnary(c, ops::AveragePool(attrs));
  const size_t rank = attrs.kernel.size() + 2;
  const Quantizer output = quantizerAt(c, 3);
  Value* pooled = c.add(ops::AveragePool(attrs), {c.channelsLast(realInput(c, 0), rank)}, output.encoding());
  return output.integersOf(c.channelsFirst(pooled, rank));
}

Results qLinearGlobalAveragePool(Context& c) {
  const size_t rank = rankOf(c.input(0));
  if (rank < 3) failInvalid("its input has no spatial axis");
  Value* axes = c.ints(c.flag("channels_last") ? countingUp(1, rank - 1) : countingUp(2, rank));
  const Quantizer output = quantizerAt(c, 3);
  return output.integersOf(c.add(ops::ReduceMean(), {realInput(c, 0), axes}, output.encoding()));
}

Results qLinearConcat(Context& c) {
  const Quantizer output = quantizerAt(c, 0, 2);
  Values parts;
  for (size_t index = 2; index < c.inputCount(); index += 3) parts.push_back(realInput(c, index));
  return output.integersOf(c.add(ops::Concat({c.integer("axis")}), parts, output.encoding()));
}

Results qLinearWhere(Context& c) {
  const Quantizer output = quantizerAt(c, 7, 1);
  return output.integersOf(c.add(ops::Where(), {c.input(0), realInput(c, 1), realInput(c, 4)}, output.encoding()));
}

constexpr Mapping kMappings[] = {
    {"ConvInteger", convInteger, "Sums of more than 258 terms, except as dynamic quantization writes them"},
    {"DequantizeLinear", dequantizeLinear, "8-bit and 4-bit floats"},
    {"DynamicQuantizeLinear", dynamicQuantizeLinear},
    {"MatMulInteger", matMulInteger},
    {"QLinearConv", qLinearConv},
    {"QLinearMatMul", qLinearMatMul},
    {"QuantizeLinear", quantizeLinear, "Results other than int8 and uint8"},
    {"com.microsoft.DequantizeLinear", dequantizeLinear},
    {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
    {"com.microsoft.GatherBlockQuantized", gatherBlockQuantized},
    {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", matMulNBits, "Group indices; float zero points"},
    {"com.microsoft.QGemm", qGemm},
    {"com.microsoft.QLinearAdd", qLinearBinary<ops::Add>},
    {"com.microsoft.QLinearAveragePool", qLinearAveragePool},
    {"com.microsoft.QLinearConcat", qLinearConcat},
    {"com.microsoft.QLinearGlobalAveragePool", qLinearGlobalAveragePool},
    {"com.microsoft.QLinearLeakyRelu", qLinearLeakyRelu},
    {"com.microsoft.QLinearMul", qLinearBinary<ops::Mul>},
    {"com.microsoft.QLinearSigmoid", qLinearSigmoid},
    {"com.microsoft.QLinearSoftmax", qLinearSoftmax},
    {"com.microsoft.QLinearWhere", qLinearWhere},
    {"com.microsoft.QuantizeLinear", quantizeLinear, "Results other than int8 and uint8"},
    {"netfold.DynamicQuantizeConv", rescaledConv},
    {"netfold.DynamicQuantizeMatMul", rescaledMatMul},
    {"netfold.RoundedConvInteger", roundedConvInteger},
    {"netfold.RoundedMatMulInteger", roundedMatMulInteger},
};

}  // namespace

Mappings quantizedMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
