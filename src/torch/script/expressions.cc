#include <algorithm>
#include <charconv>

#include "torch/script/interpreter.h"

namespace netfold::torch {
namespace {

using Kind = Syntax::Kind;

/// Python's functions that are operators under another name.
constexpr std::pair<std::string_view, std::string_view> kConversions[] = {
    {"int", "Int"}, {"float", "Float"}, {"bool", "Bool"}, {"str", "str"}, {"len", "len"}};

bool isInstance(const Datum& value, const Syntax& type) {
  if (type.kind == Kind::List)
    return std::ranges::any_of(type.children, [&](const Syntax& any) { return isInstance(value, any); });
  if (type.kind == Kind::Global) return value.is<Object*>() && value.object().type == type.text;
  const std::string_view name = type.kind == Kind::Subscript ? type[0].text : type.text;
  if (name == "Optional" || name == "Union") {
    const auto fits = [&](const Syntax& any) { return isInstance(value, any); };
    return (name == "Optional" && value.isNone()) ||
           std::any_of(type.children.begin() + !type.children.empty(), type.children.end(), fits);
  }
  if (name == "Tensor") return value.isTensor();
  if (name == "str") return value.isText();
  if (name == "NoneType") return value.isNone();
  if (name == "int" || name == "float" || name == "bool") {
    return value.isNumber() && value.dtype() == (name == "int"     ? DType::Int64
                                                 : name == "float" ? DType::Float32
                                                                   : DType::Bool);
  }
  if (!value.isList()) return false;
  if (name != "List" || type.children.size() != 2) refuse("netfold cannot tell whether a list is a ", quote(name));
  return std::ranges::all_of(value.items(), [&](const Datum& item) { return isInstance(item, type[1]); });
}

}  // namespace

Datum Interpreter::valueOf(const Syntax& expression) {
  Variables none;
  return evaluate(expression, none);
}

Datum Interpreter::evaluate(const Syntax& expression, Variables& variables) {
  const Budget::Level level(tracer_.budget());
  Data parts;
  const auto evaluateParts = [&] {
    for (const Syntax& child : expression.children) parts.push_back(evaluate(child, variables));
  };
  switch (expression.kind) {
    case Kind::Literal: return expression.value;
    case Kind::Global: return global(expression.text);
    case Kind::Attribute: return attribute(evaluate(expression[0], variables), expression.text);
    case Kind::Call: return call(expression, variables);
    case Kind::Name:
      if (!variables.contains(expression.text))
        failInvalid("the code reads ", quote(expression.text), " before it is set");
      return variables.at(expression.text);
    case Kind::List: evaluateParts(); return tracer_.heap().list(parts);
    case Kind::Subscript:
      evaluateParts();
      return dispatch(tracer_, "__getitem__", std::vector<Argument>{{.value = parts.front()}, {.value = parts.back()}});
    case Kind::Dict: {
      evaluateParts();
      List* dictionary = tracer_.heap().list();
      tracer_.budget().spend(parts.size() / 64 * (parts.size() / 2));
      for (size_t i = 0; i < parts.size(); i += 2) dictionary->set(parts[i], parts[i + 1]);
      return dictionary;
    }
    default: refuse("the code defines a function within another, as fork() does, which is not supported");
  }
}

Datum Interpreter::global(std::string_view name) {
  constexpr std::string_view kConstant = "CONSTANTS.c";
  if (name.starts_with(kConstant)) {
    size_t index = SIZE_MAX;
    std::from_chars(name.data() + kConstant.size(), name.data() + name.size(), index);
    if (index >= constants_.size()) failInvalid("the file lacks the constant ", quote(name));
    return constants_[index];
  }
  if (!name.starts_with("__torch__.") || code_.find(name) != nullptr) return Global{name};
  const size_t dot = name.rfind('.');
  const Syntax* member = code_.member(name.substr(0, dot), name.substr(dot + 1));
  if (member == nullptr || member->kind != Kind::Assign) return Global{name};
  // A member of an enumeration.
  Object* object = tracer_.heap().object(name.substr(0, dot));
  object->attributes["value"] = valueOf((*member)[1]);
  return object;
}

Datum Interpreter::attribute(const Datum& owner, std::string_view name) {
  if (owner.isList()) return owner.item(owner.list().find(name));
  Object& object = owner.object();
  if (const auto found = object.attributes.find(name); found != object.attributes.end()) {
    attributes_.try_emplace({&object, found->first}, found->second);
    return found->second;
  }
  const Syntax* constant = code_.member(object.type, name);
  if (constant == nullptr || constant->kind != Kind::Assign)
    failInvalid(quote(object.type), " has no attribute ", quote(name));
  return valueOf((*constant)[1]);
}

Datum Interpreter::call(const Syntax& expression, Variables& variables) {
  const Syntax& callee = expression[0];
  if (callee.kind == Kind::Name && !variables.contains(callee.text)) return callBuiltin(expression, variables);
  const Datum target = evaluate(callee.kind == Kind::Attribute ? callee[0] : callee, variables);
  std::vector<Argument> arguments;
  for (const Syntax& argument : std::span(expression.children).subspan(1)) {
    const bool isKeyword = argument.kind == Kind::Keyword;
    arguments.push_back(
        {isKeyword ? argument.text : "", evaluate(isKeyword ? argument[0] : argument, variables), isKeyword});
  }
  return callee.kind == Kind::Attribute ? callMethod(target.object(), callee.text, arguments)
                                        : callGlobal(target.global(), arguments);
}

Datum Interpreter::callBuiltin(const Syntax& expression, Variables& variables) {
  const std::string_view name = expression[0].text;
  const size_t count = expression.children.size() - 1;
  const auto argument = [&](size_t index) { return evaluate(expression[index + 1], variables); };
  if (name == "uninitialized") return Absent{};
  if (name == "getattr" && count == 2) {
    const Datum owner = argument(0);
    return attribute(owner, argument(1).text());
  }
  if (name == "isinstance" && count == 2) return isInstance(argument(0), expression[2]);
  if (name == "unchecked_cast" && count == 2) return argument(1);
  if (name == "annotate" && count == 2) {
    const Datum value = argument(1);
    const std::string_view type = expression[1].text;
    if (!value.isTensor() || (type != "int" && type != "float" && type != "number")) return value;
    return callOperator(type == "int" ? "Int" : type == "float" ? "Float" : "item", {{.value = value}});
  }
  for (const auto& [function, op] : kConversions) {
    if (name == function && count == 1) return callOperator(std::string(op), {{.value = argument(0)}});
  }
  if (name == "print") return {};
  refuse("the code calls ", quote(name), ", which is not supported");
}

Datum Interpreter::callGlobal(std::string_view name, const std::vector<Argument>& arguments) {
  constexpr std::string_view kNew = ".__new__";
  if (const std::string op = operatorNamed(name); !op.empty()) return callOperator(op, arguments);
  if (name.ends_with(kNew)) return tracer_.heap().object(name.substr(0, name.size() - kNew.size()));
  const Syntax* definition = code_.find(name);
  if (definition == nullptr) failInvalid("the file has no code for ", quote(name));
  if (definition->kind == Kind::Function) return callFunction(*definition, arguments);
  // A named tuple.
  Data items;
  Data keys;
  for (const Argument& argument : arguments) items.push_back(argument.value);
  for (const Syntax& field : (*definition)[0].children) keys.emplace_back(field.text);
  if (keys.size() != items.size()) failInvalid(quote(name), " is given ", items.size(), " fields");
  return tracer_.heap().list(items, keys);
}

Datum Interpreter::callOperator(const std::string& name, const std::vector<Argument>& arguments) {
  if (!isSupported(name)) code_.failMissing(name);
  return invoke(tracer_, name, arguments);
}

}  // namespace netfold::torch
