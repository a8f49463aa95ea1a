#include "runtime/kernels/byte_gemm.h"

#include <algorithm>
#include <array>

#include "base/checked.h"
#include "runtime/kernels/finish.h"

namespace netfold::kernels {
namespace {

/// A step is one word of each column of a panel, and of each row of a tile.
constexpr size_t kStepBytes = kPanel * kWordSize;
constexpr size_t kRunSteps = kLaneRun / kWordSize;

}  // namespace

bool sumColumns(const BytePanels& panels, int32_t* sums) {
  const size_t steps = panels.depth / kWordSize;
  v128_t peak{};
  for (size_t column = 0; column < roundUp(panels.columns, kPanel); column += 4) {
    const uint8_t* words = panels.data + column / kPanel * steps * kStepBytes + column % kPanel * kWordSize;
    I32x4 total{};
    for (size_t first = 0; first < steps; first += kRunSteps) {
      I16x8 sum{};
      I16x8 positive{};
      for (size_t step = first; step < std::min(first + kRunSteps, steps); ++step) {
        const v128_t word = wasm_v128_load(words + step * kStepBytes);
        sum += as<I16x8>(wasm_i16x8_extadd_pairwise_i8x16(word));
        positive += as<I16x8>(wasm_i16x8_extadd_pairwise_i8x16(wasm_i8x16_max(word, v128_t{})));
      }
      peak = wasm_i16x8_max(peak, wasm_i16x8_max(raw(positive), raw(positive - sum)));
      total += wasm_i32x4_extadd_pairwise_i16x8(raw(sum));
    }
    store(sums + column, total);
  }
  return !wasm_v128_any_true(wasm_i16x8_gt(peak, wasm_i16x8_splat(kLaneLimit)));
}

void widenPanels(const BytePanels& panels, void* wide) {
  auto* to = static_cast<uint8_t*>(wide);
  const uint8_t* end = panels.data + roundUp(panels.columns, kPanel) * panels.depth;
  for (const uint8_t* from = panels.data; from < end; from += kStepBytes, to += 2 * kStepBytes) {
#pragma unroll
    for (size_t half = 0; half < kStepBytes; half += sizeof(v128_t)) {
      const v128_t words = wasm_v128_load(from + half);
      const v128_t pairs = wasm_i16x8_shuffle(words, words, 0, 2, 4, 6, 1, 3, 5, 7);
      store(to + half, wasm_i16x8_extend_low_i8x16(pairs));
      store(to + kStepBytes + half, wasm_i16x8_extend_high_i8x16(pairs));
    }
  }
}

#ifndef __wasm_relaxed_simd__

bool multipliesBytes() { return false; }
bool WindowedRows::put(size_t, size_t, const ByteCoding&, const uint8_t*, size_t) const { __builtin_trap(); }
bool WindowedRows::put(size_t, const int16_t*, int32_t) const { __builtin_trap(); }
void multiply(const ByteProduct&, const Destination&) { __builtin_trap(); }

#else

namespace {

constexpr size_t kTileRunBytes = kTileRows * kLaneRun;
/// So many rows of one panel are summed, and then finished together.
constexpr size_t kStripRows = 32;
/// In each 16 bits.
constexpr uint32_t kOnes = 0x00010001;
constexpr int32_t kLevelMask = kWindowLevels - 1;

uint8_t* levelsOf(const WindowedRows& rows, size_t row) {
  return rows.levels + row / kTileRows * kTileRows * roundUp(rows.depth, kLaneRun) + row % kTileRows * kLaneRun;
}

/// The low seven bits of a run's levels, and the top bit set for each level that has more than those.
struct Run {
  v128_t levels;
  v128_t outliers;
};

/// Puts `Height` rows of one tile, and tells whether their outliers are within the allowance. `runAt(r, k)` reads the
/// run that starts at the `k`th activation of the `r`th of those rows, and `levelAt(r, k)` that activation's whole
/// level.
template <size_t Height, class RunAt, class LevelAt>
NETFOLD_INLINE bool putRows(const WindowedRows& rows, size_t row, RunAt runAt, LevelAt levelAt) {
  const uint32_t before = rows.firstOutliers[row];
  uint32_t count = before;
  uint8_t* to = levelsOf(rows, row);
#pragma clang loop unroll(disable)
  for (size_t first = 0; first < rows.depth; first += kLaneRun, to = pinned(to + kTileRunBytes)) {
    Run runs[Height];  // NOLINT(*-member-init): filled at once
    v128_t any{};
#pragma unroll
    for (size_t r = 0; r < Height; ++r) {
      runs[r] = runAt(r, first);
      store(to + r * kLaneRun, runs[r].levels);
      any |= runs[r].outliers;
    }
    if (wasm_i8x16_bitmask(any) == 0) [[likely]]
      continue;
    uint64_t places = 0;
#pragma unroll
    for (size_t r = 0; r < Height; ++r) places |= uint64_t{wasm_i8x16_bitmask(runs[r].outliers)} << (r * kLaneRun);
    for (; places != 0; places &= places - 1) {
      const auto place = static_cast<size_t>(std::countr_zero(places));
      const size_t r = place / kLaneRun;
      const size_t k = first + place % kLaneRun;
      if (k >= rows.depth) continue;
      rows.outliers[count++] = {static_cast<uint16_t>((row + r) % kStripRows),
                                static_cast<int16_t>(levelAt(r, k) & ~kLevelMask),
                                static_cast<uint32_t>(k / kWordSize * kStepBytes + k % kWordSize)};
    }
  }
  rows.firstOutliers[row + Height] = count;
  return count == before || count <= rows.allowanceOf(row + Height);
}

/// The sums of one row and one panel. They live in memory, as the 16-bit ones take half the registers.
using RowSums = I32x4[2];

/// Up to kStripRows rows of one panel.
struct Strip {
  const ByteProduct& product;
  size_t row;
  size_t rows;
  size_t column;
  RowSums* sums;
  ReadAhead ahead;

