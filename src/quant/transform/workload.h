// An estimate of how long each layer takes on the runtime's kernels for relaxed SIMD. It never depends on the device,
// so the same model and samples give the same file everywhere.
#pragma once

#include "quant/transform/scheme.h"

namespace netfold::quant {

/// What a layer computes for one sample. Times are in multiply-adds of a float product.
struct Workload {
  /// Without a scheme, sizes come from the layer's type, and those that are dynamic are guessed.
  Workload(const Layer& layer, const Scheme* scheme);

  double inFloat() const;
  /// On 16-bit operands.
  double onIntegers() const;
  /// With weights that fit their lanes, and such a share of outliers in its input.
  double onShortSums(double outlierShare) const;

  /// How many times each filter is applied.
  double positions = 0;
  double multiplyAdds = 0;
  /// Of its result.
  double elements = 0;
  /// Whether it runs on Winograd's transforms, whose operands never fit a byte.
  bool isWinograd = false;
};

/// Of the first method's layers with weights, outside any branch or loop. At least 1.
double multiplyAddsOf(const Network& network, const Scheme* scheme);

}  // namespace netfold::quant
