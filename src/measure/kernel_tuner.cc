// Each kind of kernel races the defaults, and last the winners do so together. Candidates are timed within the whole
// model, where caches hold what they will hold in use.
#include "measure/kernel_tuner.h"

#include <algorithm>

#include "runtime/kernel_table.h"

namespace netfold {
namespace {

/// A step must gain more than its time varies.
constexpr double kWorthChanging = 0.95;

struct Choice {
  std::string_view hint;
  std::string from;
  std::string to;
  double timeRatio = kWorthChanging;
};

/// By the node's label. A node that keeps its kernel has an empty hint.
using Choices = std::map<std::string, Choice>;

/// Profiles know a node only by its sources, which several may share. So variants have these labels as sources.
std::vector<std::pair<std::string, Node*>> labelledNodes(const Model& model) {
  std::vector<std::pair<std::string, Node*>> all;
  for (const Graph* graph : nestedGraphs(*model.method().graph)) {
    for (Node* node : graph->nodes()) all.emplace_back(concat(all.size()), node);
  }
  return all;
}

Model variantOf(const Model& model, const std::function<std::string_view(const std::string& label)>& hintOf) {
  Model copy = model.clone();
  for (const auto& [label, node] : labelledNodes(copy)) {
    runtime::setKernelHint(node->hints, hintOf(label));
    node->sources = Sources(label);
  }
  return copy;
}

bool hasSameKernels(const Race& race) {
  return std::ranges::equal(race.holder.profile(), race.challenger.profile(), {}, &StepProfile::kernel,
                            &StepProfile::kernel);
}

void noteWinners(const Race& race, std::string_view hint, Choices& choices) {
  std::map<std::string, StepProfile> hinted;
  for (const StepProfile& step : race.challenger.profile()) hinted[step.sources.front()] = step;

  for (const StepProfile& usual : race.holder.profile()) {
    // Hints take fused convolutions apart, and those then win or lose together.
    Profile rivals;
    for (const std::string& label : usual.sources) {
      if (hinted.contains(label)) rivals.push_back(hinted.at(label));
    }
    if (rivals.empty() || rivals.front().kernel == usual.kernel) continue;
    const double ratio = totalTime(rivals) / usual.milliseconds;
    for (const StepProfile& rival : rivals) {
      Choice& best = choices[rival.sources.front()];
      if (ratio < best.timeRatio) best = {hint, usual.kernel, rival.kernel, ratio};
    }
  }
}

}  // namespace

Resumable<Tuned> tuneKernels(Model model, Feeds feeds, Stopwatch stopwatch) {
  // An error from this run names the user's nodes, which the variants do not.
  Runner(model).run(feeds);
  const Model defaults = variantOf(model, [](const std::string&) { return std::string_view(); });
  const auto raceAgainst = [&](const auto& hintOf) {
    return Race{{defaults, feeds, stopwatch}, {variantOf(model, hintOf), feeds, stopwatch}};
  };

  Choices choices;
  const std::vector<std::string_view> hints = runtime::kernelHints();
  for (size_t i = 0; i < hints.size(); ++i) {
    Race race = raceAgainst([&](const std::string&) { return hints[i]; });
    do {
      co_yield {Stage::Tune, (hints.size() + 1 - i) * Race::kMostLaps - race.holder.laps()};
      race.lap();
    } while (!race.isOver() && !hasSameKernels(race));
    noteWinners(race, hints[i], choices);
  }

  Race race = raceAgainst([&](const std::string& label) { return choices[label].hint; });
  while (!race.isOver()) {
    co_yield {Stage::Tune, Race::kMostLaps - race.holder.laps()};
    race.lap();
  }
  if (!race.isChallengerFaster()) choices.clear();

  Tuned tuned{std::move(model)};
  for (const auto& [label, node] : labelledNodes(tuned.model)) {
    const auto& [hint, from, to, timeRatio] = choices[label];
    runtime::setKernelHint(node->hints, hint);
    if (!hint.empty()) tuned.changes.push_back({node->op().name(), node->sources, from, to, timeRatio});
  }
  tuned.millisecondsBefore = totalTime(race.holder.profile());
  tuned.millisecondsAfter = totalTime((tuned.changes.empty() ? race.holder : race.challenger).profile());
  co_return tuned;
}

}  // namespace netfold
