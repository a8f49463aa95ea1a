// Operators that draw random numbers. The draws follow from the seed and from how often the node has run, so two
// sessions draw alike, and so do a model and what passes make of it.
#pragma once

#include "ops/op.h"

namespace netfold::ops {

struct RandomAttrs {
  int64_t seed = 0;
  /// Whether the source model chose the seed. If it did not, an export leaves it out again.
  bool isSeedGiven = false;
  void fields(Fields& field) {
    field("seed", seed);
    field("seed_given", isSeedGiven);
  }
};

/// (shape) gives floats: from 0 up to but not including 1, and with a mean of 0 and a variance of 1.
extern const OpKind<RandomAttrs> RandomUniform, RandomNormal;

/// Which of a node's draws is meant. The reference kernels give the first.
struct Occasion {
  /// Of the session.
  uint32_t run = 0;
  /// How often the node has drawn before in that run, as it does in a loop.
  uint32_t repeat = 0;
};

void draw(const Op& op, Occasion occasion, std::span<float> numbers);

}  // namespace netfold::ops