  const uint8_t* weights() const { return product.panels.data + column * product.panels.depth; }
};

template <size_t Rows>
struct Tile {
  v128_t sums[Rows][2];
  /// One for each row, because V8 spends an instruction on each distinct offset that a splat is loaded from.
  const uint8_t* levels[Rows];
  const uint8_t* weights;

  /// Gives `add` each sum, with its operands that many steps from here.
  template <class Add>
  NETFOLD_INLINE void step(size_t step, Add add) {
    const v128_t low = wasm_v128_load(weights + step * kStepBytes);
    const v128_t high = wasm_v128_load(weights + step * kStepBytes + sizeof(v128_t));
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) {
      const v128_t word =
          wasm_v128_load32_splat(levels[r] + step / kRunSteps * kTileRunBytes + step % kRunSteps * kWordSize);
      sums[r][0] = pinned(add(sums[r][0], low, word));
      sums[r][1] = pinned(add(sums[r][1], high, word));
    }
  }

  NETFOLD_INLINE void advance(size_t runs, ReadAhead& ahead) {
#pragma unroll
    for (const uint8_t*& row : levels) row = pinned(row + runs * kTileRunBytes);
    weights = pinned(weights + runs * kRunSteps * kStepBytes);
#pragma unroll
    for (size_t run = 0; run < runs; ++run, ahead.next += ahead.pitch) *ahead.next;
  }

  /// Calls `action(r, half)` for each sum.
  template <class Action>
  NETFOLD_INLINE static void forEach(Action action) {
#pragma unroll
    for (size_t i = 0; i < 2 * Rows; ++i) action(i / 2, i % 2);
  }

  /// Sums each run in 16 bits, and then widens. The branch in its middle also keeps an engine from doing all the loads
  /// first, and running out of registers.
  NETFOLD_INLINE void addInShortSums(size_t halfRuns, RowSums* totals, ReadAhead& ahead) {
    constexpr size_t kTurn = Rows > 1 ? 2 : 1;
    const auto start = [](v128_t, v128_t w, v128_t x) { return wasm_i16x8_relaxed_dot_i8x16_i7x16(w, x); };
    const auto add = [&](v128_t sum, v128_t w, v128_t x) { return wasm_i16x8_add(sum, start(sum, w, x)); };
    const v128_t ones = heldConstant<kOnes>();
    // The registers have room for one row's totals.
    RowSums held{totals[0][0], totals[0][1]};
    for (;; halfRuns = pinned(halfRuns - 2 * kTurn), advance(kTurn, ahead)) {
#pragma unroll
      for (size_t run = 0; run < kTurn; ++run) {
        step(run * kRunSteps, start);
        step(run * kRunSteps + 1, add);
        if (halfRuns > 2 * run + 1) [[likely]] {
          step(run * kRunSteps + 2, add);
          step(run * kRunSteps + 3, add);
        }
        RowSums* inMemory = pinned(totals);
        forEach([&](size_t r, size_t half) {
          I32x4& total = r == 0 ? held[half] : inMemory[r][half];
          total = pinned(total + wasm_i32x4_dot_i16x8(sums[r][half], ones));
        });
        if (halfRuns > 2 * run + 2) continue;
        totals[0][0] = held[0];
        totals[0][1] = held[1];
        return;
      }
    }
  }

