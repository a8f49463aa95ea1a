// A verified TFLite file, and its tensors' types and data.
#pragma once

#include <climits>

#include "frontend/values.h"

// POSIX has a macro that is named like one of the operators.
#undef ARG_MAX
#include "tflite_generated.h"

namespace netfold::tflite {

using namespace frontend;

template <class... Parts>
[[noreturn]] void unsupported(const Parts&... parts) {
  refuse(parts..., " is not supported");
}

// A file may leave out any vector or string, which then reads as empty.
template <class T>
size_t lengthOf(const flatbuffers::Vector<T>* items) {
  return items != nullptr ? items->size() : 0;
}

template <class T>
auto entryOf(const flatbuffers::Vector<T>* items, int64_t index, const char* what) {
  if (index < 0 || static_cast<uint64_t>(index) >= lengthOf(items))
    failInvalid("there is no ", what, " number ", index);
  return items->Get(static_cast<flatbuffers::uoffset_t>(index));
}

template <class T>
auto entriesOf(const flatbuffers::Vector<T>* items) {
  std::vector<decltype(items->Get(0))> entries;
  for (flatbuffers::uoffset_t i = 0; i < lengthOf(items); ++i) entries.push_back(items->Get(i));
  return entries;
}

Ints intsOf(const flatbuffers::Vector<int32_t>* items);
inline std::string textOf(const flatbuffers::String* text) { return text != nullptr ? text->str() : std::string(); }

class File {
 public:
  /// Throws unless every table, vector and string lies inside the bytes.
  explicit File(Buffer bytes);

  const schema::Model& model() const { return *schema::GetModel(bytes_.data()); }
  const schema::Subgraph& subgraph(int64_t index) const { return *entryOf(model().subgraphs(), index, "subgraph"); }
  const schema::OperatorCode& codeOf(const schema::Operator& op) const {
    return *entryOf(model().operator_codes(), op.code_index(), "operator code");
  }

  /// A complex tensor is float32, with a last axis more for the two parts.
  ElementType typeOf(const schema::Subgraph& subgraph, const schema::Tensor& tensor) const;
  /// The data of a constant, made dense, or the initial zeros of a variable. Throws for a tensor without any.
  Tensor dataOf(const schema::Subgraph& subgraph, const schema::Tensor& tensor) const;
  std::span<const uint8_t> customOptionsOf(const schema::Operator& op) const;

 private:
  Buffer bytesOf(const schema::Tensor& tensor) const;
  Quantization blocksOf(const schema::Subgraph& subgraph, const schema::Tensor& tensor) const;

  Buffer bytes_;
};

}  // namespace netfold::tflite
