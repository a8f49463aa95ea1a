// Pooling and resizing. With no weights to pack, their operators are made anew for each shape.
#include <algorithm>

#include "base/checked.h"
#include "ops/pooling.h"
#include "ops/sampling.h"
#include "runtime/codec.h"
#include "runtime/geometry.h"
#include "runtime/xnnpack/operator.h"
#include "runtime/xnnpack/steps.h"

namespace netfold::runtime::xnnpack {
namespace {

constexpr float kInfinity = ops::Clamp::kInfinity;

/// Whether the result has the input's type, and that is float32 or a quantized byte.
bool keepsType(const Node& node) {
  return node.type(0) == node.resultType() && (node.type(0) == DType::Float32 || byteCodingOf(node.type(0)));
}

class PoolStep : public Step {
 public:
  PoolStep(const Engine& engine, Geometry geometry) : op_(engine), geometry_(std::move(geometry)) {}

  Workspace reshape(Views operands, Views results) final {
    geometry_.reshape(operands[0].shape, results[0].shape);
    const double pointers = static_cast<double>(geometry_.taps()) * rows().output * columns().output;
    if (!suits(rows()) || !suits(columns()) || !isAddressable(pointers, sizeof(void*))) return std::nullopt;
    return create(static_cast<size_t>(results[0].shape.back()));
  }

 protected:
  virtual Workspace create(size_t channels) = 0;

  const Operator& op() const { return op_; }
  size_t batch() const { return geometry_.batch(); }
  const Geometry::Axis& rows() const { return geometry_.rows(); }
  const Geometry::Axis& columns() const { return geometry_.columns(); }

  template <class Create, class... Rest>
  bool accepts(Create createOperator, Rest... rest) {
    return isAccepted(createOperator(rows().padStart, overhang(columns()), overhang(rows()), columns().padStart,
                                     rows().kernel, columns().kernel, rows().stride, columns().stride, rest..., 0,
                                     op_.reset()));
  }

  /// How far the last window reaches past the input, which in ceil mode is more than the pad.
  static uint32_t overhang(const Geometry::Axis& axis) {
    const int64_t end = int64_t{axis.origin(axis.output - 1)} + axis.extent();
    return static_cast<uint32_t>(std::max<int64_t>(end - axis.input, 0));
  }

 private:
  /// XNNPACK pads by repeating the edge, which changes nothing only if the window holds the edge anyway.
  /// With a dilation on either axis, it picks a wrong element for the pads of both.
  bool suits(const Geometry::Axis& axis) const {
    const bool isDilated = rows().dilation != 1 || columns().dilation != 1;
    const uint32_t widestPad = std::max(axis.padStart, overhang(axis));
    return axis.input > 0 && widestPad < (isDilated ? 1 : axis.kernel);
  }

  Operator op_;
  Geometry geometry_;
};

class MaxPoolStep final : public PoolStep {
 public:
  MaxPoolStep(const Node& node, const Engine& engine, Geometry geometry)
      : PoolStep(engine, std::move(geometry)), dtype_(node.type(0).storage()) {}

  void run(Views operands, Views results, uint8_t*) override {
    const TensorView& x = operands[0];
    const TensorView& y = results[0];
    switch (dtype_) {
      case DType::Int8:
        return op().run(xnn_setup_max_pooling2d_nhwc_s8(op().get(), x.data<int8_t>(), y.data<int8_t>()));
      case DType::UInt8:
        return op().run(xnn_setup_max_pooling2d_nhwc_u8(op().get(), x.data<uint8_t>(), y.data<uint8_t>()));
      default: return op().run(xnn_setup_max_pooling2d_nhwc_f32(op().get(), x.data<float>(), y.data<float>()));
    }
  }

 private:
  Workspace create(size_t channels) override {
    const auto make = [&](auto createOperator, auto reshapeOperator, auto min, auto max) -> Workspace {
      if (!accepts(createOperator, rows().dilation, columns().dilation, min, max)) return std::nullopt;
      check(reshapeOperator(op().get(), batch(), rows().input, columns().input, channels, channels, channels, nullptr,
                            nullptr, op().pool()));
      return 0;
    };
    switch (dtype_) {
      case DType::Int8:
        return make(xnn_create_max_pooling2d_nhwc_s8, xnn_reshape_max_pooling2d_nhwc_s8, int8_t{INT8_MIN},
                    int8_t{INT8_MAX});
      case DType::UInt8:
        return make(xnn_create_max_pooling2d_nhwc_u8, xnn_reshape_max_pooling2d_nhwc_u8, uint8_t{0},
                    uint8_t{UINT8_MAX});
      default:
        return make(xnn_create_max_pooling2d_nhwc_f32, xnn_reshape_max_pooling2d_nhwc_f32, -kInfinity, kInfinity);
    }
  }

  DType dtype_;
};

class AveragePoolStep final : public PoolStep {
 public:
  AveragePoolStep(const Node& node, const Engine& engine, Geometry geometry)
      : PoolStep(engine, std::move(geometry)), countsPads_(node.op.attrs(ops::AveragePool).countPads) {}

