#include "quant/transform/smooth.h"

#include <cmath>

#include "base/checked.h"
#include "measure/runner.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "quant/observe/observers.h"
#include "quant/transform/gains.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

constexpr float kLargestGain = 64;
/// Gains must leave at most this share of the noise, since they take a little time and make more outliers.
constexpr double kMostNoiseLeft = 0.7;
/// What compensation leaves of the noise of rounding weights.
constexpr double kCompensatedShare = 0.5;
/// So many filters of a layer stand for all in estimating that noise.
constexpr size_t kSampledFilters = 32;

/// How many values of each channel the samples gave.
float rowsOf(const TensorStatistics& tensor, size_t samples) {
  return static_cast<float>(samples) * tensor.elementsPerSample / static_cast<float>(tensor.channels.size());
}

/// For each channel, the magnitude that it may well reach on other samples.
///
/// Some channels answer to one rare thing, such as a saturated red, and are then far louder than ever before. Those
/// show in a largest peak that is well above their usual one, so that ratio is carried on past the samples that were
/// seen.
Floats likelyPeaksOf(const TensorStatistics& tensor, size_t samples) {
  // The power of that ratio, times the logarithm of the number of samples.
  constexpr float kExtrapolation = 2.5F;
  // The margins for a single sample and for a single row. Each falls with the root of their number.
  constexpr float kMarginOfSample = 2;
  constexpr float kMarginOfRow = 16;
  // No channel is trusted to stay more than this many times quieter than most.
  constexpr float kQuietest = 4;

  const ChannelStatistics& channels = tensor.channels;
  const auto count = static_cast<float>(samples);
  const float rows = rowsOf(tensor, samples);
  const float power = kExtrapolation / std::log(count + 1);
  const float margin = 1 + kMarginOfSample / std::sqrt(count) + kMarginOfRow / std::sqrt(rows);
  Floats peaks;
  for (size_t c = 0; c < channels.size(); ++c) {
    const float peak = channels.rangeOf(c).magnitude();
    peaks.push_back(channels.meanPeaks[c] > 0 ? peak * std::pow(peak / channels.meanPeaks[c], power) * margin
                                              : INFINITY);
  }
  Floats sorted = peaks;
  std::erase(sorted, INFINITY);
  if (sorted.empty()) return peaks;
  std::ranges::sort(sorted);
  const float least = sorted[(sorted.size() - 1) / 2] / kQuietest;
  for (float& peak : peaks) peak = std::max(peak, least);
  return peaks;
}

/// Estimates the noise that rounding an activation and its readers' weights adds to their results, but for a factor.
class NoiseModel {
 public:
  NoiseModel(const TensorStatistics& tensor, std::span<const Layer* const> readers)
      : tensor_(tensor), weightSquares_(tensor.channels.size()) {
    for (const Layer* reader : readers) addReader(*reader);
  }

  /// Where nothing limits a channel's gain, this times a common factor trades the two kinds of noise best.
  float balancedGainOf(size_t channel) const {
    return std::sqrt(std::sqrt(weightSquares_[channel] / tensor_.channels.meanSquares[channel]));
  }

  double noiseWith(const Floats& gains) const {
    const ChannelStatistics& channels = tensor_.channels;
    Range range;
    double amplification = 0;
    for (size_t c = 0; c < gains.size(); ++c) {
      range = {std::min(range.min, channels.min[c] * gains[c]), std::max(range.max, channels.max[c] * gains[c])};
      amplification += weightSquares_[c] / (gains[c] * gains[c]);
    }
    const double step = range.width() / 255.0;
    const double rounded = tensor_.values.nonZeros() / (tensor_.values.nonZeros() + tensor_.values.zeros);
    double noise = rounded * step * step * amplification;
    for (const Filter& filter : filters_) {
      float largest = 0;
      double energy = 0;
      for (size_t i = 0, c = filter.firstChannel; i < filter.largest.size(); ++i, ++c) {
        largest = std::max(largest, filter.largest[i] / gains[c]);
        energy += channels.meanSquares[c] * gains[c] * gains[c];
      }
      noise += kCompensatedShare * filter.count * energy * std::pow(largest / 127.0, 2);
    }
    return noise;
  }

