// Resource variables. One that a method reads and assigns becomes hidden state, and one that it only reads a constant.
#pragma once

#include <map>
#include <set>

#include "ir/model.h"
#include "tflite/file.h"

namespace netfold::tflite {

class Call;

/// The variables of one method, while it is translated.
class Variables {
 public:
  Variables(const File& file, const schema::Subgraph& source, Graph& graph);

  /// The four operators.
  void initialize(Call& call);
  void name(Call& call);
  void read(Call& call);
  void assign(Call& call);

  /// Adds the hidden outputs after the method's own, and declares the pairs.
  void declareState(Method& method) const;

 private:
  const std::string& variableOf(const Call& call) const;
  Value* addState(const Call& call, const std::string& variable, const Tensor& initial);

  /// The method's graph or, meanwhile, the one that computes the initial values.
  Graph* graph_;
  /// Those that the method assigns, as far as it is known before translating.
  std::set<std::string> changing_;
  std::map<const schema::Tensor*, std::string> handles_;
  std::map<std::string, Tensor> initial_;
  /// What each holds at this point of `graph_`.
  std::map<std::string, Value*> current_;
  /// Those that are read before they are assigned, each with its input.
  std::vector<std::pair<std::string, Value*>> state_;
  bool isInitializing_ = false;
};

}  // namespace netfold::tflite
