// How tensors, their types and ports cross.
#pragma once

#include "base/error.h"
#include "bindings/js.h"
#include "runtime/session.h"

namespace netfold::js {

/// A DType for which JavaScript has an array: any but Int4.
enum class ArrayType : uint8_t;
inline std::span<const std::string_view> namesOf(ArrayType) {
  return namesOf(DType{}).first(static_cast<size_t>(DType::Int4));
}

struct EncodedTensor {
  ArrayType type;
  Ints dims;
  Bytes bytes;

  /// Its type and shape, with no elements yet.
  TensorView emptyView() const {
    TensorView view{static_cast<DType>(type), Shape(dims)};
    invariant(view.byteSize() == bytes.size(), "a tensor's data fills its shape");
    return view;
  }

  void fields(auto& field) {
    field("type", type);
    field("dims", dims);
    field("bytes", bytes);
  }
};

/// A field that is true or absent.
inline std::optional<std::true_type> flag(bool isSet) { return isSet ? std::optional(std::true_type()) : std::nullopt; }

struct QuantizationInfo : Quantization {
  void fields(auto& field) {
    if (!zeroPoints.empty()) zeroPoints.resize(scales.size(), int32_t{zeroPoints[0]});
    field("scales", scales);
    field("zeroPoints", zeroPoints);
    field("axis", isPerTensor() ? std::nullopt : std::optional(axis));
    field("blockSize", blockSize > 0 ? std::optional(blockSize) : std::nullopt);
  }
};

/// All of a type but its storage.
void listType(const TensorType& type, auto& field) {
  const Quantization* quantization = type.element.quantization();
  field("dims", type.dims.value_or(Dims{}));
  field("unknownRank", flag(!type.dims));
  field("quantization", quantization != nullptr ? std::optional(QuantizationInfo{*quantization}) : std::nullopt);
}

struct PortInfo : Port {
  void fields(auto& field) {
    field("name", name);
    field("type", static_cast<ArrayType>(type.dtype()));
    listType(type, field);
    field("optional", flag(optional));
  }
};

struct PairInfo : StatePair {
  void fields(auto& field) {
    field("input", input);
    field("output", output);
    field("hidden", flag(hidden));
  }
};

/// Pairs as they are given: an input, and the output that feeds it.
using GivenPairs = std::vector<std::pair<std::string, std::string>>;

/// What a model and a session both say of themselves.
struct Info {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> methods;
  std::map<std::string, std::string> metadata;
  std::vector<StatePair> state;

  void fields(auto& field) {
    field("inputs", inputs);
    field("outputs", outputs);
    field("methods", methods);
    field("metadata", metadata);
    field("state", state);
  }
};

}  // namespace netfold::js

namespace netfold {

/// A number if it is static, else its spelling.
inline std::variant<int64_t, std::string> plainOf(const Dim& dim) {
  if (dim.isStatic()) return dim.value();
  const Dim declared = dim.asDeclared();
  return declared.symbolName().value_or(concat(declared));
}

inline js::EncodedTensor plainOf(const TensorView& tensor) {
  return {static_cast<js::ArrayType>(tensor.dtype()), Ints(tensor.shape.begin(), tensor.shape.end()),
          js::Bytes::copyOf({tensor.data<const uint8_t>(), tensor.byteSize()})};
}

inline js::PortInfo plainOf(const Port& port) { return {port}; }
inline js::PairInfo plainOf(const StatePair& pair) { return {pair}; }

}  // namespace netfold
