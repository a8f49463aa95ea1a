// The values of a PyTorch program while it is traced. Numbers, strings and containers are known now; tensors and
// symbols stand for values of the IR.
#pragma once

#include <map>
#include <string_view>
#include <variant>

#include "frontend/values.h"

namespace netfold::torch {

using frontend::failInvalid;
using frontend::refuse;

struct List;
struct Object;
struct Variable;

/// A number that only a run tells: a list of one int64, float32 or bool.
struct Symbol {
  Value* value;
  bool operator==(const Symbol&) const = default;
};

/// A function or a class, by its qualified name.
struct Global {
  std::string_view name;
  bool operator==(const Global&) const = default;
};

/// A value that is not computed, which is fine until something reads it.
struct Absent {
  bool operator==(const Absent&) const = default;
};

/// Cheap to copy. What it points to lives in a Heap, or in the file.
class Datum {
 public:
  /// None.
  Datum() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <std::integral Integer>
  Datum(Integer number) : held_(std::conditional_t<std::is_same_v<Integer, bool>, bool, int64_t>(number)) {}
  Datum(double number) : held_(number) {}
  Datum(std::string_view text) : held_(text) {}
  Datum(Symbol symbol) : held_(symbol) {}
  Datum(Global global) : held_(global) {}
  Datum(Absent absent) : held_(absent) {}
  Datum(Variable* tensor) : held_(tensor) {}
  Datum(List* list) : held_(list) {}
  Datum(Object* object) : held_(object) {}
  // NOLINTEND(google-explicit-constructor)

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(held_);
  }
  bool isNone() const { return is<std::monostate>(); }
  bool isTensor() const { return is<Variable*>(); }
  bool isList() const { return is<List*>(); }
  bool isText() const { return is<std::string_view>(); }
  bool isStaticNumber() const { return is<bool>() || is<int64_t>() || is<double>(); }
  bool isNumber() const { return isStaticNumber() || is<Symbol>(); }

  /// Each of these throws for another kind of value.
  int64_t integer() const;
  double real() const;
  bool flag() const { return real() != 0; }
  std::string_view text() const { return as<std::string_view>("a string"); }
  Value* symbol() const { return as<Symbol>("a size").value; }
  std::string_view global() const { return as<Global>("a function or a class").name; }
  Variable& tensor() const { return *as<Variable*>("a tensor"); }
  List& list() const { return *as<List*>("a list"); }
  Object& object() const { return *as<Object*>("a module"); }
  const std::vector<Datum>& items() const;
  const Datum& item(size_t index) const;
  Ints integers() const;

  /// Of a tensor or a number.
  DType dtype() const;
  /// Such as "a tensor", for messages.
  std::string_view kind() const;
  /// Python's `is`.
  bool operator==(const Datum&) const = default;

 private:
  template <class T>
  const T& as(std::string_view wanted) const {
    if (!is<T>()) failWanting(wanted);
    return std::get<T>(held_);
  }
  [[noreturn]] void failWanting(std::string_view wanted) const;

  std::variant<std::monostate, bool, int64_t, double, std::string_view, Symbol, Global, Absent, Variable*, List*,
               Object*>
      held_;
};

using Data = std::vector<Datum>;

/// When something was made. What is older than a branch or a loop outlives it.
using Moment = size_t;

/// A list or a tuple; with keys, a dictionary or a named tuple.
struct List {
  Data items;
  Data keys;
  Moment birth = 0;

  /// The number of items if there is no such key.
  size_t find(const Datum& key) const;
  void set(const Datum& key, const Datum& item);
};

/// A module, or an instance of another class.
struct Object {
  std::string_view type;
  std::map<std::string_view, Datum> attributes;
  /// What the pickle holds for it, from which its attributes are restored.
  Datum state;
  /// Of a module: the attributes that lead to it from the model, with dots between them.
  std::optional<std::string> path;
  Moment birth = 0;
};

}  // namespace netfold::torch
