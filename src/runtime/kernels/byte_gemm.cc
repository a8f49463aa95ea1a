#include "runtime/kernels/byte_gemm.h"

#include <algorithm>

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
constexpr int32_t kLevelMask = kWindowLevels - 1;

uint8_t* levelsOf(const WindowedRows& rows, size_t row) {
  return rows.levels + row / kTileRows * kTileRows * roundUp(rows.depth, kLaneRun) + row % kTileRows * kLaneRun;
}

/// The low seven bits of a run's levels, and a bit for each level that has more than those.
struct Run {
  v128_t levels;
  uint32_t outliers;
};

/// `runAt(k)` reads the run that starts at the `k`th activation, and `levelAt(k)` that one's whole level.
template <class RunAt, class LevelAt>
NETFOLD_INLINE uint32_t putRow(const WindowedRows& rows, size_t row, uint32_t count, RunAt runAt, LevelAt levelAt) {
  uint8_t* to = levelsOf(rows, row);
  for (size_t first = 0; first < rows.depth; first += kLaneRun, to += kTileRunBytes) {
    auto [levels, outliers] = runAt(first);
    store(to, levels);
    for (; outliers != 0; outliers &= outliers - 1) [[unlikely]] {
      const size_t k = first + static_cast<size_t>(std::countr_zero(outliers));
      if (k >= rows.depth) break;
      rows.outliers[count++] = {static_cast<uint32_t>(k / kWordSize * kStepBytes + k % kWordSize),
                                static_cast<uint16_t>(row % kTileRows), static_cast<int16_t>(levelAt(k) & ~kLevelMask)};
    }
  }
  return rows.firstOutliers[row + 1] = count;
}

/// The sums of one panel, for a tile of rows. They live in memory, as the 16-bit ones take half the registers.
using PanelSums = I32x4[kTileRows][2];

/// One tile of rows, and some neighbouring panels.
struct Strip {
  const ByteProduct& product;
  size_t row;
  size_t firstColumn;
  size_t panels;
  PanelSums* sums;
  ReadAhead ahead;

  const uint8_t* weights() const { return product.panels.data + firstColumn * product.panels.depth; }
};

template <size_t Rows>
struct Tile {
  v128_t sums[Rows][2];
  const uint8_t* levels;
  const uint8_t* weights;

