#pragma once

#include <map>
#include <string_view>

#include "ir/graph.h"

namespace netfold {

struct Method {
  std::string name;
  std::unique_ptr<Graph> graph;
  /// One for each of the graph's outputs. Inputs go by their values' names.
  std::vector<std::string> outputNames;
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

  /// Shares the constants' data.
  Model clone() const;
  /// The default one for an empty name. Throws ErrorCode::InvalidArgument, listing those that there are.
  const Method& method(std::string_view name = {}) const;
};

}  // namespace netfold
