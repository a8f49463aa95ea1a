#include "onnx/mappings/mapping.h"

namespace netfold::onnx::importer {

std::vector<const Mapping*> allMappings() {
  std::vector<const Mapping*> all;
  for (const Mappings family :
       {attentionMappings(),        classicalMappings(),     constantMappings(),    contribMappings(),
        controlFlowMappings(),      convolutionMappings(),   elementwiseMappings(), experimentalMappings(),
        groupedAttentionMappings(), indexingMappings(),      lossMappings(),        matrixMappings(),
        movementMappings(),         normalizationMappings(), patchMappings(),       poolingMappings(),
        quantizedMappings(),        randomMappings(),        recurrentMappings(),   reductionMappings(),
        samplingMappings(),         sequenceMappings(),      signalMappings()}) {
    for (const Mapping& mapping : family) all.push_back(&mapping);
  }
  return all;
}

const Mapping* findMapping(const NodeProto& node) {
  static const auto kByType = [] {
    std::map<std::string_view, const Mapping*> byType;
    for (const Mapping* mapping : allMappings()) byType.emplace(mapping->type, mapping);
    return byType;
  }();
  const auto found = kByType.find(node.qualifiedType());
  return found == kByType.end() ? nullptr : found->second;
}

}  // namespace netfold::onnx::importer
