#include "bindings/js.h"

#include <algorithm>
#include <new>
#include <stdexcept>

#include "base/error.h"

namespace netfold::js {
namespace {

val failure(std::string_view code, std::string_view message, std::string_view node = {}) {
  const val error = Object().set("code", code).set("message", message).set("node", node);
  return Object().set("error", error);
}

/// It allocates nothing, since there may be nothing left.
val outOfMemory() {
  const char* message =
      "out of memory; dispose of models and sessions that are no longer needed, or use a smaller input";
  const val error = Object().set("code", val("out-of-memory")).set("message", val(message)).set("node", val(""));
  return Object().set("error", error);
}

val outcomeOf(const std::function<val()>& work) {
  try {
    return Object().set("value", work());
  } catch (const Error& error) {
    return failure(nameOf(error.code()), error.what(), error.node());
  } catch (const Cancelled&) {
    return failure("cancelled", "the work was cancelled");
  } catch (const std::bad_alloc&) {
    return outOfMemory();
  } catch (const std::length_error&) {
    return outOfMemory();
  } catch (const std::exception& error) {
    return failure(nameOf(ErrorCode::Internal), error.what());
  }
}

template <class T>
val numbersOf(const std::vector<T>& numbers) {
  return val::global("Array").call<val>("from", emscripten::typed_memory_view(numbers.size(), numbers.data()));
}

val fromQuantization(const Quantization& quantization) {
  Object result;
  result.set("scales", numbersOf(quantization.scales)).set("zeroPoints", numbersOf(quantization.zeroPoints));
  if (!quantization.isPerTensor()) result.set("axis", quantization.axis);
  if (quantization.blockSize > 0) result.set("blockSize", quantization.blockSize);
  return result;
}

DType toDType(const std::string& name) {
  const auto names = namesOf(DType{});
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) fail(ErrorCode::InvalidInput, "there is no tensor type ", quote(name));
  return static_cast<DType>(found - names.begin());
}

}  // namespace

val toJs(std::string_view text) { return val(std::string(text)); }

val toJs(const Dim& dim) {
  if (dim.isStatic()) return toJs(dim.value());
  const Dim declared = dim.asDeclared();
  return toJs(declared.symbolName().value_or(concat(declared)));
}

void push(const val& list, const val& item) { list.call<void>("push", item); }

void Object::put(const char* key, const val& value) { object_.set(key, value); }

val runGuarded(const std::function<val()>& work) {
  // Wording another failure can run out of memory too.
  try {
    return outcomeOf(work);
  } catch (const std::bad_alloc&) {
    return outOfMemory();
  }
}

val fromBytes(std::span<const uint8_t> bytes) {
  return val(emscripten::typed_memory_view(bytes.size(), bytes.data())).call<val>("slice");
}

val fromTensor(const TensorView& tensor) {
  return Object()
      .set("type", nameOf(tensor.dtype()))
      .set("dims", toList(tensor.shape, [](int64_t size) { return toJs(size); }))
      .set("bytes", fromBytes({tensor.data<const uint8_t>(), tensor.byteSize()}));
}

Object fromType(const TensorType& type) {
  Object result;
  result.set("type", nameOf(type.dtype())).set("dims", type.dims.value_or(Dims{}));
  if (!type.dims) result.set("unknownRank", true);
  if (const Quantization* quantization = type.element.quantization()) {
    result.set("quantization", fromQuantization(*quantization));
  }
  return result;
}

Object fromPort(std::string_view name, const TensorType& type, bool optional) {
  Object port = fromType(type).set("name", name);
  if (optional) port.set("optional", true);
  return port;
}

size_t lengthOf(const val& list) { return static_cast<size_t>(list["length"].as<double>()); }

std::vector<val> toItems(const val& list) {
  std::vector<val> items(lengthOf(list));
  for (size_t i = 0; i < items.size(); ++i) items[i] = list[i];
  return items;
}

void copyBytes(const val& bytes, uint8_t* destination) {
  val(emscripten::typed_memory_view(lengthOf(bytes), destination)).call<void>("set", bytes);
}

Buffer toBuffer(const val& bytes) {
  Buffer buffer = Buffer::allocate(lengthOf(bytes));
  copyBytes(bytes, buffer.mutableData());
  return buffer;
}

TensorView toEmptyView(const val& tensor) {
  TensorView view{toDType(tensor["type"].as<std::string>())};
  for (const val& size : toItems(tensor["dims"])) view.shape.append(static_cast<int64_t>(size.as<double>()));
  invariant(view.byteSize() == lengthOf(tensor["bytes"]), "a tensor's data fills its shape");
  return view;
}

}  // namespace netfold::js
