#include <algorithm>
#include <utility>

#include "torch/script/interpreter.h"
#include "torch/trace/control_flow.h"
#include "torch/trace/lowering.h"

namespace netfold::torch {
namespace {

using Kind = Syntax::Kind;
using Names = std::set<std::string_view>;

void addTargets(const Syntax& target, Names& names) {
  if (target.kind == Kind::Name) names.insert(target.text);
  if (target.kind != Kind::List) return;
  for (const Syntax& item : target.children) addTargets(item, names);
}

/// The variables that a statement may assign.
Names assignedIn(const Syntax& statement, Budget& budget) {
  budget.spend();
  Names names;
  if (statement.kind == Kind::Assign) addTargets(statement[0], names);
  if (statement.kind <= Kind::Assign && statement.kind != Kind::Block) return names;
  for (const Syntax& child : statement.children) names.merge(assignedIn(child, budget));
  return names;
}

bool alwaysRaises(const Syntax& block, Budget& budget) {
  budget.spend(block.children.size());
  return std::ranges::any_of(block.children, [&](const Syntax& statement) {
    if (statement.kind == Kind::If) return alwaysRaises(statement[1], budget) && alwaysRaises(statement[2], budget);
    return statement.kind == Kind::Call && statement[0].text == "ops.prim.RaiseException";
  });
}

/// Some of a function's variables, as the list that a branch or a loop hands on.
class Carried {
 public:
  Carried(Names names, std::unordered_map<std::string_view, Datum>& variables, Heap& heap)
      : names_(std::move(names)), variables_(variables), heap_(heap) {}

  Datum get() const {
    Data values;
    for (const std::string_view name : names_) values.push_back(variables_.try_emplace(name, Absent{}).first->second);
    return heap_.list(values);
  }

  void set(const Datum& values) const {
    size_t next = 0;
    for (const std::string_view name : names_) variables_[name] = values.item(next++);
  }

