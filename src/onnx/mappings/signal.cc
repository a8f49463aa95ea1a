// Fourier transforms, as products with a basis, and the windows that go with them.
#include <numbers>

#include "onnx/import/tensors.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/fourier.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Results dft(Context& c) {
  Value* x = c.input(0);
  const size_t rank = rankOf(x);
  const int64_t given =
      c.optionalInput(2) ? c.constantInteger(2, "the axis") : c.integer("axis", c.opset() < 20 ? 1 : -2);
  const auto axis = static_cast<int64_t>(resolveAxis(given, rank));
  const auto last = static_cast<int64_t>(rank) - 1;
  if (axis == last) failInvalid("its axis is that of the real and imaginary parts");
  const int64_t size = staticSizeOf(x, axis, "the length of the signal");
  const bool readsHalf = c.flag("onesided") && c.flag("inverse");
  const int64_t length = c.optionalInput(1) ? c.constantInteger(1, "dft_length") : readsHalf ? 2 * (size - 1) : size;
  const ops::FourierAttrs transform{std::min(size, readsHalf ? length / 2 + 1 : length),
                                    staticSizeOf(x, last, "the number of parts"), c.flag("onesided"),
                                    c.flag("inverse")};
  return fourierTransform(c, x, axis, length, transform);
}

Results stft(Context& c) {
  Value* signal = c.input(0);
  if (signal->type().hasRank(2)) signal = c.unsqueeze(signal, {2});
  Value* window = c.optionalInput(2);
  const Value* givenLength = c.optionalInput(3);
  const int64_t length = window != nullptr        ? staticSizeOf(window, 0, "the length of the window")
                         : givenLength != nullptr ? c.constantInteger(3, "frame_length")
                                                  : staticSizeOf(signal, 1, "the length of the signal");
  return shortTimeFourier(c, signal, window, length, c.constantInteger(1, "frame_step"), c.flag("onesided", true));
}

/// The sum of terms[k] * cos(k * phase).
Binding cosineWindow(Context& c, std::initializer_list<double> terms) {
  const auto type = static_cast<DataType>(c.integer("output_datatype", 1));
  Value* size = c.toScalar(c.cast(c.input(0), DType::Float32));
  Value* period = c.flag("periodic", true) ? size : c.apply(ops::Sub(), {size, 1});
  Value* turns = c.apply(ops::Div(), {c.iota(size), period});
  Value* sum = c.scalar(static_cast<float>(terms.begin()[0]));
  for (size_t k = 1; k < terms.size(); ++k) {
    Value* wave = c.apply(ops::Cos(), {c.apply(ops::Mul(), {turns, kTurn * k})});
    sum = c.apply(ops::Add(), {sum, c.apply(ops::Mul(), {wave, terms.begin()[k]})});
  }
  return {c.cast(sum, supportedType(type, "its result")), type};
}

Results hann(Context& c) { return cosineWindow(c, {0.5, -0.5}); }
Results blackman(Context& c) { return cosineWindow(c, {0.42, -0.5, 0.08}); }

Results hamming(Context& c) {
  if (c.opset() < 29) return cosineWindow(c, {25.0 / 46, -21.0 / 46});
  return cosineWindow(c, {c.real("alpha", 0.54F), -c.real("beta", 0.46F)});
}

constexpr Mapping kMappings[] = {
    {"BlackmanWindow", blackman},
    {"DFT", dft, "A dynamic length or axis; a length over 4096"},
    {"HammingWindow", hamming},
    {"HannWindow", hann},
    {"STFT", stft, "A dynamic frame length or step; frames longer than 4096"},
};

}  // namespace

Mappings signalMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
