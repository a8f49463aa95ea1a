#include "ops/roi_align.h"

#include <cmath>

#include "ops/define.h"
#include "ops/float_rows.h"

namespace netfold::ops {
namespace {

/// These limits on the samples along one axis of a bin bound the work that an attribute or a wild box can ask for.
constexpr int64_t kMostGivenSamples = 256;
constexpr float kMostSamples = 16384;

void inferRoiAlign(const RoiAlignAttrs& attrs, ShapeContext& context) {
  context.expectFloats(0, 2);
  context.expectIndices(2, "the image numbers");
  const Dims x = context.dimsOfRank(0, 4, "the input");
  const Dims boxes = context.dimsOfRank(1, 2, "the boxes");
  unify(boxes[1], 4, "the number of a box's coordinates and 4");
  const Dim count =
      unify(boxes[0], context.dimsOfRank(2, 1, "the image numbers")[0], "the numbers of boxes and images");
  if (x[1] == 0 || x[2] == 0) reject("cannot sample the empty ", x);
  if (attrs.height < 1 || attrs.width < 1) reject("cannot pool to ", attrs.height, " by ", attrs.width);
  if (attrs.samples < 0 || attrs.samples > kMostGivenSamples) {
    reject("a bin takes from 0 to ", kMostGivenSamples, " samples along an axis, not ", attrs.samples);
  }
  context.addResult(DType::Float32, Dims{count, attrs.height, attrs.width, x[3]});
}

struct Tap {
  size_t index;
  float weight;
};

/// The two pixels around a sample.
using Taps = std::array<Tap, 2>;

/// One axis of one box.
class BoxAxis {
 public:
  BoxAxis(const RoiAlignAttrs& attrs, float from, float to, int64_t bins, size_t size) : size_(size) {
    const float offset = attrs.halfPixel ? 0.5F : 0;
    start_ = from * attrs.scale - offset;
    const float length = to * attrs.scale - offset - start_;
    bin_ = (attrs.halfPixel ? length : std::max(length, 1.0F)) / static_cast<float>(bins);
    const float samples = attrs.samples > 0 ? static_cast<float>(attrs.samples) : std::ceil(bin_);
    if (!std::isfinite(length) || samples > kMostSamples) {
      fail(ErrorCode::InvalidInput, "a box reaches from ", from, " to ", to, ", which is too far to sample");
    }
    samples_ = static_cast<size_t>(std::max(samples, 0.0F));
  }

  size_t samples() const { return samples_; }

  /// Empty for a sample more than a pixel outside the image, which counts as zero.
  std::optional<Taps> tapsOf(size_t bin, size_t sample) const {
    const float position = start_ + static_cast<float>(bin) * bin_ +
                           (static_cast<float>(sample) + 0.5F) * bin_ / static_cast<float>(samples_);
    if (!(position >= -1 && position <= static_cast<float>(size_))) return std::nullopt;
    const float inside = std::max(position, 0.0F);
    const auto low = static_cast<size_t>(inside);
    if (low + 1 >= size_) return Taps{{{size_ - 1, 1}, {size_ - 1, 0}}};
    const float share = inside - static_cast<float>(low);
    return Taps{{{low, 1 - share}, {low + 1, share}}};
  }

 private:
  size_t size_;
  float start_;
  float bin_;
  size_t samples_;
};

struct Box {
  const Array& x;
  const float* image;
  BoxAxis rows;
  BoxAxis columns;

  /// Calls `visit(weight, pixel)` for the corners of a bin's samples. Tells whether all the samples are in the image.
  template <class Visit>
  bool forEachCorner(size_t row, size_t column, Visit visit) const {
    bool isInside = true;
    for (size_t i = 0; i < rows.samples(); ++i) {
      const std::optional<Taps> down = rows.tapsOf(row, i);
      isInside = isInside && down;
      if (!down) continue;
      for (size_t j = 0; j < columns.samples(); ++j) {
        const std::optional<Taps> across = columns.tapsOf(column, j);
        isInside = isInside && across;
        if (!across) continue;
        for (size_t corner = 0; corner < 4; ++corner) {
          const Tap& vertical = (*down)[corner / 2];
          const Tap& horizontal = (*across)[corner % 2];
          visit(vertical.weight * horizontal.weight,
                image + (vertical.index * x.size(2) + horizontal.index) * x.lastSize());
        }
      }
    }
    return isInside;
  }

  /// Writes one bin to `y`, which starts as zeros.
  void pool(size_t row, size_t column, bool takesMax, float* y) const {
    const std::span channels(y, x.lastSize());
    const auto samples = static_cast<float>(rows.samples() * columns.samples());
    if (samples == 0) return;
    if (!takesMax) {
      forEachCorner(row, column, [&](float weight, const float* pixel) { addScaled(weight, pixel, y, x.lastSize()); });
      for (float& sum : channels) sum /= samples;
      return;
    }
    std::fill(channels.begin(), channels.end(), -Clamp::kInfinity);
    const bool isInside = forEachCorner(row, column, [&](float weight, const float* pixel) {
      for (float& largest : channels) largest = std::max(largest, weight * *pixel++);
    });
    if (isInside) return;
    for (float& largest : channels) largest = std::max(largest, 0.0F);
  }
};

void runRoiAlign(const RoiAlignAttrs& attrs, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result();
  fillWithBias(y, nullptr);
  float* bin = y.floats();
  for (size_t index = 0; index < y.size(0); ++index) {
    const int64_t image = context.operand(2).integer(index);
    if (image < 0 || image >= x.shape[0]) {
      fail(ErrorCode::InvalidInput, "a box is in image ", image, ", but the batch has ", x.shape[0]);
    }
    const float* corners = context.operand(1).floats() + 4 * index;
    const Box box{x,
                  x.floats() + static_cast<size_t>(image) * (x.count / x.size(0)),
                  {attrs, corners[1], corners[3], attrs.height, x.size(1)},
                  {attrs, corners[0], corners[2], attrs.width, x.size(2)}};
    for (size_t row = 0; row < y.size(1); ++row) {
      for (size_t column = 0; column < y.size(2); ++column, bin += y.lastSize()) {
        box.pool(row, column, attrs.takesMax, bin);
      }
    }
  }
}

}  // namespace

constinit const OpKind<RoiAlignAttrs> RoiAlign = define<RoiAlignAttrs, inferRoiAlign, runRoiAlign>("RoiAlign", {3});

}  // namespace netfold::ops
