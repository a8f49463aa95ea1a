// The one table of kernels: which is preferred for a node, which a hint names, and what a profile calls it.
#pragma once

#include "runtime/session.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {

/// The one kernel that can extend a cache where it lies.
inline constexpr std::string_view kCachedAttentionKernel = "attention-cached";

/// The best step for the group, with its epilogues. It takes every shape, if need be on the reference kernel.
StepPointer makeStep(const Group& group, Engine& engine);

/// What the node can be in an inverted residual, unless its hint or the engine's options ask for another kernel.
ResidualPart residualPartFor(const Node& node, const Engine& engine);

/// Every hint that names a kernel.
std::vector<std::string_view> kernelHints();
/// The kernel that a node's hints name for this device's instructions, or empty. It views the hints.
std::string_view findKernelHint(const Attributes& hints);
/// Empty for none. The hints for other instructions stay.
void setKernelHint(Attributes& hints, std::string_view kernel);

/// The names in a profile of the group's step, as it was last reshaped.
StepProfile describeStep(const Group& group);

}  // namespace netfold::runtime
