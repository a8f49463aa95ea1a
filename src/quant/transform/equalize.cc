#include "quant/transform/equalize.h"

#include <cmath>

#include "ir/constants.h"
#include "measure/runner.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "passes/support/facts.h"
#include "quant/transform/gains.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

/// A channel that was quiet in calibration may only have met no sample that excites it.
constexpr float kLargestGain = 16;
constexpr float kRoomBelowCeiling = 1.5F;
/// How much of the unevenness goes. A depthwise reader has a scale for each channel, and takes gains for free. Any
/// other pays for them with uneven weights, so the two share the burden.
constexpr float kDepthwiseStrength = 0.75F;
constexpr float kDenseStrength = 0.5F;
/// Channels always differ by about this much. Before a dense reader, evening that out adds more noise than it removes.
constexpr float kUsualSpread = 6;

bool sparesChannels(const Node& reduction) {
  const std::optional<Ints> axes = constantInts(reduction.operand(1));
  const std::optional<Dims>& dims = reduction.operand(0)->type().dims;
  if (!axes || axes->empty() || !dims) return false;
  const auto isChannels = [&](int64_t axis) { return resolveAxis(axis, dims->size()) == dims->size() - 1; };
  return std::none_of(axes->begin(), axes->end(), isChannels);
}

/// Whether, but for a clamp, scaling a channel of its operands scales that channel of its result alike.
bool commutesWithGains(const Layer* layer) {
  if (layer == nullptr || !layer->hasInt8Kernel() || layer->weightCount > 0) return false;
  const Node& node = *layer->node;
  if (node.is(ops::ReduceMean)) return sparesChannels(node);
  // A Resize that keeps the number of channels leaves them alone, and a group's members all have one number.
  return node.has(kCommutesWithScaling);
}

/// Whether it moves one observed value into another, and keeps each element in its channel if it keeps their number.
bool movesWithinChannels(const Node* node, const Network& network) {
  if (node == nullptr || !copiesFirstOperand(*node)) return false;
  const auto isObserved = [&](const Value* value) {
    return std::find(network.activations().begin(), network.activations().end(), value) != network.activations().end();
  };
  const std::optional<Ints> pads = node->is(ops::Pad) ? constantInts(node->operand(1)) : std::nullopt;
  const bool keepsChannels = node->op().has(kReshapes) || (pads && !pads->empty() && pads->back() == 0);
  return keepsChannels && isObserved(node->operand(0)) && isObserved(node->result());
}

/// Gathers all that is tied to `seed`. Gives nothing if any of it stands in the way.
std::optional<ChannelGroup> growGroup(Value* seed, const Network& network, std::unordered_set<const Value*>& visited) {
  ChannelGroup group{.members = {seed}, .ceiling = INFINITY};
  const auto join = [&](Values values, Value* result) {
    values.push_back(result);
    for (Value* value : values) {
      if (visited.insert(value).second) group.members.push_back(value);
    }
  };
  bool possible = channelsOf(*seed) > 1;
  const auto meet = [&](const Node* node, std::vector<const Layer*>& weighted) {
    const Layer* layer = network.layerOf(node);
    if (canRescale(layer)) {
      weighted.push_back(layer);
    } else if (commutesWithGains(layer)) {
      join(layer->activations, node->result());
    } else if (movesWithinChannels(node, network)) {
      join({node->operand(0)}, node->result());
    } else {
      possible = false;
    }
  };
  for (size_t next = 0; next < group.members.size(); ++next) {
    const Value* member = group.members[next];
    meet(member->producer(), group.writers);
    for (const Use& use : member->uses()) {
      if (use.user == nullptr || !use.user->is(ops::ShapeOf)) meet(use.user, group.readers);
    }
    const Node* writer = member->producer();
    const ops::Clamp clamp = writer != nullptr ? clampOf(*writer) : ops::Clamp{};
    group.ceiling = std::min(group.ceiling, clamp.max);
    if (channelsOf(*member) != channelsOf(*seed) || (clamp.min != 0 && clamp.min != -INFINITY)) possible = false;
  }
  return possible && group.ceiling > 0 && !group.readers.empty() ? std::optional(group) : std::nullopt;
}

