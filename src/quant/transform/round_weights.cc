#include "quant/transform/round_weights.h"

#include <algorithm>

#include "measure/segments.h"
#include "ops/matrix.h"

namespace netfold::quant {
namespace {

/// Packed, these take 128 MB, and their correlations about as much.
constexpr size_t kWeightsPerSegment = 32 << 20;
/// If more than this crosses a cut, fewer samples go on.
constexpr size_t kMostTraceBytes = 512 << 20;

/// Layers that share their correlations, as the projections of queries, keys and values do.
struct Readers {
  Value* input;
  DType storage;
  std::vector<const Layer*> layers;
};

/// Weights that were rounded to suit one of their layers would be stored twice.
bool mayMove(const Layer& layer) {
  return layer.guard < Guard::FloatArithmetic && layer.sharing == Layer::Sharing::None;
}

/// Null unless the layer is rounded by them.
const Correlations* calibratedFor(const Layer& layer, Precision precision, const Calibration* calibration) {
  if (calibration == nullptr || integerStorageOf(precision) != DType::Int8 || !mayMove(layer)) return nullptr;
  const auto found = calibration->correlations.find(layer.node);
  return found != calibration->correlations.end() ? &found->second : nullptr;
}

std::vector<Readers> findReaders(const Network& network, const Plan& plan, const Calibration* calibration) {
  std::vector<Readers> all;
  std::map<std::pair<const Value*, DType>, size_t> linears;
  for (const Layer& layer : network.layers()) {
    const std::optional<DType> storage = integerStorageOf(plan[network.indexOf(layer)]);
    if (!storage || !mayMove(layer) || !InputCorrelations::supports(layer)) continue;
    if (calibratedFor(layer, plan[network.indexOf(layer)], calibration) != nullptr) continue;
    Value* input = layer.activations[0];
    const bool isLinear = layer.node->is(ops::Linear);
    const size_t index = isLinear ? linears.try_emplace({input, *storage}, all.size()).first->second : all.size();
    if (index == all.size()) all.push_back({input, *storage});
    all[index].layers.push_back(&layer);
  }
  return all;
}

/// The first has no nodes, and stands for the graph's inputs.
std::vector<Segment> segmentsBefore(std::span<const Readers> all, const Graph& graph) {
  Values inputs;
  for (const Readers& readers : all) inputs.push_back(readers.input);
  std::vector<Segment> segments = cutIntoSegments(nodesBefore(inputs, graph), inputs, [](std::span<Node* const> nodes) {
    size_t weights = 0;
    for (const Node* node : nodes) {
      if (node->has(kWeighted) && node->operand(1)->constant() != nullptr)
        weights += node->operand(1)->constant()->count();
    }
    return weights >= kWeightsPerSegment;
  });
  segments.insert(segments.begin(), {.outputs = graph.inputs()});
  return segments;
}

/// Drops what none of the segments reads, and gives the bytes that are left.
size_t keepInputsOf(std::span<const Segment> segments, Trace& trace) {
  Trace kept;
  for (const Segment& segment : segments) {
    for (const Value* input : segment.inputs) kept.insert(trace.extract(input));
  }
  trace = std::move(kept);
  size_t bytes = 0;
  for (const auto& [value, tensor] : trace) bytes += tensor.buffer().size();
  return bytes;
}

}  // namespace

Resumable<WeightStore> roundWeights(WeightStore store, const Network& network, const Planner& planner,
                                    const Calibration* calibration, Samples samples) {
  const Plan& plan = planner.initialPlan();
  const auto prepare = [&](const Layer& layer, const Compensation* compensation) {
    const Precision precision = plan[network.indexOf(layer)];
    store.prepare(layer, {precision, planner.fitsLanes(layer, planner.readsSevenBits(layer, plan))}, compensation);
    // Plain rounding needs nothing that is gone by then, and so can wait until it is wanted.
    if (compensation != nullptr) store.prepare(layer, {precision, planner.fitsLanes(layer, false)}, compensation);
  };
  const std::vector<Readers> all = samples.empty() ? std::vector<Readers>() : findReaders(network, plan, calibration);
  const std::vector<Segment> segments = segmentsBefore(all, network.graph());
  std::vector<Trace> traces;
  for (const TaggedSample& sample : samples) traces.push_back(traceOfInputs(network.graph(), sample.feeds));
  size_t stepsLeft = (segments.size() - 1) * traces.size() + all.size() + network.layers().size();

  for (size_t index = 0; index < segments.size(); ++index) {
    const Segment& segment = segments[index];
    std::vector<std::pair<const Readers*, InputCorrelations>> observed;
    for (const Readers& readers : all) {
      if (std::ranges::find(segment.outputs, readers.input) == segment.outputs.end()) continue;
      observed.emplace_back(&readers, InputCorrelations(*readers.layers[0], readers.storage));
    }

    std::optional<Runner> runner;
    if (!segment.nodes.empty()) runner.emplace(segment.copy().model);
    std::vector<Trace> kept;
    size_t bytes = 0;
    for (Trace& each : traces) {
      Trace trace = std::move(each);
      if (runner) {
        co_yield {Stage::Correct, --stepsLeft};
        segment.run(*runner, trace);
      }
      for (auto& [readers, correlations] : observed) correlations.add(trace.at(readers->input).view());
      if (bytes > kMostTraceBytes) continue;
      bytes += keepInputsOf(std::span(segments).subspan(index + 1), kept.emplace_back(std::move(trace)));
    }
    stepsLeft -= (traces.size() - kept.size()) * (segments.size() - index - 1);
    traces = std::move(kept);
    runner.reset();

    for (auto& [readers, correlations] : observed) {
      co_yield {Stage::Correct, --stepsLeft};
      const Compensation compensation = correlations.finish().factorize();
      for (const Layer* layer : readers->layers) prepare(*layer, &compensation);
    }
  }

  for (const Layer& layer : network.layers()) {
    --stepsLeft;
    if (layer.kind == Layer::Kind::Plain) continue;
    co_yield {Stage::Correct, stepsLeft};
    std::optional<Compensation> compensation;
    if (const Correlations* correlations = calibratedFor(layer, plan[network.indexOf(layer)], calibration)) {
      compensation = Correlations(*correlations).factorize();
    }
    prepare(layer, compensation ? &*compensation : nullptr);
  }
  co_return store;
}

}  // namespace netfold::quant
