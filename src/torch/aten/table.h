// The one table of operators, for exported programs and for TorchScript.
#pragma once

#include <set>

#include "torch/trace/tracer.h"

namespace netfold::torch {

struct Argument {
  /// Empty if it is only known by its position.
  std::string_view name;
  Datum value;
  bool isKeyword = false;
};

/// The table's name for an operator, such as "relu" or "quantized::add".
std::string operatorName(std::string_view space, std::string_view name);
bool isSupported(std::string_view name);
/// Throws one ErrorCode::UnsupportedOperator that lists them all. The model may never call those in `perhaps`.
[[noreturn]] void failMissing(const std::set<std::string>& missing, const std::set<std::string>& perhaps = {});

/// Calls an operator of the model. Its nodes and its errors are named after it.
Datum invoke(Tracer& tracer, std::string_view name, std::span<const Argument> arguments);
/// The same, as a part of the operator that runs now.
Datum dispatch(Tracer& tracer, std::string_view name, std::span<const Argument> arguments);

/// The names of each mapping, sorted.
std::set<std::string_view> mappingNames();

}  // namespace netfold::torch
