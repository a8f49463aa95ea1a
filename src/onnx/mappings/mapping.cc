#include "onnx/mappings/mapping.h"

#include "ir/op_facts.h"
#include "ops/registry.h"

namespace netfold::onnx::importer {
namespace {

Results sameOperator(Context& c) { return c.add(Op(*ops::find(c.node().opType), Attributes()), c.inputs()); }

/// An operator with attributes needs a mapping of its own, since ONNX's defaults may not be ours.
bool mapsToItself(const OpDef& def) {
  const uint32_t facts = factsOf(def).flags;
  const bool hasAttributes = !Op(def, Attributes()).allAttributes().empty() && (facts & kFusesClamp) == 0;
  return (def.traits & kElementwise) != 0 && (facts & kSameInOnnx) != 0 && !hasAttributes;
}

MappingsByType collectMappings() {
  MappingsByType all;
  for (const Mappings family :
       {attentionMappings(),        classicalMappings(),     constantMappings(),    contribMappings(),
        controlFlowMappings(),      convolutionMappings(),   elementwiseMappings(), experimentalMappings(),
        groupedAttentionMappings(), indexingMappings(),      lossMappings(),        matrixMappings(),
        movementMappings(),         normalizationMappings(), patchMappings(),       poolingMappings(),
        quantizedMappings(),        randomMappings(),        recurrentMappings(),   reductionMappings(),
        samplingMappings(),         sequenceMappings(),      signalMappings()}) {
    for (const Mapping& mapping : family) {
      invariant(all.emplace(mapping.type, mapping).second, "no ONNX operator is mapped twice");
    }
  }
  for (const OpDef* def : ops::all()) {
    if (mapsToItself(*def)) all.try_emplace(def->name, Mapping{def->name, sameOperator});
  }
  return all;
}

}  // namespace

const MappingsByType& allMappings() {
  static const MappingsByType kAll = collectMappings();
  return kAll;
}

const Mapping* findMapping(const NodeProto& node) {
  const auto found = allMappings().find(node.qualifiedType());
  return found == allMappings().end() ? nullptr : &found->second;
}

}  // namespace netfold::onnx::importer
