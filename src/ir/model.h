#pragma once

#include <map>
#include <string_view>

#include "base/state_pair.h"
#include "ir/graph.h"

namespace netfold {

struct Method {
  std::string name;
  std::unique_ptr<Graph> graph;
  /// One for each of the graph's outputs. Inputs go by their values' names.
  std::vector<std::string> outputNames;
  std::vector<StatePair> state;
  /// The source offers it beside its default method, and `optimize` drops it unless `keep` names it.
  bool onRequest = false;

  /// Shares the constants' data.
  Method clone() const;
  /// Null unless a pair has that input.
  const StatePair* stateAt(const Value& input) const;
  /// The values of a pair's ports. Throws ErrorCode::InvalidModel if the method has no port of that name.
  Value* inputOf(const StatePair& pair) const;
  size_t outputIndexOf(const StatePair& pair) const;
  /// How many of the inputs, and of the outputs, are hidden state. They are the last ones.
  size_t hiddenCount() const;
};

struct Model {
  static constexpr std::string_view kDefaultMethod = "main";

  /// The first is the default.
  std::vector<Method> methods;
  /// The source's own entries, and ours under keys that start with "netfold.", such as preprocessing and labels.
  std::map<std::string, std::string> metadata;
  /// The passes that have changed it, each once, in order.
  std::vector<std::string> passes;
  /// Where it departs from its source, in sentences for the user, such as that doubles are computed in float32.
  std::vector<std::string> warnings;
  /// Further methods of the source that could not be read, each with the reason.
  std::map<std::string, std::string> unreadMethods;

  /// Shares the constants' data.
  Model clone() const;
  /// The default one for an empty name. Throws ErrorCode::InvalidArgument, listing those that there are.
  const Method& method(std::string_view name = {}) const;
};

}  // namespace netfold
