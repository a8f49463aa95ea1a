// Doubles are computed as doubles where they are constant. Otherwise a float32 stands in, and the model gets a warning.
#pragma once

#include "onnx/mappings/mapping.h"

namespace netfold::onnx::importer {

Binding doubleConstant(Graph& graph, const Shape& shape, std::vector<double> elements);

/// Lowers a node that has a double input, or refuses it.
Results lowerOnDoubles(Context& c, const Mapping& mapping);

Binding castToDouble(Context& c, const Binding& from);
Value* castFromDouble(Context& c, const Binding& from, DType to);
/// Refuses a double that a float32 output could not hold.
void checkFitsFloat32(const Binding& output);

}  // namespace netfold::onnx::importer
