#pragma once

#include "passes/folding.h"
#include "rewrite/pass.h"

namespace netfold {

/// What `optimize` runs after freezing, in order. They form one group that runs to a fixed point.
std::vector<Pass> standardPasses(Folding folding = Folding::Careful);

/// The pass "user-rules", of the rules in these texts. It goes directly before the standard passes and joins their
/// group, so it sees the model as imported and after each round. Throws ErrorCode::InvalidArgument for a faulty rule,
/// with the line and column.
Pass userRulesPass(const std::vector<std::string>& texts);

}  // namespace netfold
