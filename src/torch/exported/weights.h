#pragma once

#include "torch/files/archive.h"
#include "torch/files/json.h"
#include "torch/trace/tracer.h"

namespace netfold::torch {

/// From the number that a program's JSON gives a type.
ScalarType scalarTypeIn(const Json& number);
/// Sizes or strides. Those that are dynamic count as they were for the example input, or as -1.
Ints hintedSizes(const Json& sizes);

/// The parameters, buffers and constants of an exported program, by their names.
class Weights {
 public:
  /// `model` is the name of the program within the archive.
  Weights(Archive& archive, std::string_view model, Tracer& tracer);

  Variable& at(std::string_view name) const;

 private:
  void addRaw(std::string_view folder, const Json& config);
  void addSaved(std::string_view entry);

  Archive& archive_;
  Tracer& tracer_;
  std::map<std::string, Datum, std::less<>> tensors_;
};

}  // namespace netfold::torch
