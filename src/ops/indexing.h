// Operators that read or write at given indices (int32 or int64). They mean what ONNX's of the same name mean.
#pragma once

#include "ops/axis.h"
#include "ops/op.h"

namespace netfold::ops {

struct GatherNDAttrs {
  int64_t batchDims = 0;
  void fields(Fields& field) { field("batch_dims", batchDims); }
};

enum class ScatterReduction : uint8_t { None, Add, Mul, Min, Max };
std::span<const std::string_view> namesOf(ScatterReduction);

struct ScatterAttrs {
  /// ScatterND has none.
  int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::None;
  void fields(Fields& field) {
    field("axis", axis);
    field("reduction", reduction);
  }
};

/// (x, indices). Gather decodes only what it picks from an encoded table.
extern const OpKind<AxisAttrs> Gather, GatherElements;
extern const OpKind<GatherNDAttrs> GatherND;
/// (x, indices, updates).
extern const OpKind<ScatterAttrs> ScatterElements, ScatterND;
/// (start, limit, step).
extern const OpKind<NoAttrs> Range;

/// Turns an index that may count from the end of an axis into a position, or throws ErrorCode::InvalidInput.
size_t resolveIndex(int64_t index, int64_t size);

}  // namespace netfold::ops
