// Error-compensating rounding.
//
// If a filter's weights are off by e, and H is the mean of x xT over its input patches x, its results are off by eT H e
// in the mean square. Neighbouring inputs are much alike, so an error in one weight can be cancelled in another.
// With H = L LT, that measure is |LT e|^2, whose i-th term involves only the errors from i on. So the weights are
// rounded from the last to the first, each aiming at the value that makes its term zero.
// H is kept only in submatrices along its diagonal, each of a few channels at all the kernel's positions, because
// that is where inputs are most alike.
#pragma once

#include "base/random.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {

class InputCorrelations {
 public:
  static bool supports(const Layer& layer);
  explicit InputCorrelations(const Layer& layer);

  /// Takes some patches of one sample's input.
  void add(const TensorView& input);
  /// Moves each weight to a value that the type can express.
  void round(Floats& weights, const ElementType& type) const;

 private:
  struct Submatrix {
    size_t group;
    /// Positions in a filter.
    std::vector<size_t> columns;
    /// The lower triangle of a square, summed over the patches.
    Floats products;
  };

  /// Fills `patch`, as [taps, channels], from a random place.
  void gather(const TensorView& input, Floats& patch);
  Floats factorize(const Submatrix& submatrix) const;

  const Layer& layer_;
  WeightShape shape_;
  std::vector<Submatrix> submatrices_;
  size_t patches_ = 0;
  Random random_{1};
};

}  // namespace netfold::quant
