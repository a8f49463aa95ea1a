#include "passes/support/standardization.h"

#include <algorithm>
#include <cmath>

#include "ops/convolution.h"

namespace netfold::passes {
namespace {

/// About 8 dB. ImageNet's normalization comes to 5, and folds.
constexpr double kMaxNoiseGrowth = 7;
/// A channel's values reach about this many deviations from their mean.
constexpr double kReach = 3;
constexpr float kDeviationOfPixels = 64;

/// The noise that rounding adds to a layer's sums, up to a constant factor.
class RoundingNoise {
 public:
  void addChannel(double mean, double deviation, double weight) {
    largestValue_ = std::max(largestValue_, std::abs(mean) + kReach * deviation);
    largestWeight_ = std::max(largestWeight_, weight);
    valueSquares_ += mean * mean + deviation * deviation;
    weightSquares_ += weight * weight;
  }
  /// The largest of one factor sets the size of its steps, and the other factor multiplies each error.
  double ofWeights() const { return largestWeight_ * largestWeight_ * valueSquares_; }
  double ofValues() const { return largestValue_ * largestValue_ * weightSquares_; }

 private:
  double largestValue_ = 0;
  double largestWeight_ = 0;
  double valueSquares_ = 0;
  double weightSquares_ = 0;
};

bool centresPixels(const ChannelAffine& affine, const Node& layer) {
  return layer.is(ops::Conv) && affine.scale.size() <= 4 &&
         std::all_of(affine.scale.begin(), affine.scale.end(), [](float scale) { return scale == 1; }) &&
         std::all_of(affine.shift.begin(), affine.shift.end(), [](float shift) { return shift <= 0; });
}

}  // namespace

Verdict unlessStandardizing(Verdict fold, const Node& layer, const ChannelAffine& affine) {
  const size_t channels = affine.scale.size();
  const float deviation = centresPixels(affine, layer) ? kDeviationOfPixels : 1;
  return unlessStandardizing(std::move(fold), layer, affine, {Floats(channels), Floats(channels, deviation)});
}

Verdict unlessStandardizing(Verdict fold, const Node& layer, const ChannelAffine& affine,
                            const ChannelMoments& result) {
  if (!fold.replacement) return fold;
  const bool takesShift = readsNoPadding(layer);
  RoundingNoise apart;
  RoundingNoise folded;
  for (size_t c = 0; c < affine.scale.size(); ++c) {
    const double scale = std::abs(affine.scale[c]);
    if (scale == 0) continue;
    apart.addChannel(result.mean[c], result.deviation[c], 1);
    folded.addChannel((result.mean[c] - (takesShift ? affine.shift[c] : 0)) / scale, result.deviation[c] / scale,
                      scale);
  }
  if (folded.ofWeights() > kMaxNoiseGrowth * apart.ofWeights() ||
      folded.ofValues() > kMaxNoiseGrowth * apart.ofValues()) {
    return decline("it evens out or centres the channels, and ", describe(layer), " would quantize badly without that");
  }
  return fold;
}

}  // namespace netfold::passes
