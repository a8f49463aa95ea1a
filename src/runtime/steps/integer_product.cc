// A filter in integer arithmetic. Its rows are multiplied as bytes where that can be done, and else as 16-bit integers.
// The sums are the same either way.
#include <atomic>

#include "runtime/kernels/byte_gemm.h"
#include "runtime/kernels/device.h"
#include "runtime/kernels/row_rounding.h"
#include "runtime/steps/filter_product.h"
#include "runtime/steps/panels.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::kLaneRun;
using kernels::kPanel;
using kernels::kWordSize;
using kernels::Widening;

/// Each filter's weights as distances from their zero point, in rows of `length`. Empty if one does not fit the type.
template <class Integer>
std::optional<Buffer> distancesOf(const Filter& filter, const ByteWeights& weights, size_t length) {
  Buffer rows = Buffer::allocate(checkedCast<size_t>(uint64_t{filter.outputs()} * length * sizeof(Integer)));
  std::vector<int16_t> distances(filter.depth());
  for (size_t output = 0; output < filter.outputs(); ++output) {
    weights.widen(output, distances.data());
    Integer* row = arrayAt<Integer>(rows.mutableData(), 0) + output * length;
    std::ranges::transform(distances, row, [](int16_t distance) { return static_cast<Integer>(distance); });
    if (!std::equal(distances.begin(), distances.end(), row)) return std::nullopt;
  }
  return rows;
}

class IntegerProduct final : public FilterProduct {
 public:
  IntegerProduct(const Node& node, Engine& engine, const Filter& filter)
      : FilterProduct(filter, *Arithmetic::of(node, filter)),
        length_(roundUp(depth(), kernels::kByteDepthMultiple)),
        keepsSevenBits_(mayRoundToSevenBits(node)) {
    // So few weights may meet too few rows at a time to pay for widening them in every run.
    constexpr size_t kSmallWeights = 16 << 10;
    const bool isSmall = filter.weights.count() <= kSmallWeights && !engine.prefersMemory;
    const bool mayWindow = kernels::multipliesBytes() && (arithmetic().inputCoding() || keepsSevenBits_);
    const ByteWeights weights = *ByteWeights::of(filter);
    const auto pack = [&](const Buffer& rows, size_t weightSize, bool isExpendable) {
      const MatrixSizes sizes{groups(), groupOutputs(), length_ * weightSize / kWordSize};
      return engine.weights.share(panelsOf(rows, sizes, isExpendable));
    };
    const bool isStoredSo = weights.isSymmetric() && length_ == depth();
    std::optional<Buffer> bytes;
    if (mayWindow || !isSmall)
      bytes = isStoredSo ? filter.weights.buffer() : distancesOf<int8_t>(filter, weights, length_);
    if (isSmall || !bytes) widePanels_ = pack(*distancesOf<int16_t>(filter, weights, length_), 2, true);
    if (!bytes) return;
    bytePanels_ = pack(*bytes, 1, !isStoredSo || node.operands[1]->isExpendable);
    if (!mayWindow) return;
    columnSums_.resize(bytePanels_.size() / length_);
    const bool lanesFit = kernels::sumColumns({bytePanels_.data(), columnSums_.size(), length_}, columnSums_.data());
    widening_ = kernels::hasByteDotProduct() ? Widening::Fused : lanesFit ? Widening::EachRun : Widening::EachStep;
  }

  RowLimits rowLimits() const override {
    return rowLimitsFor(length_ * (triesWindow() ? 1 : 2),
                        bytePanels_.size() > 0 ? bytePanels_.size() : widePanels_.size());
  }

  void load(const Block& block) const override {
    // A layer whose rows had too many outliers probably has them again, and finding that out takes time.
    const int skipped = blocksToSkip_.load(std::memory_order_relaxed);
    isWindowed(block) = triesWindow() && skipped == 0 && putInWindow(block);
    if (isWindowed(block)) return;
    blocksToSkip_.store(skipped > 0 ? skipped - 1 : backOff(block), std::memory_order_relaxed);
    widenRows(block);
  }

