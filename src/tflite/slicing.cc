// Operators that cut, part and pad.
#include <algorithm>
#include <array>
#include <bit>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

/// Takes `replacement` where `list` holds -1, and `otherwise` elsewhere.
Value* whereMinusOne(Call& call, Value* list, Value* replacement, Value* otherwise) {
  return call.foldSizes(ops::Where(), {call.foldSizes(ops::Equal(), {list, call.ints({-1})}), replacement, otherwise});
}

void slice(Call& call) {
  const size_t rank = rankOf(call.input(0));
  Value* starts = call.listInput(1);
  Value* sizes = call.listInput(2);
  Value* ends = whereMinusOne(call, sizes, call.ints({INT64_MAX}), call.foldSizes(ops::Add(), {starts, sizes}));
  call.finish(ops::Slice(),
              {call.input(0), starts, ends, call.ints(identityPermutation(rank)), call.ints(Ints(rank, 1))});
}

/// STRIDED_SLICE is NumPy's indexing: its entries are ranges, single indices, new axes or one ellipsis.
struct Indexing {
  Values starts;
  Values ends;
  Ints axes;
  Ints steps;
  /// Of the input, and of the result.
  Ints droppedAxes;
  Ints newAxes;
};

/// Where a range starts, counted from the front: in [0, size] forwards, and in [-1, size - 1] backwards.
Value* firstIndex(Call& call, int64_t axis, Value* start, int64_t step) {
  Value* size = call.size(call.input(0), axis);
  Value* lowest = call.ints({step > 0 ? 0 : -1});
  Value* index = call.foldSizes(ops::Where(), {call.foldSizes(ops::Less(), {start, call.ints({0})}),
                                               call.foldSizes(ops::Add(), {start, size}), start});
  return call.foldSizes(ops::Min(),
                        {call.foldSizes(ops::Max(), {index, lowest}), call.foldSizes(ops::Add(), {size, lowest})});
}

/// Backwards, a range is empty if it starts before the first element or ends at the largest integer. Slice's is not.
Value* backwardEnd(Call& call, int64_t axis, Value* start, Value* end) {
  end = call.foldSizes(ops::Min(), {end, call.ints({INT32_MAX - 1})});
  if (const std::optional<Ints> known = constantInts(start); known && known->front() >= -1) return end;
  Value* startsOutside = call.foldSizes(ops::Less(), {firstIndex(call, axis, start, -1), call.ints({0})});
  return call.foldSizes(ops::Where(), {startsOutside, call.ints({0}), end});
}

Indexing indexingOf(Call& call) {
  const auto& options = call.options<schema::StridedSliceOptions>();
  const Ints steps = call.knownInts(3, "the strides");
  const int64_t count = std::ssize(steps);
  if (count >= 32) failInvalid("there cannot be ", count, " strides");
  const uint32_t ellipses = options.ellipsis_mask() & ((1U << count) - 1);
  const uint32_t newAxes = options.new_axis_mask() & ((1U << count) - 1) & ~ellipses;
  const int64_t skipped = static_cast<int64_t>(rankOf(call.input(0))) - count + std::popcount(ellipses | newAxes);
  if (std::popcount(ellipses) > 1 || skipped < 0)
    failInvalid("the slice does not suit the shape ", knownDims(call.input(0)));

  Value* begins = call.listInput(1);
  Value* ends = call.listInput(2);
  Indexing indexing;
  for (int64_t entry = 0, axis = 0; entry < count; ++entry) {
    const auto isSet = [&](uint32_t mask) { return (mask >> entry & 1) != 0; };
    const auto pick = [&](Value* list) { return call.foldSizes(ops::Gather(), {list, call.ints({entry})}); };
    if (isSet(ellipses)) {
      axis += skipped;
      continue;
    }
    if (isSet(newAxes)) {
      indexing.newAxes.push_back(axis - std::ssize(indexing.droppedAxes) + std::ssize(indexing.newAxes));
      continue;
    }
    const bool isSingle = isSet(options.shrink_axis_mask());
    const int64_t step = isSingle ? 1 : steps[static_cast<size_t>(entry)];
    if (!isSingle && step == 1 && isSet(options.begin_mask() & options.end_mask())) {
      ++axis;
      continue;
    }
    Value* start = isSet(options.begin_mask()) ? call.ints({step > 0 ? 0 : -1}) : pick(begins);
    Value* end = call.ints({step > 0 ? INT64_MAX : INT64_MIN});
    if (isSingle) {
      end = whereMinusOne(call, start, end, call.foldSizes(ops::Add(), {start, call.ints({1})}));
      indexing.droppedAxes.push_back(axis);
    } else {
      if (!isSet(options.end_mask())) {
        end = options.offset() ? call.foldSizes(ops::Add(), {firstIndex(call, axis, start, step), pick(ends)})
                               : pick(ends);
      }
      if (step < 0) end = backwardEnd(call, axis, start, end);
    }
    indexing.starts.push_back(start);
    indexing.ends.push_back(end);
    indexing.axes.push_back(axis++);
    indexing.steps.push_back(step);
  }
  return indexing;
}