  void run(Views operands, Views results, uint8_t* workspace) override {
    op().run(xnn_setup_average_pooling2d_nhwc_f32(op().get(), workspace, operands[0].data<float>(),
                                                  results[0].data<float>()));
  }

 private:
  Workspace create(size_t channels) override {
    for (const Geometry::Axis& axis : {rows(), columns()}) {
      // XNNPACK leaves the pads out of the divisor.
      if (axis.dilation != 1 || (countsPads_ && axis.padStart + axis.padEnd > 0)) return std::nullopt;
    }
    // Its table holds the rows that reach the top's pads, then those that reach the bottom's. None may do both.
    const uint32_t paddedRows =
        divideRoundingUp(rows().padStart, rows().stride) + divideRoundingUp(overhang(rows()), rows().stride);
    if (paddedRows > rows().output) return std::nullopt;
    if (!accepts(xnn_create_average_pooling2d_nhwc_f32, -kInfinity, kInfinity)) return std::nullopt;
    size_t size = 0;
    size_t alignment = 0;
    check(xnn_reshape_average_pooling2d_nhwc_f32(op().get(), batch(), rows().input, columns().input, channels, channels,
                                                 channels, &size, &alignment, nullptr, nullptr, op().pool()));
    return size;
  }

  bool countsPads_;
};

template <class Pool>
StepPointer makePool(const Node& node, Engine& engine) {
  const ops::PoolAttrs& attrs = node.op.attrs(ops::MaxPool);
  std::optional<Geometry> geometry = Geometry::of(attrs.window, attrs.kernel);
  return geometry && geometry->rank() <= 2 ? std::make_unique<Pool>(node, engine, std::move(*geometry)) : nullptr;
}

/// Bilinear, over the two middle axes of four.
class ResizeStep final : public Step {
 public:
  ResizeStep(const Node& node, const Engine& engine)
      : op_(engine), coordinates_(node.op.attrs(ops::Resize).coordinates) {}

  Workspace reshape(Views operands, Views results) override {
    const Shape& x = operands[0].shape;
    const Shape& y = results[0].shape;
    if (x.rank() != 4 || x[0] != y[0] || x[3] != y[3] || !scalesMatchSizes(operands[1], x, y)) return std::nullopt;
    if (coordinates_ == ops::Coordinates::PytorchHalfPixel && (y[1] == 1 || y[2] == 1)) return std::nullopt;
    // Along a longer axis, rounding can put the last position past the input. Each pixel has four pointers.
    constexpr int64_t kLongest = 1 << 22;
    if (std::max({x[1], x[2], y[1], y[2]}) > kLongest ||
        !isAddressable(static_cast<double>(y[1] * y[2]), 4 * sizeof(void*))) {
      return std::nullopt;
    }
    const uint32_t flags = coordinates_ == ops::Coordinates::AlignCorners ? XNN_FLAG_ALIGN_CORNERS
                           : coordinates_ == ops::Coordinates::Asymmetric ? XNN_FLAG_TENSORFLOW_LEGACY_MODE
                                                                          : 0;
    const auto size = [](int64_t value) { return static_cast<size_t>(value); };
    size_t workspace = 0;
    size_t alignment = 0;
    if (!isAccepted(xnn_create_resize_bilinear2d_nhwc_f32(size(y[1]), size(y[2]), flags, op_.reset())) ||
        !isAccepted(xnn_reshape_resize_bilinear2d_nhwc_f32(op_.get(), size(x[0]), size(x[1]), size(x[2]), size(x[3]),
                                                           size(x[3]), size(x[3]), &workspace, &alignment,
                                                           op_.pool()))) {
      return std::nullopt;
    }
    return workspace;
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    op_.run(xnn_setup_resize_bilinear2d_nhwc_f32(op_.get(), workspace, operands[0].data<float>(),
                                                 results[0].data<float>()));
  }

 private:
  /// XNNPACK takes each scale from the two sizes, which is another one where the result's size was rounded down.
  static bool scalesMatchSizes(const TensorView& target, const Shape& x, const Shape& y) {
    if (target.dtype() != DType::Float32) return true;
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      const float ratio = static_cast<float>(y[axis]) / static_cast<float>(x[axis]);
      if (target.bytes == nullptr || target.data<float>()[axis] != ratio) return false;
    }
    return true;
  }

  Operator op_;
  ops::Coordinates coordinates_;
};

}  // namespace

StepPointer makeMaxPool(const Node& node, Engine& engine) {
  return keepsType(node) ? makePool<MaxPoolStep>(node, engine) : nullptr;
}

StepPointer makeAveragePool(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? makePool<AveragePoolStep>(node, engine) : nullptr;
}

StepPointer makeResize(const Node& node, Engine& engine) {
  const ops::ResizeAttrs& attrs = node.op.attrs(ops::Resize);
  if (!node.isAllFloat32() || attrs.mode != ops::Interpolation::Linear || attrs.antialias ||
      attrs.coordinates == ops::Coordinates::TfHalfPixelForNn) {
    return nullptr;
  }
  return std::make_unique<ResizeStep>(node, engine);
}

}  // namespace netfold::runtime::xnnpack
