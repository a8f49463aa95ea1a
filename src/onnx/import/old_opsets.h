#pragma once

#include "onnx/import/context.h"

namespace netfold::onnx::importer {

/// The mappings know the opsets from this one on.
inline constexpr int64_t kOldestMappedOpset = 7;

/// Gives a node of an older opset the attributes and inputs that mean the same in that one.
void upgradeNode(Context& c);

}  // namespace netfold::onnx::importer
