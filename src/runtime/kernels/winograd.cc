#include "runtime/kernels/winograd.h"

#include <type_traits>

#include "runtime/kernels/finish.h"

namespace netfold::kernels {
namespace {

/// The three transforms along one axis, at the points 0, 1, -1 (then 2, -2) and infinity.
template <size_t Tile>
struct Transforms;

template <>
struct Transforms<2> {
  template <class V>
  NETFOLD_INLINE static std::array<V, 4> weights(V a, V b, V c) {
    return {a + a, a + b + c, a - b + c, c + c};
  }
  template <class V>
  NETFOLD_INLINE static std::array<V, 4> input(const std::array<V, 4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
  template <class V>
  NETFOLD_INLINE static std::array<V, 2> output(const std::array<V, 4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
  NETFOLD_INLINE static I32x4 removeGain(U32x4 sum) { return as<I32x4>(sum) >> 2; }
};

template <>
struct Transforms<4> {
  template <class V>
  NETFOLD_INLINE static std::array<V, 6> weights(V a, V b, V c) {
    return {a * 6, (a + b + c) * -4, (a - b + c) * -4, a + b * 2 + c * 4, a - b * 2 + c * 4, c * 6};
  }
  template <class V>
  NETFOLD_INLINE static std::array<V, 6> input(const std::array<V, 6>& d) {
    const V evenNear = d[4] - d[2] * 4;
    const V oddNear = d[3] - d[1] * 4;
    const V evenFar = d[4] - d[2];
    const V odd = d[3] - d[1];
    const V oddFar = odd + odd;
    return {(d[0] - d[2]) * 4 + evenFar, evenNear + oddNear, evenNear - oddNear, evenFar + oddFar, evenFar - oddFar,
            d[5] - d[3] - odd * 4};
  }
  template <class V>
  NETFOLD_INLINE static std::array<V, 4> output(const std::array<V, 6>& m) {
    const V evenNear = m[1] + m[2];
    const V oddNear = m[1] - m[2];
    const V evenFar = m[3] + m[4];
    const V oddFar = (m[3] - m[4]) * 2;
    return {m[0] + evenNear + evenFar, oddNear + oddFar, evenNear + evenFar * 4, oddNear + (oddFar + m[5]) * 4};
  }
  /// 576 is 9 * 64, and 9 has an inverse modulo 2^32.
  NETFOLD_INLINE static I32x4 removeGain(U32x4 sum) { return as<I32x4>(sum * 0x38E38E39) >> 6; }
};

template <size_t Count, class At>
NETFOLD_INLINE auto collect(At at) {
  std::array<decltype(at(0)), Count> vectors;  // NOLINT(*-member-init): filled at once
#pragma unroll
  for (size_t i = 0; i < Count; ++i) vectors[i] = at(i);
  return vectors;
}

template <class Element, class V, size_t Count>
NETFOLD_INLINE void scatter(const std::array<V, Count>& vectors, Element* to, size_t stride) {
#pragma unroll
  for (size_t i = 0; i < Count; ++i) store(to + i * stride, vectors[i]);
}

template <size_t Tile>
void transformWeightsOf(const float* kernel, size_t channels, float factor, float* out, size_t stride) {
  for (size_t c = 0; c < channels; c += 4) {
    const auto tap = [&](size_t index) { return load(kernel + index * channels + c) * factor; };
    const auto rows = collect<3>(
        [&](size_t row) { return Transforms<Tile>::weights(tap(3 * row), tap(3 * row + 1), tap(3 * row + 2)); });
    for (size_t column = 0; column < Tile + 2; ++column) {
      scatter(Transforms<Tile>::weights(rows[0][column], rows[1][column], rows[2][column]), out + column * stride + c,
              (Tile + 2) * stride);
    }
  }
}

/// Down the columns into `out`, then along the rows in place.
template <size_t Tile, class From, class To, class Read>
void transformInputOf(const Winograd::Pixels& pixels, Read read, size_t channels, To* out, size_t stride) {
  constexpr size_t kSide = Tile + 2;
  constexpr size_t kLanes = sizeof(v128_t) / sizeof(To);
  using V = decltype(read(nullptr));
#pragma clang loop unroll(disable)
  for (size_t column = 0; column < kSide; ++column) {
    const auto from =
        collect<kSide>([&](size_t row) { return static_cast<const From*>(pixels[row * kSide + column]); });
    for (size_t c = 0; c < channels; c += kLanes) {
      scatter(Transforms<Tile>::input(collect<kSide>([&](size_t row) { return read(from[row] + c); })),
              out + column * stride + c, kSide * stride);
    }
  }
#pragma clang loop unroll(disable)
  for (size_t row = 0; row < kSide; ++row, out += kSide * stride) {
    for (size_t c = 0; c < channels; c += kLanes) {
      scatter(Transforms<Tile>::input(collect<kSide>([&](size_t i) { return load<V>(out + i * stride + c); })), out + c,
              stride);
    }
  }
}

template <size_t Tile, class Finish>
void transformOutputOf(uint32_t* sums, size_t stride, std::span<const Winograd::Place> places, size_t imageWidth,
                       size_t columns, const Finish& finish) {
  constexpr size_t kSide = Tile + 2;
  constexpr bool kIsFloat = std::is_same_v<typename Finish::Sum, F32x4>;
  using V = std::conditional_t<kIsFloat, F32x4, U32x4>;
  const auto along = [](const uint32_t* from, size_t pitch) {
    return Transforms<Tile>::output(collect<kSide>([&](size_t i) { return load<V>(from + i * pitch); }));
  };
  const auto exact = [](V sum) {
    if constexpr (kIsFloat) {
      return sum;
    } else {
      return Transforms<Tile>::removeGain(sum);
    }
  };
#pragma clang loop unroll(disable)
  for (size_t column = 0; column < kSide; ++column) {
    uint32_t* top = sums + column * stride;
    for (size_t i = 0; i < places.size() * Winograd::kSlice; i += 4)
      scatter(along(top + i, kSide * stride), top + i, kSide * stride);
  }
  for (const Winograd::Place place : places) {
    for (size_t row = 0; row < place.height; ++row) {
      const size_t pixel = place.firstPixel + row * imageWidth;
      for (size_t c = 0; c < columns; c += kPanel) {
        const auto low = along(sums + row * kSide * stride + c, stride);
        const auto high = along(sums + row * kSide * stride + c + 4, stride);
        const auto put = finish.panel(c, columns - c);
#pragma unroll
        for (size_t i = 0; i < Tile; ++i) {
          if (i < place.width) put(pixel + i, exact(low[i]), exact(high[i]));
        }
      }
    }
    sums += Winograd::kSlice;
  }
}

/// Calls `action` with the tile's size as a constant.
template <class Action>
void withTile(size_t tile, Action action) {
  tile == 2 ? action(std::integral_constant<size_t, 2>()) : action(std::integral_constant<size_t, 4>());
}

}  // namespace

void Winograd::transformWeights(const float* kernel, size_t channels, float factor, float* out, size_t stride) const {
  withTile(tile, [&](auto size) { transformWeightsOf<size>(kernel, channels, factor, out, stride); });
}

void Winograd::transformInput(const Pixels& pixels, const std::optional<ByteCoding>& coding, size_t channels, void* out,
                              size_t stride) const {
  withTile(tile, [&](auto size) {
    if (coding)
      return transformInputOf<size, uint8_t>(pixels, ByteReader(*coding), channels, static_cast<int16_t*>(out), stride);
    transformInputOf<size, float>(
        pixels, [](const float* from) { return load(from); }, channels, static_cast<float*>(out), stride);
  });
}

void Winograd::transformOutput(void* sums, size_t stride, std::span<const Place> places, size_t imageWidth,
                               size_t columns, const Destination& destination) const {
  withTile(tile, [&](auto size) {
    const auto finishWith = [&](const auto& finish) {
      transformOutputOf<size>(static_cast<uint32_t*>(sums), stride, places, imageWidth, columns, finish);
    };
    if (destination.scales == nullptr) return finishWith(FinishFloats{destination});
    destination.coding ? finishWith(FinishBytes{destination}) : finishWith(FinishScaledFloats<false>{destination});
  });
}

}  // namespace netfold::kernels
