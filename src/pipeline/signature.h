// The changes to a model's inputs and outputs that a user can ask for. Both throw ErrorCode::InvalidArgument.
#pragma once

#include "ir/model.h"

namespace netfold {

/// Gives dynamic inputs these sizes, and the other sizes of a name with them, unless it is given two numbers.
void pinShapes(Model& model, const std::map<std::string, Ints>& shapes);

/// Makes each named value an output, or an optional input if it is an overridable constant, so that no pass can take
/// it away. Inputs, outputs and methods always stay, but for the methods that are there on request.
void keepNames(Model& model, const std::vector<std::string>& names);

/// Makes these the default method's state, besides what it hides. Throws ErrorCode::InvalidArgument if they do not fit.
void declareState(Model& model, std::vector<StatePair> pairs);

}  // namespace netfold
