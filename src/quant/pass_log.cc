#include "quant/pass_log.h"

#include <algorithm>

#include "base/error.h"
#include "ir/text/printer.h"

namespace netfold::quant {

void notePass(Model& model, std::string_view pass) {
  if (std::find(model.passes.begin(), model.passes.end(), pass) == model.passes.end()) model.passes.emplace_back(pass);
}

PassLog::PassLog(const Options& options) : options_(options) {
  const bool isStatic = options.mode == Mode::Static;
  if (isStatic && !options.ranges) planned_.push_back(kInsertObservers);
  if (isStatic && options.equalize) planned_.push_back(kEqualize);
  planned_.push_back(kQuantizeWeights);
  if (isStatic) planned_.push_back(kInsertQuantize);
  if (options.inputs != InputForm::Float || options.outputs == OutputForm::Int8) planned_.push_back(kQuantizeInterface);
  if (isStatic) planned_.push_back(kFuseQuantized);

  const auto check = [&](const std::string& pass) {
    if (includes(pass)) return;
    fail(ErrorCode::InvalidArgument, "with these options there is no step ", quote(pass), "; there are ",
         join(planned_));
  };
  for (const std::string& pass : options.printAfter) {
    if (pass != "all") check(pass);
  }
  if (!options.stopAfter.empty()) check(options.stopAfter);
}

bool PassLog::includes(std::string_view pass) const {
  return std::find(planned_.begin(), planned_.end(), pass) != planned_.end();
}

bool PassLog::record(std::string_view pass, const Model& model) {
  done_.push_back(pass);
  const auto namesPass = [&](const std::string& wanted) { return wanted == pass || wanted == "all"; };
  if (std::ranges::any_of(options_.printAfter, namesPass)) printed_.push_back({pass, print(model)});
  return pass != options_.stopAfter;
}

}  // namespace netfold::quant
