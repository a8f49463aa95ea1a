#include "quant/observe/alignment.h"

#include <algorithm>
#include <cmath>

#include "ir/constants.h"
#include "measure/runner.h"
#include "ops/heads.h"
#include "ops/matrix.h"

namespace netfold::quant {
namespace {

using Saved = std::span<const TensorStatistics>;

/// What rounding may move a mean by: as a share of its channel's range, and of the terms that it is the sum of.
constexpr double kShareOfRange = 1e-4;
constexpr double kShareOfTerms = 1e-5;

bool fits(const TensorStatistics& tensor, const Value* value) { return tensor.channels.size() == channelsOf(*value); }

bool attends(const Node* node) { return node != nullptr && node->isAnyOf(ops::Attention, ops::CachedAttention); }

/// Whether it is a Linear whose result's means follow from those of its input.
bool keepsMeans(const Layer* layer) {
  if (layer == nullptr || layer->kind != Layer::Kind::Weighted || !layer->hasInt8Kernel()) return false;
  const bool hasAllChannels = channelsOf(*layer->activations[0]) * channelsOf(*layer->result()) == layer->weightCount;
  return layer->node->is(ops::Linear) && clampOf(*layer->node).isNone() && hasAllChannels;
}

/// Beside spelled-out attention, a Linear may have taken in its scale, or have had an input of unknown width.
bool bordersAttention(const Layer& linear) {
  return attends(beforeMovers(linear.activations[0])->producer()) || attends(linear.result()->onlyUser());
}

bool isResultOf(const Layer& linear, const ChannelStatistics& x, const ChannelStatistics& y) {
  Floats storage;
  const std::span<const float> weights = realsOf(linear.weights().view(), storage);
  const Floats bias = constantFloats(linear.node->operand(2)).value_or(Floats(y.size()));
  if (bias.size() != y.size()) return false;
  for (size_t row = 0; row < y.size(); ++row) {
    double mean = bias[row];
    double terms = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double term = double{weights[row * x.size() + i]} * x.mean[i];
      mean += term;
      terms += std::abs(term);
    }
    const double tolerance = kShareOfRange * Range{y.min[row], y.max[row]}.magnitude() + kShareOfTerms * terms;
    if (std::abs(mean - y.mean[row]) > tolerance) return false;
  }
  return true;
}

class Aligner {
 public:
  Aligner(Saved saved, const Network& network) : rest_(saved), network_(network) {}

  std::optional<Calibration> run() && {
    for (const Value* activation : network_.activations()) {
      const Layer* layer = network_.layerOf(activation->producer());
      // The Concats that gave a cache's present are gone, and were observed at another place.
      if (activation->producer(ops::CachedAttention) != nullptr && activation != activation->producer()->result(0)) {
        markMissing(activation);
      } else if (!keepsMeans(layer) || isMissing(layer->activations[0])) {
        pending_.push_back(activation);
        if (activation->isInput()) settle(std::min<size_t>(rest_.size(), 1));
      } else if (!find(*layer)) {
        if (!bordersAttention(*layer)) return std::nullopt;
        markMissing(activation);
      }
    }
    settle(rest_.size());
    return hasProof_ ? std::optional(std::move(result_)) : std::nullopt;
  }

 private:
  bool isMissing(const Value* value) const { return result_.tensors.contains(value) && result_.of(value).missing; }

  void markMissing(const Value* value) {
    const Floats zeros(channelsOf(*value));
    result_.tensors[value] = {.finite = false, .channels = {zeros, zeros, zeros}, .missing = true};
  }

  /// Moves on past the Linear's result. An input that is pending stands as far before that as it does here.
  bool find(const Layer& linear) {
    const Value* input = linear.activations[0];
    const auto distance = static_cast<size_t>(pending_.end() - std::ranges::find(pending_, input));
    for (size_t place = distance; place < rest_.size(); ++place) {
      const TensorStatistics& x = distance > 0 ? rest_[place - distance] : result_.of(input);
      if (!fits(x, input) || !fits(rest_[place], linear.result())) continue;
      if (!isResultOf(linear, x.channels, rest_[place].channels)) continue;
      settle(place);
      if (distance > 0) result_.tensors[input] = x;
      pending_ = {linear.result()};
      settle(1);
      hasProof_ = true;
      return true;
    }
    return false;
  }

  /// Gives the pending activations the next `count` statistics.
  void settle(size_t count) {
    const bool isUnchanged = std::ranges::equal(rest_.first(count), pending_, fits);
    for (size_t i = 0; i < pending_.size(); ++i) {
      if (isUnchanged) {
        result_.tensors[pending_[i]] = rest_[i];
      } else {
        markMissing(pending_[i]);
      }
    }
    pending_.clear();
    rest_ = rest_.subspan(count);
  }

  Saved rest_;
  const Network& network_;
  /// The activations since the last Linear that was found.
  std::vector<const Value*> pending_;
  Calibration result_;
  bool hasProof_ = false;
};

}  // namespace

std::optional<Calibration> alignCalibration(Saved saved, const Network& network) {
  return std::ranges::any_of(network.graph().nodes(), attends) ? Aligner(saved, network).run() : std::nullopt;
}

}  // namespace netfold::quant
