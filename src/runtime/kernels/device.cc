#include "runtime/kernels/device.h"

#include <emscripten/em_js.h>

#include <algorithm>
#include <chrono>

#include "runtime/kernels/simd.h"

EM_JS(bool, isValidModule, (const uint8_t* bytes, size_t size),
      { return WebAssembly.validate(HEAPU8.slice(bytes, bytes + size)); });

namespace netfold::kernels {
namespace {

/// Enough independent chains to hide an instruction's latency, and few enough for the registers of x86.
constexpr size_t kChains = 12;
constexpr size_t kRounds = 4096;

/// The volatile values keep the compiler from doing the work in advance, or not at all.
template <class Operation>
void repeat(Operation operation) {
  volatile v128_t opaque = wasm_f32x4_splat(0.5F);
  const v128_t operand = opaque;
  v128_t chains[kChains];
#pragma unroll
  for (v128_t& chain : chains) chain = opaque;
#pragma clang loop unroll(disable)
  for (size_t round = 0; round < kRounds; ++round) {
#pragma unroll
    for (v128_t& chain : chains) chain = operation(chain, operand);
  }
#pragma unroll
  for (const v128_t chain : chains) opaque = chain;
}

/// The best of several trials: the engine optimizes code only once it is hot, and other work may interrupt.
template <class Operation>
double operationsPerMillisecond(Operation operation) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTrials = 6;
  constexpr std::chrono::milliseconds kTrialTime(4);
  // Through a pointer, or wasm-opt would inline it: an engine optimizes a function only between calls.
  void (*volatile work)(Operation) = repeat<Operation>;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Clock::time_point start = Clock::now();
    std::chrono::duration<double, std::milli> elapsed{};
    double operations = 0;
    for (; elapsed < kTrialTime; elapsed = Clock::now() - start, operations += kChains * kRounds) work(operation);
    best = std::max(best, operations / elapsed.count());
  }
  return best;
}

double integerPeak() {
#ifdef __wasm_relaxed_simd__
  const auto byteDot = [](v128_t sum, v128_t x) { return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(sum, x, sum); };
  if (hasByteDotProduct()) return 16 * operationsPerMillisecond(byteDot);
#endif
  const auto pairDot = [](v128_t sum, v128_t x) { return wasm_i32x4_add(wasm_i32x4_dot_i16x8(sum, x), x); };
  return 8 * operationsPerMillisecond(pairDot);
}

}  // namespace

bool hasByteDotProduct() {
#ifdef __wasm_relaxed_simd__
  // Out of its 7-bit range, the relaxed dot product shows whether it sums in 32 bits or passes through 16.
  const auto dotWith = [](int8_t value) {
    const volatile v128_t operand = wasm_i8x16_splat(value);
    return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(wasm_i8x16_splat(INT8_MIN), operand, v128_t{})[0];
  };
  return dotWith(INT8_MIN) == 4 * 128 * 128 || dotWith(-1) == -4 * 128 * 255;
#else
  return false;
#endif
}

bool keepsLoadsInPlace() {
  // No feature test shows how an engine orders its loads. But V8 got 64-bit tables at about the time when it stopped
  // moving loads ahead, so this asks whether a module that declares such a table is valid.
  static constexpr uint8_t kModule[] = {0, 'a', 's', 'm', 1, 0, 0, 0, 4, 4, 1, 0x70, 4, 0};
  static const bool isRecent = isValidModule(kModule, sizeof kModule);
  return isRecent;
}

std::string_view instructionSet() {
#ifdef __wasm_relaxed_simd__
  return hasByteDotProduct() ? "relaxed-dot" : "relaxed";
#else
  return "simd";
#endif
}

Peak measurePeak() {
  const auto onFloats = [](v128_t sum, v128_t x) {
    return raw(multiplyAdd(as<F32x4>(sum), as<F32x4>(x), as<F32x4>(x)));
  };
  return {4 * operationsPerMillisecond(onFloats), integerPeak()};
}

}  // namespace netfold::kernels
