#include "runtime/steps/packed_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/checked.h"
#include "base/encoding.h"
#include "base/float16.h"
#include "runtime/steps/layout.h"
#include "runtime/steps/panels.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;

/// What a stored integer gains by flipping its top bit, which makes a signed one unsigned.
int32_t unsignedShiftOf(DType storage) { return static_cast<int32_t>(-rangeOf(storage).min); }

/// Widening a subnormal float16 is slow, so there may be only a few.
bool suitFloat16(const Quantization& quantization) {
  const Floats& scales = quantization.scales;
  const auto isSubnormal = [](float scale) { return scale != 0 && std::abs(scale) < 0x1p-14F; };
  return quantization.hasFloat16Scales() && std::ranges::count_if(scales, isSubnormal) <= std::ssize(scales) / 256;
}

constexpr uint16_t kHalfMagnitude = 0x7fff;

/// Whether float16 weights stay finite with their gain.
bool haveRoomForGain(const Tensor& weights) {
  uint16_t largest = 0;
  for (const uint16_t bits : std::span(weights.view().data<uint16_t>(), weights.count())) {
    largest = std::max<uint16_t>(largest, bits & kHalfMagnitude);
  }
  return largest <= floatToFloat16(65504 / kernels::kHalfGain);
}

uint16_t withGain(uint16_t bits) {
  constexpr uint16_t kSmallestNormal = 0x0400;
  constexpr uint16_t kExponentStep = 10 << 10;
  static_assert(kernels::kHalfGain == 1 << 10);
  if ((bits & kHalfMagnitude) >= kSmallestNormal) return bits + kExponentStep;
  return floatToFloat16(float16ToFloat(bits) * kernels::kHalfGain);
}

size_t columnsOf(const Tensor& weights) { return static_cast<size_t>(weights.shape()[0]); }
size_t depthOf(const Tensor& weights) { return weights.count() / columnsOf(weights); }

}  // namespace

bool PackedWeights::suits(const Value& weights) {
  // A longer block would leave its rows fewer than 8 bits, or overflow its sums.
  constexpr size_t kLongestBlock = 1 << 16;
  if (!weights.constant || weights.constant->shape().rank() < 2 || weights.constant->count() == 0) return false;
  if (weights.type.element == DType::Float16) return haveRoomForGain(*weights.constant);
  const Quantization* quantization = weights.type.element.quantization();
  if (quantization == nullptr || bitsOf(weights.type.dtype()) > 8) return false;
  const auto blockSize = static_cast<size_t>(quantization->blockSize);
  if (blockSize == 0) return quantization->axis <= 0 && depthOf(*weights.constant) <= kLongestBlock;
  // A convolution's blocks must follow each other evenly from one tap to the next.
  const Shape& shape = weights.constant->shape();
  const bool runsOn = shape.rank() == 2 || shape.back() % quantization->blockSize == 0;
  return std::cmp_equal(quantization->axis + 1, shape.rank()) && runsOn && blockSize % kernels::kPackedStep == 0 &&
         blockSize <= kLongestBlock;
}

PackedWeights::PackedWeights(const Value& weights, Engine& engine) {
  const size_t depth = depthOf(*weights.constant);
  const Quantization halves{.scales = {1 / kernels::kHalfGain}, .zeroPoints = {0}};
  const Quantization& quantization = weights.type.element.isQuantized() ? *weights.type.element.quantization() : halves;
  const auto stated = static_cast<size_t>(quantization.blockSize);
  matrix_.bits = static_cast<size_t>(bitsOf(weights.type.dtype()));
  // The kernels for 4 bits are fastest on runs of 32.
  const size_t wholeRow = roundUp(depth, matrix_.bits == 4 ? 4 * kernels::kPackedStep : kernels::kPackedStep);
  matrix_.blockSize = stated == 0 ? wholeRow : std::min(stated, wholeRow);
  matrix_.blocks = divideRoundingUp(depth, matrix_.blockSize);
  packParameters(*weights.constant, quantization, engine);
  packWords(weights, engine);
}

void PackedWeights::packWords(const Value& weights, Engine& engine) {
  const Tensor& source = *weights.constant;
  const size_t columns = columnsOf(source);
  const size_t depth = depthOf(source);
  Buffer rows = source.buffer();
  if (depth != matrix_.depth()) {
    const Tensor padded(source.dtype(), {source.shape()[0], static_cast<int64_t>(matrix_.depth())});
    // A float16 is moved as its two bytes.
    const size_t parts = matrix_.bits == 16 ? 2 : 1;
    const DType part = matrix_.bits == 16 ? DType::UInt8 : source.dtype();
    const TensorView from{part, {}, source.view().bytes};
    const TensorView to{part, {}, padded.view().bytes};
    for (size_t i = 0, length = depth * parts; i < columns * length; ++i) {
      storeInteger(to, i / length * matrix_.depth() * parts + i % length, storedInteger(from, i));
    }
    rows = padded.buffer();
  }
  words_ = panelsOf(rows, {1, columns, matrix_.columnBytes() / kernels::kWordSize},
                    weights.isExpendable || depth != matrix_.depth());
  if (matrix_.bits == 16) {
    for (uint16_t& half : std::span(arrayAt<uint16_t>(words_.mutableData(), 0), words_.size() / 2))
      half = withGain(half);
  } else {
    const int32_t flip = unsignedShiftOf(source.dtype()) * (matrix_.bits == 4 ? 0x11 : 1);
    for (uint8_t& byte : std::span(words_.mutableData(), words_.size())) byte ^= flip;
  }
  words_ = engine.weights.share(words_);
  matrix_.words = words_.data();
}

void PackedWeights::packParameters(const Tensor& weights, const Quantization& quantization, Engine& engine) {
  const size_t columns = columnsOf(weights);
  const size_t blocks = matrix_.blocks;
  const size_t count = roundUp(columns, kPanel) * blocks;
  const std::vector<int32_t>& zeroPoints = quantization.zeroPoints;
  const bool sharesZero = std::equal(zeroPoints.begin() + 1, zeroPoints.end(), zeroPoints.begin());
  const int32_t shift = matrix_.bits == 16 ? 0 : unsignedShiftOf(weights.dtype());
  matrix_.zero = sharesZero ? zeroPoints[0] + shift : 1 << (matrix_.bits - 1);
  matrix_.hasFloat16Scales = suitFloat16(quantization);
  scales_ = Buffer::allocate(count * (matrix_.hasFloat16Scales ? sizeof(uint16_t) : sizeof(float)));
  if (!sharesZero) zeroOffsets_ = Buffer::allocate(count);

  for (size_t column = 0; column < columns; ++column) {
    for (size_t block = 0; block < blocks; ++block) {
      const size_t from = quantization.isPerTensor() ? 0 : column * blocks + block;
      const size_t to = (column / kPanel * blocks + block) * kPanel + column % kPanel;
      if (matrix_.hasFloat16Scales) {
        reinterpret_cast<uint16_t*>(scales_.mutableData())[to] = floatToFloat16(quantization.scales[from]);
      } else {
        reinterpret_cast<float*>(scales_.mutableData())[to] = quantization.scales[from];
      }
      if (!sharesZero) zeroOffsets_.mutableData()[to] = static_cast<uint8_t>(zeroPoints[from] + shift - matrix_.zero);
    }
  }
  scales_ = engine.weights.share(scales_);
  matrix_.scales = scales_.data();
  if (sharesZero) return;
  zeroOffsets_ = engine.weights.share(zeroOffsets_);
  matrix_.zeroOffsets = reinterpret_cast<const int8_t*>(zeroOffsets_.data());
}

}  // namespace netfold::runtime
