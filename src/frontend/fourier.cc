#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/convolution.h"
#include "ops/matrix.h"

namespace netfold::frontend {

Value* fourierBasis(Emitter& emit, int64_t length, const ops::FourierAttrs& transform) {
  if (length > ops::kMaxTransformLength) refuse("a length over ", ops::kMaxTransformLength, " is not supported");
  return emit.add(ops::FourierBasis(transform), {emit.constant(Tensor::scalar(length))});
}

Value* fourierTransform(Emitter& emit, Value* x, int64_t axis, int64_t length, const ops::FourierAttrs& transform) {
  const size_t rank = rankOf(x);
  Value* basis = emit.reshape(fourierBasis(emit, length, transform), {0, -1});

  Ints swap = countingUp(0, rank);
  std::swap(swap[static_cast<size_t>(axis)], swap[rank - 2]);
  Value* signals =
      emit.permute(dimOf(x, axis).neverEquals(transform.samples) ? emit.slice(x, axis, 0, transform.samples) : x, swap);
  Value* leading = emit.sizes(signals, 0, -2);
  Value* spectra =
      emit.add(ops::Linear(), {emit.reshape(signals, {leading, transform.samples * transform.parts}), basis});
  return emit.permute(emit.reshape(spectra, {leading, transform.bins(length), transform.resultParts()}), swap);
}

Value* shortTimeFourier(Emitter& emit, Value* signal, Value* window, int64_t length, int64_t hop, bool oneSided) {
  const ops::FourierAttrs transform{length, staticSizeOf(signal, 2, "the number of parts"), oneSided};
  Value* weights = fourierBasis(emit, length, transform);
  if (window != nullptr) weights = emit.apply(ops::Mul(), {weights, emit.unsqueeze(window, {1})});
  return emit.reshape(emit.add(ops::Conv({{.strides = {hop}}}), {signal, weights}), {0, 0, transform.bins(length), 2});
}

}  // namespace netfold::frontend
