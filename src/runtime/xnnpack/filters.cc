// Conv, ConvTranspose and Linear, on weights that XNNPACK packs once.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/encoding.h"
#include "ops/convolution.h"
#include "runtime/filter.h"
#include "runtime/kernels/device.h"
#include "runtime/xnnpack/operator.h"
#include "runtime/xnnpack/steps.h"

namespace netfold::runtime::xnnpack {
namespace {

/// A filter from int8 to int8, as XNNPACK wants it.
struct Int8Filter {
  static std::optional<Int8Filter> of(const Node& node, const Filter& filter);

  kernels::ByteCoding input;
  kernels::ByteCoding output;
  Floats scales;
  /// At the input's scale times the weights'.
  std::vector<int32_t> bias;
  std::array<int8_t, 2> bounds;

  int8_t inputZero() const { return static_cast<int8_t>(input.zeroPoint); }
  int8_t outputZero() const { return static_cast<int8_t>(output.zeroPoint); }
};

/// Some kernels add two products in 16 bits, which only two weights of -128 can overflow. The depthwise ones pair taps,
/// and a signed dot product of bytes may pair neighbouring inputs.
bool mayOverflowPairs(const Filter& filter) {
  const std::span<const int8_t> codes = filter.weights.elements<int8_t>();
  if (filter.isDepthwise() && std::ranges::find(codes, INT8_MIN) != codes.end()) return true;
  return kernels::hasSignedByteDotProduct() && !std::ranges::search_n(codes, 2, INT8_MIN).empty();
}

std::optional<Int8Filter> Int8Filter::of(const Node& node, const Filter& filter) {
  const std::optional<Requantization> requantization = Requantization::of(node, filter);
  if (!requantization || requantization->input.flip != 0 || requantization->output.flip != 0) return std::nullopt;
  const ByteWeights weights = *ByteWeights::of(filter);
  if (!weights.isSymmetric() || mayOverflowPairs(filter)) return std::nullopt;
  Int8Filter integer{requantization->input, requantization->output, weights.scales()};
  const double room = INT32_MAX - 255.0 * 128 * static_cast<double>(filter.depth());
  for (size_t channel = 0; channel < filter.outputs(); ++channel) {
    const float bias = requantization->bias[channel];
    if (bias != std::floor(bias) || std::abs(bias) >= room || requantization->scales[channel] < 0x1p-32F)
      return std::nullopt;
    integer.bias.push_back(static_cast<int32_t>(bias));
  }
  const std::array clamp{filter.clamp.min, filter.clamp.max};
  netfold::encode(clamp.data(), {node.resultType(), {2}, integer.bounds.data()});
  return integer;
}

/// As the result stores it. Empty for a result that XNNPACK cannot give.
Buffer clampedBias(const Node& node, const Filter& filter) {
  if (node.resultType().isQuantized() && !node.resultType().quantization()->isPerTensor()) return {};
  Floats bias = filter.bias;
  for (float& each : bias) each = std::min(std::max(each, filter.clamp.min), filter.clamp.max);
  return fromFloats(node.resultType(), {std::ssize(bias)}, bias).buffer();
}

class PackedStep : public FilterStep {
 public:
  PackedStep(const Node& node, const Engine& engine, const Filter& filter)
      : op(engine),
        geometry(filter.geometry),
        isFloat(isFloatFilter(node)),
        pixelOfPadding_(clampedBias(node, filter)) {}

  bool hasPacked(size_t operand) const final { return !mayDecline && FilterStep::hasPacked(operand); }

  Workspace reshape(Views operands, Views results) final {
    if (operands[0].count() == 0) return 0;
    geometry.reshape(operands[0].shape, results[0].shape);
    if (canGive(geometry.rows().output, geometry.columns().output)) return reshapeOperator(operands);
    if (!mayDecline) check(xnn_status_out_of_memory);
    return std::nullopt;
  }

  /// Whether XNNPACK can give images of that size. Its table has a pointer for each tap of each pixel.
  virtual bool canGive(double height, double width) const {
    return isAddressable(static_cast<double>(geometry.taps()) * height * width, sizeof(void*));
  }