 private:
  struct Filter {
    size_t firstChannel;
    /// For each channel, its largest weight.
    Floats largest;
    /// How many taps, of this filter and of those that were not sampled, it stands for.
    double count;
  };

  void addReader(const Layer& reader) {
    const WeightShape shape(reader);
    Floats storage;
    const std::span<const float> weights = realsOf(reader.weights().view(), storage);
    const size_t stride = divideRoundingUp(shape.outputs, kSampledFilters);
    for (size_t output = 0; output < shape.outputs; ++output) {
      const size_t first = shape.firstChannelOf(output);
      const bool isSampled = output % stride == 0;
      if (isSampled) filters_.push_back({first, Floats(shape.depth), static_cast<double>(shape.taps * stride)});
      for (size_t tap = 0; tap < shape.taps; ++tap) {
        const float* const row = &weights[output * shape.size() + tap * shape.depth];
        float* const squares = &weightSquares_[first];
        for (size_t c = 0; c < shape.depth; ++c) squares[c] += row[c] * row[c];
        for (size_t c = 0; isSampled && c < shape.depth; ++c) {
          filters_.back().largest[c] = std::max(filters_.back().largest[c], std::abs(row[c]));
        }
      }
    }
  }

  const TensorStatistics& tensor_;
  /// For each channel, summed over all that multiply it.
  Floats weightSquares_;
  std::vector<Filter> filters_;
};

bool takesGainsInWeights(const Layer* writer) {
  if (!canRescale(writer) || writer->settings.precision == Precision::Float) return false;
  const ops::Clamp clamp = clampOf(*writer->node);
  return (clamp.min == 0 || clamp.min == -INFINITY) && clamp.max == INFINITY;
}

bool takesGainsInScale(const Node& writer, size_t channels) {
  if (!writer.isAnyOf(ops::LayerNormalization, ops::RMSNormalization)) return false;
  const auto isPerChannel = [&](const Value* operand) {
    return operand != nullptr && operand->constant() != nullptr &&
           operand->constant()->shape() == Shape{static_cast<int64_t>(channels)};
  };
  return isPerChannel(writer.operand(1)) && (writer.operand(2) == nullptr || isPerChannel(writer.operand(2)));
}

/// Whether it is a MaxPool, or a Concat of channels, so that its operands can take the gains and come to it rounded.
bool passesGainsOn(const Layer* writer) {
  if (writer == nullptr || !writer->hasInt8Kernel() || writer->weightCount > 0) return false;
  if (!writer->node->isAnyOf(ops::MaxPool, ops::Concat)) return false;
  size_t channels = 0;
  for (const Value* operand : writer->activations) {
    if (operand->producer() == nullptr || channelsOf(*operand) == 1) return false;
    channels += channelsOf(*operand);
  }
  return channels == channelsOf(*writer->result());
}

/// Has these uses see the value times the gains. The distribution is that of the whole which the value is a part of.
void amplify(Value* value, std::span<const Use> uses, const Amplified& amplified, Network& network,
             Calibration& calibration) {
  const Floats& gains = amplified.gains;
  const Layer* writer = network.layerOf(value->producer());
  const bool isForAll = uses.size() == value->uses().size();
  Value* result = value;
  if (isForAll && takesGainsInWeights(writer)) {
    multiplyResult(*writer, gains);
  } else if (isForAll && takesGainsInScale(*value->producer(), gains.size())) {
    for (const size_t index : {1, 2}) multiplyOperand(*value->producer(), index, gains);
  } else if (isForAll && passesGainsOn(writer)) {
    auto first = gains.begin();
    for (size_t i = 0; i < writer->activations.size(); ++i) {
      Value* operand = writer->activations[i];
      const auto last = first + static_cast<ptrdiff_t>(channelsOf(*operand));
      amplify(operand, std::array{Use{writer->node, i}}, {Floats(first, last), amplified.values}, network, calibration);
      first = last;
    }
  } else {
    result = network.insertGains(value, uses, gains);
    calibration.tensors[result] = calibration.of(value);
  }
  TensorStatistics& tensor = calibration.tensors[result];
  const double count = tensor.values.nonZeros() + tensor.values.zeros;
  tensor.apply(amplified);
  Range range;
  for (size_t c = 0; c < gains.size(); ++c) {
    range = {std::min(range.min, tensor.channels.min[c]), std::max(range.max, tensor.channels.max[c])};
  }
  tensor.values = tensor.values.clamped(range);
  const auto share = static_cast<float>(count / (tensor.values.nonZeros() + tensor.values.zeros));
  for (float& each : tensor.values.counts) each *= share;
  tensor.values.zeros *= share;
}

}  // namespace

