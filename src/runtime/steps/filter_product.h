#pragma once

#include "runtime/epilogue.h"
#include "runtime/kernels/patches.h"
#include "runtime/steps/arithmetic.h"
#include "runtime/steps/layout.h"

namespace netfold::runtime {

/// A Conv or a Linear as a matrix product: each output pixel's patch of the input is a row, and each output channel's
/// packed weights are a column. Subclasses decide how the weights are held and multiplied.
class FilterProduct {
 public:
  /// Neighbouring rows of one group, and the memory of the thread that computes them.
  struct Block {
    const uint8_t* input;
    size_t group;
    size_t firstRow;
    size_t rows;
    uint8_t* scratch;
  };
  /// How many rows a block should have: see Tiling::Problem.
  struct RowLimits {
    size_t most;
    size_t fewest;
  };

  FilterProduct(const FilterProduct&) = delete;
  FilterProduct& operator=(const FilterProduct&) = delete;
  virtual ~FilterProduct() = default;

  size_t groups() const { return groups_; }
  size_t groupOutputs() const { return groupOutputs_; }
  size_t inputs() const { return groups_ * groupInputs_; }
  size_t outputs() const { return groups_ * groupOutputs_; }
  size_t depth() const { return depth_; }
  /// In bytes, of one element of the input, and of the result after the epilogue.
  size_t inputSize() const { return arithmetic_.inputCoding() ? 1 : sizeof(float); }
  size_t resultSize() const { return epilogue.rounds() ? 1 : arithmetic_.resultSize(); }

  virtual RowLimits rowLimits() const = 0;
  /// Lays out the scratch for blocks of up to that many rows, once the geometry has its sizes.
  void reserve(size_t rows, WorkspaceLayout& scratch);
  /// Brings the block's rows into the form in which they are multiplied.
  virtual void load(const Block& block) const = 0;
  /// Some of the group's columns of a loaded block. `y` is the block's first pixel of the result, and `first` the index
  /// of that element in the tensors that the epilogue reads.
  void compute(const Block& block, kernels::Columns columns, uint8_t* y, size_t first, Views operands) const;

  Geometry geometry;
  Epilogue epilogue;

 protected:
  FilterProduct(const Filter& filter, Arithmetic arithmetic);

  virtual void reserveRows(size_t rows, WorkspaceLayout& scratch) = 0;
  virtual void multiply(const Block& block, kernels::Columns columns, kernels::Destination destination) const = 0;

  const Arithmetic& arithmetic() const { return arithmetic_; }
  /// For rows of that many bytes, against weights of that many.
  RowLimits rowLimitsFor(size_t rowBytes, size_t weightBytes) const;
  /// The block's rows, to be gathered that many elements apart.
  kernels::Patches patchesOf(const Block& block, size_t rowStride) const {
    return {geometry, block.firstRow, block.rows, groupInputs_, inputs(), rowStride};
  }
  /// The group's first channel of the input's first pixel.
  template <class T>
  const T* channelsOf(const Block& block) const {
    return reinterpret_cast<const T*>(block.input) + block.group * groupInputs_;
  }

  /// These three keep rows of floats, which a pointwise filter reads where they lie.
  void reserveFloats(size_t rows, WorkspaceLayout& scratch);
  void loadFloats(const Block& block) const;
  kernels::Product floatProductOf(const Block& block, size_t columns, const void* panels) const;

 private:
  Arithmetic arithmetic_;
  size_t groups_;
  size_t groupInputs_;
  size_t groupOutputs_;
  size_t depth_;
  size_t floatsOffset_ = 0;
  /// For an epilogue that rounds: where the floats wait, and how many columns of them.
  size_t unroundedOffset_ = 0;
  size_t unroundedColumns_ = 0;
};

using ProductPointer = std::unique_ptr<FilterProduct>;

/// The weights are float32. Expendable ones may be packed where they lie.
ProductPointer makeFloatProduct(Engine& engine, const Filter& filter, bool isExpendable);
/// Whether `makeIntegerProduct` takes the filter: its weights are bytes, and its input is too or may be rounded.
bool suitsIntegerProduct(const Node& node, const Filter& filter);
ProductPointer makeIntegerProduct(const Node& node, Engine& engine, const Filter& filter);
/// From float32 to float32, for one group whose weights suit PackedWeights.
ProductPointer makePackedProduct(const Node& node, Engine& engine, const Filter& filter);

}  // namespace netfold::runtime
