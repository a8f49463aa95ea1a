// What the passes did and declined to do, in the source model's node names.
#pragma once

#include <span>

#include "ir/sources.h"

namespace netfold {

struct Remark {
  enum class Kind : uint8_t { Changed, Declined, Warning };

  Kind kind;
  /// The rule or check that speaks.
  std::string rule;
  /// What changed, or why not.
  std::string message;
  Sources sources;

  void fields(auto& field) {
    field("kind", kind);
    field("rule", rule);
    field("message", message);
    field("sources", sources);
  }
};

inline std::span<const std::string_view> namesOf(Remark::Kind) {
  static constexpr std::string_view kNames[] = {"changed", "declined", "warning"};
  return kNames;
}

struct PassReport {
  std::string pass;
  bool skipped = false;
  size_t nodesBefore = 0;
  size_t nodesAfter = 0;
  std::vector<Remark> remarks;

  void fields(auto& field) {
    field("pass", pass);
    field("skipped", skipped);
    field("nodesBefore", nodesBefore);
    field("nodesAfter", nodesAfter);
    field("remarks", remarks);
  }
};

using Report = std::vector<PassReport>;

}  // namespace netfold
