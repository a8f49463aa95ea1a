#include "runtime/kernels/device.h"

#include <emscripten/emscripten.h>
#include <xnnpack/hardware-config.h>

#include <algorithm>

#include "runtime/kernels/gemm.h"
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
  constexpr int kTrials = 6;
  constexpr double kTrialMilliseconds = 4;
  // Through a pointer, or wasm-opt would inline it: an engine optimizes a function only between calls.
  void (*volatile work)(Operation) = repeat<Operation>;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double start = emscripten_get_now();
    double elapsed = 0;
    double operations = 0;
    while (elapsed < kTrialMilliseconds) {
      work(operation);
      operations += kChains * kRounds;
      elapsed = emscripten_get_now() - start;
    }
    best = std::max(best, operations / elapsed);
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

#ifdef __wasm_relaxed_simd__
/// The relaxed dot product of four bytes of -128 with four of -1, which are outside its range. On Arm it reads those as
/// signed, and with VNNI as unsigned. Older x86 does too, but saturates. No sum of two signed products overflows here,
/// so V8 gives one answer in its baseline tier, which adds pairs in 16 bits on Arm, and in the tier that uses SDOT.
int32_t probeDotProduct() {
  const volatile v128_t operand = wasm_i8x16_splat(-1);
  return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(wasm_i8x16_splat(INT8_MIN), operand, v128_t{})[0];
}
#else
int32_t probeDotProduct() { return 0; }
#endif

}  // namespace

bool hasSignedByteDotProduct() { return probeDotProduct() == 4 * 128; }

bool hasByteDotProduct() { return hasSignedByteDotProduct() || probeDotProduct() == -4 * 128 * 255; }

void describeDeviceToXnnpack() {
#ifdef __wasm_relaxed_simd__
  // Its own probe asks for an exact sum of products of -128, which the baseline tier does not give.
  const_cast<xnn_hardware_config*>(xnn_init_hardware_config())->use_wasm_sdot = hasSignedByteDotProduct();
#endif
}

bool keepsLoadsInPlace() {
  // No feature test shows how an engine orders its loads. But V8 got 64-bit tables at about the time when it stopped
  // moving loads ahead, so this asks whether a module that declares such a table is valid.
  static constexpr uint8_t kModule[] = {0, 'a', 's', 'm', 1, 0, 0, 0, 4, 4, 1, 0x70, 4, 0};
  static const bool isRecent = isValidModule(kModule, sizeof kModule);
  return isRecent;
}

void warmUpProducts() {
  // V8 optimizes a function once it has run 13 MB of its code, and counts the whole of it for each call.
  constexpr size_t kCalls = 3000;
  constexpr size_t kRows = 10;
  const std::array<float, (kRows + 1) * kPanel> zeros{};
  std::array<float, kRows * kPanel> sums;
  const Product product{kRows, kPanel, 1, zeros.data(), 1, zeros.data()};
  for (size_t i = 0; i < kCalls; ++i) multiply(product, {sums.data(), kPanel, zeros.data()});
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
