// Operators that early opsets had as experiments, and that models converted from Core ML and Caffe still use.
#include "base/checked.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

Value* times(Context& c, Value* x, std::string_view factor) { return c.apply(ops::Mul(), {x, c.real(factor, 1)}); }

Results affine(Context& c) { return c.apply(ops::Add(), {times(c, c.input(0), "alpha"), c.real("beta", 0)}); }
Results scale(Context& c) { return times(c, c.input(0), "scale"); }

Results imageScaler(Context& c) {
  Value* scaled = times(c, c.input(0), "scale");
  const AttributeProto* bias = c.attribute("bias", AttributeType::Floats);
  if (bias == nullptr) return scaled;
  return c.add(ops::Add(), {scaled, c.alongAxis(c.constant(Tensor::list(bias->reals)), 1, 4)});
}

/// alpha * f(beta * x).
template <const auto& Kind>
Results scaledActivation(Context& c) {
  return times(c, c.add(Kind(), {times(c, c.input(0), "beta")}), "alpha");
}

/// The border is (left, top, right, bottom). A height and a width, if given, count in place of the last two.
Results crop(Context& c) {
  const Ints border = c.integers("border");
  const Ints sizes = c.integers("scale");
  if (border.size() != 4 || (!sizes.empty() && sizes.size() != 2))
    failInvalid("it needs 4 borders, and 2 sizes or none");
  Value* x = c.input(0);
  for (const size_t axis : {0, 1}) {
    const int64_t start = border[1 - axis];
    const int64_t margin = border[3 - axis];
    if (start < 0 || margin < 0) failInvalid("a border is negative");
    const int64_t end = !sizes.empty() ? checkedAdd(start, sizes[axis]) : margin > 0 ? -margin : INT64_MAX;
    x = c.slice(x, static_cast<int64_t>(axis) + 2, start, end);
  }
  return x;
}

constexpr Mapping kMappings[] = {
    {"Affine", affine},
    {"Crop", crop},
    {"ImageScaler", imageScaler},
    {"ParametricSoftplus", scaledActivation<ops::Softplus>},
    {"Scale", scale},
    {"ScaledTanh", scaledActivation<ops::Tanh>},
};

}  // namespace

Mappings experimentalMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