void stridedSlice(Call& call) {
  const Indexing indexing = indexingOf(call);
  Value* x = call.input(0);
  if (!indexing.axes.empty()) {
    x = call.move(ops::Slice(),
                  {x, call.foldSizes(ops::Concat(), indexing.starts), call.foldSizes(ops::Concat(), indexing.ends),
                   call.ints(indexing.axes), call.ints(indexing.steps)});
  }
  call.setOutput(call.unsqueeze(call.squeeze(x, indexing.droppedAxes), indexing.newAxes));
}

void reverse(Call& call) {
  const Ints axes = call.knownInts(1, "the axes");
  Value* backwards = call.ints(Ints(axes.size(), -1));
  call.finish(ops::Slice(),
              {call.input(0), backwards, call.ints(Ints(axes.size(), INT64_MIN)), call.ints(axes), backwards});
}

void split(Call& call) {
  call.finish(ops::Split({call.knownInt(0, "the axis"), static_cast<int64_t>(call.outputCount())}), {call.input(1)});
}

void splitBySizes(Call& call) {
  Value* x = call.input(0);
  const auto axis = static_cast<int64_t>(resolveAxis(call.knownInt(2, "the axis"), rankOf(x)));
  Value* sizes = call.listInput(1);
  // One size may be -1, for what the others leave.
  Value* given = call.foldSizes(ops::ReduceSum(), {whereMinusOne(call, sizes, call.ints({0}), sizes), call.ints({0})});
  Value* rest = call.foldSizes(ops::Sub(), {call.size(x, axis), given});
  call.finish(ops::Split({axis, static_cast<int64_t>(call.outputCount())}),
              {x, whereMinusOne(call, sizes, rest, sizes)});
}

void padWith(Call& call, ops::PadMode mode) {
  Value* startsThenEnds = call.foldSizes(ops::Transpose({{1, 0}}), {call.wideInput(1)});
  Values operands{call.input(0), call.foldSizes(ops::Reshape(), {startsThenEnds, call.ints({-1})})};
  if (call.has(2)) operands.push_back(call.input(2));
  call.finish(ops::Pad({mode}), operands);
}

void pad(Call& call) { padWith(call, ops::PadMode::Constant); }

void mirrorPad(Call& call) {
  padWith(call, call.options<schema::MirrorPadOptions>().symmetric() ? ops::PadMode::Symmetric : ops::PadMode::Reflect);
}

/// Pads the update to the operand's shape, and takes it wherever it is not padding.
void updateSlice(Call& call) {
  Value* x = call.input(0);
  Value* update = call.input(1);
  Value* room = call.foldSizes(ops::Sub(), {call.sizes(x), call.sizes(update)});
  Value* before = call.foldSizes(ops::Min(), {call.foldSizes(ops::Max(), {call.listInput(2), call.ints({0})}), room});
  Value* pads = call.list({before, call.foldSizes(ops::Sub(), {room, before})});
  Value* isUpdate = call.add(ops::Expand(), {call.constant(fromInts(DType::Bool, {}, Ints{1})), call.sizes(update)});
  Value* merged =
      call.add(ops::Where(), {call.add(ops::Pad(), {isUpdate, pads}), call.move(ops::Pad(), {update, pads}), x});
  call.setOutput(call.reshapeTo(merged, call.sizes(x)));
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"DYNAMIC_UPDATE_SLICE", updateSlice, kIgnoresScales},
    {"MIRROR_PAD", mirrorPad, kIgnoresScales},
    {"PAD", pad, kIgnoresScales},
    {"PADV2", pad, kIgnoresScales},
    {"REVERSE_V2", reverse, kIgnoresScales},
    {"SLICE", slice, kIgnoresScales},
    {"SPLIT", split, kIgnoresScales},
    {"SPLIT_V", splitBySizes, kIgnoresScales},
    {"STRIDED_SLICE", stridedSlice, kIgnoresScales},
});

}  // namespace

Translations slicingTranslations() { return kTranslations; }

}  // namespace netfold::tflite
