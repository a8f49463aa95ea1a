#pragma once

#include <any>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "ir/model.h"
#include "rewrite/report.h"

namespace netfold {

/// What a pass is given, for all its runs on one model.
class PassContext {
 public:
  PassContext(Model& model, PassReport& report) : model_(model), report_(report) {}

  Model& model() const { return model_; }
  /// Every method's graph, with its regions after it. Each is asked for only once those around it are done.
  void forEachGraph(const std::function<void(Graph&)>& visit) const;

  /// A pass must tell of each change: that is how the manager knows of it.
  void changed(std::string_view rule, std::string message, Sources sources);
  void declined(std::string_view rule, std::string reason, Sources sources);
  void warn(std::string_view rule, std::string message, Sources sources);
  /// For a pass that goes round in circles. It warns, and the pass does not run again on this model.
  void giveUp(std::string_view rule, std::string message, Sources sources);
  /// Tells whether the latest run changed anything, and starts the next.
  bool takeChanged() { return std::exchange(hasChanged_, false); }
  /// The warning with which the pass gave up, or null.
  const Remark* failure() const { return failure_ ? &*failure_ : nullptr; }

  /// What the pass keeps from one run on this model to the next. It is empty at first.
  std::any state;

 private:
  Model& model_;
  PassReport& report_;
  bool hasChanged_ = false;
  std::optional<Remark> failure_;
};

struct Pass {
  /// As users type it, such as "fold-batch-norm".
  std::string name;
  std::string description;
  /// The passes that must have had their turn before this one.
  std::vector<std::string> needs;
  /// Whether it runs again and again, with its like, until none of them changes anything.
  bool toFixedPoint = false;
  std::function<void(PassContext&)> run;
  /// Among passes that run to a fixed point: it waits until those before it have nothing left to do.
  bool late = false;
  /// The names of its rules.
  std::vector<std::string> rules;

  void fields(auto& field) {
    field("name", name);
    field("description", description);
    field("needs", needs);
    field("toFixedPoint", toFixedPoint);
  }
};

}  // namespace netfold
