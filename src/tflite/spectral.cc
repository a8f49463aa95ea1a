// The Fourier transform with which audio models make their spectrograms.
#include <array>

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

void transform(Call& call) {
  const Ints lengths = call.knownInts(1, "the transform's length");
  if (lengths.size() != 2 || lengths[1] < 1)
    failInvalid("the transform's lengths cannot be [", join(lengths, ","), ']');
  if (lengths[0] != 1 || staticSize(call.input(0), -2) != 1) unsupported("a transform along two axes");
  const int64_t length = lengths[1];
  if (!call.givesComplex()) failInvalid("the output must be complex");

  Value* frames = call.input(0);
  if (staticSize(frames, -1) > length) frames = call.slice(frames, -1, 0, length);
  Value* basis = fourierBasis(call, length, {.samples = staticSize(frames, -1), .oneSided = true});
  Value* parts = call.add(ops::Linear(), {frames, call.add(ops::Flatten({1}), {basis})});
  call.setOutput(call.reshapeTo(parts, call.list({call.sizes(frames, 0, -1), length / 2 + 1, 2})));
}

template <int64_t Part>
void takePart(Call& call) {
  call.finish(ops::Gather({-1}), {call.complexInput(0), call.constant(Tensor::scalar(Part))});
}

void magnitude(Call& call) {
  Value* squares = call.add(ops::Mul(), {call.complexInput(0), call.complexInput(0)});
  call.finish(ops::Sqrt(), {call.add(ops::ReduceSum({.keepDims = false}), {squares, call.ints({-1})})});
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"COMPLEX_ABS", magnitude},
    {"IMAG", takePart<1>},
    {"REAL", takePart<0>},
    {"RFFT2D", transform},
});

}  // namespace

Translations spectralTranslations() { return kTranslations; }

}  // namespace netfold::tflite