  /// Whether an input of a usual size could ask for images that it cannot give.
  virtual bool hasUnfitSizes() const {
    // With so many taps, a result of 8 million pixels still has room for its table.
    constexpr size_t kFewTaps = 64;
    return geometry.taps() > kFewTaps;
  }

  void run(Views operands, Views results, uint8_t* workspace) final {
    if (operands[0].count() > 0) return runOperator(operands, results, workspace);
    // XNNPACK refuses an empty image, whose padding still gives a result.
    for (size_t offset = 0; offset < results[0].byteSize(); offset += pixelOfPadding_.size()) {
      std::copy_n(pixelOfPadding_.data(), pixelOfPadding_.size(), results[0].data<uint8_t>() + offset);
    }
  }

  Operator op;
  Geometry geometry;
  const bool isFloat;
  /// Whether some shapes are left to the reference kernel, for which the source weights are then kept.
  bool mayDecline = false;

 protected:
  /// Gives the size of the workspace.
  virtual size_t reshapeOperator(Views operands) = 0;
  virtual void runOperator(Views operands, Views results, uint8_t* workspace) = 0;

 private:
  Buffer pixelOfPadding_;
};

class ConvStep final : public PackedStep {
 public:
  using PackedStep::PackedStep;

  size_t reshapeOperator(Views) override {
    size_t size = 0;
    size_t alignment = 0;
    const auto reshape = isFloat ? xnn_reshape_convolution2d_nhwc_f32 : xnn_reshape_convolution2d_nhwc_qs8_qc8w;
    check(reshape(op.get(), geometry.batch(), geometry.rows().input, geometry.columns().input, &size, &alignment,
                  nullptr, nullptr, op.pool()));
    return size;
  }

  void runOperator(Views operands, Views results, uint8_t* workspace) override {
    const TensorView& x = operands[0];
    const TensorView& y = results[0];
    op.run(isFloat ? xnn_setup_convolution2d_nhwc_f32(op.get(), workspace, x.data<float>(), y.data<float>())
                   : xnn_setup_convolution2d_nhwc_qs8_qc8w(op.get(), workspace, x.data<int8_t>(), y.data<int8_t>()));
  }
};

class ConvTransposeStep final : public PackedStep {
 public:
  ConvTransposeStep(const Node& node, const Engine& engine, const Filter& filter) : PackedStep(node, engine, filter) {
    const Ints& padding = node.op.attrs(ops::ConvTranspose).outputPadding;
    if (padding.size() == 2) extraRows = static_cast<uint32_t>(padding[0]);
    if (!padding.empty()) extraColumns = static_cast<uint32_t>(padding.back());
  }

  bool canGive(double height, double width) const override {
    if (!runsInPhases()) return PackedStep::canGive(height, width);
    // XNNPACK takes each phase's first index from the result's size, which must not wrap below zero.
    const double stride = geometry.columns().stride;
    if (height < geometry.rows().stride - 1 || width < stride - 1) return false;
    // Each phase's row is rounded up to whole tiles.
    constexpr double kLargestTile = 8;
    return PackedStep::canGive(height, width + stride * kLargestTile);
  }

  bool hasUnfitSizes() const override {
    const auto smallest = [](const Geometry::Axis& axis, uint32_t extra) {
      return std::max<double>(static_cast<double>(axis.extent() + extra) - axis.padStart - axis.padEnd, 1);
    };
    return PackedStep::hasUnfitSizes() ||
           !canGive(smallest(geometry.rows(), extraRows), smallest(geometry.columns(), extraColumns));
  }

  size_t reshapeOperator(Views) override {
    // A reshape that ran out of memory leaves some sizes changed, and XNNPACK only sets them again for a new width.
    if (std::exchange(isHalfReshaped_, true)) reshapeToWidth(geometry.columns().input + 1);
    reshapeToWidth(geometry.columns().input);
    isHalfReshaped_ = false;
    return 0;
  }

