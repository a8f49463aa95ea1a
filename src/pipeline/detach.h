// A constant may view the file that it came from, and then keeps all of that file in memory.
#pragma once

#include "ir/model.h"

namespace netfold {

/// Copies the constants that view these files, if they are so few that freeing the files is worth it.
void detachFromFiles(Model& model, std::span<const Buffer> files);

/// The same for the constants that the model still shares with the one that it was made from.
void detachFromSource(Model& model, const Model& source);

}  // namespace netfold
