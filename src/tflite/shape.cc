// Operators that read shapes, change them, or rearrange whole tensors.
#include <array>
#include <set>

#include "ir/constants.h"
#include "ir/permutation.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

Value* anyInput(Call& call) { return call.isComplex(0) ? call.complexInput(0) : call.input(0); }
/// Without the axis that holds a complex number's parts.
size_t declaredRank(Call& call) { return rankOf(anyInput(call)) - (call.isComplex(0) ? 1 : 0); }

void reshape(Call& call) {
  // Older converters left the shape in the options, perhaps beside a second input that is no list.
  const bool hasList = call.has(1) && call.input(1)->type().hasRank(1) && isInteger(call.input(1)->dtype());
  Ints stored = intsOf(call.options<schema::ReshapeOptions>().new_shape());
  if (stored == Ints{0}) stored.clear();
  Value* shape = hasList ? call.listInput(1) : call.ints(stored);
  if (call.isComplex(0)) shape = call.list({shape, 2});
  call.setOutput(call.reshapeTo(anyInput(call), shape));
}

void squeeze(Call& call) {
  Value* x = anyInput(call);
  const size_t rank = declaredRank(call);
  const Ints listed = intsOf(call.options<schema::SqueezeOptions>().axes());
  std::set<size_t> axes;
  for (const int64_t axis : listed) axes.insert(resolveAxis(axis, rank));
  for (size_t axis = 0; axis < rank; ++axis) {
    if (listed.empty() && staticSize(x, static_cast<int64_t>(axis)) == 1) axes.insert(axis);
  }
  if (axes.empty()) return call.setOutput(x);
  call.finish(ops::Squeeze(), {x, call.ints({axes.begin(), axes.end()})});
}

void transpose(Call& call) {
  Ints perm = call.knownInts(1, "the order of the axes");
  for (int64_t& axis : perm) axis = static_cast<int64_t>(resolveAxis(axis, perm.size()));
  call.setOutput(call.permute(call.input(0), perm));
}

void concatenate(Call& call) {
  const auto& options = call.options<schema::ConcatenationOptions>();
  Values parts = call.inputs();
  for (Value*& part : parts) {
    if (part->type().hasRank(0)) part = call.reshapeTo(part, call.ints({1}));
  }
  call.finish(ops::Concat({options.axis()}), parts, clampOf(options.activation()));
}

void pack(Call& call) {
  const int64_t axis = call.options<schema::PackOptions>().axis();
  Values parts = call.inputs();
  for (Value*& part : parts) part = call.unsqueeze(part, {axis});
  call.finish(ops::Concat({axis}), parts);
}

void unpack(Call& call) {
  const int64_t axis = call.options<schema::UnpackOptions>().axis();
  const auto count = static_cast<int64_t>(call.outputCount());
  Values parts = call.move(ops::Split({axis, count}), {call.input(0)})->producer()->results();
  for (Value*& part : parts) part = call.squeeze(part, {axis});
  call.setOutputs(parts);
}

/// The input with a list of sizes or counts.
template <const OpKind<NoAttrs>& Kind>
void withList(Call& call) {
  call.finish(Kind(), {call.input(0), call.listInput(1)});
}

void broadcastShapes(Call& call) {
  Value* probe = call.scalar(0);
  for (const size_t i : {0, 1}) probe = call.add(ops::Expand(), {probe, call.listInput(i)});
  call.setOutput(call.sizes(probe));
}

/// LiteRT rounds the count of floats to float32 before it rounds up, so that 0 to 1 by 0.01 has 100 and not 101.
void range(Call& call) {
  Value* start = call.input(0);
  Value* step = call.input(2);
  if (start->type().element.decoded() != DType::Float32) return call.finish(ops::Range(), call.inputs());
  const std::array known{constantScalar(start), constantScalar(call.input(1)), constantScalar(step)};
  Value* count = known[0] && known[1] && known[2]
                     ? call.scalar((*known[1] - *known[0]) / *known[2])
                     : call.add(ops::Div(), {call.add(ops::Sub(), {call.input(1), start}), step});
  Value* indices = call.add(ops::Range(), {call.scalar(0), count, call.scalar(1)});
  call.finish(ops::Add(), {start, call.add(ops::Mul(), {indices, step})});
}

void zerosLike(Call& call) {
  call.finish(ops::Expand(), {call.numberLike(call.input(0), 0), call.sizes(call.input(0))});
}

template <const OpKind<ops::BlockAttrs>& Kind, class Options>
void moveBlocks(Call& call) {
  call.finish(Kind({call.options<Options>().block_size()}), call.inputs());
}

