#include "torch/trace/lowering.h"

#include <algorithm>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/shaping.h"

namespace netfold::torch {

Lowering::Lowering(Tracer& tracer) : Emitter(tracer.graph(), tracer.import().known), tracer_(tracer) {
  setSources(tracer.sources());
}

Value* Lowering::read(const Datum& datum) {
  if (datum.is<Symbol>()) return toScalar(tracer_.local(datum.symbol()));
  if (datum.is<double>()) return scalar(static_cast<float>(datum.real()));
  if (datum.isStaticNumber()) return constant(fromInts(datum.dtype(), {}, Ints{datum.integer()}));
  return readView(*datum.tensor().storage, datum.tensor().view);
}

Value* Lowering::readAs(const Datum& datum, DType dtype) { return cast(read(datum), dtype); }

Datum Lowering::number(Value* value) {
  const std::optional<Shape> shape = value->type().staticShape();
  if (shape && shape->count() != 1) failInvalid("it needs one number, but is given a tensor of shape ", *shape);
  const DType dtype = frontend::computedType(value);
  if (const std::optional<Tensor> data = shape ? known().evaluate(value) : std::nullopt) {
    if (isFloat(dtype)) return double{toFloats(*data)[0]};
    return dtype == DType::Bool ? Datum(toInts(*data)[0] != 0) : Datum(toInts(*data)[0]);
  }
  if (!shape || shape->rank() != 1) value = reshape(value, {1});
  return Symbol{isInteger(dtype) ? cast(value, DType::Int64) : decode(value)};
}

Value* Lowering::listOfOne(const Datum& datum, DType dtype) {
  const Datum given = unwrapped(datum);
  return given.is<Symbol>() ? cast(tracer_.local(given.symbol()), dtype) : reshape(readAs(given, dtype), {1});
}

Value* Lowering::listOf(const Data& sizes) {
  tracer_.budget().spend(sizes.size());
  if (std::ranges::all_of(sizes, &Datum::is<int64_t>)) {
    Ints numbers;
    for (const Datum& each : sizes) numbers.push_back(each.integer());
    return ints(numbers);
  }
  Values parts;
  for (const Datum& each : sizes) parts.push_back(listOfOne(each));
  return joined(parts);
}

Op Lowering::reshapeTo(const Value* sizes) const {
  const std::optional<Ints> numbers = knownInts(sizes);
  return ops::Reshape({.allowZero = !numbers || std::ranges::count(*numbers, 0) > 0});
}

Value* Lowering::expandedLike(Value* x, Value* model) {
  return x->type().hasShapeOf(model->type()) ? x : fold(ops::Expand(), {x, sizes(model)});
}

Value* Lowering::rounded(Value* x, const Encoding& type) {
  return type && x->type().element != *type ? decode(add(ops::Quantize(), {x}, type)) : x;
}

}  // namespace netfold::torch
