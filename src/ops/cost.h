// What running an operator costs, from the shapes alone.
#pragma once

#include "ops/apply.h"

namespace netfold {

/// By the operator's definition. Zero for those that are no matrix product or convolution.
double countMultiplyAdds(const Op& op, std::span<const TensorView> operands, std::span<const TensorView> results);

/// What any node costs, however small its tensors are.
inline constexpr double kWorkOfANode = 10'000;

/// A rough measure of any operator's time, in multiply-adds that take as long. Limits on work use it and not a clock,
/// so that a model gets the same result on every device.
double estimateWork(const Op& op, std::span<const TensorView> operands, std::span<const TensorView> results);
/// The same for an operator that is yet to be evaluated on these constants. It throws as `evaluate` would.
double estimateWork(const Op& op, std::span<const Tensor> constants, const Encoding& encoding);

}  // namespace netfold