  /// Takes any weights, and keeps its sums in registers.
  template <bool IsFused>
  NETFOLD_INLINE void addInLongSums(size_t halfRuns, RowSums* totals, ReadAhead& ahead) {
    const auto add = [ones = heldConstant<kOnes>()](v128_t sum, v128_t w, v128_t x) {
      if (IsFused) return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(w, x, sum);
      return wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(wasm_i16x8_relaxed_dot_i8x16_i7x16(w, x), ones));
    };
    forEach([&](size_t r, size_t half) { sums[r][half] = totals[r][half]; });
    for (;; halfRuns = pinned(halfRuns - 2), advance(1, ahead)) {
      step(0, add);
      step(1, add);
      if (halfRuns == 1) break;
      step(2, add);
      step(3, add);
      if (halfRuns == 2) break;
    }
    forEach([&](size_t r, size_t half) { totals[r][half] = sums[r][half]; });
  }
};

/// Each sum starts from what its row's levels lack for being counted from the start of their window.
void startSums(const Strip& strip) {
  const ByteProduct& product = strip.product;
  const I32x4 low = load<I32x4>(product.columnSums + strip.column);
  const I32x4 high = load<I32x4>(product.columnSums + strip.column + 4);
  const std::span sums(strip.sums, roundUp(strip.rows, kTileRows));
  if (product.starts != nullptr) {
    const int32_t* starts = product.starts + strip.row;
#pragma clang loop unroll(disable)
    for (RowSums& row : sums.first(strip.rows)) {
      const int32_t start = *starts++;
      row[0] = low * start;
      row[1] = high * start;
    }
    return;
  }
  const I32x4 halves[2] = {low * product.start, high * product.start};
#pragma clang loop unroll(disable)
  for (RowSums* tile = sums.data(); tile != std::to_address(sums.end()); tile = pinned(tile + kTileRows)) {
    Tile<kTileRows>::forEach([&](size_t r, size_t half) { tile[r][half] = halves[half]; });
  }
}

/// Adds the products of the strip's rows [first, last), which are whole tiles of `Rows`.
template <size_t Rows, Widening When>
[[gnu::noinline]] void addLevels(const Strip& strip, size_t first, size_t last) {
  const size_t halfRuns = strip.product.panels.depth / kByteDepthMultiple;
  const size_t pitch = Rows > 1 ? roundUp(strip.product.left.depth, kLaneRun) * Rows : kLaneRun;
  const uint8_t* levels = levelsOf(strip.product.left, strip.row + first);
  const uint8_t* weights = strip.weights();
  ReadAhead ahead = Rows > 1 ? strip.ahead : ReadAhead{weights, 0};
  for (RowSums *totals = strip.sums + first, *end = strip.sums + last; totals != end; totals += Rows) {
    Tile<Rows> tile{.weights = weights};
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) tile.levels[r] = pinned(levels + r * kLaneRun);
    if constexpr (When == Widening::EachRun) {
      tile.addInShortSums(halfRuns, totals, ahead);
    } else {
      tile.template addInLongSums<When == Widening::Fused>(halfRuns, totals, ahead);
    }
    levels = pinned(levels + pitch);
  }
}

void addOutliers(const Strip& strip) {
  const WindowedRows& left = strip.product.left;
  const uint8_t* panel = strip.weights();
  RowSums* sums = strip.sums;
  const uint32_t* firsts = left.firstOutliers + strip.row;
#pragma clang loop unroll(disable)
  for (const Outlier& outlier : std::span(left.outliers + firsts[0], left.outliers + firsts[strip.rows])) {
    // The weight is the low byte of a word that is read from where it lies. It is moved to the upper 16 bits, which
    // meet the excess.
    const v128_t excess = wasm_v128_load32_splat(&outlier);
    const uint8_t* weights = pinned(panel + outlier.weight);
    RowSums& totals = *pinned(sums + outlier.row);
#pragma unroll
    for (size_t half = 0; half < 2; ++half) {
      const v128_t top = wasm_i32x4_shl(wasm_v128_load(weights + half * sizeof(v128_t)), 24);
      totals[half] += wasm_i32x4_dot_i16x8(wasm_i16x8_shr(top, 8), excess);
    }
  }
}

template <class Finish>
[[gnu::noinline]] void finishStrip(const Strip& strip, const Finish& finish) {
  const size_t count = strip.product.panels.columns - strip.column;
  const size_t end = strip.row + strip.rows;
  const RowSums* sums = strip.sums;
  size_t row = strip.row;
  if (count >= kPanel) {
    const auto putRow = finish.panel(strip.column, kPanel);
#pragma clang loop unroll(disable)
    for (; end - row >= kTileRows; row += kTileRows, sums = pinned(sums + kTileRows)) {
#pragma unroll
      for (size_t r = 0; r < kTileRows; ++r) putRow(row + r, sums[r][0], sums[r][1]);
    }
  }
  if (row == end) return;
  const auto putRow = finish.panel(strip.column, count);
#pragma clang loop unroll(disable)
  for (; row < end; ++row, ++sums) putRow(row, (*sums)[0], (*sums)[1]);
}

