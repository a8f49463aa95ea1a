// The last steps of object detectors. TFLite pads their results with zeros to a fixed count.

// Otherwise the header needs a locale object from the FlatBuffers library, which is not linked.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include <array>
#include <cmath>

#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

/// NonMaxSuppression asks whether a number is above a threshold. With this one, it asks whether it is at least that.
float justBelow(float threshold) { return std::nextafter(threshold, -INFINITY); }

Value* batchOfOne(Call& call, Value* value) { return call.add(ops::Unsqueeze(), {value, call.ints({0})}); }

/// Column 1 of NonMaxSuppression's result holds the classes, and column 2 the boxes.
Value* column(Call& call, Value* rows, int64_t index) {
  return call.add(ops::Gather({1}), {rows, call.constant(Tensor::scalar(index))});
}

/// Adds zeros until the first axis has `count` entries.
Value* padTo(Call& call, Value* value, Value* count) {
  const size_t rank = rankOf(value);
  Value* missing = call.foldSizes(ops::Sub(), {count, call.size(value, 0)});
  Value* padded = call.add(ops::Pad(), {value, call.list({call.ints(Ints(rank)), missing, call.ints(Ints(rank - 1))})});
  return call.reshapeTo(padded, call.list({count, call.sizes(value, 1)}));
}

float knownFloat(Call& call, size_t index, std::string_view what) {
  const std::optional<float> value = constantScalar(call.input(index));
  if (!value) unsupported("computing ", what, " while the model runs");
  return *value;
}

template <bool GivesScores>
void suppress(Call& call) {
  if (GivesScores && knownFloat(call, 5, "sigma") != 0) unsupported("soft suppression");
  Value* scores = call.input(1);
  Value* most = call.listInput(2);
  Value* overlap = call.scalar(justBelow(knownFloat(call, 3, "the overlap threshold")));
  Value* rows = call.add(
      ops::NonMaxSuppression(),
      {batchOfOne(call, call.input(0)), batchOfOne(call, batchOfOne(call, scores)), most, overlap, call.input(4)});
  Value* indices = column(call, rows, 2);
  Values outputs{padTo(call, indices, most)};
  if (GivesScores) outputs.push_back(padTo(call, call.add(ops::Gather(), {scores, indices}), most));
  outputs.push_back(call.add(ops::Size(), {indices}));
  call.setOutputs(outputs);
}

class DetectionOptions {
 public:
  explicit DetectionOptions(std::span<const uint8_t> bytes) : bytes_(bytes.begin(), bytes.end()) {
    std::vector<uint8_t> visited;
    if (!flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) || !flexbuffers::GetRoot(bytes_).IsMap()) {
      failInvalid("the options are damaged");
    }
  }

  float real(const char* key) const { return required(key).AsFloat(); }
  int64_t integer(const char* key) const { return required(key).AsInt32(); }
  int64_t integer(const char* key, int64_t fallback) const { return find(key).IsNull() ? fallback : integer(key); }

 private:
  flexbuffers::Reference find(const char* key) const { return flexbuffers::GetRoot(bytes_).AsMap()[key]; }
  flexbuffers::Reference required(const char* key) const {
    if (!find(key).IsNumeric() && !find(key).IsBool()) failInvalid("the option ", key, " is missing");
    return find(key);
  }

  std::vector<uint8_t> bytes_;
};

/// From offsets to anchors, both as (y, x, height, width), to [boxes, 4] corners.
Value* decodeBoxes(Call& call, const DetectionOptions& options) {
  Value* offsets = call.add(ops::Squeeze(), {call.input(0), call.ints({0})});
  const auto scaled = [&](int64_t first, const char* vertical, const char* horizontal) {
    Value* scales = call.constant(Tensor::list(Floats{options.real(vertical), options.real(horizontal)}));
    return call.add(ops::Div(), {call.slice(offsets, 1, first, first + 2), scales});
  };
  Value* anchorCenters = call.slice(call.input(2), 1, 0, 2);
  Value* anchorSizes = call.slice(call.input(2), 1, 2, 4);
  Value* centers =
      call.add(ops::Add(), {call.add(ops::Mul(), {scaled(0, "y_scale", "x_scale"), anchorSizes}), anchorCenters});
  Value* halves = call.add(ops::Mul(), {call.add(ops::Exp(), {scaled(2, "h_scale", "w_scale")}),
                                        call.add(ops::Mul(), {anchorSizes, call.scalar(0.5F)})});
  return call.add(ops::Concat({1}), {call.add(ops::Sub(), {centers, halves}), call.add(ops::Add(), {centers, halves})});
}

/// An SSD's decoding and suppression. It gives boxes, classes and scores, best first, and how many there are.
void detect(Call& call) {
  const DetectionOptions options(call.customOptions());
  const bool isPerClass = options.integer("use_regular_nms", 0) != 0;
  if (options.integer("max_classes_per_detection") != 1) unsupported("more than one class for a detection");
  expectRank(call.input(0), 3, "the boxes");
  expectRank(call.input(1), 3, "the scores");
  const int64_t classCount = options.integer("num_classes");
  if (classCount < 1 || classCount > staticSize(call.input(1), 2)) failInvalid("num_classes cannot be ", classCount);
  Value* most = call.ints({options.integer("max_detections")});

  Value* boxes = decodeBoxes(call, options);
  // The classes come last, after one for the background if there is such.
  Value* scores = call.slice(call.squeeze(call.input(1), {0}), 1, -classCount, INT64_MAX);
  Value* rivals = isPerClass ? scores : call.add(ops::ReduceMax(), {scores, call.ints({1})});
  Value* rows =
      call.add(ops::NonMaxSuppression(), {batchOfOne(call, boxes), batchOfOne(call, call.permute(rivals, {1, 0})),
                                          isPerClass ? call.ints({options.integer("detections_per_class", 100)}) : most,
                                          call.scalar(options.real("nms_iou_threshold")),
                                          call.scalar(justBelow(options.real("nms_score_threshold")))});
  Value* kept = column(call, rows, 2);
  Value* classes =
      isPerClass ? column(call, rows, 1)
                 : call.add(ops::ArgMax({.axis = 1, .keepDims = false}), {call.add(ops::Gather(), {scores, kept})});
  Value* cells = call.add(ops::Add(), {call.add(ops::Mul(), {kept, call.ints({classCount})}), classes});
  Value* keptScores = call.add(ops::Gather(), {call.reshapeTo(scores, call.ints({-1})), cells});

  Value* count = call.foldSizes(ops::Min(), {call.sizes(kept), most});
  const Node* best = call.addNode(ops::TopK(), {keptScores, count});
  const auto ordered = [&](Value* value) { return call.add(ops::Gather(), {value, best->result(1)}); };
  Values outputs{call.add(ops::Gather(), {boxes, ordered(kept)}), ordered(classes), best->result(0)};
  for (Value*& output : outputs) output = batchOfOne(call, padTo(call, output, most));
  outputs.push_back(count);
  call.setOutputs(outputs);
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"NON_MAX_SUPPRESSION_V4", suppress<false>},
    {"NON_MAX_SUPPRESSION_V5", suppress<true>},
    {"TFLite_Detection_PostProcess", detect, kCustom},
});

}  // namespace

Translations detectionTranslations() { return kTranslations; }

}  // namespace netfold::tflite