 private:
  /// Patches are gathered so many at a time, and put in their window while they are in the cache.
  static constexpr size_t kGatheredRows = 16;

  /// How many blocks go untried after one that failed. The more work a block is, the less a try adds to it.
  int backOff(const Block& block) const {
    return static_cast<int>(std::min<size_t>(8192 / (block.rows * groupOutputs()), 15));
  }
  bool triesWindow() const { return !columnSums_.empty(); }
  bool& isWindowed(const Block& block) const { return *arrayAt<bool>(block.scratch, offsets_.isWindowed); }
  int16_t* wideRowsOf(const Block& block) const { return arrayAt<int16_t>(block.scratch, offsets_.wideRows); }
  float* rowScalesOf(const Block& block) const { return arrayAt<float>(block.scratch, offsets_.rowScales); }
  int32_t* windowStartsOf(const Block& block) const { return arrayAt<int32_t>(block.scratch, offsets_.windowStarts); }
  kernels::WindowedRows windowedRowsOf(const Block& block) const {
    return {depth(), block.scratch + offsets_.levels, arrayAt<kernels::Outlier>(block.scratch, offsets_.outliers),
            arrayAt<uint32_t>(block.scratch, offsets_.firstOutliers)};
  }
  /// So many columns' weights are widened at a time.
  size_t widenedColumns() const { return length_ > 512 ? kPanel : Tiling::kColumnMultiple; }

  void reserveRows(size_t rows, WorkspaceLayout& scratch) override {
    offsets_.isWindowed = scratch.add<bool>(1);
    offsets_.rowScales = scratch.add<float>(rows);
    offsets_.windowStarts = scratch.add<int32_t>(rows);
    offsets_.wideRows = scratch.add<int16_t>(uint64_t{rows} * length_);
    if (widePanels_.size() == 0) offsets_.widePanels = scratch.add<int16_t>(uint64_t{widenedColumns()} * length_);
    if (!triesWindow()) return;
    offsets_.levels = scratch.add<uint8_t>(uint64_t{roundUp(rows, kernels::kTileRows)} * roundUp(length_, kLaneRun));
    offsets_.outliers = scratch.add<kernels::Outlier>(kernels::WindowedRows{depth()}.allowanceOf(rows) +
                                                      std::min(rows, kernels::kTileRows) * depth());
    offsets_.firstOutliers = scratch.add<uint32_t>(rows + 1);
  }

  /// Of a float input.
  void roundRow(const Block& block, size_t row, int16_t* out) const {
    const float* x = channelsOf<float>(block) + (block.firstRow + row) * depth();
    const auto largest = static_cast<int32_t>(std::min<size_t>(INT16_MAX, INT32_MAX / (depth() * UINT8_MAX)));
    // Where the operands are 16 bits wide anyway, a row keeps as many bits as the sums have room for.
    const kernels::RoundedRow rounded = keepsSevenBits_
                                            ? kernels::roundRowToWindow(x, depth(), largest, out)
                                            : kernels::RoundedRow{kernels::roundRow(x, depth(), largest, out), 0};
    rowScalesOf(block)[row] = rounded.scale;
    windowStartsOf(block)[row] = rounded.windowStart;
  }

  /// False if the rows have too many outliers. Until they are widened, the memory for that serves as a temporary.
  bool putInWindow(const Block& block) const {
    const kernels::WindowedRows rows = windowedRowsOf(block);
    rows.firstOutliers[0] = 0;
    const std::optional<kernels::ByteCoding>& coding = arithmetic().inputCoding();
    if (!coding) {
      for (size_t row = 0; row < block.rows; ++row) {
        roundRow(block, row, wideRowsOf(block));
        if (!rows.put(row, wideRowsOf(block), windowStartsOf(block)[row])) return false;
      }
      return true;
    }
    const auto* x = channelsOf<uint8_t>(block);
    if (geometry.isPointwise()) return rows.put(0, block.rows, *coding, x + block.firstRow * inputs(), inputs());
    uint8_t* gathered = block.scratch + offsets_.wideRows;
    for (size_t row = 0; row < block.rows; row += kGatheredRows) {
      kernels::Patches patches = patchesOf(block, depth());
      patches.first += row;
      patches.count = std::min(kGatheredRows, block.rows - row);
      kernels::gather(patches, *coding, x, gathered);
      if (!rows.put(row, patches.count, *coding, gathered, depth())) return false;
    }
    return true;
  }

