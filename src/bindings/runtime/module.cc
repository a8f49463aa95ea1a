#include "bindings/runtime/exports.h"

EMSCRIPTEN_BINDINGS(runtime) { netfold::js::bindAll(netfold::js::kRuntimeExports); }
