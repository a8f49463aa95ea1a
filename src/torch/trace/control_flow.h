// Branches and loops that only a run decides. They become If and Loop.
#pragma once

#include <functional>

#include "torch/trace/tracer.h"

namespace netfold::torch {

/// The program raises an exception here.
struct Raised {
  std::string message;
};

/// A bool or a symbol.
Datum truthOf(Tracer& tracer, const Datum& condition);

/// Runs the side that the condition picks, or else traces both and merges what they give and write.
/// A side that raises is a check on the inputs, and is taken not to run.
Datum branch(Tracer& tracer, const Datum& condition, const std::function<Datum(bool side)>& run);

struct Trip {
  Datum goesOn;
  Datum carried;
};

/// Runs `body` at most `trips` times, while the condition holds, and gives what it last carried. It is unrolled for as
/// long as both are known.
Datum loop(Tracer& tracer, const Datum& trips, Trip first,
           const std::function<Trip(const Datum& index, const Datum& carried)>& body);

}  // namespace netfold::torch
