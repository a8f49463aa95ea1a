// Fourier transforms are products with a constant basis. At the frame lengths of audio models, that runs on the fast
// matrix kernels and adds nothing to the runtime.
#include <cmath>
#include <numbers>

#include "base/encoding.h"
#include "onnx/import/tensors.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

constexpr int64_t kMaxTransformLength = 4096;
constexpr double kTurn = 2 * std::numbers::pi;

struct Transform {
  int64_t length;
  /// How many samples are read; those up to `length` are zero.
  int64_t samples;
  /// 1 for a real signal, 2 for a complex one.
  int64_t parts;
  /// Forwards, the result has only the bins up to half the length. Backwards, the input has, and the result is real.
  bool oneSided;
  bool inverse = false;

  int64_t bins() const { return oneSided && !inverse ? length / 2 + 1 : length; }
  int64_t resultParts() const { return oneSided && inverse ? 1 : 2; }
  /// Backwards, a bin of a one-sided spectrum also stands for its mirror image, if it has one.
  double gainOf(int64_t sample) const {
    if (!inverse) return 1;
    return (oneSided && sample != 0 && 2 * sample != length ? 2 : 1) / static_cast<double>(length);
  }
};

/// The cosine and the sine of each of so many parts of a turn. Those that are zero are exactly so.
std::vector<std::pair<double, double>> rootsOfUnity(int64_t length) {
  std::vector<std::pair<double, double>> roots;
  for (int64_t i = 0; i < length; ++i) {
    const double angle = kTurn * static_cast<double>(i) / static_cast<double>(length);
    const bool isQuarter = 4 * i % length == 0;
    roots.emplace_back(isQuarter ? std::round(std::cos(angle)) : std::cos(angle),
                       isQuarter ? std::round(std::sin(angle)) : std::sin(angle));
  }
  return roots;
}

/// As weights [bins * result parts, samples, parts], with each bin's real row before its imaginary one.
Tensor basisOf(const Transform& transform) {
  const auto [length, samples, parts, oneSided, inverse] = transform;
  if (length < 1 || (parts != 1 && parts != 2)) failInvalid("it needs a positive length, and 1 or 2 parts to a sample");
  if (length > kMaxTransformLength) refuse("a length over ", kMaxTransformLength, " is not supported");
  const auto roots = rootsOfUnity(length);
  const int64_t rowsOfBin = transform.resultParts();
  Tensor basis(DType::Float32, {transform.bins() * rowsOfBin, samples, parts});
  auto out = basis.mutableElements<float>().begin();
  for (int64_t row = 0; row < transform.bins() * rowsOfBin; ++row) {
    const bool isReal = row % rowsOfBin == 0;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const auto& root = roots[static_cast<size_t>(row / rowsOfBin * sample % length)];
      const auto cosine = static_cast<float>(transform.gainOf(sample) * root.first);
      const auto sine = static_cast<float>(transform.gainOf(sample) * (inverse ? root.second : -root.second));
      *out++ = isReal ? cosine : sine;
      if (parts == 2) *out++ = isReal ? -sine : cosine;
    }
  }
  return basis;
}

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
  const Transform transform{length, std::min(size, readsHalf ? length / 2 + 1 : length),
                            staticSizeOf(x, last, "the number of parts"), c.flag("onesided"), c.flag("inverse")};
  Value* basis = c.reshape(c.constant(basisOf(transform)), {0, -1});

  Ints swap = countingUp(0, rank);
  std::swap(swap[static_cast<size_t>(axis)], swap[rank - 2]);
  Value* signals = c.permute(size > transform.samples ? c.slice(x, axis, 0, transform.samples) : x, swap);
  Value* leading = c.sizes(signals, 0, -2);
  Value* spectra = c.add(ops::Linear(), {c.reshape(signals, {leading, transform.samples * transform.parts}), basis});
  return c.permute(c.reshape(spectra, {leading, transform.bins(), transform.resultParts()}), swap);
}

Results stft(Context& c) {
  Value* signal = c.input(0);
  if (signal->type().hasRank(2)) signal = c.unsqueeze(signal, {2});
  Value* window = c.optionalInput(2);
  const Value* givenLength = c.optionalInput(3);
  const int64_t length = window != nullptr        ? staticSizeOf(window, 0, "the length of the window")
                         : givenLength != nullptr ? c.constantInteger(3, "frame_length")
                                                  : staticSizeOf(signal, 1, "the length of the signal");
  const Transform transform{length, length, staticSizeOf(signal, 2, "the number of parts"), c.flag("onesided", true)};
  Value* weights = c.constant(basisOf(transform));
  if (window != nullptr) weights = c.apply(ops::Mul(), {weights, c.unsqueeze(window, {1})});
  const Op op = ops::Conv({{.strides = {c.constantInteger(1, "frame_step")}}});
  return c.reshape(c.add(op, {signal, weights}), {0, 0, transform.bins(), 2});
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