  void runOperator(Views operands, Views results, uint8_t*) override {
    const TensorView& x = operands[0];
    const TensorView& y = results[0];
    op.run(isFloat ? xnn_setup_deconvolution2d_nhwc_f32(op.get(), x.data<float>(), y.data<float>())
                   : xnn_setup_deconvolution2d_nhwc_qs8_qc8w(op.get(), x.data<int8_t>(), y.data<int8_t>()));
  }

  uint32_t extraRows = 0;
  uint32_t extraColumns = 0;

 private:
  /// Whether XNNPACK runs a small convolution for each remainder of the result's indices by the strides.
  bool runsInPhases() const {
    const auto allows = [](const Geometry::Axis& axis) { return axis.dilation == 1 && axis.stride <= axis.kernel; };
    return allows(geometry.rows()) && allows(geometry.columns()) &&
           std::max(geometry.rows().stride, geometry.columns().stride) > 1;
  }

  void reshapeToWidth(size_t width) {
    const auto reshape = isFloat ? xnn_reshape_deconvolution2d_nhwc_f32 : xnn_reshape_deconvolution2d_nhwc_qs8_qc8w;
    check(reshape(op.get(), geometry.batch(), geometry.rows().input, width, extraRows, extraColumns, nullptr, nullptr,
                  op.pool()));
  }

  bool isHalfReshaped_ = false;
};

class LinearStep final : public PackedStep {
 public:
  using PackedStep::PackedStep;

  size_t reshapeOperator(Views) override {
    const auto reshape = isFloat ? xnn_reshape_fully_connected_nc_f32 : xnn_reshape_fully_connected_nc_qs8_qc8w;
    check(reshape(op.get(), geometry.batch(), op.pool()));
    return 0;
  }

