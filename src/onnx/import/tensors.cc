#include "onnx/import/tensors.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <set>

#include "base/checked.h"
#include "base/encoding.h"
#include "onnx/import/wire.h"

namespace netfold::onnx::importer {
namespace {

constexpr auto kInvalid = ErrorCode::InvalidModel;

/// How a type is laid out in a file, and which of ours holds it.
struct Layout {
  int bits;
  bool isSigned;
  DType holder;
};

Layout layoutOf(DataType type) {
  switch (type) {
    case DataType::Int4: return {4, true, DType::Int8};
    case DataType::UInt4: return {4, false, DType::UInt8};
    case DataType::Int16: return {16, true, DType::Int32};
    case DataType::UInt16: return {16, false, DType::Int32};
    case DataType::UInt32: return {32, false, DType::Int64};
    case DataType::UInt64: return {64, false, DType::Int64};
    case DataType::BFloat16: return {16, false, DType::Float32};
    case DataType::Double: return {64, true, DType::Float32};
    default: {
      const DType dtype = supportedType(type, "it");
      return {bitsOf(dtype), true, dtype};
    }
  }
}

std::string_view checkedLocation(const TensorProto& proto) {
  const auto entry = proto.externalData.find("location");
  if (entry == proto.externalData.end() || entry->second.empty()) {
    fail(kInvalid, "the tensor ", quote(proto.name), " has external data, but no location for it");
  }
  const std::string_view location = entry->second;
  std::string path = concat('/', location, '/');
  std::replace(path.begin(), path.end(), '\\', '/');
  const bool hasControl = std::any_of(path.begin(), path.end(), [](unsigned char c) { return c < ' '; });
  if (hasControl || path.starts_with("//") || path.find("/../") != path.npos || path.find(':') != path.npos) {
    fail(kInvalid, "the external data path ", quote(location), " is not a relative path within the model's folder");
  }
  return location;
}

uint64_t numberEntry(const Entries& entries, std::string_view key, uint64_t otherwise) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return otherwise;
  const std::string_view text = entry->second;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(kInvalid, "the ", key, " of its external data, ", quote(text), ", is not a number");
  }
  return number;
}

Buffer externalBytes(const TensorProto& proto, const ExternalData& files, uint64_t size) {
  const std::string location(checkedLocation(proto));
  const auto file = files.find(location);
  if (file == files.end()) fail(ErrorCode::MissingData, "its data is in ", quote(location), ", which was not given");
  const uint64_t offset = numberEntry(proto.externalData, "offset", 0);
  const uint64_t stated = numberEntry(proto.externalData, "length", 0);
  const uint64_t length = stated == 0 ? size : stated;
  if (offset > file->second.size() || length > file->second.size() - offset) {
    fail(kInvalid, "its data lies past the end of ", quote(location),
         ", which is cut short or belongs to another model");
  }
  return file->second.slice(offset, length);
}

template <class T>
std::vector<T> repeatedField(const TensorProto& proto, uint32_t number) {
  std::vector<T> values;
  for (FieldReader in(proto.message); in.next();) {
    if (in.number() == number) in.appendTo(values);
  }
  return values;
}

template <class T>
Buffer bytesOf(const std::vector<T>& values) {
  return Buffer::copyOf({reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(T)});
}

/// What raw_data would hold, from the field that the type uses in its place.
Buffer typedBytes(const TensorProto& proto, Layout layout) {
  using Field = field::Tensor;
  if (proto.type == DataType::Float) return bytesOf(repeatedField<float>(proto, Field::kFloatData));
  if (proto.type == DataType::Double) return bytesOf(repeatedField<double>(proto, Field::kDoubleData));
  uint32_t number = Field::kInt32Data;
  if (layout.holder == DType::Int64) number = layout.isSigned ? Field::kInt64Data : Field::kUInt64Data;
  const Ints values = repeatedField<int64_t>(proto, number);
  const auto width = static_cast<size_t>(divideRoundingUp(layout.bits, 8));
  Buffer bytes = Buffer::allocate(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(bytes.mutableData() + i * width, &values[i], width);
  return bytes;
}

Buffer storedBytes(const TensorProto& proto, const Files& files, Layout layout, uint64_t size) {
  if (proto.isExternal) return externalBytes(proto, files.external, size);
  if (!proto.rawData) return typedBytes(proto, layout);
  const auto offset = reinterpret_cast<const uint8_t*>(proto.rawData->data()) - files.model.data();
  return files.model.slice(static_cast<uint64_t>(offset), proto.rawData->size());
}

int64_t elementBits(const Buffer& bytes, Layout layout, size_t index) {
  const uint64_t firstBit = uint64_t{index} * static_cast<uint64_t>(layout.bits);
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + firstBit / 8, static_cast<size_t>(divideRoundingUp(layout.bits, 8)));
  const int spare = 64 - layout.bits;
  word = word >> (firstBit % 8) << spare;
  return layout.isSigned ? static_cast<int64_t>(word) >> spare : static_cast<int64_t>(word >> spare);
}

TensorData widened(const Buffer& bytes, DataType type, Layout layout, const Shape& shape) {
  TensorData data{Tensor(layout.holder, shape), type};
  const TensorView& out = data.tensor.view();
  for (size_t i = 0, count = shape.count(); i < count; ++i) {
    const int64_t bits = elementBits(bytes, layout, i);
    if (type == DataType::Double) {
      out.data<float>()[i] = static_cast<float>(data.doubles.emplace_back(std::bit_cast<double>(bits)));
    } else if (type == DataType::BFloat16) {
      out.data<float>()[i] = std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
    } else if (type == DataType::UInt64 && bits < 0) {
      fail(ErrorCode::UnsupportedFeature, "it holds a uint64 that does not fit int64");
    } else {
      storeInteger(out, i, type == DataType::Bool ? int64_t{bits != 0} : bits);
    }
  }
  return data;
}