 private:
  Names names_;
  std::unordered_map<std::string_view, Datum>& variables_;
  Heap& heap_;
};

}  // namespace

Datum Interpreter::callMethod(Object& object, std::string_view name, std::vector<Argument> arguments) {
  const Syntax* method = code_.member(object.type, name);
  if (method == nullptr || method->kind != Kind::Function) {
    refuse("the file has no code for the method ", quote(name), " of ", quote(object.type));
  }
  arguments.insert(arguments.begin(), {.value = &object});
  std::string outer = std::exchange(tracer_.modulePath, object.path.value_or(tracer_.modulePath));
  const Datum result = callFunction(*method, arguments);
  tracer_.modulePath = std::move(outer);
  return result;
}

Datum Interpreter::callFunction(const Syntax& function, std::span<const Argument> arguments) {
  const size_t count = function.children.size() - 1;
  if (arguments.size() > count) failInvalid("the function ", quote(function.text), " is given too many arguments");
  tracer_.budget().spend(count);
  Variables variables;
  for (size_t i = 0; i < arguments.size(); ++i) {
    variables[arguments[i].isKeyword ? arguments[i].name : function[i].text] = arguments[i].value;
  }
  for (size_t i = 0; i < count; ++i) {
    if (function[i].children.size() > 1) variables.try_emplace(function[i].text, valueOf(function[i][1]));
  }
  return run(function[count], variables).value_or(Datum());
}

std::optional<Datum> Interpreter::run(const Syntax& block, Variables& variables) {
  const Budget::Level level(tracer_.budget());
  for (const Syntax& statement : block.children) {
    switch (statement.kind) {
      case Kind::Return: return evaluate(statement[0], variables);
      case Kind::Assign: assign(statement[0], evaluate(statement[1], variables), variables); break;
      case Kind::If: runIf(statement, variables); break;
      case Kind::For:
      case Kind::While: runLoop(statement, variables); break;
      case Kind::With: runWithoutReturn(statement[0], variables); break;
      default: evaluate(statement, variables);
    }
  }
  return std::nullopt;
}

/// PyTorch rewrites early returns before it saves code.
void Interpreter::runWithoutReturn(const Syntax& block, Variables& variables) {
  if (run(block, variables)) failInvalid("the code returns from within a branch or a loop");
}

void Interpreter::runIf(const Syntax& statement, Variables& variables) {
  Budget& budget = tracer_.budget();
  Datum truth = truthOf(tracer_, evaluate(statement[0], variables));
  if (truth.is<Symbol>() && alwaysRaises(statement[1], budget)) truth = false;
  if (truth.is<Symbol>() && alwaysRaises(statement[2], budget)) truth = true;
  if (!truth.is<Symbol>()) return runWithoutReturn(statement[truth.flag() ? 1 : 2], variables);

  // What one side alone assigns is its own, unless it had a value before.
  Names names = assignedIn(statement, budget);
  const Names sides[] = {assignedIn(statement[1], budget), assignedIn(statement[2], budget)};
  std::erase_if(names, [&](std::string_view name) {
    return !variables.contains(name) && !(sides[0].contains(name) && sides[1].contains(name));
  });
  const std::string path = tracer_.modulePath;
  Carried(names, variables, tracer_.heap()).set(branch(tracer_, truth, [&](bool side) {
    budget.spend(variables.size() / 16);
    Variables own = variables;
    tracer_.modulePath = path;
    runWithoutReturn(statement[side ? 1 : 2], own);
    return Carried(names, own, tracer_.heap()).get();
  }));
}

void Interpreter::runLoop(const Syntax& statement, Variables& variables) {
  const bool counts = statement.kind == Kind::For;
  Names names = assignedIn(statement, tracer_.budget());
  std::erase_if(names, [&](std::string_view name) { return !variables.contains(name); });
  // The body's own variables must not be taken for older ones when the loop is met again.
  tracer_.budget().spend(variables.size() / 16);
  const Variables before = variables;
  const auto goesOn = [&](Variables& own) { return counts ? Datum(true) : evaluate(statement[0], own); };
  const Datum trips = counts ? Lowering(tracer_).unwrapped(evaluate(statement[0], variables)) : Datum(INT64_MAX);
  const Carried outer(names, variables, tracer_.heap());
  outer.set(loop(tracer_, trips, {goesOn(variables), outer.get()}, [&](const Datum& index, const Datum& values) {
    tracer_.budget().spend(before.size() / 16);
    Variables own = before;
    const Carried inner(names, own, tracer_.heap());
    inner.set(values);
    if (counts) own[statement.text] = index;
    runWithoutReturn(statement[1], own);
    return Trip{goesOn(own), inner.get()};
  }));
}

void Interpreter::assign(const Syntax& target, const Datum& value, Variables& variables) {
  if (target.kind == Kind::Name) {
    variables[target.text] = value;
  } else if (target.kind == Kind::Attribute) {
    setAttribute(evaluate(target[0], variables).object(), target.text, value);
  } else if (target.kind == Kind::List) {
    if (!value.is<Absent>() && value.items().size() != target.children.size()) {
      throw Raised{concat("expected ", target.children.size(), " values to unpack, but found ", value.items().size())};
    }
    for (size_t i = 0; i < target.children.size(); ++i)
      assign(target[i], value.is<Absent>() ? value : value.item(i), variables);
  } else {
    failInvalid("the code assigns to something that is no variable");
  }
}

void Interpreter::setAttribute(Object& object, std::string_view name, const Datum& value) {
  tracer_.checkMayChange(object.birth, "an attribute");
  attributes_.try_emplace({&object, name});
  object.attributes[name] = value;
}

void Interpreter::finishRun() {
  tracer_.nameNodes("state");
  Lowering lowering(tracer_);
  std::map<Moment, std::pair<Storage*, Value*>> writes;
  for (const auto& [place, first] : attributes_) {
    const auto& [object, name] = place;
    const Datum& last = object->attributes.at(name);
    if (!first || *first == last || !object->path) continue;
    if (!first->isTensor() || !last.isTensor() || !first->tensor().storage->stored ||
        first->tensor().storage->isShared) {
      refuse("the model changes its attribute ", quote(name),
             " from run to run, and only a tensor of its own can be state");
    }
    writes[first->tensor().birth] = {first->tensor().storage, lowering.read(last)};
  }
  for (const auto& [birth, write] : writes) {
    tracer_.contentsOf(*write.first);
    tracer_.overwrite(*write.first, write.second);
  }
}

}  // namespace netfold::torch
