#include "runtime/steps/packed_weights.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/encoding.h"
#include "base/float16.h"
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

}  // namespace

bool PackedWeights::suits(const Value& weights) {
  // A longer block would leave its rows fewer than 8 bits, or overflow its sums.
  constexpr int64_t kLongestBlock = 1 << 16;
  const Quantization* quantization = weights.type.element.quantization();
  if (!weights.constant || quantization == nullptr || bitsOf(weights.type.dtype()) > 8) return false;
  const Shape& shape = weights.constant->shape();
  if (shape.rank() != 2 || shape.count() == 0) return false;
  if (quantization->blockSize == 0) return quantization->axis <= 0 && shape[1] <= kLongestBlock;
  return quantization->axis == 1 && quantization->blockSize % kernels::kPackedStep == 0 &&
         quantization->blockSize <= kLongestBlock;
}

PackedWeights::PackedWeights(const Value& weights, Engine& engine) {
  const auto depth = static_cast<size_t>(weights.constant->shape()[1]);
  const auto stated = static_cast<size_t>(weights.type.element.quantization()->blockSize);
  matrix_.bits = static_cast<size_t>(bitsOf(weights.type.dtype()));
  // The kernels for 4 bits are fastest on runs of 32.
  const size_t wholeRow = roundUp(depth, matrix_.bits == 4 ? 4 * kernels::kPackedStep : kernels::kPackedStep);
  matrix_.blockSize = stated == 0 ? wholeRow : std::min(stated, wholeRow);
  matrix_.blocks = divideRoundingUp(depth, matrix_.blockSize);
  packParameters(*weights.constant, engine);
  packWords(weights, engine);
}

void PackedWeights::packWords(const Value& weights, Engine& engine) {
  const Tensor& source = *weights.constant;
  const auto columns = static_cast<size_t>(source.shape()[0]);
  const auto depth = static_cast<size_t>(source.shape()[1]);
  Buffer rows = source.buffer();
  if (depth != matrix_.depth()) {
    const Tensor padded(source.dtype(), {source.shape()[0], static_cast<int64_t>(matrix_.depth())});
    for (size_t i = 0; i < columns * depth; ++i) {
      storeInteger(padded.view(), i / depth * matrix_.depth() + i % depth, storedInteger(source.view(), i));
    }
    rows = padded.buffer();
  }
  words_ = panelsOf(rows, columns, matrix_.columnBytes() / kernels::kWordSize,
                    weights.isExpendable || depth != matrix_.depth());
  const int32_t flip = unsignedShiftOf(source.dtype()) * (matrix_.bits == 4 ? 0x11 : 1);
  for (uint8_t& byte : std::span(words_.mutableData(), words_.size())) byte ^= flip;
  words_ = engine.weights.share(words_);
  matrix_.words = words_.data();
}

void PackedWeights::packParameters(const Tensor& weights, Engine& engine) {
  const Quantization& quantization = *weights.type().quantization();
  const auto columns = static_cast<size_t>(weights.shape()[0]);
  const size_t blocks = matrix_.blocks;
  const size_t count = roundUp(columns, kPanel) * blocks;
  const std::vector<int32_t>& zeroPoints = quantization.zeroPoints;
  const bool sharesZero = std::equal(zeroPoints.begin() + 1, zeroPoints.end(), zeroPoints.begin());
  const int32_t shift = unsignedShiftOf(weights.dtype());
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
