#include "bindings/js.h"

#include <emscripten/em_js.h>

#include "base/error.h"

using emscripten::EM_VAL;

// Each run crosses with these, and `val`'s general calls would take a third of a tiny model's time. A TextEncoder's new
// array would be slow too, so strings are written straight into the heap. An address above 2 GB arrives negative.
// clang-format off
EM_JS_DEPS(values, "$Emval,$lengthBytesUTF8,$stringToUTF8,$UTF8ToString");
EM_JS(size_t, utf8SizeOf, (EM_VAL text), { return lengthBytesUTF8(Emval.toValue(text)); });
EM_JS(void, writeUtf8, (EM_VAL text, char* to, size_t room), { stringToUTF8(Emval.toValue(text), to, room); });
EM_JS(double, readNumber, (EM_VAL number), { return Number(Emval.toValue(number)); });
EM_JS(EM_VAL, makeNumber, (double number), { return Emval.toHandle(number); });
EM_JS(size_t, lengthOf, (EM_VAL list), { return Emval.toValue(list).length; });
EM_JS(EM_VAL, itemOf, (EM_VAL list, size_t index), { return Emval.toHandle(Emval.toValue(list)[index]); });
EM_JS(void, pushItem, (EM_VAL list, EM_VAL item), { Emval.toValue(list).push(Emval.toValue(item)); });
EM_JS(EM_VAL, entriesOf, (EM_VAL object), { return Emval.toHandle(Object.entries(Emval.toValue(object))); });
// Only the two below call this, so it may give a string.
EM_JS(void, decodedKey, (const char* key), { return (Module.keys ||= {})[key] ||= UTF8ToString(key); });
EM_JS(EM_VAL, readField, (EM_VAL object, const char* key), {
  return Emval.toHandle(Emval.toValue(object)[decodedKey(key)]);
});
EM_JS(void, writeField, (EM_VAL object, const char* key, EM_VAL value), {
  Emval.toValue(object)[decodedKey(key)] = Emval.toValue(value);
});
EM_JS(EM_VAL, copyFromHeap, (const uint8_t* from, size_t size), {
  return Emval.toHandle(HEAPU8.slice(from >>> 0, (from >>> 0) + (size >>> 0)));
});
EM_JS(void, copyToHeap, (EM_VAL array, size_t first, size_t count, uint8_t* to), {
  const bytes = Emval.toValue(array);
  HEAPU8.set(count === bytes.length ? bytes : bytes.subarray(first >>> 0, (first >>> 0) + (count >>> 0)), to >>> 0);
});
// clang-format on

namespace netfold::js {

Bytes Bytes::copyOf(std::span<const uint8_t> bytes) {
  return {val::take_ownership(copyFromHeap(bytes.data(), bytes.size()))};
}

size_t Bytes::size() const { return lengthOf(array.as_handle()); }

void Bytes::copyTo(uint8_t* destination) const { copyTo({destination, size()}, 0); }

void Bytes::copyTo(std::span<uint8_t> destination, size_t first) const {
  copyToHeap(array.as_handle(), first, destination.size(), destination.data());
}

Buffer Bytes::toBuffer() const {
  Buffer buffer = Buffer::allocateUnwritten(size());
  copyTo(buffer.mutableData());
  return buffer;
}

val fromNumber(double number) { return val::take_ownership(makeNumber(number)); }

double toNumber(const val& number) { return readNumber(number.as_handle()); }

val fromText(std::string_view text) { return val(std::string(text)); }

/// `as<std::string>()` would not check that it got its memory.
std::string toText(const val& text) {
  std::string result(utf8SizeOf(text.as_handle()), '\0');
  writeUtf8(text.as_handle(), result.data(), result.size() + 1);
  return result;
}

size_t toChoice(const val& text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, toText(text));
  invariant(found != names.end(), "choices are checked in TypeScript");
  return static_cast<size_t>(found - names.begin());
}

std::vector<val> toItems(const val& list) {
  std::vector<val> items(lengthOf(list.as_handle()));
  for (size_t i = 0; i < items.size(); ++i) items[i] = itemAt(list, i);
  return items;
}

std::vector<val> toEntries(const val& object) { return toItems(val::take_ownership(entriesOf(object.as_handle()))); }

val itemAt(const val& list, size_t index) { return val::take_ownership(itemOf(list.as_handle(), index)); }

void push(const val& list, const val& item) { pushItem(list.as_handle(), item.as_handle()); }

val get(const val& object, const char* key) { return val::take_ownership(readField(object.as_handle(), key)); }

void put(const val& object, const char* key, const val& value) {
  if (!value.isUndefined()) writeField(object.as_handle(), key, value.as_handle());
}

}  // namespace netfold::js
