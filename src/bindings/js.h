// Values and errors on their way to and from JavaScript. web/lib/wasm declares the same shapes in TypeScript.
#pragma once

#include <emscripten/bind.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>

#include "ops/tensor_type.h"

/// Embind's own does not check its allocation, and would overwrite the heap's start once memory has run out.
template <>
struct emscripten::internal::BindingType<std::string> {
  /// The length, and then the bytes. JavaScript frees it.
  using WireType = size_t*;

  static WireType toWireType(const std::string& text, rvp::default_tag /*policy*/) {
    auto* wire = static_cast<WireType>(std::malloc(sizeof(size_t) + text.size()));
    if (wire == nullptr) throw std::bad_alloc();
    *wire = text.size();
    text.copy(reinterpret_cast<char*>(wire + 1), text.size());
    return wire;
  }
  static std::string fromWireType(WireType wire) { return {reinterpret_cast<const char*>(wire + 1), *wire}; }
};

namespace netfold::js {

using emscripten::val;

inline val toJs(const val& value) { return value; }
val toJs(std::string_view text);
/// A number if it is static, else its spelling.
val toJs(const Dim& dim);

/// Every integer becomes a Number, never a BigInt.
template <class T>
  requires std::is_arithmetic_v<T>
val toJs(T number) {
  return std::is_same_v<T, bool> ? val(static_cast<bool>(number)) : val(static_cast<double>(number));
}

void push(const val& list, const val& item);

template <class Items, class Convert>
val toList(const Items& items, const Convert& convert) {
  val list = val::array();
  for (const auto& item : items) push(list, convert(item));
  return list;
}

template <class T>
val toJs(const std::vector<T>& items) {
  return toList(items, [](const T& item) { return toJs(item); });
}

/// Builds a plain object. Keys are ours: text from a model goes in values.
class Object {
 public:
  template <class T>
  Object& set(const char* key, const T& value) {
    put(key, toJs(value));
    return *this;
  }
  operator val() const { return object_; }  // NOLINT(google-explicit-constructor)

 private:
  void put(const char* key, const val& value);

  val object_ = val::object();
};

/// Hands an object of a bound class to JavaScript, which must `delete` it.
template <class T>
val own(std::unique_ptr<T> object) {
  return val(object.release(), emscripten::allow_raw_pointers());
}

/// Thrown when a callback asks to stop.
struct Cancelled {};

/// `{value}`, or `{error}` if the work throws. Every bound function goes through this, so no exception leaves wasm.
val runGuarded(const std::function<val()>& work);
/// std::function would cast an Object to val, and a cast picks val's constructor for bound classes.
template <class Work>
val guarded(const Work& work) {
  return runGuarded([&]() -> val { return work(); });
}

/// A Uint8Array of its own.
val fromBytes(std::span<const uint8_t> bytes);
/// `{type, dims, bytes}`, the bytes copied.
val fromTensor(const TensorView& tensor);
/// `{type, dims, unknownRank?, quantization?}`.
Object fromType(const TensorType& type);
Object fromPort(std::string_view name, const TensorType& type, bool optional);
/// Key and value pairs, as `Object.fromEntries` takes them.
template <class Pairs>
val fromEntries(const Pairs& pairs) {
  return toList(pairs, [](const auto& pair) { return toJs(std::vector<val>{toJs(pair.first), toJs(pair.second)}); });
}

size_t lengthOf(const val& list);
std::vector<val> toItems(const val& list);
/// Copies a Uint8Array to memory that has room for it.
void copyBytes(const val& bytes, uint8_t* destination);
Buffer toBuffer(const val& bytes);
/// The type and shape of `{type, dims, bytes}`, with no elements yet.
TensorView toEmptyView(const val& tensor);

}  // namespace netfold::js

/// Left undefined, so that `val(object)`, which would fail only when run, does not compile. Use `toJs(object)`.
template <>
struct emscripten::internal::BindingType<netfold::js::Object>;
