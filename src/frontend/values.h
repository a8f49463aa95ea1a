// What importers ask about values, and how they refuse a model.
#pragma once

#include "base/error.h"
#include "ir/graph.h"

namespace netfold::frontend {

/// The model is sound, but needs something that netfold lacks.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorCode::UnsupportedFeature, parts...);
}

template <class... Parts>
[[noreturn]] void failInvalid(const Parts&... parts) {
  fail(ErrorCode::InvalidModel, parts...);
}

/// These two refuse a value whose rank is only known at run time.
const Dims& knownDims(const Value* value);
inline size_t rankOf(const Value* value) { return knownDims(value).size(); }
/// The axis may count from the end. Unknown if the rank is.
Dim dimOf(const Value* value, int64_t axis);
/// Refuses a size that is not static, and calls it `role`.
int64_t staticSizeOf(const Value* value, int64_t axis, std::string_view role);
/// Whether it has this many elements in every run.
bool hasCount(const Value* value, size_t count);
/// The type that operators see: float32 for float16 and quantized values.
inline DType computedType(const Value* value) { return value->type().element.decoded(); }
/// Null unless it is a constant that no caller can replace.
inline const Tensor* fixedData(const Value* value) { return value->overridable ? nullptr : value->constant(); }
/// The data of a small integer value, if inference has followed all its elements to numbers.
std::optional<Tensor> inferredData(const Value* value);
/// first, first + 1, ..., up to but not including `end`.
Ints countingUp(size_t first, size_t end);

}  // namespace netfold::frontend