TensorData decodeDense(const TensorProto& proto, const Files& files) {
  const Layout layout = layoutOf(proto.type);
  const Shape shape(proto.dims);
  const auto size = static_cast<uint64_t>(divideRoundingUp<int64_t>(checkedMul(shape.count(), layout.bits), 8));
  Buffer bytes = storedBytes(proto, files, layout, size);
  if (bytes.size() != size) {
    fail(kInvalid, nameOf(proto.type), shape, " needs ", size, " bytes of data, but it has ", bytes.size());
  }
  // A bool may be any byte in a file, and is 0 or 1 here.
  if (isForeign(proto.type) || proto.type == DataType::Bool) return widened(bytes, proto.type, layout, shape);
  return {Tensor(layout.holder, shape, std::move(bytes)), proto.type};
}

TensorData decodeSparse(const TensorProto& proto, const Files& files) {
  const DType dtype = supportedType(proto.type, "it");
  const Tensor values = decodeDense(proto, files).tensor;
  const Tensor indices = decodeDense(*proto.sparseIndices, files).tensor;
  const Shape shape(proto.denseDims);
  // Each index is a position in the flattened tensor, or has a coordinate for every axis.
  const Shape space = indices.shape().rank() == 2 ? shape : Shape{static_cast<int64_t>(shape.count())};
  const Ints coordinates = toInts(indices);
  if (coordinates.size() != uint64_t{values.count()} * space.rank())
    fail(kInvalid, "its indices do not fit its values");

  const Tensor dense(dtype, shape);
  const size_t width = byteSizeOf(dtype, 1);
  for (size_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (size_t axis = 0; axis < space.rank(); ++axis) {
      const int64_t coordinate = coordinates[i * space.rank() + axis];
      if (coordinate < 0 || coordinate >= space[axis]) fail(kInvalid, "its index ", coordinate, " is out of range");
      position = position * space[axis] + coordinate;
    }
    std::memcpy(dense.view().data<uint8_t>() + position * width, values.buffer().data() + i * width, width);
  }
  return {dense, proto.type};
}

void forEachTensor(ModelProto& model, const std::function<void(TensorProto&)>& visit) {
  const auto withIndices = [&](TensorProto* tensor) {
    for (; tensor != nullptr; tensor = tensor->sparseIndices.get()) visit(*tensor);
  };
  forEachGraph(model, [&](GraphProto& graph) {
    for (TensorProto& initializer : graph.initializers) withIndices(&initializer);
    for (const NodeProto& node : graph.nodes) {
      for (const AttributeProto& attribute : node.attributes) withIndices(attribute.tensor.get());
    }
  });
}

}  // namespace

std::string nameOf(DataType type) {
  static constexpr std::string_view kNames[] = {
      "undefined", "float32",    "uint8",      "int8",         "uint16",         "int16",      "int32",
      "int64",     "string",     "bool",       "float16",      "double",         "uint32",     "uint64",
      "complex64", "complex128", "bfloat16",   "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
      "uint4",     "int4",       "float4e2m1", "float8e8m0",   "uint2",          "int2"};
  const auto index = static_cast<size_t>(type);
  return index < std::size(kNames) ? std::string(kNames[index]) : concat("number ", static_cast<int32_t>(type));
}

DType supportedType(DataType type, std::string_view subject) {
  if (type == DataType::Undefined) fail(kInvalid, subject, " has no element type");
  if (isForeign(type)) {
    fail(ErrorCode::UnsupportedFeature, subject, " has the type ", nameOf(type),
         ", and netfold's types are float32, float16, int8, uint8, int32, int64 and bool");
  }
  return *dtypeOf(type);
}

TensorData decodeTensor(const TensorProto& proto, const Files& files) {
  try {
    return proto.sparseIndices ? decodeSparse(proto, files) : decodeDense(proto, files);
  } catch (const Error& error) {
    fail(error.code(), "the tensor ", quote(proto.name), ": ", error.what());
  }
}

Names stringsOf(const TensorProto& proto) {
  Names strings;
  for (FieldReader in(proto.message); in.next();) {
    if (in.number() == field::Tensor::kStringData) strings.push_back(in.bytes());
  }
  return strings;
}

void alignInPlace(ModelProto& model, Buffer& file) {
  // From this size on, a field's length takes three bytes.
  constexpr size_t kLarge = 1 << 14;
  forEachTensor(model, [&](TensorProto& tensor) {
    if (!tensor.rawData || tensor.rawData->size() < kLarge) return;
    const auto* start = reinterpret_cast<const uint8_t*>(tensor.rawData->data());
    uint8_t* aligned = file.mutableData() + (start - file.data()) - reinterpret_cast<uintptr_t>(start) % sizeof(float);
    if (aligned != start) std::memmove(aligned, start, tensor.rawData->size());
    tensor.rawData = std::string_view(reinterpret_cast<const char*>(aligned), tensor.rawData->size());
  });
}

std::vector<std::string> externalLocations(ModelProto& model) {
  std::vector<std::string> locations;
  std::set<std::string_view> seen;
  forEachTensor(model, [&](const TensorProto& tensor) {
    if (!tensor.isExternal) return;
    const std::string_view location = checkedLocation(tensor);
    if (seen.insert(location).second) locations.emplace_back(location);
  });
  return locations;
}

}  // namespace netfold::onnx::importer
