#pragma once

#include "torch/files/archive.h"
#include "torch/script/syntax.h"

namespace netfold::torch {

/// The classes and functions of a TorchScript file. Each file of code is parsed when it is first needed.
class Code {
 public:
  Code(Archive& archive, Budget& budget) : archive_(archive), heap_(budget) {}

  /// By a name such as "__torch__.torch.nn.modules.linear.Linear". Null if there is none.
  const Syntax* find(std::string_view name);
  /// A method, a constant or a field of a class. Null if there is none.
  const Syntax* member(std::string_view type, std::string_view name);

  /// Throws one error that lists this operator, and all the others in the code that netfold lacks.
  [[noreturn]] void failMissing(const std::string& name);

 private:
  const Syntax& parsed(const std::string& file);

  Archive& archive_;
  Heap heap_;
  std::map<std::string, Syntax> files_;
};

/// The table's name for "torch.relu" or "ops.quantized.add". Empty for a name that is no operator's.
std::string operatorNamed(std::string_view global);

}  // namespace netfold::torch
