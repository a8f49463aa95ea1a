// Error-compensating rounding, as in GPTQ (Frantar and others, 2022).
//
// If a filter's weights are off by e, and H is the sum of x xT over its input patches x, its results are off by eT H e
// in the sum of squares. Inputs are much alike, so an error in one weight can be cancelled in others.
// With H = UT U, that measure is |U e|^2, whose i-th term involves only the errors from i on. So the weights are
// rounded from the last to the first, each aiming at the value that makes its term zero. They are sorted so that those
// with the strongest inputs are rounded first, while there are many left to make up for them.
// H is kept only in submatrices along its diagonal, each of some channels at all the kernel's positions, because that
// is where inputs are most alike. The channels of a depthwise layer are pooled into one.
#pragma once

#include "base/random.h"
#include "quant/transform/gram_matrix.h"
#include "quant/transform/lane_limit.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {

/// A part of H, or its factor.
struct Submatrix {
  size_t group;
  /// For each row: its position in a filter.
  std::vector<size_t> positions;
  GramMatrix matrix;
};

/// Rounds the weights of the layers that read one input.
class Compensation {
 public:
  explicit Compensation(std::vector<Submatrix> factors) : factors_(std::move(factors)) {}

  /// For each position in a filter: what an error there costs once others have made up for it. Empty for groups.
  Floats importance(const WeightShape& shape) const;
  /// Moves each weight to a value that the type can express, within the bounds if there are any.
  void round(std::span<float> weights, const WeightShape& shape, const ElementType& type,
             const LevelBounds* bounds = nullptr) const;

 private:
  std::vector<Submatrix> factors_;
};

/// H for a layer's input.
struct Correlations {
  std::vector<Submatrix> submatrices;
  size_t patches = 0;

  /// Makes it that of the input times a gain for each channel.
  void amplify(const WeightShape& shape, const Floats& gains);
  /// Leaves out the submatrices that are zero or not finite.
  Compensation factorize() &&;
};

/// Gathers H for a layer's input.
class InputCorrelations {
 public:
  static bool supports(const Layer& layer);
  /// Int8 has little error to cancel, and gets by with small submatrices and few patches.
  InputCorrelations(const Layer& layer, DType storage);

  /// Takes some or all of the patches of one sample's input.
  void add(const TensorView& input);
  /// Nothing can be added afterwards.
  Correlations finish();

 private:
  /// Fills `patch`, as [channels, taps], around one of the input's rows.
  void gather(const TensorView& input, size_t centre, float* patch) const;
  void addPending();

  const Layer& layer_;
  WeightShape shape_;
  /// What is gathered around one position. It is a patch, or for a depthwise layer one for each channel.
  size_t patchSize_;
  size_t patchesPerSample_;
  /// Side by side, its submatrices span a patch.
  Correlations sums_;
  /// Patches that wait until there are enough for a fast product.
  Floats pending_;
  Random random_{1};
};

}  // namespace netfold::quant
