// The layers that optimize_for_mobile prepacks, and PyTorch's quantized ones. A packed layer is the tuple that PyTorch
// saves for it. A quantized operator is the float one, with its result rounded: passes make int8 kernels of that.
#include "base/checked.h"
#include "base/encoding.h"
#include "ops/binary.h"
#include "ops/matrix.h"
#include "ops/unary.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

Result pack(Call& c) {
  Data parts;
  for (const auto& [name, part] : c.arguments()) parts.push_back(part);
  return Datum(c.heap().list(parts));
}

Datum packedOf(const Call& c) { return c["packed"].is<Object*>() ? c["packed"].object().state : c["packed"]; }

/// The tuple has the operator's arguments, and then the two bounds.
Datum runClamped(Call& c, std::string_view name, const Ints& order) {
  const Datum packed = packedOf(c);
  Data arguments{c["self"]};
  for (const int64_t place : order) arguments.push_back(packed.item(place));
  const Datum y = c.call(name, arguments);
  const Datum& low = packed.item(order.size());
  const Datum& high = packed.item(order.size() + 1);
  return low.isNone() && high.isNone() ? y : c.call("clamp", {y, low, high});
}

Datum roundedTo(Call& c, const Datum& x, DType storage, const Datum& scale, const Datum& zero) {
  const Encoding type = ElementType::perTensor(storage, static_cast<float>(c.unwrapped(scale).real()),
                                               checkedCast<int32_t>(c.unwrapped(zero).integer()));
  Variable* tensor = c.heap().tensor(c.rounded(c.read(x), type));
  tensor->storage->rounding = type;
  return tensor;
}

const ElementType& roundingOf(const Datum& x) {
  const Encoding& type = x.tensor().storage->rounding;
  if (!type) failInvalid("its input is not quantized");
  return *type;
}

Datum floatsOf(Call& c, const Datum& x) { return c.wrap(c.read(x)); }

/// Applies the ReLU that the operator's name may end in, and rounds to its scale and zero point.
Datum finish(Call& c, Datum y, const Datum& input) {
  if (c.name().ends_with("_relu")) y = c.call("relu", {y});
  return roundedTo(c, y, roundingOf(input).storage(), c["scale"], c["zero_point"]);
}

Result quantize(Call& c) {
  const ScalarType type = scalarTypeOf(c.integer("dtype"));
  if (type != ScalarType::QInt8 && type != ScalarType::QUInt8) refuse("only qint8 and quint8 are supported");
  return roundedTo(c, c["self"], heldAs(type), c["scale"], c["zero_point"]);
}

/// A frozen module saves ("2", [settings, weights], [bias]), and its settings are a tensor of integers.
Data savedConvolution(Call& c, const Datum& saved) {
  if (saved.item(0) != Datum(std::string_view("2"))) refuse("this version of packed weights is not supported");
  const std::optional<Tensor> data = c.known().evaluate(c.read(saved.item(1).item(0)));
  const Ints settings = data ? toInts(*data) : Ints();
  const ptrdiff_t axes = (std::ssize(settings) - 3) / 4;
  if (axes < 1 || settings[0] != axes || settings[4 * axes + 2] != 0) failInvalid("its packed settings are damaged");
  Data parts{saved.item(1).item(1), saved.item(2).item(0)};
  for (auto first = settings.begin() + 1; parts.size() < 5; first += axes) {
    parts.emplace_back(c.heap().integers({first, first + axes}));
  }
  parts.emplace_back(settings[4 * axes + 1]);
  return parts;
}

Result quantizedConvolution(Call& c) {
  const Datum packed = packedOf(c);
  Data arguments = packed.item(0).isTensor() ? packed.items() : savedConvolution(c, packed);
  // A packed conv1d is a conv2d of one row.
  const bool isRow = rankOf(c.read(arguments[0])) == 4 && spatialRankOf(c) == 1;
  const Datum x = floatsOf(c, c["self"]);
  arguments.insert(arguments.begin(), isRow ? c.call("unsqueeze", {x, 2}) : x);
  const Datum y = finish(c, c.call("conv2d", arguments), c["self"]);
  return isRow ? c.call("squeeze", {y, 2}) : y;
}

Result quantizedLinear(Call& c) {
  const Datum packed = packedOf(c);
  return finish(c, c.call("linear", {floatsOf(c, c["self"]), packed.item(0), packed.item(1)}), c["self"]);
}

Result dynamicLinear(Call& c) {
  const Datum packed = packedOf(c);
  Values operands{c.self(), c.read(packed.item(0))};
  if (!packed.item(1).isNone()) operands.push_back(c.read(packed.item(1)));
  Value* y = c.add(ops::Linear({.dynamicInt8 = operands[1]->type().element.isQuantized()}), operands);
  return c.name() == "quantized::linear_relu_dynamic" ? c.add(ops::Relu(), {y}) : y;
}

template <const auto& Kind>
Result quantizedBinary(Call& c) {
  return finish(c, c.wrap(c.add(Kind(), {c.self(), c.tensor("other")})), c["self"]);
}

