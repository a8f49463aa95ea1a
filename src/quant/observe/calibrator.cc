#include "quant/observe/calibrator.h"

#include "quant/transform/smooth.h"

namespace netfold::quant {

Calibrator::Calibrator(const Network& network)
    : network_(network), groups_(findChannelGroups(network)), runner_(network.model(), network.activations()) {
  for (const ChannelGroup& group : groups_) {
    for (const Value* member : group.members) recorders_.try_emplace(member, channelsOf(*member), true);
  }
  for (const Value* value : network.activations()) {
    recorders_.try_emplace(value, channelsOf(*value), !smoothedReadersOf(value, network).empty());
  }
  for (const Layer& layer : network.layers()) {
    if (!InputCorrelations::supports(layer)) continue;
    correlations_[layer.activations[0]].emplace_back(layer.node, InputCorrelations(layer, DType::Int8));
  }
}

void Calibrator::add(const Feeds& feeds) {
  const Values& activations = network_.activations();
  const std::span<const TensorView> taps = runner_.run(feeds).last(activations.size());
  for (size_t i = 0; i < taps.size(); ++i) {
    recorders_.at(activations[i]).add({taps[i].data<const float>(), taps[i].count()});
    for (auto& [reader, correlations] : correlations_[activations[i]]) correlations.add(taps[i]);
  }
  ++samples_;
}

Calibration Calibrator::finish() {
  Calibration calibration{samples_};
  for (const auto& [value, recorder] : recorders_) {
    calibration.tensors[value] = {recorder.isFinite(), recorder.elementsPerSample(), recorder.distribution(),
                                  recorder.channels()};
    if (!recorder.isFinite()) continue;
    for (auto& [reader, correlations] : correlations_[value]) calibration.correlations[reader] = correlations.finish();
  }
  for (const ChannelGroup& group : groups_) {
    const Floats gains = chooseGains(group, calibration);
    if (gains.empty()) continue;
    for (const Value* member : group.members) {
      calibration.tensors[member].equalized = {gains, recorders_.at(member).distribution(gains)};
    }
  }
  for (const Value* value : network_.activations()) {
    const Floats gains = chooseSmoothing(value, network_, calibration);
    if (!gains.empty()) calibration.tensors[value].smoothed = {gains, recorders_.at(value).distribution(gains)};
  }
  return calibration;
}

}  // namespace netfold::quant
