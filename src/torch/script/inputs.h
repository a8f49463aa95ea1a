#pragma once

#include "torch/import.h"
#include "torch/script/interpreter.h"

namespace netfold::torch {

/// Makes a method's arguments. Their shapes are the user's, or else those of the example that it was traced with.
class Inputs {
 public:
  /// `examples` is the list of the traced arguments, or None.
  Inputs(Tracer& tracer, Interpreter& interpreter, const InputShapes& shapes, const Syntax& method,
         const Datum& examples);

  const std::vector<Argument>& arguments() const { return arguments_; }
  /// The tensors that have no shape. Unless there are none, the arguments are of no use.
  const std::vector<std::string>& shapeless() const { return shapeless_; }

 private:
  Datum input(const std::string& name, const Syntax& type, const Datum& example);
  Datum tensor(const std::string& name, const Datum& example);
  Datum container(const std::string& name, const Syntax& type, const Datum& example);
  /// Null if the user gave none.
  const std::vector<std::string>* shapeOf(const std::string& name) const;
  bool isGiven(const std::string& name) const { return shapeOf(name) != nullptr || shapeOf(name + "_0") != nullptr; }

  Tracer& tracer_;
  const InputShapes& shapes_;
  std::string_view method_;
  std::vector<Argument> arguments_;
  std::vector<std::string> shapeless_;
};

}  // namespace netfold::torch
