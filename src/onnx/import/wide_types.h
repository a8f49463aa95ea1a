// Types that the IR lacks. Exporters use them within a graph.
//
// Constants of other integer widths and of bfloat16 are widened, which is exact as long as they are only moved, cast or
// dequantized. So are the numbers that stand for a classifier's strings. Doubles have a file of their own.
#pragma once

#include "onnx/mappings/mapping.h"

namespace netfold::onnx::importer {

bool isOneOf(std::string_view type, std::initializer_list<std::string_view> types);
/// Whether the operator's results only hold elements of its data.
bool onlyMoves(std::string_view type);

/// Lowers a node, or refuses it for an input of such a type.
Results lowerWithWideTypes(Context& c, const Mapping& mapping);

}  // namespace netfold::onnx::importer
