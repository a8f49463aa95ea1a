#pragma once

#include "ir/model.h"

namespace netfold::onnx::out {

/// ONNX hides no state, so a caller passes it by hand. Its ports hold real numbers, and an input that starts from
/// zeros must be fed: with a default value, a caller who overlooked it would get a stream that forgets, and no error.
void exposeHiddenState(Method& method);

}  // namespace netfold::onnx::out
