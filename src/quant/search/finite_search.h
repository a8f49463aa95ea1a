#pragma once

#include "measure/resumable.h"
#include "measure/runner.h"
#include "quant/transform/lowering.h"

namespace netfold::quant {

/// The plan, changed so that it gives a NaN or an infinity only where the float model does. Beside the samples, it is
/// tried on the first of them made silent, faint and loud.
///
/// This catches what the guards of domains.h miss, and no setting overrules it. From the first layer on, as few as it
/// takes give up integer arithmetic, and if that is not enough, their rounded weights.
Resumable<Plan> keepFinite(const Lowering& lowering, const Plan& plan, std::vector<Feeds> samples);

}  // namespace netfold::quant
