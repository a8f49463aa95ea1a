#pragma once

#include "torch/files/json.h"
#include "torch/trace/tracer.h"

namespace netfold::torch {

/// Throws one error that lists all the operators which the graph and those within it need, and netfold lacks.
void checkOperators(const Json& graph, Budget& budget);
/// Gives the graph's outputs.
Data runGraph(Tracer& tracer, const Json& graph, const Data& inputs);
/// An argument that names no value.
Datum constantIn(Tracer& tracer, const Json& argument);

}  // namespace netfold::torch
