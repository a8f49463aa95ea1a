#pragma once

#include <functional>

#include "ir/model.h"
#include "torch/trace/tracer.h"

namespace netfold::torch {

/// Makes a method of what `run` does. That adds the inputs, and gives the outputs as a nest of lists, whose keys name
/// them. It is called again whenever a trace finds something that it should have known from the start.
Method traceMethod(Import& import, std::string name, const std::function<Datum(Tracer&)>& run);

}  // namespace netfold::torch
