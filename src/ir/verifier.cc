#include "ir/verifier.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "ir/inference.h"
#include "ir/text/printer.h"

namespace netfold {
namespace {

constexpr auto kInvalid = ErrorCode::InvalidModel;

/// A stored type may know more or less than a fresh inference, but cannot contradict it.
bool mayBeEqual(const TensorType& a, const TensorType& b) {
  if (a.element != b.element) return false;
  if (!a.dims || !b.dims) return true;
  if (a.dims->size() != b.dims->size()) return false;
  for (size_t axis = 0; axis < a.dims->size(); ++axis) {
    if ((*a.dims)[axis].neverEquals((*b.dims)[axis])) return false;
  }
  return true;
}

void checkDistinct(const std::vector<std::string>& names, const char* what) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) fail(kInvalid, "two ", what, " are named ", quote(name));
  }
}

class GraphVerifier {
 public:
  static void verify(const Graph& graph, int depth) {
    if (depth > kMaxNesting) fail(ErrorCode::LimitExceeded, "regions nest deeper than the limit of ", kMaxNesting);
    GraphVerifier verifier;
    for (const Value* input : graph.inputs()) verifier.define(input);
    for (const Value* constant : graph.constants()) verifier.define(constant);
    for (const Node* node : graph.nodes()) {
      try {
        verifier.checkNode(*node, depth);
      } catch (const Error& error) {
        throw error.at(node->op().name(), node->sources.first());
      }
    }
    verifier.countUses(graph.outputs());
    verifier.checkUseLists(graph);
  }

 private:
  void define(const Value* value) { useCounts_[value] = 0; }

  void countUses(const Values& values) {
    for (const Value* value : values) {
      const auto found = useCounts_.find(value);
      if (found == useCounts_.end()) fail(kInvalid, "the value ", quote(value->name), " is used before it is defined");
      ++found->second;
    }
  }

  void checkNode(const Node& node, int depth) {
    countUses(node.operands());
    for (const auto& region : node.regions()) verify(*region, depth + 1);
    const auto inferred = inferNode(node.op(), node.operands(), node.encoding(), node.regions(), node.sources);
    if (inferred.size() != node.resultCount()) fail(kInvalid, "should have ", inferred.size(), " results");
    for (size_t i = 0; i < inferred.size(); ++i) {
      const TensorType& stored = node.result(i)->type();
      if (!mayBeEqual(stored, inferred[i].type)) fail(kInvalid, "gives ", inferred[i].type, ", not ", stored);
      define(node.result(i));
    }
  }

  void checkUseLists(const Graph& graph) const {
    for (const auto& [value, count] : useCounts_) {
      bool exact = value->uses().size() == count;
      for (const Use& use : value->uses()) {
        const Values& values = use.user == nullptr ? graph.outputs() : use.user->operands();
        exact = exact && use.index < values.size() && values[use.index] == value;
      }
      if (!exact) fail(kInvalid, "the use list of ", quote(value->name), " is wrong");
    }
  }

  std::unordered_map<const Value*, size_t> useCounts_;
};

void checkState(const Method& method) {
  const Values inputs = method.graph->inputs();
  const size_t hidden = method.hiddenCount();
  std::vector<std::string> fed;
  for (const StatePair& pair : method.state) fed.push_back(pair.input);
  checkDistinct(fed, "inputs of the state");
  for (const StatePair& pair : method.state) {
    const Value* input = method.inputOf(pair);
    const size_t output = method.outputIndexOf(pair);
    // A session converts between two encodings of real numbers. Shapes may differ, as a cache's do once they are
    // pinned.
    const TensorType& given = method.graph->outputs()[output]->type();
    if (input->type().element.decoded() != given.element.decoded()) {
      fail(kInvalid, "the output ", quote(pair.output), " is ", given, ", so it cannot feed the input ",
           quote(pair.input), ", which is ", input->type());
    }
    const auto position = static_cast<size_t>(std::ranges::find(inputs, input) - inputs.begin());
    if (pair.hidden != (position + hidden >= inputs.size()) ||
        pair.hidden != (output + hidden >= method.outputNames.size()) || (pair.hidden && !input->defaultValue)) {
      fail(kInvalid, "hidden state must have the last ports and a default value, unlike ", quote(pair.input));
    }
  }
}

void checkInterface(const Method& method) {
  if (method.outputNames.size() != method.graph->outputs().size()) fail(kInvalid, "an output has no name");
  checkDistinct(method.outputNames, "outputs");
  std::vector<std::string> inputNames;
  for (const Value* input : method.graph->inputs()) {
    inputNames.push_back(input->name);
    if (input->defaultValue && !mayBeEqual(input->type(), TensorType::of(*input->defaultValue))) {
      fail(kInvalid, "the default value of the input ", quote(input->name), " is not ", input->type());
    }
  }
  checkDistinct(inputNames, "inputs");
  checkState(method);
}

}  // namespace

void verify(const Model& model) {
  if (model.methods.empty()) fail(kInvalid, "the model has no method");
  std::vector<std::string> names;
  for (const Method& method : model.methods) {
    names.push_back(method.name);
    checkInterface(method);
    GraphVerifier::verify(*method.graph, 0);
  }
  checkDistinct(names, "methods");
}

}  // namespace netfold
