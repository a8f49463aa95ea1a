#include "ir/model.h"

#include "base/error.h"

namespace netfold {

Model Model::clone() const {
  Model copy{.metadata = metadata, .passes = passes, .warnings = warnings};
  for (const Method& original : methods) {
    copy.methods.push_back({original.name, original.graph->clone(), original.outputNames});
  }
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
