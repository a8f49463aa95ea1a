// How ONNX's operators become ours. Each family has a file with a table; the differences between opsets end there.
#pragma once

#include "frontend/lowerings.h"
#include "onnx/import/context.h"

namespace netfold::onnx::importer {

struct Mapping {
  /// Led by its domain and a dot, unless that is ONNX's own.
  std::string_view type;
  Results (*lower)(Context& c);
  /// For the operator table: what is refused.
  std::string_view limits;
};
using Mappings = std::span<const Mapping>;
using MappingsByType = std::map<std::string_view, Mapping>;

/// Of the nodes that the import itself writes, which the operator table leaves out.
inline constexpr std::string_view kOwnDomain = "netfold";

/// Null if there is none.
const Mapping* findMapping(const NodeProto& node);
const MappingsByType& allMappings();

Mappings attentionMappings();
Mappings classicalMappings();
Mappings constantMappings();
Mappings contribMappings();
Mappings controlFlowMappings();
Mappings convolutionMappings();
Mappings elementwiseMappings();
Mappings experimentalMappings();
Mappings groupedAttentionMappings();
Mappings indexingMappings();
Mappings lossMappings();
Mappings matrixMappings();
Mappings movementMappings();
Mappings normalizationMappings();
Mappings patchMappings();
Mappings poolingMappings();
Mappings quantizedMappings();
Mappings randomMappings();
Mappings recurrentMappings();
Mappings reductionMappings();
Mappings samplingMappings();
Mappings sequenceMappings();
Mappings signalMappings();

}  // namespace netfold::onnx::importer
