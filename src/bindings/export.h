// Makes C++ functions callable from JavaScript.
#pragma once

#include <tuple>

#include "bindings/js.h"

namespace netfold::js {

/// A function that a module exports. It takes a handle by reference, and all else by value.
template <auto Function>
struct Export {
  const char* name;
};

struct Failure {
  const char* code;
  const char* message;
  const char* node = "";

  void fields(auto& field) {
    field("code", code);
    field("message", message);
    field("node", node);
  }
};

/// `{value}`, or `{error}` with a Failure if the work throws, so that no exception leaves wasm.
val outcomeOf(const void* context, val (*work)(const void* context));

/// Without std::function, which would add a class and its long name to the module for each export.
template <class Work>
val outcomeOf(const Work& work) {
  return outcomeOf(&work, [](const void* context) { return (*static_cast<const Work*>(context))(); });
}

template <class Parameter>
Parameter argumentFrom(const val& value) {
  if constexpr (std::is_reference_v<Parameter>) {
    return *fromJs<std::remove_cvref_t<Parameter>*>(value);
  } else {
    return fromJs<Parameter>(value);
  }
}

template <auto Function, class Result, class... Parameters>
void bind(Export<Function> exported, Result (*)(Parameters...)) {
  const auto call = [](std::conditional_t<true, const val&, Parameters>... arguments) {
    return outcomeOf([&] {
      if constexpr (std::is_void_v<Result>) {
        Function(argumentFrom<Parameters>(arguments)...);
        return val::undefined();
      } else {
        Result result = Function(argumentFrom<Parameters>(arguments)...);
        return toJs(result);
      }
    });
  };
  emscripten::function(exported.name, +call);
}

template <auto... Functions>
void bindAll(const std::tuple<Export<Functions>...>& exports) {
  std::apply([](auto... each) { (bind(each, Functions), ...); }, exports);
}

}  // namespace netfold::js
