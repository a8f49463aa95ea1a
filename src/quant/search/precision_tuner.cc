// A first race, against float, gives each layer's two times. The layers are then taken as a chain, which leaves out
// the conversions on skip connections, so a second race decides whether the plan that follows is really faster.
#include "quant/search/precision_tuner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/convert.h"

namespace netfold::quant {
namespace {

using TimesBySource = std::map<std::string, double>;

double conversionTimePerElement(const Stopwatch& stopwatch) {
  constexpr int64_t kElements = 1 << 16;
  constexpr int kLaps = 3;
  const Feeds feeds{{"x", Tensor(DType::Float32, Shape{kElements})}};
  Model model;
  model.methods.push_back({std::string(Model::kDefaultMethod), std::make_unique<Graph>(), {"y"}});
  Graph& graph = *model.methods[0].graph;
  Value* x = graph.addInput("x", {DType::Float32, Dims{kElements}});
  const ElementType int8(DType::Int8, Quantization{{1}, {0}});
  graph.addOutput(graph.insert(nullptr, ops::Quantize(), {x}, {.encoding = int8})->result());
  LapTimer timer(model, feeds, stopwatch);
  for (int lap = 0; lap < kLaps; ++lap) timer.lap();
  return totalTime(timer.profile()) / kElements;
}

/// The time of a step that computes several nodes is split in proportion to their `shares`. Without those, it goes to
/// the first node.
TimesBySource timesBySource(const Profile& profile, TimesBySource shares) {
  TimesBySource times;
  for (const StepProfile& step : profile) {
    const bool converts = step.op == ops::Quantize().name() || step.op == ops::Dequantize().name();
    if (converts || step.sources.empty()) continue;
    double whole = 0;
    for (const std::string& source : step.sources) whole += shares[source];
    if (whole == 0) {
      times[step.sources.front()] += step.milliseconds;
      continue;
    }
    for (const std::string& source : step.sources) times[source] += step.milliseconds * shares[source] / whole;
  }
  return times;
}

std::vector<double> timesByLayer(const Network& network, TimesBySource bySource) {
  std::vector<double> times;
  for (const Layer& layer : network.layers()) times.push_back(std::exchange(bySource[layer.node->sources.first()], 0));
  return times;
}

bool mayChange(const Layer& layer, Precision precision) {
  return computesOnIntegers(precision) && !layer.settings.precision;
}

Plan keepingInt8(const Lowering& lowering, Plan plan, const std::vector<bool>& kept) {
  for (size_t i = 0; i < plan.size(); ++i) {
    const Layer& layer = lowering.network.layers()[i];
    if (kept[i] || !mayChange(layer, plan[i])) continue;
    plan[i] = lowering.planner.nearestPossible(layer, inFloatArithmetic(plan[i]));
  }
  return lowering.planner.settled(std::move(plan));
}

/// The race is of the plan against the same in float.
std::vector<LayerTimes> layerTimes(const Lowering& lowering, const Plan& plan, const Race& race,
                                   const Stopwatch& stopwatch) {
  const Scheme* scheme = lowering.scheme;
  const TimesBySource ofHolder = timesBySource(race.holder.profile(), {});
  const std::vector<double> inInt8 = timesByLayer(lowering.network, ofHolder);
  const std::vector<double> inFloat =
      timesByLayer(lowering.network, timesBySource(race.challenger.profile(), ofHolder));
  const double perElement = scheme != nullptr ? conversionTimePerElement(stopwatch) : 0;
  std::vector<LayerTimes> times;
  for (size_t i = 0; i < plan.size(); ++i) {
    const Layer& layer = lowering.network.layers()[i];
    const bool isObserved = scheme != nullptr && layer.hasInt8Kernel();
    times.push_back(
        {.inFloat = computesOnIntegers(plan[i]) && !mayChange(layer, plan[i]) ? HUGE_VAL : inFloat[i],
         .inInt8 = computesOnIntegers(plan[i]) ? inInt8[i] : HUGE_VAL,
         .conversion = isObserved ? perElement * scheme->statisticsOf(layer.activations[0]).elementsPerSample : 0});
  }
  return times;
}

}  // namespace

std::vector<bool> fastestArithmetic(std::span<const LayerTimes> layers) {
  // The least time up to here that ends in each arithmetic, and whether that way switched at each layer.
  double inFloat = 0;
  double inInt8 = HUGE_VAL;
  std::vector<std::pair<bool, bool>> switches;
  for (const LayerTimes& layer : layers) {
    const auto [toFloat, toInt8] = std::pair(inInt8 + layer.conversion, inFloat + layer.conversion);
    switches.emplace_back(toFloat < inFloat, toInt8 < inInt8);
    inFloat = std::min(inFloat, toFloat) + layer.inFloat;
    inInt8 = std::min(inInt8, toInt8) + layer.inInt8;
  }
  std::vector<bool> choices(layers.size());
  bool isInt8 = inInt8 <= inFloat;
  for (size_t i = layers.size(); i-- > 0;) {
    choices[i] = isInt8;
    if (isInt8 ? switches[i].second : switches[i].first) isInt8 = !isInt8;
  }
  return choices;
}

Resumable<Plan> tunePrecisions(const Lowering& lowering, const Plan& plan, const Feeds& feeds,
                               const Stopwatch& stopwatch) {
  const auto raceAgainst = [&](const Plan& other) {
    return Race{{lowering.buildVariant(plan), feeds, stopwatch}, {lowering.buildVariant(other), feeds, stopwatch}};
  };
  const Plan inFloat = keepingInt8(lowering, plan, std::vector<bool>(plan.size()));
  if (inFloat == plan) co_return plan;

  Plan proposal;
  {
    Race race = raceAgainst(inFloat);
    while (!race.isOver()) {
      co_yield {Stage::Tune, 2 * Race::kMostLaps - race.holder.laps()};
      race.lap();
    }
    proposal = keepingInt8(lowering, plan, fastestArithmetic(layerTimes(lowering, plan, race, stopwatch)));
  }
  if (proposal == plan) co_return plan;

  Race race = raceAgainst(proposal);
  while (!race.isOver()) {
    co_yield {Stage::Tune, Race::kMostLaps - race.holder.laps()};
    race.lap();
  }
  co_return race.isChallengerFaster() ? proposal : plan;
}

}  // namespace netfold::quant
