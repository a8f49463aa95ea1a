// A Fourier transform is a product with a matrix. At the frame lengths of audio models, that runs on the fast kernels.
// The matrix is an operator and not a constant, because it is often far larger than the rest of its model.
#pragma once

#include "ops/op.h"

namespace netfold::ops {

/// The matrix grows with the square of the length.
inline constexpr int64_t kMaxTransformLength = 4096;

struct FourierAttrs {
  /// How many samples are read; those up to the length are zero.
  int64_t samples = 1;
  /// 1 for a real signal, 2 for a complex one.
  int64_t parts = 1;
  /// Forwards, the result has only the bins up to half the length. Backwards, the input has, and the result is real.
  bool oneSided = false;
  bool inverse = false;

  int64_t bins(int64_t length) const { return oneSided && !inverse ? length / 2 + 1 : length; }
  int64_t resultParts() const { return oneSided && inverse ? 1 : 2; }

  void fields(Fields& field) {
    field("samples", samples);
    field("parts", parts);
    field("one_sided", oneSided);
    field("inverse", inverse);
  }
};

/// (length) gives weights [bins * result parts, samples, parts], with each bin's real row before its imaginary one.
extern const OpKind<FourierAttrs> FourierBasis;

}  // namespace netfold::ops