std::vector<const Layer*> smoothedReadersOf(const Value* activation, const Network& network) {
  std::vector<const Layer*> readers;
  if (activation->producer() == nullptr || channelsOf(*activation) == 1) return readers;
  for (const Use& use : activation->uses()) {
    const Layer* reader = network.layerOf(use.user);
    if (use.index == 0 && canRescale(reader) && reader->isDense()) readers.push_back(reader);
  }
  return readers;
}

Floats chooseSmoothing(const Value* activation, const Network& network, const Calibration& calibration) {
  const TensorStatistics& tensor = calibration.of(activation);
  const std::vector<const Layer*> readers = smoothedReadersOf(activation, network);
  if (readers.empty() || !tensor.finite || tensor.values.range.width() == 0) return {};
  // A few frames of one voice say little about which channels another will excite.
  if (rowsOf(tensor, calibration.samples) < static_cast<float>(tensor.channels.size())) return {};
  const NoiseModel model(tensor, readers);
  const Floats peaks = likelyPeaksOf(tensor, calibration.samples);
  const float ceiling = chooseRange(tensor.values, {}).range.magnitude();
  Floats balanced;
  for (size_t c = 0; c < peaks.size(); ++c) balanced.push_back(model.balancedGainOf(c));
  Floats usable = balanced;
  std::erase_if(usable, [](float gain) { return !std::isnormal(gain); });
  if (usable.empty()) return {};
  std::ranges::sort(usable);
  const float typical = usable[usable.size() / 2];

  Floats best;
  double leastNoise = kMostNoiseLeft * model.noiseWith(Floats(peaks.size(), 1));
  for (int octave = 0; std::ldexp(1.0F, octave) <= 2 * kLargestGain; ++octave) {
    Floats gains;
    for (size_t c = 0; c < peaks.size(); ++c) {
      const float wanted = std::ldexp(std::isfinite(balanced[c]) ? balanced[c] / typical : 1, octave);
      gains.push_back(recognizableGain(std::clamp(std::min(wanted, ceiling / peaks[c]), 1.0F, kLargestGain)));
    }
    const double noise = model.noiseWith(gains);
    if (!(noise < leastNoise)) continue;
    leastNoise = noise;
    best = std::move(gains);
  }
  return best;
}

bool smooth(Network& network, Calibration& calibration, const Options& options) {
  const auto isFree = [&](const Layer* reader) {
    return options.fallback && !reader->settings.precision && reader->guard < Guard::FloatArithmetic;
  };
  bool changes = false;
  // Smoothing adds to the network's list.
  for (Value* activation : Values(network.activations())) {
    const Amplified smoothed = calibration.of(activation).smoothed;
    const std::vector<const Layer*> readers = smoothedReadersOf(activation, network);
    if (smoothed.gains.empty() || readers.empty() || !std::ranges::all_of(readers, isFree)) continue;
    std::vector<Use> uses;
    for (const Layer* reader : readers) {
      divideInput(*reader, smoothed.gains, calibration);
      uses.push_back({reader->node, 0});
    }
    amplify(activation, uses, smoothed, network, calibration);
    changes = true;
  }
  return changes;
}

}  // namespace netfold::quant
