// What the processor can do, as far as this build reaches it.
#pragma once

#include <string_view>

namespace netfold::kernels {

/// Whether the processor sums four products of bytes in one instruction, which XNNPACK's int8 kernels then use.
bool hasByteDotProduct();

/// Whether the engine loads a value no earlier than the code does. V8 before version 13 does all the loads between two
/// branches first, and so needs more registers.
bool keepsLoadsInPlace();

/// "simd", "relaxed", or with a dot product of bytes "relaxed-dot".
std::string_view instructionSet();

/// The multiply-adds that one thread does in a millisecond when all operands are in registers.
struct Peak {
  double floats;
  double integers;

  void fields(auto& field) {
    field("float", floats);
    field("int8", integers);
  }
};
/// Takes some tens of milliseconds.
Peak measurePeak();

}  // namespace netfold::kernels
