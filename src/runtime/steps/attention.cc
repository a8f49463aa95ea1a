// Attention takes a few queries at a time, so that their scores never leave the cache.
#include <algorithm>
#include <cmath>

#include "ops/heads.h"
#include "ops/matrix.h"
#include "runtime/kernels/few_rows.h"
#include "runtime/kernels/gemm.h"
#include "runtime/kernels/rows.h"
#include "runtime/steps/broadcast.h"
#include "runtime/steps/matrices.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;

/// Turns a query's scores into weights that are yet to be divided by their sum, and gives that sum.
float weightsOf(float* scores, size_t count, float scale, const float* mask, bool zeroNanRows) {
  // A query that sees no key has a result of zeros.
  if (count == 0) return 1;
  const float sum = kernels::softmaxNumerators(scores, scale, mask, scores, count);
  if (!zeroNanRows || !std::isnan(sum)) return sum;
  std::fill_n(scores, count, 0.0F);
  return 1;
}

/// The two products of attention, for heads of one size.
class HeadProducts {
 public:
  struct Sizes {
    size_t heads;
    /// Of each head.
    size_t queries;
    size_t mostKeys;
    size_t depth;
    size_t width;
  };
  struct Head {
    const float* queries;
    const float* keys;
    const float* values;
    size_t length;
  };

  explicit HeadProducts(const ThreadPool& pool) : tiling_(pool) {}

  /// Gives the size of the workspace.
  size_t plan(const Sizes& sizes) {
    constexpr size_t kFewQueries = 8;
    sizes_ = sizes;
    packs_ = sizes.queries > kFewQueries || sizes.depth % 4 != 0 || sizes.width % 4 != 0;
    tiling_.plan({.rows = sizes.queries,
                  .columns = 1,
                  .depth = sizes.mostKeys * (sizes.depth + sizes.width),
                  .mostRows = kMostQueries,
                  .fewestRows = 16,
                  .batch = sizes.heads});
    invariant(tiling_.blockRows() <= kMostQueries, "a piece has no more queries than were asked for");
    const uint64_t stride = roundUp(sizes.mostKeys, kPanel);
    WorkspaceLayout scratch;
    scratch.add<float>(stride * tiling_.blockRows());
    maskOffset_ = scratch.add<float>(sizes.mostKeys);
    keysOffset_ = scratch.add<float>(packs_ ? stride * sizes.depth : 0);
    valuesOffset_ = scratch.add<float>(packs_ ? uint64_t{roundUp(sizes.width, kPanel)} * sizes.mostKeys : 0);
    return tiling_.reserve(scratch);
  }

  template <class Work>
  void forEachPiece(uint8_t* workspace, const Work& work) {
    tiling_.forEachPiece(workspace, work);
  }

  /// Attends with the piece's queries to the first `seen` keys, of which there are some. `weigh(row, scores, mask)`
  /// does as `weightsOf` does, and has `mask` for its own use.
  template <class Weigh>
  void attend(const Tiling::Piece& piece, const Head& head, size_t seen, const TensorView& y,
              const Weigh& weigh) const {
    const size_t firstRow = piece.batch * sizes_.queries + piece.firstRow;
    auto* scores = arrayAt<float>(piece.scratch, 0);
    const size_t stride = roundUp(seen, kPanel);
    if (packs_ && !piece.hadSameBatch) pack(head, piece.scratch);
    const float* queries = head.queries + piece.firstRow * sizes_.depth;
    if (packs_) {
      kernels::multiply({piece.rows, stride, sizes_.depth, queries, sizes_.depth, piece.scratch + keysOffset_},
                        {scores, stride});
    } else {
      kernels::multiplyByTransposed(queries, piece.rows, {head.keys, seen, sizes_.depth}, scores, stride);
    }
    float factors[kMostQueries];
    for (size_t row = 0; row < piece.rows; ++row) {
      factors[row] = 1 / weigh(firstRow + row, scores + row * stride, arrayAt<float>(piece.scratch, maskOffset_));
    }
    float* result = y.data<float>() + firstRow * sizes_.width;
    addUpValues(piece, head, seen, result);
    // A result has far fewer elements to divide than its weights have.
    for (size_t row = 0; row < piece.rows; ++row) {
      for (float& element : std::span(result + row * sizes_.width, sizes_.width)) element *= factors[row];
    }
  }

