#pragma once

#include "onnx/export/operators.h"

namespace netfold::onnx::out {

/// ONNX's LSTM can neither clip its cell nor round its state. This makes a Loop of each that does.
void loopWhatLstmLacks(Graph& graph);

Names spellRecurrent(const Node& node, GraphWriter& writer);

}  // namespace netfold::onnx::out
