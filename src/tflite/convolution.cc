// Convolutions, pools and resizing.
#include "ops/convolution.h"

#include <array>
#include <cmath>
#include <cstring>

#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/pooling.h"
#include "ops/sampling.h"
#include "ops/shape_context.h"
#include "ops/unary.h"
#include "tflite/operators.h"
#include "tflite/weights.h"

namespace netfold::tflite {
namespace {

bool isSame(schema::Padding padding) {
  if (padding != schema::Padding::SAME && padding != schema::Padding::VALID) failInvalid("the padding is unknown");
  return padding == schema::Padding::SAME;
}

ops::Window windowOf(schema::Padding padding, Ints strides, Ints dilations = {}) {
  for (Ints* list : {&strides, &dilations}) {
    if (*list == Ints(list->size(), 1)) list->clear();
  }
  return {strides, dilations, {}, isSame(padding) ? ops::Padding::SameUpper : ops::Padding::Explicit};
}

/// Where inference has lost track of them, the file's count serves. Conv checks it in each run.
int64_t inputChannels(Call& call) {
  const Dims& dims = knownDims(call.input(0));
  const Ints declared = intsOf(call.subgraph().tensor(call.inputIndex(0)).shape());
  const bool takesDeclared = !dims.empty() && !dims.back().isStatic() && declared.size() == dims.size();
  return takesDeclared ? declared.back() : staticSize(call.input(0), -1);
}

void convolve(Call& call, Value* weights, const ops::Window& window, schema::Activation activation) {
  Value* x = call.input(0);
  const int64_t groupWidth = staticSize(weights, -1);
  const int64_t groups = groupWidth > 0 ? inputChannels(call) / groupWidth : 1;
  call.finish(ops::Conv({window, groups, clampOf(activation)}), layerOperands(call, x, weights, 2));
}

template <class Options>
void convolvePlanes(Call& call, Value* weights) {
  const auto& options = call.options<Options>();
  const ops::Window window = windowOf(options.padding(), {options.stride_h(), options.stride_w()},
                                      {options.dilation_h(), options.dilation_w()});
  convolve(call, weights, window, options.activation());
}

void conv2d(Call& call) { convolvePlanes<schema::Conv2DOptions>(call, weightsOf(call, 0, 1)); }

void depthwiseConv2d(Call& call) {
  if (staticSize(call.input(1), 0) != 1) failInvalid("the weights' first size must be 1");
  convolvePlanes<schema::DepthwiseConv2DOptions>(call, call.permute(weightsOf(call, 0, 1), {3, 1, 2, 0}));
}

void conv3d(Call& call) {
  const auto& options = call.options<schema::Conv3DOptions>();
  const ops::Window window = windowOf(options.padding(), {options.stride_d(), options.stride_h(), options.stride_w()},
                                      {options.dilation_d(), options.dilation_h(), options.dilation_w()});
  convolve(call, call.permute(call.input(1), {4, 0, 1, 2, 3}), window, options.activation());
}

/// TFLite gives the result's shape, and crops at the start what a convolution of that result would have padded.
void convolveTransposed(Call& call, const Values& operands, const Dims& result, bool isSamePadding,
                        ops::ConvTransposeAttrs attrs) {
  expectRank(operands[0], 4, "the input");
  if (result.size() != 4) failInvalid("the output shape must have four sizes, not ", result.size());
  attrs.window.pads.resize(4);
  attrs.outputPadding.resize(2);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t stride = attrs.window.strides[axis];
    if (stride < 1) failInvalid("a stride cannot be ", stride);
    const int64_t kernel = staticSize(operands[1], static_cast<int64_t>(axis) + 1);
    const auto excess = [&](const Dim& places) { return (places - 1) * stride + kernel - result[axis + 1]; };
    const Dim start = isSamePadding ? floorDiv(maximum(excess(ceilDiv(result[axis + 1], stride)), 0), 2) : 0;
    const Dim end = excess(knownDims(operands[0])[axis + 1]) - start;
    if (!start.isStatic() || !end.isStatic()) unsupported("an output shape that does not follow from the input's");
    attrs.window.pads[axis] = start.value();
    attrs.window.pads[axis + 2] = std::max<int64_t>(end.value(), 0);
    attrs.outputPadding[axis] = std::max<int64_t>(-end.value(), 0);
  }
  call.finish(ops::ConvTranspose(attrs), operands);
}

void transposeConv(Call& call) {
  const auto& options = call.options<schema::TransposeConvOptions>();
  const Dims result = call.listInput(0)->info().elements.value_or(unknownDims(4));
  convolveTransposed(call, layerOperands(call, call.input(2), weightsOf(call, 2, 1), 3), result,
                     isSame(options.padding()),
                     {.window = {{options.stride_h(), options.stride_w()}}, .clamp = clampOf(options.activation())});
}

void mediaPipeTransposeConv(Call& call) {
  constexpr int32_t kSame = 1;
  constexpr int32_t kValid = 2;
  // Its options are a C struct.
  struct Options {
    int32_t padding;
    int32_t strideWidth;
    int32_t strideHeight;
  } options{};
  if (call.customOptions().size() < sizeof options) failInvalid("the options are cut short");
  std::memcpy(&options, call.customOptions().data(), sizeof options);
  if (options.padding != kSame && options.padding != kValid) failInvalid("the padding is unknown");
  const Dims result = dimsOf(Shape(intsOf(call.subgraph().tensor(call.outputIndex(0)).shape())));
  convolveTransposed(call, layerOperands(call, call.input(0), call.input(1), 2), result, options.padding == kSame,
                     {.window = {{options.strideHeight, options.strideWidth}}});
}

ops::PoolAttrs poolOf(const schema::Pool2DOptions& options) {
  return {{options.kernel_h(), options.kernel_w()},
          windowOf(options.padding(), {options.stride_h(), options.stride_w()})};
}

template <const OpKind<ops::PoolAttrs>& Kind>
void pool(Call& call) {
  const auto& options = call.options<schema::Pool2DOptions>();
  call.finish(Kind(poolOf(options)), call.inputs(), clampOf(options.activation()));
}

void l2Pool(Call& call) {
  const auto& options = call.options<schema::Pool2DOptions>();
  Value* squares = call.add(ops::Mul(), {call.input(0), call.input(0)});
  call.finish(ops::Sqrt(), {call.add(ops::AveragePool(poolOf(options)), {squares})}, clampOf(options.activation()));
}

/// Resize's scales if the new sizes are whole multiples of the old: a constant, however dynamic the shapes.
std::optional<Floats> wholeScales(const Value* x, const Value* sizes) {
  const std::optional<Dims>& wanted = sizes->info().elements;
  if (!wanted) return std::nullopt;
  Floats scales(4, 1);
  for (size_t axis = 1; axis <= 2; ++axis) {
    const Dim& size = knownDims(x)[axis];
    const Dim scale = floorDiv((*wanted)[axis - 1], size);
    if (!scale.isStatic() || scale * size != (*wanted)[axis - 1]) return std::nullopt;
    scales[axis] = static_cast<float>(scale.value());
  }
  return scales;
}

struct Resizing {
  template <class Options>
  Resizing(Call& call, const Options& options)
      : x(call.input(0)),
        sizes(call.listInput(1)),
        alignsCorners(options.align_corners()),
        isHalfPixel(options.half_pixel_centers()) {
    expectRank(x, 4, "the input");
    if (staticSize(sizes, 0) != 2) failInvalid("the new size must be a height and a width");
    if (alignsCorners && isHalfPixel) unsupported("align_corners together with half_pixel_centers");
  }

