// The standard passes. Each is one file of this folder, which opens with why it is valid.
#pragma once

#include "passes/folding.h"
#include "rewrite/pass.h"

namespace netfold {

// These three also run on their own: before the others, in the export and in the quantizer.
Pass freezePass();
Pass layoutPass();
Pass fuseQuantizedPass();

}  // namespace netfold

namespace netfold::passes {

Pass deadCode();
Pass identities();
Pass linear();
Pass constantPool();
Pass subexpressions();
Pass shapes();
Pass constants(Folding folding);
Pass branches();
Pass transposes();
Pass reshapes();
Pass slices();
Pass casts();
Pass activations();
Pass norms();
Pass attention();
Pass rotary();
Pass cache();
Pass arithmetic();
Pass batchNorm(Folding folding);
Pass scales(Folding folding);
Pass pads();
Pass clamps();
Pass conv1d();

/// Undoes `rotary`, for calibrations that were saved before it. No standard pass.
Pass spellOutRotary();

}  // namespace netfold::passes
