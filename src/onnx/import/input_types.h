#pragma once

#include <map>
#include <set>

#include "onnx/import/messages.h"
#include "ops/tensor_type.h"

namespace netfold::onnx::importer {

/// Gives the types of a model's inputs, in which every dynamic axis is a size of its own, whatever the file calls it.
/// A placeholder such as "?" gets a fresh name, and so does a name that one tensor repeats.
class InputTypes {
 public:
  explicit InputTypes(const std::vector<ValueInfoProto>& inputs);

  TensorType typeOf(const ValueInfoProto& input);

 private:
  std::string freshName(std::string_view input, size_t axis);

  std::set<std::string> taken_;
  std::map<std::string_view, uint32_t> occurrences_;
};

}  // namespace netfold::onnx::importer
