#include <algorithm>
#include <cmath>

#include "ops/normalization.h"
#include "runtime/kernels/columns.h"
#include "runtime/steps/layout.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

/// Reads the operand twice: for the moments of each channel in each band of pixels, and then to normalize it.
class GroupNormStep final : public Step {
 public:
  GroupNormStep(const Node& node, const ThreadPool& pool)
      : attrs_(node.op.attrs(ops::GroupNormalization)), pool_(pool) {}

  Workspace reshape(Views operands, Views) override {
    const Shape& shape = operands[0].shape;
    samples_ = static_cast<size_t>(shape[0]);
    pixels_ = shape.count(1, shape.rank() - 1);
    channels_ = static_cast<size_t>(shape.back());
    pitch_ = roundUp<size_t>(channels_, 4);
    bands_ = divideRoundingUp(pixels_, kBand);
    WorkspaceLayout layout;
    layout.add<float>(uint64_t{samples_} * (bands_ + 1) * 2 * pitch_);
    return layout.size();
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    const auto* x = operands[0].data<const float>();
    lists_ = arrayAt<float>(workspace, 0);
    forEachBand([&](size_t sample, size_t band) {
      float* sums = listsOf(sample, band);
      kernels::sumDeviations(x + startOf(sample, band), pixelsIn(band), channels_, sums, sums + pitch_);
    });
    const auto groups = static_cast<size_t>(attrs_.groups);
    const size_t width = channels_ / groups;
    pool_.forRows(samples_ * groups, bands_ * width, [&](size_t first, size_t count, size_t) {
      for (size_t i = first; i < first + count; ++i) mergeGroup(operands, i / groups, i % groups * width, width);
    });
    forEachBand([&](size_t sample, size_t band) {
      const float* means = listsOf(sample, bands_);
      const size_t start = startOf(sample, band);
      kernels::normalizeColumns({means, means + pitch_, operands[2].data<float>()}, x + start,
                                results[0].data<float>() + start, pixelsIn(band), channels_);
    });
  }

 private:
  /// So few terms lose next to nothing in a sum of floats.
  static constexpr size_t kBand = 32;

  size_t startOf(size_t sample, size_t band) const { return (sample * pixels_ + band * kBand) * channels_; }
  size_t pixelsIn(size_t band) const { return std::min(kBand, pixels_ - band * kBand); }
  /// A band's sums, and then its squares. After the last band come the sample's means, and then its factors.
  float* listsOf(size_t sample, size_t band) const { return lists_ + (sample * (bands_ + 1) + band) * 2 * pitch_; }

  template <class Work>
  void forEachBand(const Work& work) const {
    pool_.forRows(samples_ * bands_, pixelsIn(0) * channels_, [&](size_t first, size_t count, size_t) {
      for (size_t i = first; i < first + count; ++i) work(i / bands_, i % bands_);
    });
  }

  /// Moves each band's sums to the group's first element, in doubles.
  void mergeGroup(Views operands, size_t sample, size_t first, size_t width) const {
    const auto* x = operands[0].data<const float>();
    const double origin = x[startOf(sample, 0) + first];
    double sum = 0;
    double squares = 0;
    for (size_t band = 0; band < bands_; ++band) {
      const float* lists = listsOf(sample, band);
      for (size_t c = first; c < first + width; ++c) {
        const double shift = x[startOf(sample, band) + c] - origin;
        const double shifted = lists[c] + shift * static_cast<double>(pixelsIn(band));
        sum += shifted;
        squares += lists[pitch_ + c] + shift * (lists[c] + shifted);
      }
    }
    const auto count = static_cast<double>(pixels_ * width);
    const double variance = std::max((squares - sum * sum / count) / count, 0.0);
    const double factor = 1 / std::sqrt(variance + attrs_.epsilon);
    float* means = listsOf(sample, bands_);
    for (size_t c = first; c < first + width; ++c) {
      means[c] = static_cast<float>(origin + sum / count);
      means[pitch_ + c] = static_cast<float>(factor * operands[1].data<float>()[c]);
    }
  }

  ops::GroupNormAttrs attrs_;
  const ThreadPool& pool_;
  size_t samples_ = 0;
  size_t pixels_ = 0;
  size_t channels_ = 0;
  size_t pitch_ = 0;
  size_t bands_ = 0;
  float* lists_ = nullptr;
};

}  // namespace

StepPointer makeGroupNormStep(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<GroupNormStep>(node, engine.pool) : nullptr;
}

}  // namespace netfold::runtime
