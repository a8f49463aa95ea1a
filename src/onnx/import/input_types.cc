#include "onnx/import/input_types.h"

#include <algorithm>

#include "base/error.h"
#include "onnx/import/tensors.h"

namespace netfold::onnx::importer {
namespace {

bool isUsableName(std::string_view name) {
  static constexpr std::string_view kPlaceholders[] = {"", "?", "*", "-1", "None", "none", "unk", "unknown", "dynamic"};
  const bool isPlaceholder = std::count(std::begin(kPlaceholders), std::end(kPlaceholders), name) > 0;
  return !isPlaceholder && name.find('"') == std::string_view::npos;
}

}  // namespace

InputTypes::InputTypes(const std::vector<ValueInfoProto>& inputs) {
  for (const ValueInfoProto& input : inputs) {
    if (!input.dims) continue;
    for (const DimensionProto& dim : *input.dims) taken_.emplace(dim.name);
  }
}

TensorType InputTypes::typeOf(const ValueInfoProto& input) {
  const std::string subject = concat("the input ", quote(input.name));
  if (!input.otherKind.empty()) fail(ErrorCode::UnsupportedFeature, subject, " is ", input.otherKind, ", not a tensor");
  TensorType type{supportedType(input.type, subject)};
  if (!input.dims) return type;

  Dims& dims = type.dims.emplace();
  std::set<std::string_view> seen;
  for (const DimensionProto& dim : *input.dims) {
    if (dim.size >= 0) {
      dims.emplace_back(dim.size);
    } else if (isUsableName(dim.name) && seen.insert(dim.name).second) {
      dims.push_back(Dim::symbol(dim.name, occurrences_[dim.name]++));
    } else {
      dims.push_back(Dim::symbol(freshName(input.name, dims.size())));
    }
  }
  return type;
}

std::string InputTypes::freshName(std::string_view input, size_t axis) {
  std::string name = concat(input, "_dim", axis);
  std::replace(name.begin(), name.end(), '"', '_');
  while (!taken_.insert(name).second) name += '_';
  return name;
}

}  // namespace netfold::onnx::importer
