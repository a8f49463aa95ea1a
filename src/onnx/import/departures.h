#pragma once

#include <set>

#include "ir/model.h"
#include "onnx/import/messages.h"

namespace netfold::onnx::importer {

/// Where the imported model differs from its source, gathered to tell the user.
class Departures {
 public:
  void noteDoubles(const std::string& node);
  void noteDoubleOutput(std::string_view output);
  /// `classes` are the keys of its maps.
  void noteZipMap(std::string_view output, std::vector<std::string> classes);
  /// Each string is replaced by its position in this list, so a model may have only one. Throws for a second.
  void noteStrings(const Names& strings);
  void noteStringOutput(std::string_view output);

  /// Gives the model its warnings, and the names of its classes as its labels.
  void addTo(Model& model) const;

 private:
  std::set<std::string> doubleNodes_;
  std::string firstDoubleNode_;
  std::vector<std::string> warnings_;
  std::vector<std::string> strings_;
  std::vector<std::string> mapKeys_;
};

}  // namespace netfold::onnx::importer
