// Prints web/lib/wasm/native.ts: the TypeScript types of all that the two modules export. It follows the rules of
// src/bindings/js.h, and learns a struct's keys by calling `fields` on a default one.
#include <cctype>
#include <cstdio>

#include "bindings/optimizer/exports.h"
#include "bindings/runtime/exports.h"

namespace netfold::js {
namespace {

/// By the name of the type.
std::map<std::string, std::string> declarations;

/// "RemarkKind" for netfold::Remark::Kind. Namespaces, which are lower case, are left out.
template <class T>
std::string nameOfType() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  std::string name;
  for (const char c : signature.substr(signature.find("T = ") + 4)) {
    if (std::isupper(c) != 0 || (!name.empty() && std::isalnum(c) != 0)) name += c;
  }
  return name;
}

std::string declare(const std::string& name, const std::string& declaration) {
  if (declarations.try_emplace(name, declaration).first->second != declaration) {
    fail(ErrorCode::Internal, "two types that cross the binding are named ", name);
  }
  return name;
}

template <class T>
std::string typeOf();

template <class T>
std::string handleOf() {
  return concat("Handle<'", nameOfType<std::remove_cvref_t<T>>(), "'>");
}

template <class... Held>
std::string unionOf(const std::variant<Held...>*) {
  return concat('(', join(std::vector{typeOf<Held>()...}, " | "), ')');
}

template <class... Parameters>
std::string callbackOf(const std::function<void(Parameters...)>*) {
  return concat("((...parameters: [", join(std::vector{typeOf<Parameters>()...}), "]) => boolean)");
}

template <class Enum>
std::string enumOf() {
  const std::string name = nameOfType<Enum>();
  return declare(name, concat("export const ", name, " = ['", join(namesOf(Enum{}), "', '"), "'] as const;\n",
                              "export type ", name, " = (typeof ", name, ")[number];\n"));
}

template <class Struct>
std::string interfaceOf() {
  std::string members;
  const auto add = [&]<class Field>(const char* key, const Field& /*field*/) {
    if constexpr (kIs<Field, std::optional>) {
      members += concat("  ", key, "?: ", typeOf<typename Field::value_type>(), ";\n");
    } else {
      members += concat("  ", key, ": ", typeOf<Field>(), ";\n");
    }
  };
  Struct{}.fields(add);
  const std::string name = nameOfType<Struct>();
  return declare(name, concat("export interface ", name, " {\n", members, "}\n"));
}

template <class Qualified>
std::string typeOf() {
  using T = std::remove_cvref_t<Qualified>;
  if constexpr (std::is_void_v<T>) {
    return "undefined";
  } else if constexpr (std::is_same_v<T, std::true_type>) {
    return "true";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::is_same_v<T, bool> ? "boolean" : "number";
  } else if constexpr (std::is_enum_v<T>) {
    return enumOf<T>();
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return "string";
  } else if constexpr (std::is_same_v<T, Bytes> || std::is_same_v<T, Buffer>) {
    return "Uint8Array<ArrayBuffer>";
  } else if constexpr (kIs<T, std::optional>) {
    return concat('(', typeOf<typename T::value_type>(), " | undefined)");
  } else if constexpr (kIs<T, std::variant>) {
    return unionOf(static_cast<T*>(nullptr));
  } else if constexpr (kIs<T, std::function>) {
    return callbackOf(static_cast<T*>(nullptr));
  } else if constexpr (kIs<T, std::unique_ptr> || std::is_pointer_v<T>) {
    return handleOf<decltype(*std::declval<T>())>();
  } else if constexpr (kIs<T, std::pair>) {
    return concat('[', typeOf<typename T::first_type>(), ", ", typeOf<typename T::second_type>(), ']');
  } else if constexpr (kIs<T, std::map>) {
    const std::string record =
        concat("Record<", typeOf<typename T::key_type>(), ", ", typeOf<typename T::mapped_type>(), '>');
    return std::is_enum_v<typename T::key_type> ? concat("Partial<", record, '>') : record;
  } else if constexpr (requires(T& list) { list.begin(); }) {
    return typeOf<decltype(*std::declval<T&>().begin())>() + "[]";
  } else if constexpr (HasFields<T>) {
    return interfaceOf<T>();
  } else {
    return typeOf<decltype(plainOf(std::declval<T&>()))>();
  }
}

/// An argument that has keys gets a type parameter, so that those of a variable or a spread are checked too.
template <class Result, class... Parameters>
std::string methodOf(const char* name, Result (*)(Parameters...)) {
  std::vector<std::string> generics;
  std::vector<std::string> parameters;
  [[maybe_unused]] const auto add = [&]<class Parameter>() {
    const size_t i = parameters.size();
    if constexpr (std::is_reference_v<Parameter>) {
      parameters.push_back(concat('a', i, ": ", handleOf<Parameter>()));
    } else if constexpr (std::is_scalar_v<Parameter> || std::is_same_v<Parameter, std::string>) {
      parameters.push_back(concat('a', i, ": ", typeOf<Parameter>()));
    } else {
      generics.push_back(concat('A', i, " extends Given<", typeOf<Parameter>(), '>'));
      parameters.push_back(concat('a', i, ": A", i, " & KnownKeys<A", i, ", ", typeOf<Parameter>(), '>'));
    }
  };
  (add.template operator()<Parameters>(), ...);
  return concat("  ", name, generics.empty() ? "" : concat('<', join(generics), '>'), '(', join(parameters),
                "): { value: ", typeOf<Result>(), " } | { error: ", typeOf<Failure>(), " };\n");
}

template <auto... Functions>
void declareModule(const char* name, const std::tuple<Export<Functions>...>& exports) {
  const auto methods = std::apply([](auto... each) { return std::vector{methodOf(each.name, Functions)...}; }, exports);
  declare(name, concat("export interface ", name, " {\n", join(methods, ""), "}\n"));
}

}  // namespace
}  // namespace netfold::js

int main() try {
  using namespace netfold::js;
  declareModule("RuntimeModule", kRuntimeExports);
  declareModule("OptimizerModule", kOptimizerExports);
  std::puts("// Generated by tools/bindings/declare.cc from src/bindings. Do not edit.");
  std::puts("import type { Given, Handle, KnownKeys } from './contract.js';");
  for (const auto& [name, declaration] : declarations) std::printf("\n%s", declaration.c_str());
} catch (const netfold::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