  size_t queryElements() const { return sizes_.queries * sizes_.depth; }

 private:
  /// In one piece: whole tiles of either height.
  static constexpr size_t kMostQueries = 36;

  void addUpValues(const Tiling::Piece& piece, const Head& head, size_t seen, float* result) const {
    const auto* weights = arrayAt<float>(piece.scratch, 0);
    const size_t stride = roundUp(seen, kPanel);
    if (!packs_)
      return kernels::multiplyByStreamed(weights, piece.rows, stride, {head.values, seen, sizes_.width}, result);
    // A product takes its panels to be as deep as it is, so one that stops short takes them one by one.
    const size_t pitch = seen == head.length ? sizes_.width : kPanel;
    for (size_t column = 0; column < sizes_.width; column += pitch) {
      const float* panels = arrayAt<float>(piece.scratch, valuesOffset_) + column * head.length;
      kernels::multiply({piece.rows, std::min(pitch, sizes_.width - column), seen, weights, stride, panels},
                        {result + column, sizes_.width});
    }
  }

  void pack(const Head& head, uint8_t* scratch) const {
    kernels::packTransposed(head.keys, sizes_.depth, head.length, sizes_.depth, scratch + keysOffset_);
    kernels::pack(head.values, sizes_.width, sizes_.width, head.length, arrayAt<float>(scratch, valuesOffset_));
  }

  Tiling tiling_;
  Sizes sizes_{};
  bool packs_ = false;
  size_t maskOffset_ = 0;
  size_t keysOffset_ = 0;
  size_t valuesOffset_ = 0;
};

class AttentionStep final : public Step {
 public:
  AttentionStep(const Node& node, const ThreadPool& pool)
      : attrs_(node.op.attrs(ops::Attention)), hasMask_(node.has(3)), products_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    if (operands[1].count() == 0) return std::nullopt;
    queries_ = Matrices(operands[0].shape);
    keys_ = Matrices(operands[1].shape);
    values_ = Matrices(operands[2].shape);
    const Matrices y(results[0].shape);
    // A mask that widens the queries or the keys is left to the reference kernel.
    if (queries_.rows != y.rows || keys_.rows != values_.rows) return std::nullopt;
    queryBatch_ = {queries_.batch, y.batch};
    keyBatch_ = {keys_.batch, y.batch};
    valueBatch_ = {values_.batch, y.batch};
    Shape scores = results[0].shape;
    scores[scores.rank() - 1] = static_cast<int64_t>(keys_.rows);
    if (uint64_t{keys_.rows} * y.rows * y.batch.count() > SIZE_MAX) return std::nullopt;
    if (hasMask_) mask_ = {operands[3].shape, scores};
    return products_.plan({y.batch.count(), y.rows, keys_.rows, keys_.columns, y.columns});
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    const size_t length = keys_.rows;
    products_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      const HeadProducts::Head head{queries_.at(operands[0], queryBatch_.offsetOf(piece.batch)),
                                    keys_.at(operands[1], keyBatch_.offsetOf(piece.batch)),
                                    values_.at(operands[2], valueBatch_.offsetOf(piece.batch)), length};
      products_.attend(piece, head, length, results[0], [&](size_t row, float* scores, float* mask) {
        if (hasMask_) mask_.gather(operands[3].data<float>(), row * length, length, mask);
        return weightsOf(scores, length, attrs_.scale, hasMask_ ? mask : nullptr, attrs_.zeroNanRows);
      });
    });
  }

 private:
  ops::AttentionAttrs attrs_;
  bool hasMask_;
  HeadProducts products_;
  Matrices queries_;
  Matrices keys_;
  Matrices values_;
  Broadcast queryBatch_;
  Broadcast keyBatch_;
  Broadcast valueBatch_;
  Broadcast mask_;
};

using namespace ops::cached;

