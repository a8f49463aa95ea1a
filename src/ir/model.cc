#include "ir/model.h"

#include <algorithm>

#include "base/error.h"

namespace netfold {

Method Method::clone() const { return {name, graph->clone(), outputNames, state, onRequest}; }

const StatePair* Method::stateAt(const Value& input) const {
  const auto found = std::ranges::find(state, input.name, &StatePair::input);
  return found == state.end() ? nullptr : &*found;
}

Value* Method::inputOf(const StatePair& pair) const {
  for (Value* input : graph->inputs()) {
    if (input->name == pair.input) return input;
  }
  fail(ErrorCode::InvalidModel, "the state goes to ", quote(pair.input), ", which is not an input");
}

size_t Method::outputIndexOf(const StatePair& pair) const {
  const auto found = std::ranges::find(outputNames, pair.output);
  if (found != outputNames.end()) return static_cast<size_t>(found - outputNames.begin());
  fail(ErrorCode::InvalidModel, "the state comes from ", quote(pair.output), ", which is not an output");
}

size_t Method::hiddenCount() const { return static_cast<size_t>(std::ranges::count_if(state, &StatePair::hidden)); }

Model Model::clone() const {
  Model copy{.metadata = metadata, .passes = passes, .warnings = warnings, .unreadMethods = unreadMethods};
  for (const Method& original : methods) copy.methods.push_back(original.clone());
  return copy;
}

const Method& Model::method(std::string_view name) const {
  std::vector<std::string> names;
  for (const Method& candidate : methods) {
    if (name.empty() || candidate.name == name) return candidate;
    names.push_back(quote(candidate.name));
  }
  fail(ErrorCode::InvalidArgument, "the model has no method ", quote(name), "; it has ", join(names));
}

}  // namespace netfold
