// A .pt2 file, which torch.export.save writes: a graph in JSON, and weights.
#pragma once

#include "ir/model.h"
#include "torch/files/archive.h"
#include "torch/trace/tracer.h"

namespace netfold::torch {

bool isExportedProgram(const Archive& archive);
Model importProgram(Archive& archive, Import& import);

}  // namespace netfold::torch
