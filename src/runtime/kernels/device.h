// What the processor can do, as far as this build reaches it.
#pragma once

#include <string_view>

namespace netfold::kernels {

/// Whether the relaxed dot product of bytes is the fastest integer product: on x86 with VNNI, and on Arm. It is one
/// instruction with SDOT, and on older Arm processors still fewer than products of 16-bit operands take.
bool hasByteDotProduct();
/// Whether that product also reads both operands as signed. It is then exact unless two neighbouring products are
/// both of -128 and -128.
bool hasSignedByteDotProduct();
/// Makes XNNPACK choose its kernels by the answer above. This is here since its description of a device has another
/// layout with relaxed SIMD.
void describeDeviceToXnnpack();

/// Whether the engine loads a value no earlier than the code does. V8 before version 13 does all the loads between two
/// branches first, and so needs more registers.
bool keepsLoadsInPlace();

/// Has the engine start to optimize the float products on another core, so that a first run need not start on
/// their baseline code.
void warmUpProducts();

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
