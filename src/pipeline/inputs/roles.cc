#include "pipeline/inputs/roles.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "ops/convert.h"
#include "ops/indexing.h"

namespace netfold::inputs {
namespace {

std::optional<int64_t> sizeIndexedBy(const Use& use) {
  const Node& gather = *use.user;
  if (!gather.is(ops::Gather) || use.index != 1) return std::nullopt;
  const std::optional<Dims>& table = gather.operand(0)->type().dims;
  if (!table) return std::nullopt;
  const Dim& size = (*table)[resolveAxis(gather.attrs(ops::Gather).axis, table->size())];
  return size.isStatic() && size.value() > 0 ? std::optional(size.value()) : std::nullopt;
}

/// The values that hold the same numbers as the one that is used here.
Values copiesAt(const Use& use) {
  const Node& node = *use.user;
  if (use.index == 0 && (node.op().has(kMovesData) || node.is(ops::Cast))) return node.results();
  Values inRegions;
  // A region's inputs line up with the node's last operands.
  const size_t fromEnd = node.operands().size() - use.index;
  for (const auto& region : node.regions()) {
    const Values inputs = region->inputs();
    if (fromEnd <= inputs.size()) inRegions.push_back(inputs[inputs.size() - fromEnd]);
  }
  return inRegions;
}

}  // namespace

bool mentions(std::string name, std::initializer_list<std::string_view> words) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

Role roleOf(const Value& input) {
  const std::string& name = input.name;
  const std::optional<Dims>& dims = input.type().dims;
  const bool isList = dims && dims->size() <= 1;
  if (input.dtype() == DType::Bool && isList && input.type().staticShape()) return Role::Flag;
  if (isList && (name == "sr" || mentions(name, {"sample_rate", "samplerate", "sampling_rate"}))) {
    return Role::SampleRate;
  }
  if (!isFloat(input.dtype())) {
    if (mentions(name, {"mask"})) return Role::Mask;
    return isList && mentions(name, {"len"}) ? Role::Length : Role::Other;
  }
  if (mentions(name, {"past", "cache"})) return Role::Cache;
  const bool isSound = dims && dims->size() <= 2 && mentions(name, {"audio", "wav", "speech", "pcm", "input_values"});
  return isSound ? Role::Sound : Role::Other;
}

bool coversCache(const Value& input, size_t axis) {
  const auto isCache = [](const Value* other) { return roleOf(*other) == Role::Cache; };
  return roleOf(input) == Role::Mask && input.type().hasRank(axis + 1) &&
         std::ranges::any_of(input.graph().inputs(), isCache);
}

std::string sizeGroupOf(const Value& input, size_t axis) {
  std::string name = (*input.type().dims)[axis].symbolName().value_or(concat(input.name, '/', axis));
  if (axis == 0 || mentions(name, {"batch"})) return name;
  return concat(name, roleOf(input) == Role::Cache ? "/cache" : coversCache(input, axis) ? "/mask" : "");
}

std::optional<int64_t> tableSizeOf(const Value& input) {
  std::optional<int64_t> smallest;
  std::set<const Value*> seen;
  for (std::vector<const Value*> pending{&input}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      if (use.user == nullptr) continue;
      if (const std::optional<int64_t> size = sizeIndexedBy(use)) smallest = std::min(*size, smallest.value_or(*size));
      for (const Value* copy : copiesAt(use)) {
        if (seen.insert(copy).second) pending.push_back(copy);
      }
    }
  }
  return smallest;
}

}  // namespace netfold::inputs
