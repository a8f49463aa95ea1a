// The steps that run on kernels of our own. Each maker gives null for a node that it does not suit.
#pragma once

#include "runtime/engine.h"
#include "runtime/epilogue.h"
#include "runtime/graph.h"

namespace netfold::runtime {

/// Any elementwise operator from one quantized byte to another.
StepPointer makeTableStep(const Node& node, Engine& engine);
/// These two take float32, float16 and quantized bytes: one for arithmetic and activations, and one for Cast, Quantize,
/// Dequantize and reshapes that change the type.
StepPointer makeElementwiseStep(const Node& node, Engine& engine);
StepPointer makeConvertStep(const Node& node, Engine& engine);

/// Any Conv or Linear with constant weights, on float32 or on bytes of either sign.
StepPointer makeGemmStep(const Node& node, Engine& engine);
/// A Linear, or a Conv of one group, from float32 to float32 whose 4-bit, 8-bit or float16 weights stay packed.
StepPointer makePackedStep(const Node& node, Engine& engine);
/// A Gather of rows from a table that is in blocks, or tied to a Linear.
StepPointer makeEmbeddingStep(const Node& node, Engine& engine);
/// A 3x3 Conv of stride 1, in tiles of 2 or 4. On bytes, only where the weights prove that no sum can overflow.
StepPointer makeWinogradStep(const Node& node, Engine& engine, size_t tile);
/// Whether such a Conv would cost less work and memory in these tiles than in smaller ones, or in none.
bool isWinogradCheapest(const Node& node, size_t tile);
StepPointer makeDepthwiseStep(const Node& node, Engine& engine);

/// What a node can be in an inverted residual.
enum class ResidualPart : uint8_t { None, Pointwise, Depthwise };
ResidualPart residualPartOf(const Node& node);
/// For a depthwise node with a pointwise one before it, after it, or both. Each may have an epilogue, but only the
/// last one's may read a tensor.
StepPointer makeInvertedResidualStep(const Group& group, Engine& engine);

StepPointer makeMatMulStep(const Node& node, Engine& engine);
StepPointer makeAttentionStep(const Node& node, Engine& engine);
/// Takes every shape, and can extend a cache where it lies.
StepPointer makeCachedAttentionStep(const Node& node, Engine& engine);
/// RNN, GRU and LSTM.
StepPointer makeRecurrentStep(const Node& node, Engine& engine);

/// Takes every random operator.
StepPointer makeRandomStep(const Node& node, Engine& engine);

StepPointer makeSoftmaxStep(const Node& node, Engine& engine);
/// LayerNormalization and RMSNormalization.
StepPointer makeNormalizationStep(const Node& node, Engine& engine);
/// GroupNormalization, which instance normalization is too.
StepPointer makeGroupNormStep(const Node& node, Engine& engine);
/// ReduceSum, ReduceMean and ReduceMax.
StepPointer makeReductionStep(const Node& node, Engine& engine);
/// Also requantizes.
StepPointer makeConcatStep(const Node& node, Engine& engine);
StepPointer makeSliceStep(const Node& node, Engine& engine);
/// A Pad that only appends zeros along the last axis.
StepPointer makeChannelPadStep(const Node& node, Engine& engine);
/// A Pad of any mode but the constant one.
StepPointer makeFoldingPadStep(const Node& node, Engine& engine);

}  // namespace netfold::runtime
