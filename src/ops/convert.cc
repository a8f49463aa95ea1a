#include "ops/convert.h"

#include <cmath>

#include "base/encoding.h"
#include "ops/define.h"

namespace netfold::ops {
namespace {

void inferIdentity(ShapeContext& context) { context.addResult(context.storedType(0), context.dims(0)); }

void inferCast(const CastAttrs& attrs, ShapeContext& context) {
  context.expectType(0, !context.storedType(0).isQuantized());
  context.addResult(attrs.to, context.dims(0), context.elements(0));
}

/// Rounds towards zero. What is out of range saturates, except that 8-bit types wrap around from int32, as they do in
/// C.
int64_t truncated(float value, DType to) {
  if (to == DType::Bool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const float limit = to == DType::Int64 ? 0x1p63F : 0x1p31F;
  if (value >= limit) return to == DType::Int64 ? INT64_MAX : INT32_MAX;
  return static_cast<int64_t>(std::max(value, -limit));
}

void runCast(KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result();
  if (y.holdsFloats()) return decode(context.storedOperand(0), y.floats());
  if (!isFloat(x.dtype) && !isFloat(y.dtype)) {
    for (size_t i = 0; i < x.count; ++i) y.setInteger(i, x.integer(i));
    return;
  }
  float* values = x.holdsFloats() ? x.floats() : context.take<float>(x.count);
  if (!x.holdsFloats()) decode(context.storedOperand(0), values);
  if (isFloat(y.dtype)) return encode(values, context.storedResult());
  for (size_t i = 0; i < x.count; ++i) y.setInteger(i, truncated(values[i], y.dtype));
}

void inferQuantize(ShapeContext& context) {
  context.expectFloats();
  if (!context.encoding() || !context.encoding()->isQuantized()) reject("Quantize needs a quantized encoding");
  context.addResult(DType::Float32, context.dims(0));
}

void inferDequantize(ShapeContext& context) {
  if (!context.storedType(0).isQuantized()) reject("the operand must be quantized, not ", context.dtype(0));
  context.addResult(DType::Float32, context.dims(0));
}

void inferReinterpret(ShapeContext& context) {
  const DType storage = context.storedType(0).storage();
  context.expectType(0, isInteger(storage));
  const ElementType type = context.encoding().value_or(storage);
  if (type.storage() != storage) reject("cannot reinterpret ", storage, " as ", type.storage());
  context.addResult(type, context.dims(0));
}

constexpr uint16_t kConverts = kElementwise | kSeesStorage;
constexpr uint16_t kCopies = kConverts | kMovesData | kReshapes;

}  // namespace

constinit const OpKind<NoAttrs> Identity = define<NoAttrs, inferIdentity, copyOperand>("Identity", {1}, kCopies);
constinit const OpKind<NoAttrs> Dropout = define<NoAttrs, inferIdentity, copyOperand>("Dropout", {1}, kCopies);
constinit const OpKind<CastAttrs> Cast = define<CastAttrs, inferCast, runCast>("Cast", {1}, kConverts);
constinit const OpKind<NoAttrs> Quantize = define<NoAttrs, inferQuantize, copyOperand>("Quantize", {1}, kElementwise);
constinit const OpKind<NoAttrs> Dequantize = define<NoAttrs, inferDequantize, runCast>("Dequantize", {1}, kConverts);
constinit const OpKind<NoAttrs> Reinterpret =
    define<NoAttrs, inferReinterpret, copyOperand>("Reinterpret", {1}, kConverts);

}  // namespace netfold::ops
