// The steps that run on kernels of our own. Each maker gives null for a node that it does not suit.
#pragma once

#include "runtime/node_info.h"

namespace netfold::runtime {

/// Any elementwise operator from one quantized byte to another.
StepPointer makeTableStep(const NodeInfo& node);
/// Arithmetic, activations and conversions, on float32, float16 and quantized bytes.
StepPointer makeElementwiseStep(const NodeInfo& node);

/// Any Conv or Linear with constant weights, on float32 or on bytes of either sign.
StepPointer makeGemmStep(const NodeInfo& node);
/// A 3x3 Conv of stride 1, where that takes less work.
StepPointer makeWinogradStep(const NodeInfo& node);
/// The same in tiles of 2 or 4, whatever the work.
StepPointer makeWinogradStepWithTile(const NodeInfo& node, size_t tile);
StepPointer makeDepthwiseStep(const NodeInfo& node);

StepPointer makeMatMulStep(const NodeInfo& node);
StepPointer makeAttentionStep(const NodeInfo& node);
/// RNN, GRU and LSTM.
StepPointer makeRecurrentStep(const NodeInfo& node);

/// Takes every random operator.
StepPointer makeRandomStep(const NodeInfo& node);

StepPointer makeSoftmaxStep(const NodeInfo& node);
/// LayerNormalization and RMSNormalization.
StepPointer makeNormalizationStep(const NodeInfo& node);
/// ReduceSum, ReduceMean and ReduceMax.
StepPointer makeReductionStep(const NodeInfo& node);
/// Also requantizes.
StepPointer makeConcatStep(const NodeInfo& node);
StepPointer makeSliceStep(const NodeInfo& node);
/// A Pad that only appends zeros along the last axis.
StepPointer makeChannelPadStep(const NodeInfo& node);
/// A Pad of any mode but the constant one.
StepPointer makeFoldingPadStep(const NodeInfo& node);

}  // namespace netfold::runtime