  void finish(Call& call, ops::Interpolation mode, ops::Coordinates halfPixel, ops::Rounding rounding) const {
    const ops::Coordinates corners = alignsCorners ? ops::Coordinates::AlignCorners : ops::Coordinates::Asymmetric;
    const std::optional<Floats> scales = wholeScales(x, sizes);
    Value* target =
        scales ? call.constant(Tensor::list(*scales)) : call.list({call.size(x, 0), sizes, call.sizes(x, 3)});
    call.setOutput(call.move(ops::Resize({mode, isHalfPixel ? halfPixel : corners, rounding}), {x, target}));
  }

  /// TFLite multiplies by the inverse of the scale where ONNX divides by the scale, and so breaks ties differently.
  Tensor nearestIndices(int64_t from, int64_t to) const {
    const int64_t inset = alignsCorners && to > 1 ? 1 : 0;
    const float step = static_cast<float>(from - inset) / static_cast<float>(to - inset);
    Tensor list(DType::Int64, {to});
    const std::span<int64_t> indices = list.mutableElements<int64_t>();
    for (size_t i = 0; i < indices.size(); ++i) {
      const float position = (static_cast<float>(i) + (isHalfPixel ? 0.5F : 0)) * step;
      indices[i] = std::min(static_cast<int64_t>(alignsCorners ? std::round(position) : position), from - 1);
    }
    return list;
  }

  Value* x;
  Value* sizes;
  bool alignsCorners;
  bool isHalfPixel;
};

void resizeBilinear(Call& call) {
  Resizing resizing(call, call.options<schema::ResizeBilinearOptions>());
  const ElementType& type = resizing.x->type().element;
  if (type == DType::UInt8 || type == DType::Int8) {
    // Plain pixels are rounded to the nearest, as they would be with a scale of one.
    resizing.x = convert(call, resizing.x, {type.storage(), {.scales = {1}, .zeroPoints = {0}}});
  }
  resizing.finish(call, ops::Interpolation::Linear, ops::Coordinates::HalfPixel, ops::ResizeAttrs().rounding);
}

void resizeNearest(Call& call) {
  const Resizing resizing(call, call.options<schema::ResizeNearestNeighborOptions>());
  const Dims& dims = knownDims(resizing.x);
  const std::optional<Ints> from = staticValuesOf(Dims{dims[1], dims[2]});
  const std::optional<Ints> to = staticValuesOf(resizing.sizes->info().elements);
  if (!from || !to || (wholeScales(resizing.x, resizing.sizes) && !resizing.alignsCorners)) {
    const ops::Rounding rounding = resizing.alignsCorners ? ops::Rounding::RoundPreferCeil : ops::Rounding::Floor;
    return resizing.finish(call, ops::Interpolation::Nearest, ops::Coordinates::TfHalfPixelForNn, rounding);
  }
  const auto indices = [&](size_t axis) { return call.constant(resizing.nearestIndices((*from)[axis], (*to)[axis])); };
  call.finish(ops::Gather({1}), {call.move(ops::Gather({2}), {resizing.x, indices(1)}), indices(0)});
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"AVERAGE_POOL_2D", pool<ops::AveragePool>, kIgnoresScales},
    {"CONV_2D", conv2d},
    {"CONV_3D", conv3d},
    {"DEPTHWISE_CONV_2D", depthwiseConv2d},
    {"L2_POOL_2D", l2Pool},
    {"MAX_POOL_2D", pool<ops::MaxPool>, kIgnoresScales},
    {"RESIZE_BILINEAR", resizeBilinear, kIgnoresScales},
    {"RESIZE_NEAREST_NEIGHBOR", resizeNearest, kIgnoresScales},
    {"TRANSPOSE_CONV", transposeConv},
    {"Convolution2DTransposeBias", mediaPipeTransposeConv, kCustom},
});

}  // namespace

Translations convolutionTranslations() { return kTranslations; }

}  // namespace netfold::tflite