Result quantizedCat(Call& c) {
  Data parts;
  for (const Datum& part : c.items("tensors")) parts.push_back(floatsOf(c, part));
  return finish(c, c.call("cat", {c.heap().list(parts), c["dim"]}), c["tensors"].item(0));
}

Result quantizedBatchNorm(Call& c) {
  const Data arguments{floatsOf(c, c["self"]), c["weight"], c["bias"], c["mean"], c["var"], false, 0, c["eps"]};
  return finish(c, c.call("batch_norm", arguments), c["self"]);
}

/// These have a range of their own, and so a fixed scale.
Result boundedActivation(Call& c) {
  const DType storage = roundingOf(c["self"]).storage();
  const bool isTanh = c.name() == "tanh";
  const Datum y = c.call(c.name(), {floatsOf(c, c["self"])});
  return roundedTo(c, y, storage, isTanh ? 1.0 / 128 : 1.0 / 256, rangeOf(storage).min + (isTanh ? 128 : 0));
}

Result fakeQuantize(Call& c) {
  Value* x = c.self();
  const auto parameter = [&](std::string_view name) {
    return c.has("axis") ? c.alongAxis(c.floats(name), c.axis("axis", rankOf(x)), std::max<size_t>(rankOf(x), 1))
                         : c.toScalar(c.floats(name));
  };
  Value* scale = parameter("scale");
  Value* zero = parameter("zero_point");
  Value* steps = c.apply(ops::Round(), {c.apply(ops::Mul(), {x, c.apply(ops::Reciprocal(), {scale})})});
  Value* stored =
      c.apply(ops::Clip({c.real32("quant_min"), c.real32("quant_max")}), {c.apply(ops::Add(), {steps, zero})});
  return c.apply(ops::Mul(), {c.apply(ops::Sub(), {stored, zero}), scale});
}

constexpr std::string_view kRun = "self packed";
constexpr std::string_view kRunQuantized = "self packed scale zero_point";
constexpr std::string_view kTwoQuantized = "self other:tensor scale zero_point";

constexpr Mapping kMappings[] = {
    {"prepacked::conv2d_clamp_prepack", "weight bias stride padding dilation groups min=None max=None", pack},
    {"prepacked::linear_clamp_prepack", "weight bias=None min=None max=None", pack},
    {"prepacked::conv2d_clamp_run", kRun, [](Call& c) -> Result { return runClamped(c, "conv2d", countingUp(0, 6)); }},
    {"prepacked::conv2d_transpose_clamp_run", kRun,
     [](Call& c) -> Result { return runClamped(c, "conv_transpose2d", {0, 1, 2, 3, 4, 6, 5}); }},
    {"prepacked::linear_clamp_run", kRun, [](Call& c) -> Result { return runClamped(c, "linear", {0, 1}); }},

    {"quantize_per_tensor", "self:tensor scale zero_point dtype", quantize},
    {"dequantize", "self:tensor", [](Call& c) -> Result { return c.wrap(c.decode(c.self())); }},
    {"quantized::conv1d_prepack quantized::conv2d_prepack quantized::conv3d_prepack",
     "weight bias stride padding dilation groups", pack},
    {"quantized::linear_prepack", "weight bias=None", pack},
    {"quantized::conv1d quantized::conv2d quantized::conv3d quantized::conv1d_relu quantized::conv2d_relu "
     "quantized::conv3d_relu",
     kRunQuantized, quantizedConvolution},
    {"quantized::linear quantized::linear_relu", kRunQuantized, quantizedLinear},
    {"quantized::linear_dynamic quantized::linear_relu_dynamic", "self packed reduce_range=False", dynamicLinear},
    {"quantized::add quantized::add_relu", kTwoQuantized, quantizedBinary<ops::Add>},
    {"quantized::mul quantized::mul_relu", kTwoQuantized, quantizedBinary<ops::Mul>},
    {"quantized::cat", "tensors dim scale zero_point", quantizedCat},
    {"quantized::batch_norm2d quantized::batch_norm2d_relu", "self weight bias mean var eps scale zero_point",
     quantizedBatchNorm},
    {"quantized::hardswish", "self scale zero_point",
     [](Call& c) -> Result { return finish(c, c.wrap(c.add(ops::HardSwish(), {c.self()})), c["self"]); }},
    {"quantized::relu6", "self inplace=False",
     [](Call& c) -> Result { return c.call(c.flag("inplace") ? "relu6_" : "relu6", {c["self"]}); }},
    {"sigmoid hardsigmoid tanh", "self:quantized", boundedActivation},
    {"fake_quantize_per_tensor_affine", "self scale zero_point quant_min quant_max", fakeQuantize},
    {"fake_quantize_per_channel_affine", "self scale zero_point axis quant_min quant_max", fakeQuantize},
};

}  // namespace

Mappings packedMappings() { return kMappings; }

}  // namespace netfold::torch