  /// Gives `add` each sum, with its operands at that step of the run.
  template <class Add>
  NETFOLD_INLINE void step(size_t step, Add add) {
    const v128_t low = wasm_v128_load(weights + step * kStepBytes);
    const v128_t high = wasm_v128_load(weights + step * kStepBytes + sizeof(v128_t));
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) {
      const v128_t word = wasm_v128_load32_splat(levels + r * kLaneRun + step * kWordSize);
      sums[r][0] = pinned(add(sums[r][0], low, word));
      sums[r][1] = pinned(add(sums[r][1], high, word));
    }
  }

  NETFOLD_INLINE void nextRun(ReadAhead& ahead) {
    levels = pinned(levels + kTileRunBytes);
    weights = pinned(weights + kRunSteps * kStepBytes);
    *ahead.next;
    ahead.next += ahead.pitch;
  }

  /// Calls `action(r, half)` for each sum.
  template <class Action>
  NETFOLD_INLINE static void forEach(Action action) {
#pragma unroll
    for (size_t i = 0; i < 2 * Rows; ++i) action(i / 2, i % 2);
  }

  /// Sums each run in 16 bits, and then widens. The branch in its middle also keeps an engine from doing all the loads
  /// first, and running out of registers.
  NETFOLD_INLINE void addInShortSums(size_t halfRuns, PanelSums& totals, ReadAhead& ahead) {
    const auto start = [](v128_t, v128_t w, v128_t x) { return wasm_i16x8_relaxed_dot_i8x16_i7x16(w, x); };
    const auto add = [&](v128_t sum, v128_t w, v128_t x) { return wasm_i16x8_add(sum, start(sum, w, x)); };
    for (;; halfRuns = pinned(halfRuns - 2), nextRun(ahead)) {
      step(0, start);
      step(1, add);
      if (halfRuns > 1) [[likely]] {
        step(2, add);
        step(3, add);
      }
      PanelSums& inMemory = *pinned(&totals);
      forEach([&](size_t r, size_t half) {
        inMemory[r][half] = pinned(inMemory[r][half] + wasm_i32x4_extadd_pairwise_i16x8(sums[r][half]));
      });
      if (halfRuns <= 2) return;
    }
  }

  /// Takes any weights, and is one instruction on a processor that has a dot product of bytes.
  NETFOLD_INLINE void addInLongSums(size_t halfRuns, PanelSums& totals, ReadAhead& ahead) {
    const auto add = [](v128_t sum, v128_t w, v128_t x) { return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(w, x, sum); };
    forEach([&](size_t r, size_t half) { sums[r][half] = totals[r][half]; });
    for (;; halfRuns = pinned(halfRuns - 2), nextRun(ahead)) {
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

template <size_t Rows, bool IsShort>
[[gnu::noinline]] void multiplyStrip(const Strip& strip) {
  const ByteProduct& product = strip.product;
  const size_t depth = product.panels.depth;
  const uint8_t* levels = levelsOf(product.left, strip.row);
  const int32_t* starts = product.starts != nullptr ? product.starts + strip.row : nullptr;
  const int32_t* columnSums = product.columnSums + strip.firstColumn;
  const uint8_t* weights = strip.weights();
  ReadAhead ahead = strip.ahead;
  for (PanelSums& totals : std::span(strip.sums, strip.panels)) {
    // Each sum starts from what the levels lack for being counted from the start of their window.
    const I32x4 halves[2] = {load<I32x4>(columnSums), load<I32x4>(columnSums + 4)};
    if (starts == nullptr) {
      const int32_t start = product.start;
      Tile<Rows>::forEach([&](size_t r, size_t half) { totals[r][half] = halves[half] * start; });
    } else {
      Tile<Rows>::forEach([&](size_t r, size_t half) { totals[r][half] = halves[half] * starts[r]; });
    }
    Tile<Rows> tile{.levels = levels, .weights = weights};
    if constexpr (IsShort) {
      tile.addInShortSums(depth / kByteDepthMultiple, totals, ahead);
    } else {
      tile.addInLongSums(depth / kByteDepthMultiple, totals, ahead);
    }
    columnSums += kPanel;
    weights += kPanel * depth;
  }
}

[[gnu::noinline]] void addOutliers(const Strip& strip, size_t height, std::span<const Outlier> outliers) {
  const size_t panelBytes = kPanel * strip.product.panels.depth;
  const uint8_t* panels = strip.weights();
  const std::span sums(strip.sums, strip.panels);
  for (const Outlier outlier : outliers) {
    // The weight is the low byte of a word that is read from where it lies. It is moved to the upper 16 bits.
    const v128_t excess = wasm_i16x8_splat(outlier.excess);
    const uint8_t* weights = panels + outlier.weight;
#pragma clang loop unroll(disable)
    for (PanelSums& totals : sums) {
#pragma unroll
      for (size_t half = 0; half < 2; ++half) {
        const v128_t top = wasm_i32x4_shl(wasm_v128_load(weights + half * sizeof(v128_t)), 24);
        totals[outlier.row & (height - 1)][half] += wasm_i32x4_dot_i16x8(wasm_i16x8_shr(top, 8), excess);
      }
      weights += panelBytes;
    }
  }
}

template <size_t Rows, class Finish>
[[gnu::noinline]] void finishStrip(const Strip& strip, const Finish& finish) {
  const size_t row = strip.row;
  const size_t end = strip.product.panels.columns;
  size_t column = strip.firstColumn;
  for (const PanelSums& totals : std::span(strip.sums, strip.panels)) {
    if (Rows > 1 && end - column >= kPanel) [[likely]] {
      const auto putRow = finish.panel(column, kPanel);
#pragma unroll
      for (size_t r = 0; r < Rows; ++r) putRow(row + r, totals[r][0], totals[r][1]);
    } else {
      const auto putRow = finish.panel(column, end - column);
#pragma clang loop unroll(disable)
      for (size_t r = 0; r < Rows; ++r) putRow(row + r, totals[r][0], totals[r][1]);
    }
    column += kPanel;
  }
}

template <class Finish>
void multiplyWith(const ByteProduct& product, const Finish& finish) {
  // So many bytes of panels stay in the first-level cache while the rows pass by.
  constexpr size_t kCachedBytes = 12 << 10;
  constexpr size_t kMostPanels = 16;
  const size_t panelBytes = kPanel * product.panels.depth;
  const size_t allPanels = divideRoundingUp(product.panels.columns, kPanel);
  const size_t span = std::clamp<size_t>(kCachedBytes / panelBytes, 1, kMostPanels);
  const size_t tiledRows = product.rows / kTileRows * kTileRows;
  const size_t readers = std::bit_floor(std::clamp<size_t>(product.rows / kTileRows, 1, 8));
  const auto multiplyTall = product.hasShortSums ? multiplyStrip<kTileRows, true> : multiplyStrip<kTileRows, false>;
  const auto multiplyRow = product.hasShortSums ? multiplyStrip<1, true> : multiplyStrip<1, false>;
  PanelSums sums[kMostPanels];  // NOLINT(*-member-init): each strip starts its own

  for (size_t panel = 0; panel < allPanels; panel += span) {
    Strip strip{product, 0, panel * kPanel, std::min(span, allPanels - panel), sums};
    const uint8_t* own = strip.weights();
    const size_t size = strip.panels * panelBytes;
    const bool readsAhead = product.streamedEnd > own && static_cast<size_t>(product.streamedEnd - own) / 2 >= size;
    for (size_t tile = 0; strip.row < product.rows; ++tile) {
      const size_t height = strip.row < tiledRows ? kTileRows : 1;
      strip.ahead = readsAhead && tile < readers
                        ? ReadAhead{own + size + tile * (size / readers), kRunSteps * kStepBytes / readers}
                        : ReadAhead{own, 0};
      (height > 1 ? multiplyTall : multiplyRow)(strip);
      const uint32_t* firsts = product.left.firstOutliers + strip.row;
      if (firsts[0] != firsts[height]) {
        addOutliers(strip, height, {product.left.outliers + firsts[0], product.left.outliers + firsts[height]});
      }
      height > 1 ? finishStrip<kTileRows>(strip, finish) : finishStrip<1>(strip, finish);
      strip.row += height;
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
  uint32_t found = firstOutliers[row];
  for (const size_t end = row + count; row < end; ++row, x += stride) {
    const auto runAt = [&](size_t k) {
      const v128_t levels = wasm_i8x16_add(wasm_v128_load(x + k), shift);
      return Run{levels & mask, wasm_i8x16_bitmask(levels)};
    };
    const uint32_t before = found;
    found = putRow(rows, row, found, runAt, [&](size_t k) { return static_cast<int8_t>(x[k] ^ flip) - start; });
    if (found != before && found > rows.allowanceOf(row + 1)) return false;
  }
  return true;
}

bool WindowedRows::put(size_t row, const int16_t* x, int32_t start) const {
  const WindowedRows rows = *this;
  const v128_t starts = wasm_i16x8_splat(static_cast<int16_t>(start));
  const v128_t mask = heldConstant<kLevelMask * 0x00010001>();
  const auto runAt = [&](size_t k) {
    const v128_t low = wasm_i16x8_sub(wasm_v128_load(x + k), starts);
    const v128_t high = wasm_i16x8_sub(wasm_v128_load(x + k + kLaneRun / 2), starts);
    const v128_t excesses = wasm_i8x16_narrow_i16x8(wasm_u16x8_shr(low, 7), wasm_u16x8_shr(high, 7));
    return Run{wasm_i8x16_narrow_i16x8(low & mask, high & mask), wasm_i8x16_bitmask(wasm_i8x16_neg(excesses))};
  };
  return putRow(rows, row, firstOutliers[row], runAt, [&](size_t k) { return x[k] - start; }) <= allowanceOf(row + 1);
}

void multiply(const ByteProduct& product, const Destination& destination) {
  if (destination.coding) return multiplyWith(product, FinishBytes{destination});
  multiplyWith(product, FinishScaledFloats{destination});
}

#endif

}  // namespace netfold::kernels
