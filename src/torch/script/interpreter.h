#pragma once

#include "torch/aten/table.h"
#include "torch/script/code.h"

namespace netfold::torch {

/// Runs TorchScript's code for one trace.
class Interpreter {
 public:
  Interpreter(Tracer& tracer, Code& code, Data constants)
      : tracer_(tracer), code_(code), constants_(std::move(constants)) {}

  Datum callMethod(Object& object, std::string_view name, std::vector<Argument> arguments);
  /// Of an expression that reads no variable.
  Datum valueOf(const Syntax& expression);

  /// From now on, what the code does to attributes happens in every run.
  void startRun() { attributes_.clear(); }
  /// An attribute that the run read and then replaced is state, so the tensor that it held gets the new contents.
  void finishRun();

 private:
  using Variables = std::unordered_map<std::string_view, Datum>;

  Datum callFunction(const Syntax& function, std::span<const Argument> arguments);
  /// Gives what the block returns, if it does.
  std::optional<Datum> run(const Syntax& block, Variables& variables);
  void runWithoutReturn(const Syntax& block, Variables& variables);
  void runIf(const Syntax& statement, Variables& variables);
  void runLoop(const Syntax& statement, Variables& variables);
  void assign(const Syntax& target, const Datum& value, Variables& variables);

  Datum evaluate(const Syntax& expression, Variables& variables);
  Datum global(std::string_view name);
  Datum attribute(const Datum& owner, std::string_view name);
  void setAttribute(Object& object, std::string_view name, const Datum& value);
  Datum call(const Syntax& expression, Variables& variables);
  Datum callBuiltin(const Syntax& expression, Variables& variables);
  Datum callGlobal(std::string_view name, const std::vector<Argument>& arguments);
  Datum callOperator(const std::string& name, const std::vector<Argument>& arguments);

  Tracer& tracer_;
  Code& code_;
  Data constants_;
  /// The attributes that the run has touched. Those that it read before it wrote them have what they then held.
  std::map<std::pair<Object*, std::string_view>, std::optional<Datum>> attributes_;
};

}  // namespace netfold::torch
