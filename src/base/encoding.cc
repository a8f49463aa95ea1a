#include "base/encoding.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/float16.h"

namespace netfold {
namespace {

/// Calls `visit(begin, end, scale, zeroPoint)` for each run of the elements in [first, last) that share a scale.
template <class Visit>
void forEachRun(const TensorView& tensor, size_t first, size_t last, Visit visit) {
  const Quantization* quantization = tensor.type.quantization();
  size_t length = 1;
  size_t inner = last;
  size_t blockSize = 0;
  if (quantization != nullptr && !quantization->isPerTensor()) {
    tensor.type.checkFits(tensor.shape);
    const auto axis = static_cast<size_t>(quantization->axis);
    length = static_cast<size_t>(tensor.shape[axis]);
    inner = tensor.shape.count(axis + 1, tensor.shape.rank());
    blockSize = static_cast<size_t>(quantization->blockSize);
  }
  while (first < last) {
    const size_t row = first / inner;
    const size_t index = row % length;
    size_t parameter = index;
    size_t run = inner - first % inner;
    if (blockSize > 0) {
      parameter = (row / length * divideRoundingUp(length, blockSize) + index / blockSize) * inner + first % inner;
      run = inner == 1 ? std::min(blockSize - index % blockSize, length - index) : 1;
    }
    const size_t end = first + std::min(run, last - first);
    visit(first, end, quantization != nullptr ? quantization->scales[parameter] : 1.0F,
          quantization != nullptr ? quantization->zeroPoint(parameter) : 0);
    first = end;
  }
}

/// Flipping the top bit of an int8 gives the uint8 that is 128 larger, so one loop serves both.
int32_t topBitOf(DType byteType) { return byteType == DType::Int8 ? 128 : 0; }
bool isByte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

void decodeBytes(const uint8_t* bytes, size_t count, int32_t flip, float scale, int32_t zeroPoint, float* out) {
  for (size_t i = 0; i < count; ++i) out[i] = static_cast<float>((bytes[i] ^ flip) - (zeroPoint + flip)) * scale;
}

void encodeBytes(const float* values, size_t count, int32_t flip, float scale, int32_t zeroPoint, uint8_t* out) {
  const auto zero = static_cast<float>(zeroPoint + flip);
  for (size_t i = 0; i < count; ++i) {
    const float steps = std::isnan(values[i]) ? 0 : std::nearbyint(values[i] / scale);
    out[i] = static_cast<uint8_t>(static_cast<int32_t>(std::clamp(steps + zero, 0.0F, 255.0F)) ^ flip);
  }
}

int64_t nearestInteger(float value, int32_t zeroPoint, IntegerRange range) {
  if (std::isnan(value)) return zeroPoint;
  const double shifted = static_cast<double>(std::nearbyint(value)) + zeroPoint;
  if (shifted <= static_cast<double>(range.min)) return range.min;
  if (shifted >= static_cast<double>(range.max)) return range.max;
  return static_cast<int64_t>(shifted);
}

}  // namespace

int64_t storedInteger(const TensorView& tensor, size_t index) {
  switch (tensor.dtype()) {
    case DType::Int8: return tensor.data<int8_t>()[index];
    case DType::UInt8: return tensor.data<uint8_t>()[index];
    case DType::Bool: return tensor.data<uint8_t>()[index] != 0 ? 1 : 0;
    case DType::Int32: return tensor.data<int32_t>()[index];
    case DType::Int64: return tensor.data<int64_t>()[index];
    case DType::Int4: return (((tensor.data<uint8_t>()[index / 2] >> (index % 2 * 4)) & 15) ^ 8) - 8;
    default: fail(ErrorCode::InvalidModel, "expected integers, but got a ", tensor.dtype(), " tensor");
  }
}

void storeInteger(const TensorView& tensor, size_t index, int64_t value) {
  switch (tensor.dtype()) {
    case DType::Int8:
    case DType::UInt8:
    case DType::Bool: tensor.data<uint8_t>()[index] = static_cast<uint8_t>(value); break;
    case DType::Int32: tensor.data<int32_t>()[index] = static_cast<int32_t>(value); break;
    case DType::Int64: tensor.data<int64_t>()[index] = value; break;
    case DType::Int4: {
      uint8_t& pair = tensor.data<uint8_t>()[index / 2];
      const size_t shift = index % 2 * 4;
      pair = static_cast<uint8_t>((pair & ~(15 << shift)) | ((value & 15) << shift));
      break;
    }
    default: fail(ErrorCode::Internal, "cannot store an integer in a ", tensor.dtype(), " tensor");
  }
}

void decode(const TensorView& tensor, float* out) { decode(tensor, 0, tensor.count(), out); }

void decode(const TensorView& tensor, size_t first, size_t count, float* out) {
  if (tensor.dtype() == DType::Float32) {
    std::copy_n(tensor.data<float>() + first, count, out);
  } else if (tensor.dtype() == DType::Float16) {
    std::transform(tensor.data<uint16_t>() + first, tensor.data<uint16_t>() + first + count, out, float16ToFloat);
  } else {
    forEachRun(tensor, first, first + count, [&](size_t begin, size_t end, float scale, int32_t zeroPoint) {
      if (isByte(tensor.dtype())) {
        return decodeBytes(tensor.data<uint8_t>() + begin, end - begin, topBitOf(tensor.dtype()), scale, zeroPoint,
                           out + (begin - first));
      }
      for (size_t i = begin; i < end; ++i) {
        out[i - first] = static_cast<float>(storedInteger(tensor, i) - zeroPoint) * scale;
      }
    });
  }
}

void encode(const float* values, const TensorView& tensor) {
  if (tensor.dtype() == DType::Float32) {
    std::copy_n(values, tensor.count(), tensor.data<float>());
  } else if (tensor.dtype() == DType::Float16) {
    std::transform(values, values + tensor.count(), tensor.data<uint16_t>(), floatToFloat16);
  } else {
    const IntegerRange range = rangeOf(tensor.dtype());
    forEachRun(tensor, 0, tensor.count(), [&](size_t begin, size_t end, float scale, int32_t zeroPoint) {
      if (isByte(tensor.dtype())) {
        return encodeBytes(values + begin, end - begin, topBitOf(tensor.dtype()), scale, zeroPoint,
                           tensor.data<uint8_t>() + begin);
      }
      for (size_t i = begin; i < end; ++i) {
        storeInteger(tensor, i, nearestInteger(values[i] / scale, zeroPoint, range));
      }
    });
  }
}

Floats toFloats(const Tensor& tensor) {
  Floats values(tensor.count());
  decode(tensor.view(), values.data());
  return values;
}

Tensor fromFloats(const ElementType& type, const Shape& shape, std::span<const float> values) {
  invariant(values.size() == shape.count(), "there is one value for each element");
  Tensor tensor(type, shape);
  encode(values.data(), tensor.view());
  return tensor;
}

Ints toInts(const Tensor& tensor) {
  Ints values(tensor.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = storedInteger(tensor.view(), i);
  return values;
}

Tensor fromInts(const ElementType& type, const Shape& shape, std::span<const int64_t> values) {
  invariant(values.size() == shape.count(), "there is one value for each element");
  Tensor tensor(type, shape);
  for (size_t i = 0; i < values.size(); ++i) storeInteger(tensor.view(), i, values[i]);
  return tensor;
}

Tensor decoded(const Tensor& tensor) {
  if (!tensor.type().isEncoded()) return tensor;
  Tensor real(DType::Float32, tensor.shape());
  decode(tensor.view(), real.mutableElements<float>().data());
  return real;
}

}  // namespace netfold
