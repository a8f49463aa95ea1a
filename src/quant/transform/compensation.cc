#include "quant/transform/compensation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/checked.h"
#include "ops/convolution.h"
#include "quant/transform/rounding.h"

namespace netfold::quant {
namespace {

struct Effort {
  size_t submatrixRows;
  size_t patchesPerSample;
};

constexpr Effort kForInt8{72, 48};
constexpr Effort kForInt4{3072, 512};
/// Each position gives as many patches as the layer has channels.
constexpr size_t kDepthwisePositions = 4;
constexpr size_t kMostTaps = 256;
constexpr size_t kPatchesPerProduct = 48;
/// As shares of an input's own energy. The first keeps the factorization sound in float32.
constexpr float kLeastDamping = 0.002F;
constexpr float kOwnDamping = 0.1F;
/// So many weights of a filter are rounded between two products, which bring in the errors of all before them.
constexpr size_t kBlockRows = 24;
/// So many filters are rounded together, with their errors in the cache.
constexpr size_t kFiltersAtOnce = 16 * kLanes;

Effort effortFor(DType storage) { return storage == DType::Int4 ? kForInt4 : kForInt8; }

/// Sorts the rows by their inputs' energy, and factorizes them.
std::optional<Submatrix> factorOf(const Submatrix& sums, size_t patches) {
  const size_t size = sums.matrix.size();
  const auto energyOf = [&](size_t row) { return sums.matrix[row][row]; };
  double trace = 0;
  for (size_t row = 0; row < size; ++row) trace += energyOf(row);
  if (!std::isnormal(static_cast<float>(trace))) return std::nullopt;
  std::vector<size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, energyOf);

  Submatrix factor{sums.group, {}, sums.matrix.reordered(order)};
  for (const size_t row : order) factor.positions.push_back(sums.positions[row]);
  // The fewer the patches, the less their correlations can be trusted. The damping goes by a typical input's energy,
  // because a language model has a few inputs so strong that the mean would drown all others.
  const float distrust = static_cast<float>(size) / static_cast<float>(patches);
  const auto silent = static_cast<size_t>(std::ranges::count(order, 0.0F, energyOf));
  const float typical = energyOf(order[(silent + size) / 2]);
  for (size_t row = 0; row < size; ++row) {
    float& energy = factor.matrix[row][row];
    energy += (kLeastDamping + kOwnDamping * distrust) * energy + distrust * typical;
  }
  if (!factor.matrix.factorize()) return std::nullopt;
  return factor;
}

/// Some filters' weights at a submatrix's positions. Each filter has a lane, and each eight make a panel.
class FilterPanels {
 public:
  FilterPanels(const GramMatrix& factor, size_t filters, bool isBounded)
      : factor_(factor),
        panels_(divideRoundingUp(filters, kLanes)),
        weights_(panels_ * factor.size()),
        scales_(weights_.size(), Lanes{} + 1),
        errors_(weights_.size()),
        lowest_(isBounded ? weights_.size() : 0),
        highest_(lowest_.size()) {}

  void set(size_t filter, size_t row, float weight, float scale) {
    weights_[indexOf(filter, row)][filter % kLanes] = weight;
    scales_[indexOf(filter, row)][filter % kLanes] = scale;
  }
  void bound(size_t filter, size_t row, float lowest, float highest) {
    lowest_[indexOf(filter, row)][filter % kLanes] = lowest;
    highest_[indexOf(filter, row)][filter % kLanes] = highest;
  }
  float weight(size_t filter, size_t row) const { return weights_[indexOf(filter, row)][filter % kLanes]; }

  void round(Levels levels) {
    for (size_t end = factor_.size(); end > 0;) {
      const size_t first = end - std::min(kBlockRows, end);
      for (size_t panel = 0; panel < panels_; ++panel) roundBlock(panel, first, end, levels);
      end = first;
    }
  }

 private:
  size_t indexOf(size_t filter, size_t row) const { return filter / kLanes * factor_.size() + row; }

  void roundBlock(size_t panel, size_t first, size_t end, Levels levels) {
    const size_t size = factor_.size();
    Lanes* const weights = &weights_[panel * size];
    const Lanes* const scales = &scales_[panel * size];
    Lanes* const errors = &errors_[panel * size];
    Lanes carried[kBlockRows] = {};
    if (end < size) {
      kernels::multiply({end - first, kLanes, size - end, factor_[first] + end, size, errors + end}, {carried, kLanes});
    }
    for (size_t row = end; row-- > first;) {
      const Lanes aim = weights[row] - carried[row - first] / factor_[row][row];
      Lanes level = levels.nearest(aim / scales[row]);
      if (!lowest_.empty()) {
        const size_t index = panel * size + row;
        level = level < lowest_[index] ? lowest_[index] : highest_[index] < level ? highest_[index] : level;
      }
      const Lanes rounded = level * scales[row];
      const Lanes error = errors[row] = rounded - weights[row];
      weights[row] = rounded;
      for (size_t above = first; above < row; ++above) carried[above - first] += factor_[above][row] * error;
    }
  }

  const GramMatrix& factor_;
  size_t panels_;
  std::vector<Lanes> weights_;
  std::vector<Lanes> scales_;
  std::vector<Lanes> errors_;
  std::vector<Lanes> lowest_;
  std::vector<Lanes> highest_;
};

}  // namespace

Floats Compensation::importance(const WeightShape& shape) const {
  if (shape.groups > 1) return {};
  Floats importance(shape.size());
  for (const auto& [group, positions, factor] : factors_) {
    for (size_t row = 0; row < factor.size(); ++row) importance[positions[row]] = factor[row][row] * factor[row][row];
  }
  return importance;
}

