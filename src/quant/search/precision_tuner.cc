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

double conversionTimePerElement() {
  constexpr int64_t kElements = 1 << 16;
  constexpr int kLaps = 3;
  const Feeds feeds{{"x", Tensor(DType::Float32, Shape{kElements})}};
  Model model;
  model.methods.push_back({std::string(Model::kDefaultMethod), std::make_unique<Graph>(), {"y"}});
  Graph& graph = *model.methods[0].graph;
  Value* x = graph.addInput("x", {DType::Float32, Dims{kElements}});
  const ElementType int8(DType::Int8, Quantization{{1}, {0}});
  graph.addOutput(graph.insert(nullptr, ops::Quantize(), {x}, {.encoding = int8})->result());
  Stopwatch stopwatch(model, feeds);
  for (int lap = 0; lap < kLaps; ++lap) stopwatch.lap();
  return totalTime(stopwatch.profile()) / kElements;
}

/// A step that computes several nodes shares its time out as `shares` has theirs, or else gives it to the first.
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

PrecisionTuner::PrecisionTuner(const Network& network, const Scheme* scheme, const Planner& planner,
                               const Lowering& lowering, Plan plan, const Feeds& feeds)
    : network_(network),
      scheme_(scheme),
      planner_(planner),
      lowering_(lowering),
      original_(std::move(plan)),
      feeds_(feeds) {
  raceAgainst(keepingInt8(std::vector<bool>(original_.size())));
}

bool PrecisionTuner::step() {
  if (race_ && race_->step()) return true;
  if (!race_) return false;
  if (proposal_) {
    if (!race_->isChallengerFaster()) proposal_.reset();
    race_.reset();
    return false;
  }
  Plan plan = keepingInt8(fastestArithmetic(layerTimes()));
  raceAgainst(plan);
  if (race_) proposal_ = std::move(plan);
  return race_.has_value();
}

void PrecisionTuner::raceAgainst(const Plan& challenger) {
  race_.reset();
  if (challenger != original_)
    race_.emplace(lowering_.buildVariant(original_), lowering_.buildVariant(challenger), feeds_);
}

bool PrecisionTuner::mayChange(size_t layer) const {
  return computesOnIntegers(original_[layer]) && !network_.layers()[layer].settings.precision;
}

Plan PrecisionTuner::keepingInt8(const std::vector<bool>& kept) const {
  Plan plan = original_;
  for (size_t i = 0; i < plan.size(); ++i) {
    if (mayChange(i) && !kept[i]) plan[i] = planner_.nearestPossible(network_.layers()[i], Precision::Int8Weights);
  }
  return planner_.settled(std::move(plan));
}

std::vector<LayerTimes> PrecisionTuner::layerTimes() const {
  const TimesBySource ofHolder = timesBySource(race_->holder(), {});
  const std::vector<double> inInt8 = timesByLayer(network_, ofHolder);
  const std::vector<double> inFloat = timesByLayer(network_, timesBySource(race_->challenger(), ofHolder));
  const double perElement = scheme_ != nullptr ? conversionTimePerElement() : 0;
  std::vector<LayerTimes> times;
  for (size_t i = 0; i < original_.size(); ++i) {
    const Layer& layer = network_.layers()[i];
    const bool isObserved = scheme_ != nullptr && layer.hasInt8Kernel();
    times.push_back(
        {.inFloat = computesOnIntegers(original_[i]) && !mayChange(i) ? HUGE_VAL : inFloat[i],
         .inInt8 = computesOnIntegers(original_[i]) ? inInt8[i] : HUGE_VAL,
         .conversion = isObserved ? perElement * scheme_->statisticsOf(layer.activations[0]).elementsPerSample : 0});
  }
  return times;
}

}  // namespace netfold::quant
