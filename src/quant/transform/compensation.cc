#include "quant/transform/compensation.h"

#include <cmath>

#include "ops/convolution.h"
#include "quant/transform/rounding.h"

namespace netfold::quant {
namespace {

constexpr size_t kSubmatrixColumns = 72;
constexpr size_t kMostTaps = 256;
constexpr size_t kPatchesPerSample = 48;

}  // namespace

bool InputCorrelations::supports(const Layer& layer) {
  return layer.kind == Layer::Kind::Weighted && layer.hasInt8Kernel() && !layer.node->is(ops::ConvTranspose) &&
         WeightShape(layer).taps <= kMostTaps;
}

InputCorrelations::InputCorrelations(const Layer& layer) : layer_(layer), shape_(layer) {
  const size_t width = std::max<size_t>(kSubmatrixColumns / shape_.taps, 1);
  for (size_t group = 0; group < shape_.groups; ++group) {
    for (size_t first = 0; first < shape_.depth; first += width) {
      Submatrix& submatrix = submatrices_.emplace_back(Submatrix{group});
      for (size_t c = first; c < std::min(first + width, shape_.depth); ++c) {
        for (size_t tap = 0; tap < shape_.taps; ++tap) submatrix.columns.push_back(tap * shape_.depth + c);
      }
      submatrix.products.resize(submatrix.columns.size() * submatrix.columns.size());
    }
  }
}

void InputCorrelations::gather(const TensorView& input, Floats& patch) {
  const size_t channels = shape_.depth * shape_.groups;
  const Shape& kernel = layer_.weights().shape();
  const auto centre = static_cast<size_t>(random_.integer(0, static_cast<int64_t>(input.count() / channels) - 1));
  for (size_t tap = 0; tap < shape_.taps; ++tap) {
    auto row = static_cast<int64_t>(centre);
    bool inside = true;
    // A Linear's weights have no spatial axes.
    for (size_t axis = 1; axis + 1 < kernel.rank(); ++axis) {
      const auto rowsPerStep = static_cast<int64_t>(input.shape.count(axis + 1, kernel.rank() - 1));
      const auto index = static_cast<int64_t>(tap / kernel.count(axis + 1, kernel.rank() - 1)) % kernel[axis];
      const int64_t offset = (index - kernel[axis] / 2) * layer_.node->attrs(ops::Conv).window.dilation(axis - 1);
      const int64_t position = static_cast<int64_t>(centre) / rowsPerStep % input.shape[axis] + offset;
      inside = inside && position >= 0 && position < input.shape[axis];
      row += offset * rowsPerStep;
    }
    if (inside) {
      std::copy_n(input.data<float>() + static_cast<size_t>(row) * channels, channels, &patch[tap * channels]);
    } else {
      std::fill_n(&patch[tap * channels], channels, 0.0F);
    }
  }
}

void InputCorrelations::add(const TensorView& input) {
  const size_t channels = shape_.depth * shape_.groups;
  std::vector<Floats> patches(std::min(kPatchesPerSample, input.count() / channels), Floats(shape_.taps * channels));
  for (Floats& patch : patches) gather(input, patch);
  patches_ += patches.size();

  for (Submatrix& submatrix : submatrices_) {
    const size_t size = submatrix.columns.size();
    std::vector<size_t> places;
    for (const size_t column : submatrix.columns) {
      places.push_back(column / shape_.depth * channels + submatrix.group * shape_.depth + column % shape_.depth);
    }
    Floats inputs(size);
    for (const Floats& patch : patches) {
      for (size_t i = 0; i < size; ++i) {
        const float value = inputs[i] = patch[places[i]];
        if (value == 0) continue;
        float* __restrict const row = &submatrix.products[i * size];
        for (size_t j = 0; j <= i; ++j) row[j] += value * inputs[j];
      }
    }
  }
}

/// The Cholesky factor of the damped products. Empty if they are zero or not finite.
Floats InputCorrelations::factorize(const Submatrix& submatrix) const {
  const size_t size = submatrix.columns.size();
  double trace = 0;
  for (size_t i = 0; i < size; ++i) trace += submatrix.products[i * size + i];
  if (!std::isnormal(static_cast<float>(trace))) return {};
  // The fewer the patches, the less their correlations can be trusted.
  const double distrust = 0.01 + static_cast<double>(size) / static_cast<double>(patches_);
  const double damping = distrust * trace / static_cast<double>(size);

  Floats factor(size * size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double rest = submatrix.products[i * size + j] + (i == j ? damping : 0);
      for (size_t k = 0; k < j; ++k) rest -= static_cast<double>(factor[i * size + k]) * factor[j * size + k];
      factor[i * size + j] =
          static_cast<float>(i == j ? std::sqrt(std::max(rest, damping)) : rest / factor[j * size + j]);
    }
  }
  return factor;
}

void InputCorrelations::round(Floats& weights, const ElementType& type) const {
  const Quantization& quantization = *type.quantization();
  const size_t weightsPerScale = weights.size() / quantization.scales.size();
  const float largestLevel = largestLevelOf(type.storage());
  const size_t outputsPerGroup = shape_.outputs / shape_.groups;
  for (const Submatrix& submatrix : submatrices_) {
    const Floats factor = factorize(submatrix);
    if (factor.empty()) continue;
    const size_t size = submatrix.columns.size();
    Floats carried(size);
    for (size_t output = submatrix.group * outputsPerGroup; output < (submatrix.group + 1) * outputsPerGroup;
         ++output) {
      std::fill(carried.begin(), carried.end(), 0.0F);
      for (size_t i = size; i-- > 0;) {
        const size_t index = output * shape_.size() + submatrix.columns[i];
        const float* __restrict const row = &factor[i * size];
        const float aim = weights[index] - carried[i] / row[i];
        const float rounded = nearestLevel(aim, quantization.scales[index / weightsPerScale], largestLevel);
        const float error = rounded - weights[index];
        for (size_t j = 0; j < i; ++j) carried[j] += row[j] * error;
        weights[index] = rounded;
      }
    }
  }
}

}  // namespace netfold::quant