void Compensation::round(std::span<float> weights, const WeightShape& shape, const ElementType& type,
                         const LevelBounds* bounds) const {
  const Floats& scales = type.quantization()->scales;
  const size_t weightsPerScale = weights.size() / scales.size();
  const size_t filtersPerGroup = shape.isDepthwise() ? shape.outputs : shape.outputs / shape.groups;
  for (const Submatrix& factor : factors_) {
    for (size_t done = 0; done < filtersPerGroup; done += kFiltersAtOnce) {
      const size_t filters = std::min(kFiltersAtOnce, filtersPerGroup - done);
      const auto forEachWeight = [&](auto visit) {
        for (size_t filter = 0; filter < filters; ++filter) {
          const size_t start = (factor.group * filtersPerGroup + done + filter) * shape.size();
          for (size_t row = 0; row < factor.positions.size(); ++row) visit(filter, row, start + factor.positions[row]);
        }
      };
      FilterPanels panels(factor.matrix, filters, bounds != nullptr);
      forEachWeight([&](size_t filter, size_t row, size_t index) {
        panels.set(filter, row, weights[index], scales[index / weightsPerScale]);
        if (bounds != nullptr) panels.bound(filter, row, bounds->lowest[index], bounds->highest[index]);
      });
      panels.round(levelsOf(type.storage()));
      forEachWeight([&](size_t filter, size_t row, size_t index) { weights[index] = panels.weight(filter, row); });
    }
  }
}

void Correlations::amplify(const WeightShape& shape, const Floats& gains) {
  if (shape.isDepthwise()) return;
  for (auto& [group, positions, matrix] : submatrices) {
    Floats own;
    for (const size_t position : positions) own.push_back(gains[group * shape.depth + position % shape.depth]);
    for (size_t row = 0; row < matrix.size(); ++row) {
      for (size_t column = row; column < matrix.size(); ++column) matrix[row][column] *= own[row] * own[column];
    }
  }
}

Compensation Correlations::factorize() && {
  std::vector<Submatrix> factors;
  for (; !submatrices.empty(); submatrices.pop_back()) {
    if (std::optional<Submatrix> factor = factorOf(submatrices.back(), patches)) factors.push_back(std::move(*factor));
  }
  return Compensation(std::move(factors));
}

bool InputCorrelations::supports(const Layer& layer) {
  return layer.kind == Layer::Kind::Weighted && layer.hasInt8Kernel() && !layer.node->is(ops::ConvTranspose) &&
         WeightShape(layer).taps <= kMostTaps;
}

InputCorrelations::InputCorrelations(const Layer& layer, DType storage)
    : layer_(layer),
      shape_(layer),
      patchSize_(shape_.size() * shape_.groups),
      patchesPerSample_(shape_.isDepthwise() ? kDepthwisePositions : effortFor(storage).patchesPerSample) {
  const size_t mostChannels = std::max<size_t>(effortFor(storage).submatrixRows / shape_.taps, 1);
  const size_t width = divideRoundingUp(shape_.depth, divideRoundingUp(shape_.depth, mostChannels));
  for (size_t group = 0; group < (shape_.isDepthwise() ? 1 : shape_.groups); ++group) {
    for (size_t first = 0; first < shape_.depth; first += width) {
      std::vector<size_t> positions;
      for (size_t c = first; c < std::min(first + width, shape_.depth); ++c) {
        for (size_t tap = 0; tap < shape_.taps; ++tap) positions.push_back(tap * shape_.depth + c);
      }
      sums_.submatrices.push_back({group, positions, GramMatrix(positions.size())});
    }
  }
}

void InputCorrelations::gather(const TensorView& input, size_t centre, float* patch) const {
  const size_t channels = shape_.depth * shape_.groups;
  const Shape& kernel = layer_.weights().shape();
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
    const float* const from = input.data<float>() + (inside ? static_cast<size_t>(row) * channels : 0);
    for (size_t c = 0; c < channels; ++c) patch[c * shape_.taps + tap] = inside ? from[c] : 0;
  }
}

void InputCorrelations::add(const TensorView& input) {
  const size_t rows = input.count() / (shape_.depth * shape_.groups);
  const size_t count = std::min(patchesPerSample_, rows);
  const size_t start = pending_.size();
  pending_.resize(start + count * patchSize_);
  for (size_t i = 0; i < count; ++i) {
    // One from each of `count` equal stretches, so that no row is taken twice.
    const auto edge = [&](size_t stretch) { return static_cast<int64_t>(uint64_t{stretch} * rows / count); };
    gather(input, static_cast<size_t>(random_.integer(edge(i), edge(i + 1) - 1)), &pending_[start + i * patchSize_]);
  }
  if (shape_.isDepthwise() || pending_.size() >= kPatchesPerProduct * patchSize_) addPending();
}

void InputCorrelations::addPending() {
  const Floats patches = std::exchange(pending_, {});
  if (patches.empty()) return;
  const size_t stride = shape_.isDepthwise() ? shape_.taps : patchSize_;
  const size_t count = patches.size() / stride;
  size_t first = 0;
  for (Submatrix& submatrix : sums_.submatrices) {
    submatrix.matrix.add(&patches[first], stride, count);
    first += submatrix.matrix.size();
  }
  sums_.patches += count;
}

Correlations InputCorrelations::finish() {
  addPending();
  return std::move(sums_);
}

}  // namespace netfold::quant
