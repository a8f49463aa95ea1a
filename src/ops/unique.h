#pragma once

#include "ops/op.h"

namespace netfold::ops {

struct UniqueAttrs {
  int64_t axis = 0;
  /// Ascending, in place of the order in which they first appear.
  bool sorted = true;
  void fields(Fields& field) {
    field("axis", axis);
    field("sorted", sorted);
  }
};

/// The distinct slices along an axis. Gives (those, where each first appears, which of them each slice is, how often
/// each appears).
extern const OpKind<UniqueAttrs> Unique;

}  // namespace netfold::ops
