#include "quant/modules.h"

#include <algorithm>

#include "base/error.h"

namespace netfold::quant {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

bool liesIn(const std::vector<std::string>& path, const std::vector<std::string>& module) {
  return path.size() >= module.size() && std::equal(module.begin(), module.end(), path.begin());
}

void overrideWith(LayerSettings& settings, const LayerSettings& changes) {
  if (changes.precision) settings.precision = changes.precision;
  if (changes.observer) settings.observer = changes.observer;
  if (changes.percentile) settings.percentile = changes.percentile;
  if (changes.symmetric) settings.symmetric = changes.symmetric;
  if (changes.weightObserver) settings.weightObserver = changes.weightObserver;
  if (changes.perChannel) settings.perChannel = changes.perChannel;
  if (changes.activationBits) settings.activationBits = changes.activationBits;
}

}  // namespace

std::vector<std::string> modulePath(std::string_view name) {
  std::vector<std::string> path;
  std::string repeat;
  for (const std::string_view scope : split(name, '/')) {
    const std::string_view own = scope.starts_with(repeat) ? scope.substr(repeat.size()) : scope;
    for (const std::string_view part : split(own, '.')) path.emplace_back(part);
    repeat = concat(scope, '.');
  }
  return path;
}

ModuleSettings::ModuleSettings(const Options& options) : defaults_(options.settings) {
  for (const auto& [name, settings] : options.modules) modules_.push_back({name, modulePath(name), settings});
  std::stable_sort(modules_.begin(), modules_.end(),
                   [](const Module& a, const Module& b) { return a.path.size() < b.path.size(); });
}

LayerSettings ModuleSettings::resolve(const std::vector<std::string>& sources) {
  LayerSettings settings = defaults_;
  if (exampleName_.empty() && !sources.empty()) exampleName_ = sources[0];
  for (Module& module : modules_) {
    const auto isInside = [&](const std::string& source) { return liesIn(modulePath(source), module.path); };
    if (std::none_of(sources.begin(), sources.end(), isInside)) continue;
    module.matched = true;
    overrideWith(settings, module.settings);
  }
  return settings;
}

void ModuleSettings::checkAllMatched() const {
  for (const Module& module : modules_) {
    if (module.matched) continue;
    fail(ErrorCode::InvalidArgument, "no node lies in the module ", quote(module.name),
         "; a module is the start of a node's source name, such as ", quote(exampleName_));
  }
}

}  // namespace netfold::quant
