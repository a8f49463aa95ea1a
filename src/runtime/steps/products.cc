// Matrix products whose right operand changes from run to run, and so is packed in each.
#include <algorithm>
#include <cmath>

#include "ops/matrix.h"
#include "runtime/kernels/gemm.h"
#include "runtime/kernels/rows.h"
#include "runtime/steps/broadcast.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;

/// The last two axes of a tensor, and those before them.
struct Matrices {
  Matrices() = default;
  explicit Matrices(const Shape& shape)
      : batch(std::span(shape.begin(), shape.rank() - 2)),
        rows(static_cast<size_t>(shape[shape.rank() - 2])),
        columns(static_cast<size_t>(shape.back())) {}

  float* at(const TensorView& tensor, size_t matrix, size_t row = 0) const {
    return tensor.data<float>() + (matrix * rows + row) * columns;
  }

  Shape batch;
  size_t rows = 0;
  size_t columns = 0;
};

class MatMulStep final : public Step {
 public:
  explicit MatMulStep(const ThreadPool& pool) : tiling_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    if (operands[0].shape.rank() < 2 || operands[1].shape.rank() < 2 || operands[0].count() == 0) return std::nullopt;
    a_ = Matrices(operands[0].shape);
    b_ = Matrices(operands[1].shape);
    y_ = Matrices(results[0].shape);
    aBatch_ = {a_.batch, y_.batch};
    bBatch_ = {b_.batch, y_.batch};
    constexpr size_t kCachedWords = 64 << 10;
    tiling_.plan({.rows = y_.rows,
                  .columns = y_.columns,
                  .depth = b_.rows,
                  .mostRows = kCachedWords / b_.rows,
                  .fewestRows = 32,
                  .batch = y_.batch.count()});
    WorkspaceLayout scratch;
    scratch.add<float>(uint64_t{roundUp(b_.columns, kPanel)} * b_.rows);
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      auto* panels = arrayAt<float>(piece.scratch, 0);
      if (!piece.hadSameBatch) {
        kernels::pack(b_.at(operands[1], bBatch_.offsetOf(piece.batch)), b_.columns, b_.columns, b_.rows, panels);
      }
      kernels::multiply(
          {piece.rows, piece.columns, b_.rows, a_.at(operands[0], aBatch_.offsetOf(piece.batch), piece.firstRow),
           a_.columns, panels + piece.firstColumn * b_.rows},
          {y_.at(results[0], piece.batch, piece.firstRow) + piece.firstColumn, y_.columns});
    });
  }

 private:
  Tiling tiling_;
  Matrices a_;
  Matrices b_;
  Matrices y_;
  Broadcast aBatch_;
  Broadcast bBatch_;
};

/// Takes a few queries at a time, so that their scores never leave the cache.
class AttentionStep final : public Step {
 public:
  AttentionStep(const Node& node, const ThreadPool& pool)
      : attrs_(node.op.attrs(ops::Attention)), hasMask_(node.has(3)), tiling_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    if (operands[1].count() == 0) return std::nullopt;
    queries_ = Matrices(operands[0].shape);
    keys_ = Matrices(operands[1].shape);
    values_ = Matrices(operands[2].shape);
    y_ = Matrices(results[0].shape);
    // A mask that widens the queries or the keys is left to the reference kernel.
    if (queries_.rows != y_.rows || keys_.rows != values_.rows) return std::nullopt;
    queryBatch_ = {queries_.batch, y_.batch};
    keyBatch_ = {keys_.batch, y_.batch};
    valueBatch_ = {values_.batch, y_.batch};
    Shape scores = results[0].shape;
    scores[scores.rank() - 1] = static_cast<int64_t>(keys_.rows);
    if (uint64_t{keys_.rows} * y_.rows * y_.batch.count() > SIZE_MAX) return std::nullopt;
    if (hasMask_) mask_ = {operands[3].shape, scores};

    tiling_.plan({.rows = y_.rows,
                  .columns = 1,
                  .depth = keys_.rows * (keys_.columns + y_.columns),
                  .mostRows = 32,
                  .fewestRows = 16,
                  .batch = y_.batch.count()});
    scoreStride_ = roundUp(keys_.rows, kPanel);
    WorkspaceLayout scratch;
    scratch.add<float>(uint64_t{scoreStride_} * keys_.columns);
    valuesOffset_ = scratch.add<float>(uint64_t{roundUp(values_.columns, kPanel)} * values_.rows);
    scoresOffset_ = scratch.add<float>(uint64_t{scoreStride_} * tiling_.blockRows());
    maskOffset_ = scratch.add<float>(keys_.rows);
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      auto* keys = arrayAt<float>(piece.scratch, 0);
      auto* values = arrayAt<float>(piece.scratch, valuesOffset_);
      auto* scores = arrayAt<float>(piece.scratch, scoresOffset_);
      float* mask = hasMask_ ? arrayAt<float>(piece.scratch, maskOffset_) : nullptr;
      const size_t length = keys_.rows;
      const size_t depth = keys_.columns;
      if (!piece.hadSameBatch) {
        kernels::packTransposed(keys_.at(operands[1], keyBatch_.offsetOf(piece.batch)), depth, length, depth, keys);
        kernels::pack(values_.at(operands[2], valueBatch_.offsetOf(piece.batch)), y_.columns, y_.columns, length,
                      values);
      }
      const float* queries = queries_.at(operands[0], queryBatch_.offsetOf(piece.batch), piece.firstRow);
      kernels::multiply({piece.rows, scoreStride_, depth, queries, depth, keys}, {scores, scoreStride_});
      for (size_t row = 0; row < piece.rows; ++row) {
        const size_t query = piece.batch * y_.rows + piece.firstRow + row;
        if (hasMask_) mask_.gather(operands[3].data<float>(), query * length, length, mask);
        float* weights = scores + row * scoreStride_;
        kernels::softmax(weights, attrs_.scale, mask, weights, length);
        if (attrs_.zeroNanRows && std::isnan(weights[0])) std::fill_n(weights, length, 0.0F);
      }
      kernels::multiply({piece.rows, y_.columns, length, scores, scoreStride_, values},
                        {y_.at(results[0], piece.batch, piece.firstRow), y_.columns});
    });
  }

 private:
  ops::AttentionAttrs attrs_;
  bool hasMask_;
  Tiling tiling_;
  Matrices queries_;
  Matrices keys_;
  Matrices values_;
  Matrices y_;
  Broadcast queryBatch_;
  Broadcast keyBatch_;
  Broadcast valueBatch_;
  Broadcast mask_;
  size_t scoreStride_ = 0;
  size_t valuesOffset_ = 0;
  size_t scoresOffset_ = 0;
  size_t maskOffset_ = 0;
};

}  // namespace

StepPointer makeMatMulStep(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<MatMulStep>(engine.pool) : nullptr;
}

StepPointer makeAttentionStep(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<AttentionStep>(node, engine.pool) : nullptr;
}

}  // namespace netfold::runtime