  void widenRows(const Block& block) const {
    int16_t* rows = wideRowsOf(block);
    const std::optional<kernels::ByteCoding>& coding = arithmetic().inputCoding();
    if (!coding) {
      for (size_t row = 0; row < block.rows; ++row) roundRow(block, row, rows + row * length_);
    } else if (geometry.isPointwise() && groups() == 1 && depth() == length_) {
      kernels::widenBytes(*coding, block.input + block.firstRow * length_, rows, block.rows * length_);
    } else {
      kernels::gather(patchesOf(block, length_), *coding, channelsOf<uint8_t>(block), rows);
    }
  }

  void multiply(const Block& block, kernels::Columns columns, kernels::Destination destination) const override {
    const std::optional<kernels::ByteCoding>& coding = arithmetic().inputCoding();
    if (!coding) destination.rowScales = rowScalesOf(block);
    const size_t column = block.group * roundUp(groupOutputs(), kPanel) + columns.first;
    const auto endOf = [](const Buffer& panels) { return panels.data() + panels.size(); };
    if (isWindowed(block)) {
      return kernels::multiply({.left = windowedRowsOf(block),
                                .rows = block.rows,
                                .start = coding ? kernels::windowStartOf(coding->zeroPoint) - coding->zeroPoint : 0,
                                .starts = coding ? nullptr : windowStartsOf(block),
                                .panels = {bytePanels_.data() + column * length_, columns.count, length_},
                                .columnSums = &columnSums_[column],
                                .widening = widening_,
                                .streamedEnd = endOf(bytePanels_)},
                               destination);
    }
    const size_t words = length_ / 2;
    if (widePanels_.size() > 0) {
      const uint8_t* panels = widePanels_.data() + column * words * kWordSize;
      return kernels::multiply(kernels::Product{block.rows, columns.count, words, wideRowsOf(block), words, panels,
                                                true, endOf(widePanels_)},
                               destination);
    }
    uint8_t* wide = block.scratch + offsets_.widePanels;
    for (size_t done = 0; done < columns.count; done += widenedColumns()) {
      const size_t count = std::min(widenedColumns(), columns.count - done);
      kernels::widenPanels({bytePanels_.data() + (column + done) * length_, count, length_}, wide);
      kernels::multiply(kernels::Product{block.rows, count, words, wideRowsOf(block), words, wide, true},
                        destination.from(done));
    }
  }

  /// Of a row, with its padding.
  size_t length_;
  bool keepsSevenBits_;
  /// Either may be empty.
  Buffer bytePanels_;
  Buffer widePanels_;
  /// Empty unless rows are tried in a window.
  std::vector<int32_t> columnSums_;
  Widening widening_ = Widening::EachStep;
  mutable std::atomic<int> blocksToSkip_ = 0;
  struct {
    size_t isWindowed, rowScales, windowStarts, wideRows, widePanels, levels, outliers, firstOutliers;
  } offsets_{};
};

}  // namespace

bool suitsIntegerProduct(const Node& node, const Filter& filter) {
  // Many narrow groups would leave most of each panel empty. As float32 they have better kernels.
  return !isFloatFilter(node) && (filter.groups == 1 || filter.groupInputs > 1) && Arithmetic::of(node, filter);
}

ProductPointer makeIntegerProduct(const Node& node, Engine& engine, const Filter& filter) {
  return std::make_unique<IntegerProduct>(node, engine, filter);
}

}  // namespace netfold::runtime
