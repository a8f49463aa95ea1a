// The passes that put Quantize and Dequantize into a copy of the float model.
#pragma once

#include "measure/model_copy.h"
#include "quant/transform/plan.h"

namespace netfold::quant {

/// Makes every reader of a value see it rounded to a type: Dequantize(Quantize(value)).
void insertRounding(Value* value, const ElementType& type);
/// The same for the copy of one layer that reads it.
void roundOperand(ModelCopy& copy, const Layer& reader, const Value* operand, const ElementType& type);

/// Rounds what each int8 layer reads. The layers stay float operators, to be fused afterwards.
void insertQuantize(ModelCopy& copy, const Network& network, const Planner& planner, const Plan& plan);

/// Rounds the float inputs, the float outputs or both, as the options ask. They stay float, so samples still fit.
void roundInterface(ModelCopy& copy, const Network& network, const Scheme& scheme, const Planner& planner,
                    const Plan& plan, const Options& options);
/// After `roundInterface`: leaves those conversions to the model's caller.
void exposeQuantized(ModelCopy& copy, const Network& network, const Options& options);
/// Makes an input take bytes, and normalizes them in the model.
void takePixels(Graph& graph, const Normalization& normalization);

/// Lets a Linear quantize its input as it comes.
void markDynamic(ModelCopy& copy, const Layer& linear, bool sevenBitRows);

}  // namespace netfold::quant
