#pragma once

#include <list>

#include "runtime/plan.h"

namespace netfold::runtime {

/// The plans for recent shapes. For a short text, making a plan takes a tenth as long as running it.
class PlanCache {
 public:
  /// The plan for these shapes, from `make` unless it is here. It is valid until the next call.
  const Plan& planFor(const std::vector<Shape>& shapes, const std::function<Plan()>& make);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::vector<Shape> shapes;
    Plan plan;
    size_t bytes;
  };

  /// The most recently used is first.
  std::list<Entry> entries_;
};

}  // namespace netfold::runtime
