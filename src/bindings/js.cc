#include "bindings/js.h"

#include <emscripten/em_js.h>

#include "base/error.h"

// Emscripten's own encoder writes straight into the heap. A TextEncoder's new array slows every run of a tiny model.
EM_JS_DEPS(utf8, "$Emval,$lengthBytesUTF8,$stringToUTF8");
EM_JS(size_t, utf8SizeOf, (emscripten::EM_VAL text), { return lengthBytesUTF8(Emval.toValue(text)); });
EM_JS(void, writeUtf8, (emscripten::EM_VAL text, char* to, size_t room),
      { stringToUTF8(Emval.toValue(text), to, room); });

namespace netfold::js {
namespace {

size_t lengthOf(const val& list) { return fromJs<size_t>(list["length"]); }

}  // namespace

Bytes Bytes::copyOf(std::span<const uint8_t> bytes) {
  return {val(emscripten::typed_memory_view(bytes.size(), bytes.data())).call<val>("slice")};
}

size_t Bytes::size() const { return lengthOf(array); }

void Bytes::copyTo(uint8_t* destination) const {
  val(emscripten::typed_memory_view(size(), destination)).call<void>("set", array);
}

Buffer Bytes::toBuffer() const {
  Buffer buffer = Buffer::allocateUnwritten(size());
  copyTo(buffer.mutableData());
  return buffer;
}

val fromText(std::string_view text) { return val(std::string(text)); }

/// `as<std::string>()` would not check that it got its memory.
std::string toText(const val& text) {
  std::string result(utf8SizeOf(text.as_handle()), '\0');
  writeUtf8(text.as_handle(), result.data(), result.size() + 1);
  return result;
}

size_t toChoice(const val& text, std::span<const std::string_view> names) {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return text.strictlyEquals(fromText(name)); });
  invariant(found != names.end(), "choices are checked in TypeScript");
  return static_cast<size_t>(found - names.begin());
}

std::vector<val> toItems(const val& list) {
  std::vector<val> items(lengthOf(list));
  for (size_t i = 0; i < items.size(); ++i) items[i] = list[i];
  return items;
}

void push(const val& list, const val& item) { list.call<void>("push", item); }

void put(val& object, const char* key, const val& value) {
  if (!value.isUndefined()) object.set(key, value);
}

}  // namespace netfold::js
