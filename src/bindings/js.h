// Converts values to and from JavaScript's. tools/bindings/declare.cc gives each the TypeScript type that matches.
//
// A struct crosses as a plain object. It lists its keys once, as an operator's attributes do:
//
//   void fields(auto& field) { field("samples", samples); }
//
// A type that cannot do so has an overload of `plainOf`, which gives what crosses in its place.
#pragma once

#include <emscripten/bind.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <new>
#include <variant>

#include "base/buffer.h"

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
};

namespace netfold::js {

using emscripten::val;

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <class... Arguments, template <class...> class Template>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <class T>
concept HasFields = requires(T& value, int& visitor) { value.fields(visitor); };

/// A Uint8Array in JavaScript's own memory.
struct Bytes {
  val array;

  static Bytes copyOf(std::span<const uint8_t> bytes);
  size_t size() const;
  void copyTo(uint8_t* destination) const;
  /// As many as the destination holds.
  void copyTo(std::span<uint8_t> destination, size_t first) const;
  Buffer toBuffer() const;
};

/// Thrown when a callback asks to stop, by returning false.
struct Cancelled {};

val fromNumber(double number);
double toNumber(const val& number);
val fromText(std::string_view text);
std::string toText(const val& text);
/// The position of a string among the names.
size_t toChoice(const val& text, std::span<const std::string_view> names);
std::vector<val> toItems(const val& list);
std::vector<val> toEntries(const val& object);
val itemAt(const val& list, size_t index);
void push(const val& list, const val& item);
/// A key must be a literal, since it is known again by its address. `put` leaves out a value that is undefined.
val get(const val& object, const char* key);
void put(const val& object, const char* key, const val& value);

/// Every number becomes a Number, an enum its name, and a map an object. An empty optional is undefined, and leaves
/// its key out. A unique_ptr is moved into a handle, which JavaScript must `delete`.
template <class T>
val toJs(T& value) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, bool> || std::is_same_v<Type, std::true_type>) {
    return val(static_cast<bool>(value));
  } else if constexpr (std::is_arithmetic_v<Type>) {
    return fromNumber(static_cast<double>(value));
  } else if constexpr (std::is_enum_v<Type>) {
    return fromText(namesOf(value)[static_cast<size_t>(value)]);
  } else if constexpr (std::is_same_v<Type, const char*>) {
    return val::u8string(value);  // This allocates nothing.
  } else if constexpr (std::is_convertible_v<Type, std::string_view>) {
    return fromText(value);
  } else if constexpr (std::is_same_v<Type, Bytes>) {
    return value.array;
  } else if constexpr (std::is_same_v<Type, Buffer>) {
    return Bytes::copyOf(value.bytes()).array;
  } else if constexpr (kIs<Type, std::optional>) {
    return value ? toJs(*value) : val::undefined();
  } else if constexpr (kIs<Type, std::variant>) {
    return std::visit([](auto& held) { return toJs(held); }, value);
  } else if constexpr (kIs<Type, std::unique_ptr>) {
    static const emscripten::class_<typename Type::element_type> kRegistered(typeid(*value).name());
    return val(value.release(), emscripten::allow_raw_pointers());
  } else if constexpr (kIs<Type, std::pair>) {
    val pair = val::array();
    push(pair, toJs(value.first));
    push(pair, toJs(value.second));
    return pair;
  } else if constexpr (std::is_same_v<Type, std::vector<float>> || std::is_same_v<Type, std::vector<int32_t>>) {
    // There may be millions of scales and zero points.
    return val::global("Array").call<val>("from", emscripten::typed_memory_view(value.size(), value.data()));
  } else if constexpr (requires { value.begin(); }) {
    val list = val::array();
    for (auto& item : value) push(list, toJs(item));
    // Assigning a key such as "__proto__" would not add it.
    return kIs<Type, std::map> ? val::global("Object").call<val>("fromEntries", list) : list;
  } else if constexpr (HasFields<Type>) {
    const val object = val::object();
    const auto set = [&](const char* key, auto&& field) { put(object, key, toJs(field)); };
    value.fields(set);
    return object;
  } else {
    auto plain = plainOf(value);
    return toJs(plain);
  }
}

template <class... Parameters>
void callBack(const val& callback, Parameters... arguments) {
  if (callback(toJs(arguments)...).isFalse()) throw Cancelled{};
}

/// The reverse. A field that is undefined keeps its default, and a pointer is the object of a handle.
/// web/lib has checked what it passes.
template <class T>
T fromJs(const val& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value.isTrue();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(toNumber(value));
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(toChoice(value, namesOf(T{})));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return toText(value);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return {value};
  } else if constexpr (std::is_same_v<T, Buffer>) {
    return Bytes{value}.toBuffer();
  } else if constexpr (kIs<T, std::optional>) {
    return fromJs<typename T::value_type>(value);
  } else if constexpr (std::is_pointer_v<T>) {
    return value.as<T>(emscripten::allow_raw_pointers());
  } else if constexpr (kIs<T, std::function>) {
    return [value](auto... arguments) { callBack(value, arguments...); };
  } else if constexpr (kIs<T, std::pair>) {
    return {fromJs<typename T::first_type>(itemAt(value, 0)), fromJs<typename T::second_type>(itemAt(value, 1))};
  } else if constexpr (kIs<T, std::map>) {
    T map;
    for (const val& entry : toEntries(value)) {
      map.emplace(toText(itemAt(entry, 0)), fromJs<typename T::mapped_type>(itemAt(entry, 1)));
    }
    return map;
  } else if constexpr (kIs<T, std::vector>) {
    T list;
    for (const val& item : toItems(value)) list.push_back(fromJs<typename T::value_type>(item));
    return list;
  } else {
    T object{};
    const auto read = [&]<class Field>(const char* key, Field& field) {
      if (const val given = get(value, key); !given.isUndefined()) field = fromJs<Field>(given);
    };
    object.fields(read);
    return object;
  }
}

}  // namespace netfold::js
