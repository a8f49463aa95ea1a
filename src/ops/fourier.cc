#include "ops/fourier.h"

#include <cmath>
#include <numbers>

#include "ops/define.h"

namespace netfold::ops {
namespace {

void inferBasis(const FourierAttrs& attrs, ShapeContext& context) {
  const Dim length = context.scalar(0, "the length");
  if (attrs.samples < 0 || attrs.samples > kMaxTransformLength || (attrs.parts != 1 && attrs.parts != 2)) {
    reject("it needs 0 to ", kMaxTransformLength, " samples of 1 or 2 parts each");
  }
  if (!length.isStatic()) return context.addResult(DType::Float32, Dims{Dim::unknown(), attrs.samples, attrs.parts});
  if (length.value() < 1 || length.value() > kMaxTransformLength) {
    reject("the length must be from 1 to ", kMaxTransformLength, ", not ", length);
  }
  context.addResult(DType::Float32, Dims{attrs.bins(length.value()) * attrs.resultParts(), attrs.samples, attrs.parts});
}

struct Root {
  double cosine;
  double sine;
};

/// The cosine and the sine of k / length turns, for each k.
const Root* rootsOfUnity(size_t length, KernelContext& context) {
  auto* roots = context.take<Root>(length);
  for (size_t i = 0; i < length; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
    roots[i] = {std::cos(angle), std::sin(angle)};
  }
  return roots;
}

void runBasis(const FourierAttrs& attrs, KernelContext& context) {
  const auto length = static_cast<size_t>(context.operand(0).integer(0));
  const auto rowsOfBin = static_cast<size_t>(attrs.resultParts());
  const Root* roots = rootsOfUnity(length, context);
  const Array& basis = context.result();
  float* out = basis.floats();
  for (size_t row = 0; row < basis.size(0); ++row) {
    const bool isReal = row % rowsOfBin == 0;
    for (size_t sample = 0; sample < basis.size(1); ++sample) {
      // Backwards, a bin of a one-sided spectrum also stands for its mirror image, if it has one.
      const bool isMirrored = attrs.oneSided && sample != 0 && 2 * sample != length;
      const double gain = attrs.inverse ? (isMirrored ? 2 : 1) / static_cast<double>(length) : 1;
      const Root& root = roots[row / rowsOfBin * sample % length];
      const auto cosine = static_cast<float>(gain * root.cosine);
      const auto sine = static_cast<float>(gain * (attrs.inverse ? root.sine : -root.sine));
      *out++ = isReal ? cosine : sine;
      if (attrs.parts == 2) *out++ = isReal ? -sine : cosine;
    }
  }
}

}  // namespace

constinit const OpKind<FourierAttrs> FourierBasis = define<FourierAttrs, inferBasis, runBasis>("FourierBasis", {1});

}  // namespace netfold::ops
