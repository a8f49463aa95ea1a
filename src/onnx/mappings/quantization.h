// In ONNX, quantized tensors are plain integers, and each operator is told their scales. In the IR the scales are part
// of the type. Parameters that cannot be (such as those computed at run time) become plain arithmetic.
#pragma once

#include "onnx/import/context.h"

namespace netfold::onnx::importer {

struct Parameters {
  Value* scale;
  /// Null for zero.
  Value* zeroPoint = nullptr;
  /// Where there are several scales.
  int64_t axis = 0;
  int64_t blockSize = 0;
};

/// The real numbers that integers stand for: a value of a quantized type if it can be, else float32.
/// `fileType` tells 4-bit integers, which were widened when they were read.
Value* realNumbers(Context& c, Value* integers, const Parameters& parameters, DataType fileType = DataType::Undefined);
/// The same for integers that are no value yet. Null unless the parameters can be a type.
Value* quantizedConstant(Context& c, const Tensor& integers, const Parameters& parameters, DataType fileType);

/// How a node's result is to be quantized.
class Quantizer {
 public:
  Quantizer(Context& c, Parameters parameters, DType storage);

  /// For the operator that computes the result to declare. Empty if the parameters cannot be a type.
  const Encoding& encoding() const { return encoding_; }
  /// The plain integers of a result, whether or not it has that encoding already.
  Value* integersOf(Value* result) const;

 private:
  Context& c_;
  Parameters parameters_;
  DType storage_;
  Encoding encoding_;
};

}  // namespace netfold::onnx::importer
