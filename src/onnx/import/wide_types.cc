#include "onnx/import/wide_types.h"

#include <algorithm>

#include "onnx/import/doubles.h"
#include "onnx/import/tensors.h"

namespace netfold::onnx::importer {

bool isOneOf(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

bool onlyMoves(std::string_view type) {
  return isOneOf(
      type, {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Concat",
             "Expand", "Tile", "Gather", "GatherElements", "GatherND", "Compress", "Where", "ArrayFeatureExtractor"});
}

Results lowerWithWideTypes(Context& c, const Mapping& mapping) {
  const std::string_view type = c.node().opType;
  const bool seesTypes = isOneOf(type, {"Cast", "CastLike", "Identity", "Shape", "Size", "DequantizeLinear",
                                        "GatherBlockQuantized", "RandomNormalLike", "RandomUniformLike"});
  if (seesTypes) return mapping.lower(c);
  bool hasDoubles = false;
  for (size_t index = 0; index < c.inputCount(); ++index) {
    const Binding& input = c.bindings()[index];
    // Only tf_crop_and_resize reads a Resize's region of interest.
    const bool isUnread = type == "Resize" && index == 1 && c.opset() >= 11;
    if (input.value == nullptr || !isForeign(input.declared) || isUnread) continue;
    hasDoubles = hasDoubles || input.declared == DataType::Double;
    if (input.declared == DataType::Double || onlyMoves(type)) continue;
    refuse("it computes in ", nameOf(input.declared),
           ", which netfold lacks; export the model with float32 and int64 throughout");
  }
  return hasDoubles ? lowerOnDoubles(c, mapping) : mapping.lower(c);
}

}  // namespace netfold::onnx::importer
