// Error-compensating rounding, as in GPTQ (Frantar and others, 2022).
//
// If a filter's weights are off by e, and H is the sum of x xT over its input patches x, its results are off by eT H e
// in the sum of squares. Inputs are much alike, so an error in one weight can be cancelled in others.
// With H = UT U, that measure is |U e|^2, whose i-th term involves only the errors from i on. So the weights are
// rounded from the last to the first, each aiming at the value that makes its term zero. They are sorted so that those
// with the strongest inputs are rounded first, while there are many left to make up for them.
// H is kept only in submatrices along its diagonal, each of some channels at all the kernel's positions, because that
// is where inputs are most alike.
#pragma once

#include "base/random.h"
#include "quant/transform/gram_matrix.h"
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
  /// Moves each weight to a value that the type can express.
  void round(std::span<float> weights, const WeightShape& shape, const ElementType& type) const;

 private:
  std::vector<Submatrix> factors_;
};

/// Gathers H for a layer's input.
class InputCorrelations {
 public:
  static bool supports(const Layer& layer);
  /// Int8 has little error to cancel, and gets by with small submatrices and few patches.
  InputCorrelations(const Layer& layer, DType storage);

  /// Takes some or all of the patches of one sample's input.
  void add(const TensorView& input);
  /// Leaves out the submatrices that are zero or not finite. Nothing can be added afterwards.
  Compensation factorize();

 private:
  /// Fills `patch`, as [channels, taps], around one of the input's rows.
  void gather(const TensorView& input, size_t centre, float* patch) const;
  void addPending();

  const Layer& layer_;
  WeightShape shape_;
  size_t patchSize_;
  size_t patchesPerSample_;
  /// Side by side, they span a patch.
  std::vector<Submatrix> submatrices_;
  /// Patches that wait until there are enough for a fast product.
  Floats pending_;
  size_t patches_ = 0;
  Random random_{1};
};

}  // namespace netfold::quant
