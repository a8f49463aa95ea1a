// Steps that are made of other steps.
#pragma once

#include "runtime/engine.h"
#include "runtime/epilogue.h"
#include "runtime/graph.h"

namespace netfold::runtime {

/// A maker gives null for a node that it does not suit.
using StepMaker = StepPointer (*)(const Node& node, Engine& engine);

/// Runs `fallback` for the shapes that `fast` declines.
StepPointer withFallback(StepPointer fast, StepPointer fallback);
/// Hands the step the epilogue or, if it cannot apply one, applies that to the whole result afterwards.
StepPointer withEpilogue(StepPointer step, Epilogue epilogue, const ThreadPool& pool);
/// Decodes the node's encoded operands, runs the step that `makeFloatStep` gives for float32, and encodes the results.
/// Constants are decoded once. Null if there is no such step.
StepPointer withDecoding(const Node& node, Engine& engine, StepMaker makeFloatStep);

}  // namespace netfold::runtime
