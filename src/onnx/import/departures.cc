#include "onnx/import/departures.h"

#include <algorithm>

#include "onnx/import/context.h"

namespace netfold::onnx::importer {
namespace {

/// Holds a JSON list, which the library reads as `labels`.
constexpr const char* kLabelsKey = "netfold.labels";

std::string jsonOf(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string json = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (code < ' ' || code == '"' || code == '\\') {
      json += concat("\\u00", kDigits[code / 16], kDigits[code % 16]);
    } else {
      json += character;
    }
  }
  return json + '"';
}

}  // namespace

void Departures::noteDoubles(const std::string& node) {
  if (doubleNodes_.empty()) firstDoubleNode_ = node;
  doubleNodes_.insert(node);
}

void Departures::noteDoubleOutput(std::string_view output) {
  warnings_.push_back(concat("The output ", quote(output), " is float32, where the source gives doubles."));
}

void Departures::noteZipMap(std::string_view output, std::vector<std::string> classes) {
  warnings_.push_back(concat("ZipMap is left out: ", quote(output),
                             " is a tensor with a column for each class, where the source gives a list of maps."));
  mapKeys_ = std::move(classes);
}

void Departures::noteStrings(const Names& strings) {
  if (!strings_.empty() && !std::equal(strings.begin(), strings.end(), strings_.begin(), strings_.end())) {
    refuse("strings are not supported, except for one list of class names; train the model on numbered classes");
  }
  strings_.assign(strings.begin(), strings.end());
}

void Departures::noteStringOutput(std::string_view output) {
  warnings_.push_back(
      concat("The output ", quote(output),
             " gives each class as its position among the model's labels, where the source gives its name."));
}

void Departures::addTo(Model& model) const {
  if (!doubleNodes_.empty()) {
    const std::string others = doubleNodes_.size() > 1 ? concat(" and ", doubleNodes_.size() - 1, " more") : "";
    model.warnings.push_back(concat("Doubles are computed in float32, which keeps about 7 digits: in the node ",
                                    quote(firstDoubleNode_), others, '.'));
  }
  model.warnings.insert(model.warnings.end(), warnings_.begin(), warnings_.end());
  std::vector<std::string> labels;
  for (const std::string& name : strings_.empty() ? mapKeys_ : strings_) labels.push_back(jsonOf(name));
  if (!labels.empty()) model.metadata[kLabelsKey] = concat('[', join(labels, ","), ']');
}

}  // namespace netfold::onnx::importer
