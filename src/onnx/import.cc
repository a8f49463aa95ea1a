#include "onnx/import.h"

#include <set>

#include "onnx/declared_rank.h"
#include "onnx/import/dynamic_quantization.h"
#include "onnx/import/graph_importer.h"

namespace netfold {
namespace {

using onnx::importer::ModelProto;

ModelProto parse(const Buffer& file) {
  return onnx::importer::parseModel({reinterpret_cast<const char*>(file.data()), file.size()});
}

void checkGiven(const std::vector<std::string>& locations, const ExternalData& externalData) {
  std::vector<std::string> missing;
  for (const std::string& location : locations) {
    if (!externalData.contains(location)) missing.push_back(quote(location));
  }
  if (missing.empty()) return;
  fail(ErrorCode::MissingData, "the model keeps weights in ", join(missing), ", which must be given along with it");
}

void keepDeclaredRanks(const ModelProto& proto, Model& model) {
  const Method& method = model.method();
  std::set<std::string_view> unknown;
  for (size_t i = 0; i < method.outputNames.size(); ++i) {
    if (!method.graph->outputs()[i]->type().dims) unknown.insert(method.outputNames[i]);
  }
  for (const auto& output : proto.graph.outputs) {
    if (output.dims && unknown.contains(output.name)) {
      model.metadata[onnx::declaredRankKey(output.name)] = concat(output.dims->size());
    }
  }
}

}  // namespace

std::vector<std::string> externalDataLocations(const Buffer& file) {
  ModelProto proto = parse(file);
  return onnx::importer::externalLocations(proto);
}

Model importOnnx(Buffer file, const ExternalData& externalData) {
  ModelProto proto = parse(file);
  if (file.isSoleOwner()) onnx::importer::alignInPlace(proto, file);
  onnx::importer::GraphImporter importer(proto, {file, externalData});
  importer.checkOperators();
  checkGiven(onnx::importer::externalLocations(proto), externalData);
  onnx::importer::joinDynamicQuantization(proto);

  Model model;
  model.methods.push_back(importer.importMethod());
  for (const auto& [key, value] : proto.metadata) model.metadata.emplace(key, value);
  keepDeclaredRanks(proto, model);
  importer.departures().addTo(model);
  return model;
}

}  // namespace netfold
