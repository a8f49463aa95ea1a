#include "bindings/optimizer/exports.h"

EMSCRIPTEN_BINDINGS(optimizer) { netfold::js::bindAll(netfold::js::kOptimizerExports); }
