// An initializer that the source also lists as an input becomes a plain constant.
// Valid for every caller who does not feed it; one who does asks to `keep` it, which makes it an optional input first.

#include "base/text.h"
#include "passes/passes.h"

namespace netfold {

Pass freezePass() {
  const auto run = [](PassContext& context) {
    context.forEachGraph([&](Graph& graph) {
      for (Value* constant : graph.constants()) {
        if (!constant->overridable) continue;
        constant->overridable = false;
        context.changed("freeze", concat("the initializer ", quote(constant->name), " can no longer be fed"), {});
      }
    });
  };
  return {.name = "freeze", .description = "Makes constants of initializers that are also inputs", .run = run};
}

}  // namespace netfold