/// What SPACE_TO_BATCH_ND and its inverse share. Between them, converters run a dilated convolution as a plain one.
struct Blocks {
  explicit Blocks(Call& call) : sizes(call.knownInts(1, "the block shape")) {
    const int64_t count = std::ssize(sizes);
    expectRank(call.input(0), sizes.size() + 2, "the input");
    Value* pairs = call.foldSizes(ops::Transpose({{1, 0}}), {call.wideInput(2)});
    for (const int64_t side : {0, 1}) {
      Value* spatial = call.foldSizes(ops::Gather(), {pairs, call.constant(Tensor::scalar(side))});
      pads.insert(pads.end(), {call.ints({0}), spatial, call.ints({0})});
    }
    // From [N, H / h, h, W / w, w, C] to [h, w, N, H / h, W / w, C].
    for (int64_t i = 0; i < count; ++i) toBatch.push_back(2 * i + 2);
    toBatch.push_back(0);
    for (int64_t i = 0; i <= count; ++i) toBatch.push_back(2 * i + 1);
  }

  Ints sizes;
  /// The pieces of Pad's list.
  Values pads;
  Ints toBatch;
};

void spaceToBatch(Call& call) {
  const Blocks blocks(call);
  Value* x = call.move(ops::Pad(), {call.input(0), call.joined(blocks.pads)});
  Values parted{call.size(x, 0)};
  Values result{call.ints({-1})};
  for (const int64_t size : blocks.sizes) {
    const int64_t axis = std::ssize(result);
    result.push_back(call.foldSizes(ops::Div(), {call.size(x, axis), call.ints({size})}));
    parted.insert(parted.end(), {result.back(), call.ints({size})});
  }
  parted.push_back(call.sizes(x, -1));
  result.push_back(parted.back());
  x = call.permute(call.reshapeTo(x, call.joined(parted)), blocks.toBatch);
  call.setOutput(call.reshapeTo(x, call.joined(result)));
}

void batchToSpace(Call& call) {
  const Blocks blocks(call);
  Value* x = call.input(0);
  Value* sizes = call.ints(blocks.sizes);
  Value* parted = call.reshapeTo(x, call.list({sizes, -1, call.sizes(x, 1)}));
  Value* spatial = call.foldSizes(ops::Mul(), {call.sizes(x, 1, -1), sizes});
  Value* whole =
      call.reshapeTo(call.permute(parted, inverse(blocks.toBatch)), call.list({-1, spatial, call.sizes(x, -1)}));
  call.finish(ops::Pad(), {whole, call.foldSizes(ops::Neg(), {call.joined(blocks.pads)})});
}

constexpr auto kTranslations = std::to_array<Translation>({
    {"BATCH_TO_SPACE_ND", batchToSpace, kIgnoresScales},
    {"BROADCAST_ARGS", broadcastShapes},
    {"BROADCAST_TO", withList<ops::Expand>, kIgnoresScales},
    {"CONCATENATION", concatenate},
    {"DEPTH_TO_SPACE", moveBlocks<ops::DepthToSpace, schema::DepthToSpaceOptions>, kIgnoresScales},
    {"EXPAND_DIMS", withList<ops::Unsqueeze>, kIgnoresScales},
    {"FILL", [](Call& call) { call.finish(ops::Expand(), {call.input(1), call.listInput(0)}); }, kIgnoresScales},
    {"PACK", pack},
    {"RANGE", range},
    {"RANK", [](Call& call) { call.setOutput(call.foldSizes(ops::Size(), {call.sizes(call.input(0))})); }},
    {"RESHAPE", reshape, kIgnoresScales},
    {"SHAPE", [](Call& call) { call.setOutput(call.sizes(anyInput(call), 0, call.isComplex(0) ? -1 : INT64_MAX)); }},
    {"SPACE_TO_BATCH_ND", spaceToBatch, kIgnoresScales},
    {"SPACE_TO_DEPTH", moveBlocks<ops::SpaceToDepth, schema::SpaceToDepthOptions>, kIgnoresScales},
    {"SQUEEZE", squeeze, kIgnoresScales},
    {"TILE", withList<ops::Tile>, kIgnoresScales},
    {"TRANSPOSE", transpose, kIgnoresScales},
    {"UNPACK", unpack, kIgnoresScales},
    {"ZEROS_LIKE", zerosLike},
});

}  // namespace

Translations shapeTranslations() { return kTranslations; }

}  // namespace netfold::tflite
