#include "runtime/steps/filter_product.h"

#include "runtime/steps/panels.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {

using kernels::kPanel;

FilterProduct::FilterProduct(const Filter& filter, Arithmetic arithmetic)
    : geometry(filter.geometry),
      arithmetic_(std::move(arithmetic)),
      groups_(filter.groups),
      groupInputs_(filter.groupInputs),
      groupOutputs_(filter.groupOutputs),
      depth_(filter.depth()) {}

void FilterProduct::reserve(size_t rows, WorkspaceLayout& scratch) {
  reserveRows(rows, scratch);
  if (!epilogue.rounds()) return;
  constexpr size_t kCachedFloats = 16 << 10;
  unroundedColumns_ = std::min(groupOutputs_, roundUp(divideRoundingUp(kCachedFloats, rows), Tiling::kColumnMultiple));
  unroundedOffset_ = scratch.add<float>(uint64_t{rows} * unroundedColumns_);
}

void FilterProduct::compute(const Block& block, kernels::Columns columns, uint8_t* y, size_t first,
                            Views operands) const {
  const bool rounds = epilogue.rounds();
  const size_t pitch = rounds ? unroundedColumns_ : columns.count;
  for (size_t done = 0; done < columns.count; done += pitch) {
    const kernels::Columns part{columns.first + done, std::min(pitch, columns.count - done)};
    const size_t channel = block.group * groupOutputs_ + part.first;
    const Epilogue::Rows result{y + channel * resultSize(), outputs()};
    const Epilogue::Rows values = rounds ? Epilogue::Rows{block.scratch + unroundedOffset_, part.count} : result;
    multiply(block, part, arithmetic_.destination(values.data, values.stride, channel));
    epilogue.applyToRows(values, result, first + channel, block.rows, part.count, operands);
  }
}

/// Each block of rows reads all the weights, so the further out in the caches those lie, the more rows it has.
FilterProduct::RowLimits FilterProduct::rowLimitsFor(size_t rowBytes, size_t weightBytes) const {
  constexpr size_t kSmallWeights = 64 << 10;
  constexpr size_t kLargeWeights = 1 << 20;
  constexpr size_t kRowsForLargeWeights = 128;
  const size_t resultBytes = epilogue.empty() ? 0 : std::min(groupOutputs_, rowBytes) * sizeof(float);
  const size_t cachedRows = (weightBytes <= kSmallWeights ? 24 << 10 : 256 << 10) / (rowBytes + resultBytes);
  return {.most = weightBytes < kLargeWeights ? cachedRows : std::max(cachedRows, kRowsForLargeWeights), .fewest = 32};
}

void FilterProduct::reserveFloats(size_t rows, WorkspaceLayout& scratch) {
  if (!geometry.isPointwise()) floatsOffset_ = scratch.add<float>(uint64_t{rows} * depth_);
}

void FilterProduct::loadFloats(const Block& block) const {
  if (geometry.isPointwise()) return;
  kernels::gather(patchesOf(block, depth_), channelsOf<float>(block), arrayAt<float>(block.scratch, floatsOffset_));
}

kernels::Product FilterProduct::floatProductOf(const Block& block, size_t columns, const void* panels) const {
  if (!geometry.isPointwise()) return {block.rows, columns, depth_, block.scratch + floatsOffset_, depth_, panels};
  return {block.rows, columns, depth_, channelsOf<float>(block) + block.firstRow * inputs(), inputs(), panels};
}

namespace {

class FloatProduct final : public FilterProduct {
 public:
  FloatProduct(Engine& engine, const Filter& filter, bool isExpendable)
      : FilterProduct(filter, Arithmetic::onFloats(filter)),
        panels_(engine.weights.share(
            panelsOf(filter.weights.buffer(), {groups(), groupOutputs(), depth()}, isExpendable))) {}

  RowLimits rowLimits() const override { return rowLimitsFor(depth() * sizeof(float), panels_.size()); }
  void load(const Block& block) const override { loadFloats(block); }

 private:
  void reserveRows(size_t rows, WorkspaceLayout& scratch) override { reserveFloats(rows, scratch); }

  void multiply(const Block& block, kernels::Columns columns, kernels::Destination destination) const override {
    const size_t column = block.group * roundUp(groupOutputs(), kPanel) + columns.first;
    kernels::Product product = floatProductOf(block, columns.count, panels_.data() + column * depth() * sizeof(float));
    product.streamedEnd = panels_.data() + panels_.size();
    kernels::multiply(product, destination);
  }

  Buffer panels_;
};

}  // namespace

ProductPointer makeFloatProduct(Engine& engine, const Filter& filter, bool isExpendable) {
  return std::make_unique<FloatProduct>(engine, filter, isExpendable);
}

}  // namespace netfold::runtime