[[gnu::noinline]] void sumStrip(const Strip& strip) {
  using enum Widening;
  static constexpr std::array kTall{addLevels<kTileRows, EachRun>, addLevels<kTileRows, EachStep>,
                                    addLevels<kTileRows, Fused>};
  static constexpr std::array kSingle{addLevels<1, EachRun>, addLevels<1, EachStep>, addLevels<1, Fused>};
  const auto widening = static_cast<size_t>(strip.product.widening);
  const size_t tiled = strip.rows / kTileRows * kTileRows;
  startSums(strip);
  if (tiled > 0) kTall[widening](strip, 0, tiled);
  if (tiled < strip.rows) kSingle[widening](strip, tiled, strip.rows);
  addOutliers(strip);
}

template <class Finish>
void multiplyWith(const ByteProduct& product, const Finish& finish) {
  // So many bytes of panels stay in the first-level cache while the rows pass by.
  constexpr size_t kCachedBytes = 12 << 10;
  const size_t depth = product.panels.depth;
  const size_t span = std::max<size_t>(kCachedBytes / depth / kPanel, 1) * kPanel;
  RowSums sums[kStripRows];  // NOLINT(*-member-init): each strip starts its own
  Strip strip{.product = product, .sums = sums};
  // The first strip of rows reads the next span of panels between its tiles.
  const size_t readers = std::bit_ceil(std::clamp<size_t>(product.rows / kTileRows, 1, kStripRows / kTileRows));
  for (size_t first = 0; first < product.panels.columns; first += span) {
    const size_t last = std::min(first + span, product.panels.columns);
    const uint8_t* own = product.panels.data + first * depth;
    const bool readsAhead =
        product.streamedEnd > own && static_cast<size_t>(product.streamedEnd - own) / 3 >= span * depth;
    for (strip.row = 0; strip.row < product.rows; strip.row += kStripRows) {
      strip.rows = std::min(kStripRows, product.rows - strip.row);
      for (strip.column = first; strip.column < last; strip.column += kPanel) {
        strip.ahead = readsAhead && strip.row == 0
                          ? ReadAhead{strip.weights() + span * depth, kRunSteps * kStepBytes / readers}
                          : ReadAhead{own, 0};
        sumStrip(strip);
        finishStrip(strip, finish);
      }
    }
  }
}

}  // namespace

bool multipliesBytes() { return true; }

bool WindowedRows::put(size_t row, size_t count, const ByteCoding& coding, const uint8_t* x, size_t stride) const {
  const WindowedRows rows = *this;
  const int32_t start = windowStartOf(coding.zeroPoint);
  const uint8_t flip = coding.flip;
  // Modulo 256, a level below the window has its top bit set, as one above it has.
  const v128_t shift = wasm_u8x16_splat(static_cast<uint8_t>(flip - start));
  const v128_t mask = heldConstant<kLevelMask * 0x01010101>();
  const auto runAt = [&](size_t r, size_t k) {
    const v128_t levels = wasm_i8x16_add(wasm_v128_load(x + r * stride + k), shift);
    return Run{levels & mask, levels};
  };
  const auto levelAt = [&](size_t r, size_t k) { return static_cast<int8_t>(x[r * stride + k] ^ flip) - start; };
  const size_t end = row + count;
  for (; end - row >= kTileRows; row += kTileRows, x += kTileRows * stride) {
    if (!putRows<kTileRows>(rows, row, runAt, levelAt)) return false;
  }
  for (; row < end; ++row, x += stride) {
    if (!putRows<1>(rows, row, runAt, levelAt)) return false;
  }
  return true;
}

bool WindowedRows::put(size_t row, const int16_t* x, int32_t start) const {
  const WindowedRows rows = *this;
  const v128_t starts = wasm_i16x8_splat(static_cast<int16_t>(start));
  const v128_t mask = heldConstant<kLevelMask * kOnes>();
  const auto runAt = [&](size_t, size_t k) {
    const v128_t low = wasm_i16x8_sub(wasm_v128_load(x + k), starts);
    const v128_t high = wasm_i16x8_sub(wasm_v128_load(x + k + kLaneRun / 2), starts);
    const v128_t excesses = wasm_i8x16_narrow_i16x8(wasm_u16x8_shr(low, 7), wasm_u16x8_shr(high, 7));
    return Run{wasm_i8x16_narrow_i16x8(low & mask, high & mask), wasm_i8x16_neg(excesses)};
  };
  return putRows<1>(rows, row, runAt, [&](size_t, size_t k) { return x[k] - start; });
}

void multiply(const ByteProduct& product, const Destination& destination) {
  if (destination.coding) return multiplyWith(product, FinishBytes{destination});
  if (destination.rowScales == nullptr) return multiplyWith(product, FinishScaledFloats<false>{destination});
  multiplyWith(product, FinishScaledFloats<true>{destination});
}

#endif

}  // namespace netfold::kernels
