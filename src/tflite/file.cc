#include "tflite/file.h"

#include <algorithm>
#include <cfloat>
#include <cstring>

#include "base/checked.h"
#include "base/encoding.h"
#include "tflite/sparse.h"

namespace netfold::tflite {
namespace {

DType storageOf(const schema::Tensor& tensor) {
  using enum schema::TensorType;
  switch (tensor.type()) {
    case FLOAT32:
    case COMPLEX64: return DType::Float32;
    case FLOAT16: return DType::Float16;
    case INT32: return DType::Int32;
    case INT64: return DType::Int64;
    case INT8: return DType::Int8;
    case UINT8: return DType::UInt8;
    case INT4: return DType::Int4;
    case BOOL: return DType::Bool;
    case RESOURCE: unsupported("passing a variable's handle to a branch, a loop or a caller");
    default: {
      const std::string_view name = EnumNameTensorType(tensor.type());
      fail(ErrorCode::UnsupportedFeature, "the tensor ", quote(textOf(tensor.name())), " has the type ",
           name.empty() ? concat("number ", static_cast<int>(tensor.type())) : std::string(name),
           ", which is not supported; convert the model to float32, float16 or int8");
    }
  }
}

Shape shapeOf(const schema::Tensor& tensor) { return Shape(intsOf(tensor.shape())); }

/// A channel of zeros may have a scale of zero, which no type allows. The least one gives the same zeros.
void raiseZeroScales(Floats& scales) { std::replace(scales.begin(), scales.end(), 0.0F, FLT_MIN); }

std::vector<int32_t> zeroPointsOf(const schema::Quantization& source) {
  std::vector<int32_t> zeroPoints(lengthOf(source.zero_points()));
  for (size_t i = 0; i < zeroPoints.size(); ++i) {
    // The verifier does not ask for 8-byte alignment.
    int64_t zeroPoint = 0;
    std::memcpy(&zeroPoint, source.zero_points()->Data() + i * sizeof zeroPoint, sizeof zeroPoint);
    zeroPoints[i] = checkedCast<int32_t>(zeroPoint);
  }
  if (zeroPoints.size() <= 1) zeroPoints.resize(lengthOf(source.scales()), zeroPoints.empty() ? 0 : zeroPoints[0]);
  return zeroPoints;
}

}  // namespace

Ints intsOf(const flatbuffers::Vector<int32_t>* items) {
  return items != nullptr ? Ints(items->begin(), items->end()) : Ints();
}

File::File(Buffer bytes) : bytes_(std::move(bytes)) {
  if (reinterpret_cast<uintptr_t>(bytes_.data()) % alignof(uint64_t) != 0) bytes_ = Buffer::copyOf(bytes_.bytes());
  flatbuffers::Verifier verifier(bytes_.data(), std::min<size_t>(bytes_.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!schema::VerifyModelBuffer(verifier)) failInvalid("this TFLite file is damaged or cut short; download it again");
  constexpr uint32_t kVersion = 3;
  if (model().version() != kVersion) unsupported("version ", model().version(), " of the TFLite format");
}

ElementType File::typeOf(const schema::Subgraph& subgraph, const schema::Tensor& tensor) const {
  const DType storage = storageOf(tensor);
  const schema::Quantization* source = tensor.quantization();
  if (source == nullptr || !isInteger(storage) || storage == DType::Int64) return storage;
  if (source->details_type() != schema::QuantizationDetails::NONE) return {storage, blocksOf(subgraph, tensor)};

  Quantization quantization{.scales = entriesOf(source->scales())};
  const auto isZero = [](float scale) { return scale == 0; };
  if (quantization.scales.size() <= 1 && std::all_of(quantization.scales.begin(), quantization.scales.end(), isZero)) {
    return storage;
  }
  raiseZeroScales(quantization.scales);
  quantization.zeroPoints = zeroPointsOf(*source);
  if (quantization.scales.size() > 1) {
    // Older converters gave a bias the axis of its weights.
    const size_t rank = lengthOf(tensor.shape());
    quantization.axis = rank == 1 ? 0 : static_cast<int32_t>(resolveAxis(source->axis(), rank));
  }
  return {storage, std::move(quantization)};
}

Quantization File::blocksOf(const schema::Subgraph& subgraph, const schema::Tensor& tensor) const {
  const schema::BlockwiseQuantization* blocks = tensor.quantization()->details_as_BlockwiseQuantization();
  if (blocks == nullptr || lengthOf(blocks->block_shape()) != 0 || lengthOf(tensor.shape()) != 2) {
    unsupported("the kind of quantization of the tensor ", quote(textOf(tensor.name())));
  }
  const auto parameters = [&](int32_t index) {
    const schema::Tensor& holder = *entryOf(subgraph.tensors(), index, "tensor");
    return Tensor(storageOf(holder), shapeOf(holder), bytesOf(holder));
  };
  Quantization quantization{
      .scales = toFloats(parameters(blocks->scales())), .axis = 1, .blockSize = blocks->block_size()};
  raiseZeroScales(quantization.scales);
  const Ints zeroPoints =
      blocks->zero_points() < 0 ? Ints(quantization.scales.size()) : toInts(parameters(blocks->zero_points()));
  for (const int64_t zeroPoint : zeroPoints) quantization.zeroPoints.push_back(checkedCast<int32_t>(zeroPoint));
  return quantization;
}

Buffer File::bytesOf(const schema::Tensor& tensor) const {
  if (tensor.external_buffer() != 0) unsupported("a TFLite model with its weights in another file");
  // Number 0 stands for "none", unless a very old file has data there.
  if (tensor.buffer() == 0 && lengthOf(model().buffers()) == 0) return {};
  const schema::Buffer& buffer = *entryOf(model().buffers(), tensor.buffer(), "buffer");
  if (buffer.offset() > 1) return bytes_.slice(buffer.offset(), buffer.size());
  if (buffer.data() == nullptr) return {};
  return bytes_.slice(static_cast<uint64_t>(buffer.data()->data() - bytes_.data()), buffer.data()->size());
}

std::span<const uint8_t> File::customOptionsOf(const schema::Operator& op) const {
  if (op.custom_options_offset() > 1) return bytes_.slice(op.custom_options_offset(), op.custom_options_size()).bytes();
  const auto* bytes = op.custom_options();
  return bytes != nullptr ? std::span(bytes->data(), bytes->size()) : std::span<const uint8_t>();
}

Tensor File::dataOf(const schema::Subgraph& subgraph, const schema::Tensor& tensor) const {
  const ElementType type = typeOf(subgraph, tensor);
  Shape shape = shapeOf(tensor);
  if (tensor.type() == schema::TensorType::COMPLEX64) shape.append(2);
  const Buffer bytes = bytesOf(tensor);
  if (tensor.sparsity() != nullptr) return densify(*tensor.sparsity(), type, shape, bytes.bytes());

  const size_t size = TensorView{type, shape}.byteSize();
  if (tensor.is_variable() && type.isQuantized()) unsupported("a quantized state");
  if (bytes.size() == 0 && (size == 0 || tensor.is_variable())) return {type, shape};
  if (bytes.size() == 0) failInvalid("the tensor ", quote(textOf(tensor.name())), " is read before anything writes it");
  // Converters may pad a buffer at its end.
  return {type, shape, bytes.slice(0, std::min(size, bytes.size()))};
}

}  // namespace netfold::tflite