  void runOperator(Views operands, Views results, uint8_t*) override {
    const TensorView& x = operands[0];
    const TensorView& y = results[0];
    op.run(isFloat ? xnn_setup_fully_connected_nc_f32(op.get(), x.data<float>(), y.data<float>())
                   : xnn_setup_fully_connected_nc_qs8_qc8w(op.get(), x.data<int8_t>(), y.data<int8_t>()));
  }
};

/// Empty too for weights that would be too large once XNNPACK has rounded their channels up to whole tiles.
std::optional<Filter> packableFilterOf(const Node& node) {
  constexpr size_t kTile = 16;
  std::optional<Filter> filter = Filter::of(node);
  if (!filter || filter->geometry.rank() > 2) return std::nullopt;
  // A tile more of inputs stands for the bias and the scales.
  const double count = static_cast<double>(filter->groups * filter->geometry.taps()) *
                       static_cast<double>(filter->groupOutputs + kTile) *
                       static_cast<double>(filter->groupInputs + 2 * kTile);
  return isAddressable(count, byteSizeOf(filter->weights.dtype(), 1)) ? filter : std::nullopt;
}

/// The height and the width of the result, if those are the same in every run.
std::optional<std::pair<double, double>> fixedImageSize(const Node& node) {
  const std::optional<Dims>& dims = node.results[0]->type.dims;
  const std::optional<Shape> sizes = dims ? staticShapeOf({dims->begin() + 1, dims->end() - 1}) : std::nullopt;
  if (!sizes) return std::nullopt;
  return std::pair(static_cast<double>(sizes->rank() > 1 ? (*sizes)[0] : 1), static_cast<double>(sizes->back()));
}

StepPointer keepIfAccepted(xnn_status status, std::unique_ptr<PackedStep> step, Engine& engine) {
  if (!isAccepted(status)) return nullptr;
  step->op.shareWeights(engine.weights);
  return step;
}

/// Calls whichever of XNNPACK's two functions suits the node. Both start with `leading`.
template <class CreateFloat, class CreateInt8, class... Leading>
StepPointer pack(std::unique_ptr<PackedStep> step, const Node& node, Engine& engine, const Filter& filter,
                 uint32_t flags, CreateFloat createFloat, CreateInt8 createInt8, Leading... leading) {
  const TensorView& weights = filter.weights.view();
  xnn_status status = xnn_status_unsupported_parameter;
  if (step->isFloat) {
    status = createFloat(leading..., filter.inputs(), filter.outputs(), weights.data<float>(), filter.bias.data(),
                         filter.clamp.min, filter.clamp.max, flags, nullptr, step->op.weightsCache(), step->op.reset());
  } else if (const auto integer = Int8Filter::of(node, filter)) {
    status = createInt8(leading..., filter.inputs(), filter.outputs(), integer->inputZero(), integer->input.scale,
                        integer->scales.data(), weights.data<int8_t>(), integer->bias.data(), integer->outputZero(),
                        integer->output.scale, integer->bounds[0], integer->bounds[1], flags, nullptr,
                        step->op.weightsCache(), step->op.reset());
  }
  return keepIfAccepted(status, std::move(step), engine);
}

template <class CreateFloat, class CreateInt8>
StepPointer packWindowed(std::unique_ptr<PackedStep> step, const Node& node, Engine& engine, const Filter& filter,
                         CreateFloat createFloat, CreateInt8 createInt8) {
  const auto size = fixedImageSize(node);
  if (size && !step->canGive(size->first, size->second)) return nullptr;
  step->mayDecline = !size && step->hasUnfitSizes();

  const Geometry::Axis& rows = filter.geometry.rows();
  const Geometry::Axis& columns = filter.geometry.columns();
  const bool isFixed = filter.geometry.hasFixedPads();
  const auto pad = [&](uint32_t size) { return isFixed ? size : 0; };
  return pack(std::move(step), node, engine, filter, isFixed ? 0 : XNN_FLAG_TENSORFLOW_SAME_PADDING, createFloat,
              createInt8, pad(rows.padStart), pad(columns.padEnd), pad(rows.padEnd), pad(columns.padStart), rows.kernel,
              columns.kernel, rows.stride, columns.stride, rows.dilation, columns.dilation,
              static_cast<uint32_t>(filter.groups), filter.groupInputs, filter.groupOutputs);
}

/// XNNPACK's SAME padding wraps below zero where a window is narrower than its stride.
bool canPadByItself(const Geometry& geometry) {
  return geometry.padding() == ops::Padding::SameUpper && geometry.rows().extent() >= geometry.rows().stride &&
         geometry.columns().extent() >= geometry.columns().stride;
}

}  // namespace

StepPointer makeConv(const Node& node, Engine& engine) {
  const std::optional<Filter> filter = packableFilterOf(node);
  if (!filter || (!filter->geometry.hasFixedPads() && !canPadByItself(filter->geometry))) return nullptr;
  return packWindowed(std::make_unique<ConvStep>(node, engine, *filter), node, engine, *filter,
                      xnn_create_convolution2d_nhwc_f32, xnn_create_convolution2d_nhwc_qs8_qc8w);
}

StepPointer makeConvTranspose(const Node& node, Engine& engine) {
  const std::optional<Filter> filter = packableFilterOf(node);
  if (!filter) return nullptr;
  auto step = std::make_unique<ConvTransposeStep>(node, engine, *filter);
  if (step->extraRows >= filter->geometry.rows().stride || step->extraColumns >= filter->geometry.columns().stride) {
    return nullptr;
  }
  return packWindowed(std::move(step), node, engine, *filter, xnn_create_deconvolution2d_nhwc_f32,
                      xnn_create_deconvolution2d_nhwc_qs8_qc8w);
}

StepPointer makeLinear(const Node& node, Engine& engine) {
  const std::optional<Filter> filter = mayQuantizeInput(node) ? std::nullopt : packableFilterOf(node);
  if (!filter) return nullptr;
  return pack(std::make_unique<LinearStep>(node, engine, *filter), node, engine, *filter, 0,
              xnn_create_fully_connected_nc_f32, xnn_create_fully_connected_nc_qs8_qc8w, filter->inputs(),
              filter->outputs());
}

}  // namespace netfold::runtime::xnnpack