/// The query heads that share keys go together, as so many more queries.
///
/// The present keys and values may have room for more positions than they hold, and may be the past itself, which then
/// stays where it is. So the length of the past, and of the mask, may change between runs without a reshape.
class CachedAttentionStep final : public Step {
 public:
  CachedAttentionStep(const Node& node, const ThreadPool& pool)
      : attrs_(node.op.attrs(ops::CachedAttention)), products_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    const Matrices keys(results[1].shape);
    const Matrices y(results[0].shape);
    sharedHeads_ = static_cast<size_t>(keys.batch[1]);
    count_ = y.rows;
    if (results[0].count() == 0) return 0;
    if (operands.size() > kMask) {
      const Shape& mask = operands[kMask].shape;
      maskRows_ = {Shape(std::span(mask.begin(), std::max<size_t>(mask.rank(), 1) - 1)),
                   Shape(std::span(results[0].shape.begin(), 3))};
    }
    const size_t heads = keys.batch.count();
    return products_.plan({heads, y.batch.count() / heads * count_, keys.rows, keys.columns, y.columns});
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    const auto length = static_cast<size_t>(presentLength(operands));
    for (size_t sample = 0; sample < static_cast<size_t>(results[0].shape[0]); ++sample) {
      const size_t kept = Placement(attrs_, operands, sample).kept();
      for (size_t i = 0; i < 2; ++i) {
        append(operands[kPastKeys + i], operands[kKeys + i], results[1 + i], sample, kept, length);
      }
    }
    if (length == 0) std::fill_n(results[0].data<float>(), results[0].count(), 0.0F);
    if (length == 0 || results[0].count() == 0) return;
    products_.forEachPiece(workspace, [&](const Tiling::Piece& piece) { attend(piece, operands, results); });
  }

 private:
  void append(const TensorView& past, const TensorView& now, const TensorView& present, size_t sample, size_t kept,
              size_t length) const {
    const Matrices from(past.shape);
    const Matrices added(now.shape);
    const Matrices to(present.shape);
    for (size_t head = sample * sharedHeads_; head < (sample + 1) * sharedHeads_; ++head) {
      if (past.bytes != present.bytes) std::copy_n(from.at(past, head), kept * to.columns, to.at(present, head));
      float* end = std::copy_n(added.at(now, head), added.rows * to.columns, to.at(present, head, kept));
      std::fill(end, to.at(present, head, length), 0.0F);
    }
  }

  void attend(const Tiling::Piece& piece, Views operands, Views results) const {
    const Placement placement(attrs_, operands, piece.batch / sharedHeads_);
    const HeadProducts::Head head{operands[kQueries].data<float>() + piece.batch * products_.queryElements(),
                                  Matrices(results[1].shape).at(results[1], piece.batch),
                                  Matrices(results[2].shape).at(results[2], piece.batch), placement.endKey(count_ - 1)};
    const size_t seen = placement.endKey(std::min(piece.firstRow % count_ + piece.rows, count_) - 1);
    products_.attend(piece, head, seen, results[0], [&](size_t row, float* scores, float* spread) {
      const size_t first = placement.firstKey(row % count_);
      const size_t end = placement.endKey(row % count_);
      std::fill_n(scores, first, 0.0F);
      std::fill(scores + end, scores + seen, 0.0F);
      return weigh(scores + first, end - first, maskOf(operands, row, first, end, spread));
    });
  }

  /// What is added to a query's scores from `first` on. Null for nothing.
  const float* maskOf(Views operands, size_t row, size_t first, size_t end, float* spread) const {
    if (operands.size() <= kMask) return nullptr;
    const Shape& shape = operands[kMask].shape;
    const size_t length = shape.rank() == 0 ? 1 : static_cast<size_t>(shape.back());
    const float* mask = operands[kMask].data<float>() + maskRows_.offsetOf(row) * length;
    if (length != 1) return mask + first;
    if (*mask == 0) return nullptr;
    std::fill_n(spread, end - first, *mask);
    return spread;
  }

  float weigh(float* scores, size_t count, const float* mask) const {
    const float cap = attrs_.softcap;
    if (cap > 0)
      std::transform(scores, scores + count, scores, [&](float s) { return std::tanh(s * attrs_.scale / cap); });
    return weightsOf(scores, count, cap > 0 ? cap : attrs_.scale, mask, attrs_.zeroNanRows);
  }

  ops::CachedAttentionAttrs attrs_;
  HeadProducts products_;
  size_t sharedHeads_ = 0;
  /// Of the queries of one head.
  size_t count_ = 0;
  Broadcast maskRows_;
};

}  // namespace

StepPointer makeAttentionStep(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<AttentionStep>(node, engine.pool) : nullptr;
}

StepPointer makeCachedAttentionStep(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<CachedAttentionStep>(node, engine.pool) : nullptr;
}

}  // namespace netfold::runtime
