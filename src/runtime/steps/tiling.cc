#include "runtime/steps/tiling.h"

#include <utility>

#include "runtime/kernels/gemm.h"

namespace netfold::runtime {

void Tiling::plan(const Problem& problem) {
  constexpr uint64_t kWorkWorthSharing = 100'000;
  constexpr uint64_t kPiecesPerThread = 4;
  const uint64_t work = uint64_t{problem.batch} * problem.rows * problem.columns * problem.depth;
  const uint64_t pieces =
      pool_.threads() == 1 ? 1 : std::min(work / kWorkWorthSharing + 1, kPiecesPerThread * pool_.threads());
  const size_t wanted = divideRoundingUp(static_cast<size_t>(pieces), problem.batch);

  problem_ = problem;
  const size_t blocks = std::max(divideRoundingUp(problem.rows, std::max(problem.mostRows, problem.fewestRows)),
                                 std::min(wanted, problem.rows / problem.fewestRows));
  blockRows_ = std::min(problem.rows, roundUp(divideRoundingUp(problem.rows, blocks), kernels::kTileRows));
  blocks_ = divideRoundingUp(problem.rows, blockRows_);
  sliceColumns_ = roundUp(divideRoundingUp(problem.columns, divideRoundingUp(wanted, blocks_)), kColumnMultiple);
  slices_ = divideRoundingUp(problem.columns, sliceColumns_);
}

Tiling::Piece Tiling::take(size_t item, size_t thread, uint8_t* workspace) {
  const size_t block = item / slices_;
  const size_t lastBlock = std::exchange(lastBlocks_[thread], block);
  const size_t firstRow = block % blocks_ * blockRows_;
  const size_t firstColumn = item % slices_ * sliceColumns_;
  return {.batch = block / blocks_,
          .firstRow = firstRow,
          .rows = std::min(blockRows_, problem_.rows - firstRow),
          .firstColumn = firstColumn,
          .columns = std::min(sliceColumns_, problem_.columns - firstColumn),
          .scratch = workspace + thread * scratchSize_,
          .hadSameRows = lastBlock == block,
          .hadSameBatch = lastBlock != SIZE_MAX && lastBlock / blocks_ == block / blocks_};
}

}  // namespace netfold::runtime
