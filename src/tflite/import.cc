#include "tflite/import.h"

#include <algorithm>
#include <set>

#include "tflite/operators.h"

namespace netfold {
namespace tflite {
namespace {

struct Port {
  std::string name;
  int64_t tensor;
};

/// A signature or, in a file without any, the first subgraph.
struct Entry {
  std::string name;
  uint32_t subgraph;
  const schema::Signature* signature;
};

enum class Sizes : uint8_t { Dynamic, Static };

/// In the subgraph's order, under the signature's names where there are any, and all distinct.
std::vector<Port> portsOf(const Subgraph& subgraph, const flatbuffers::Vector<int32_t>* tensors,
                          std::vector<const schema::NamedTensor*> named, std::string_view fallback) {
  std::vector<Port> ports;
  std::set<std::string> taken;
  for (const int64_t tensor : intsOf(tensors)) {
    const auto entry = std::find_if(named.begin(), named.end(), [&](const auto* e) { return e->tensor() == tensor; });
    std::string name = textOf(entry != named.end() ? (*entry)->name() : subgraph.tensor(tensor).name());
    if (entry != named.end()) named.erase(entry);
    if (name.empty()) name = concat(fallback, '_', ports.size());
    while (!taken.insert(name).second) name += concat('_', ports.size());
    ports.push_back({std::move(name), tensor});
  }
  // Two names of a signature may share a tensor that the subgraph lists once.
  for (const schema::NamedTensor* entry : named) {
    if (taken.insert(textOf(entry->name())).second) ports.push_back({textOf(entry->name()), entry->tensor()});
  }
  return ports;
}

/// TFLite does not say which dynamic sizes are equal, so each gets a name of its own.
Dims inputDims(const schema::Tensor& tensor, const std::string& name, bool isOnlyInput, Sizes sizes) {
  const Shape shape(intsOf(tensor.shape()));
  const Ints signature = intsOf(tensor.shape_signature());
  shape.count();  // Throws for a negative or a huge size.
  Dims dims = dimsOf(shape);
  if (sizes == Sizes::Static || signature.size() != dims.size()) return dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool isBatch = axis == 0 && isOnlyInput && dims.size() > 1;
    if (signature[axis] < 0) dims[axis] = Dim::symbol(isBatch ? "batch" : concat(name, "_dim", axis));
  }
  return dims;
}

Method translateEntry(const File& file, const Entry& entry, Sizes sizes) {
  Method method{entry.name, std::make_unique<Graph>(), {}};
  Progress progress{file, {file, file.subgraph(entry.subgraph), *method.graph}};
  Subgraph subgraph(progress, entry.subgraph, *method.graph);
  const schema::Subgraph& source = file.subgraph(entry.subgraph);
  const schema::Signature* signature = entry.signature;

  const std::vector<Port> inputs =
      portsOf(subgraph, source.inputs(), entriesOf(signature != nullptr ? signature->inputs() : nullptr), "input");
  for (const auto& [name, index] : inputs) {
    const schema::Tensor& tensor = subgraph.tensor(index);
    if (tensor.type() == schema::TensorType::COMPLEX64 || tensor.type() == schema::TensorType::INT4) {
      unsupported("an input of type ", EnumNameTensorType(tensor.type()));
    }
    method.graph->addInput(name, {subgraph.typeOf(index), inputDims(tensor, name, inputs.size() == 1, sizes)});
  }
  subgraph.translate(method.graph->inputs());
  for (const auto& [name, index] : portsOf(
           subgraph, source.outputs(), entriesOf(signature != nullptr ? signature->outputs() : nullptr), "output")) {
    method.graph->addOutput(subgraph.outputOf(index));
    method.outputNames.push_back(name);
  }
  if (method.outputNames.empty()) failInvalid("the method ", quote(method.name), " has no outputs");
  progress.variables.declareState(method);
  method.graph->collectGarbage();
  return method;
}

/// Where an operator cannot be said for dynamic sizes, the method takes the sizes that the file gives as defaults.
Method translateEntry(const File& file, const Entry& entry) {
  try {
    return translateEntry(file, entry, Sizes::Dynamic);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::UnsupportedFeature) throw;
  }
  return translateEntry(file, entry, Sizes::Static);
}

std::vector<Entry> entriesIn(const File& file) {
  std::vector<Entry> entries;
  std::set<std::string> names;
  for (const schema::Signature* signature : entriesOf(file.model().signatures())) {
    std::string name = textOf(signature->key());
    if (name.empty()) name = Model::kDefaultMethod;
    if (!names.insert(name).second) failInvalid("two signatures are named ", quote(name));
    const auto place = name == "serving_default" ? entries.begin() : entries.end();
    entries.insert(place, {std::move(name), signature->subgraph(), signature});
  }
  if (entries.empty()) entries.push_back({std::string(Model::kDefaultMethod), 0, nullptr});
  return entries;
}

}  // namespace
}  // namespace tflite

bool isTflite(std::span<const uint8_t> bytes) {
  return bytes.size() >= 8 && tflite::schema::ModelBufferHasIdentifier(bytes.data());
}

Model importTflite(const Buffer& bytes) {
  const tflite::File file(bytes);
  tflite::checkOperators(file);
  Model model;
  for (const tflite::Entry& entry : tflite::entriesIn(file)) model.methods.push_back(translateEntry(file, entry));
  const auto hides = [](const Method& method) { return method.hiddenCount() > 0; };
  if (model.methods.size() > 1 && std::ranges::any_of(model.methods, hides)) {
    model.warnings.emplace_back(
        "each session has variables of its own, so one method does not see what another assigns");
  }
  if (file.model().description() != nullptr) model.metadata["description"] = file.model().description()->str();
  return model;
}

std::vector<std::string> supportedTfliteOperators() {
  std::set<std::pair<bool, std::string_view>> sorted;
  for (const tflite::Translation* translation : tflite::allTranslations()) {
    sorted.emplace(translation->kind == tflite::kCustom, translation->name);
  }
  std::vector<std::string> names;
  for (const auto& entry : sorted) names.emplace_back(entry.second);
  return names;
}

}  // namespace netfold