/// For each input channel, its largest weight as a share of the largest in the same filter.
void raiseToWeightShares(const Layer& reader, Floats& shares) {
  const WeightShape shape(reader);
  Floats storage;
  const std::span<const float> weights = realsOf(reader.weights().view(), storage);
  for (size_t output = 0; output < shape.outputs; ++output) {
    const std::span<const float> filter = weights.subspan(output * shape.size(), shape.size());
    const float largest = largestMagnitude(filter);
    if (!std::isnormal(largest)) continue;
    float* const own = &shares[shape.firstChannelOf(output)];
    for (size_t tap = 0; tap < shape.taps; ++tap) {
      const float* const row = &filter[tap * shape.depth];
      for (size_t c = 0; c < shape.depth; ++c) {
        const float share = std::abs(row[c]) / largest;
        own[c] = own[c] < share ? share : own[c];
      }
    }
  }
}

/// Where layers may fall back, smoothing does better, and leaves alone what depthwise layers read as floats.
bool isWanted(const ChannelGroup& group, const Calibration& calibration, const Options& options) {
  const auto staysFloat = [](const Layer* layer) { return layer->settings.precision == Precision::Float; };
  if (std::ranges::any_of(group.writers, staysFloat) || std::ranges::any_of(group.readers, staysFloat)) return false;
  return std::ranges::any_of(group.readers, [&](const Layer* reader) {
    return isForcedToInt8(*reader, options) || (calibration.isFromFirstRelease && reader->isDense());
  });
}

}  // namespace

std::vector<ChannelGroup> findChannelGroups(const Network& network) {
  std::vector<ChannelGroup> groups;
  std::unordered_set<const Value*> visited;
  for (Value* activation : network.activations()) {
    if (!visited.insert(activation).second) continue;
    if (std::optional<ChannelGroup> group = growGroup(activation, network, visited))
      groups.push_back(std::move(*group));
  }
  return groups;
}

Floats chooseGains(const ChannelGroup& group, const Calibration& calibration) {
  const size_t channels = channelsOf(*group.members[0]);
  // Each channel's largest magnitude: as it is, and as a share of its tensor's.
  Floats peaks(channels);
  Floats loudness(channels, 1 / (kLargestGain * kLargestGain));
  for (const Value* member : group.members) {
    const TensorStatistics& tensor = calibration.of(member);
    if (!tensor.finite || tensor.values.range.width() == 0) return {};
    for (size_t c = 0; c < channels; ++c) {
      const float peak = tensor.channels.rangeOf(c).magnitude();
      peaks[c] = std::max(peaks[c], peak);
      loudness[c] = std::max(loudness[c], peak / tensor.values.range.magnitude());
    }
  }
  const bool depthwise = std::all_of(group.readers.begin(), group.readers.end(),
                                     [](const Layer* reader) { return WeightShape(*reader).depth == 1; });
  Floats weightShares(channels);
  if (!depthwise) {
    for (const Layer* reader : group.readers) raiseToWeightShares(*reader, weightShares);
  }

  Floats gains(channels);
  for (size_t c = 0; c < channels; ++c) {
    const float wanted = depthwise ? std::pow(loudness[c], -kDepthwiseStrength)
                                   : std::pow(weightShares[c] / loudness[c] / kUsualSpread, kDenseStrength);
    const float gain = std::max(std::min({wanted, kLargestGain, group.ceiling / kRoomBelowCeiling / peaks[c]}), 1.0F);
    // A silent channel has nothing to gain, and nothing is known of its size.
    gains[c] = peaks[c] == 0 ? 1 : recognizableGain(gain);
  }
  return std::all_of(gains.begin(), gains.end(), [](float gain) { return gain == 1; }) ? Floats() : gains;
}

bool equalize(const Network& network, Calibration& calibration, const Options& options) {
  bool changes = false;
  for (const ChannelGroup& group : findChannelGroups(network)) {
    const Floats& gains = calibration.of(group.members[0]).equalized.gains;
    if (gains.empty() || !isWanted(group, calibration, options)) continue;
    for (const Layer* writer : group.writers) multiplyResult(*writer, gains);
    for (const Layer* reader : group.readers) divideInput(*reader, gains, calibration);
    for (const Value* member : group.members) {
      TensorStatistics& tensor = calibration.tensors[member];
      tensor.apply(tensor.equalized);
      tensor.smoothed = {};
    }
    changes = true;
  }
  return changes;
}

}  // namespace netfold::quant
