#pragma once

#include <cstdint>

namespace netfold {

enum class Folding : uint8_t {
  /// Leaves what would make the file much larger, or the model harder to quantize.
  Careful,
  /// Folds standardizations and weights of any size too. Release 0.1 did, and calibrations that it saved need it.
  Eager,
};

}  // namespace netfold
