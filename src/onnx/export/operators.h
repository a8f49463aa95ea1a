// How each operator is spelled in ONNX.
#pragma once

#include "onnx/export/graph_writer.h"

namespace netfold::onnx::out {

/// Adds the ONNX nodes for an IR node, and gives its results' real numbers.
using Spelling = Names (*)(const Node& node, GraphWriter& writer);

struct SpecialOperator {
  const OpDef* def;
  Spelling spell;
};

/// Those that read channels-first operands.
std::span<const SpecialOperator> spatialOperators();
std::span<const SpecialOperator> poolingOperators();
std::span<const SpecialOperator> resizingOperators();
/// Those that take several ONNX nodes, or other operands than ours.
std::span<const SpecialOperator> composedOperators();
std::span<const SpecialOperator> attentionOperators();
std::span<const SpecialOperator> rareOperators();

/// The real numbers of a value, cast if it is not of that type.
std::string asType(const Value* value, DType dtype, GraphWriter& writer);

/// Adds the graph's nodes, once its inputs are bound.
void writeNodes(const Graph& graph, GraphWriter& writer);
/// For tests: whether `writeNodes` knows the operator.
bool hasSpelling(const OpDef& def);

/// For an enum whose names are ONNX's.
template <class Enum>
std::string spellingOf(Enum value) {
  return std::string(namesOf(value)[static_cast<size_t>(value)]);
}

[[noreturn]] void failUnexportable(std::string_view what);

}  // namespace netfold::onnx::out
