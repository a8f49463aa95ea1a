// A TorchScript file: a pickled tree of modules, and the code of their classes.
#pragma once

#include "torch/files/archive.h"
#include "torch/import.h"
#include "torch/trace/tracer.h"

namespace netfold::torch {

bool isScriptModule(const Archive& archive);
/// The default method is `forward`. The other public ones are there on request, if they can be read.
Model importModule(Archive& archive, Import& import, const InputShapes& shapes);
std::vector<std::string> shapelessInputs(Archive& archive, Import& import, const InputShapes& shapes);

}  // namespace netfold::torch
