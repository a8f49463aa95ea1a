#include "measure/kernel_tuner.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/hints.h"

namespace netfold {
namespace {

using runtime::kKernelHints;

/// A step must gain more than its time varies.
constexpr double kWorthChanging = 0.95;

std::vector<Node*> allNodes(const Model& model) {
  std::vector<Node*> all;
  for (const Graph* graph : nestedGraphs(*model.method().graph)) {
    const std::vector<Node*> nodes = graph->nodes();
    all.insert(all.end(), nodes.begin(), nodes.end());
  }
  return all;
}

bool hasSameKernels(const Race& race) {
  const Profile holder = race.holder();
  const Profile challenger = race.challenger();
  return std::equal(holder.begin(), holder.end(), challenger.begin(), challenger.end(),
                    [](const StepProfile& a, const StepProfile& b) { return a.kernel == b.kernel; });
}

}  // namespace

KernelTuner::KernelTuner(const Model& model, Feeds feeds)
    : feeds_(std::move(feeds)), result_{model.clone()}, nodes_(allNodes(result_.model)) {
  // An error from here names the user's nodes, which the variants do not.
  Runner(model).run(feeds_);
  for (Node* node : nodes_) runtime::setKernelHint(node->hints, {});
}

Progress KernelTuner::step() {
  invariant(!isDone_, "there is a step left");
  if (!race_) {
    startRace();
  } else if (!race_->step() || (!isLastRace() && hasSameKernels(*race_))) {
    const std::unique_ptr<Race> race = std::move(race_);
    if (isLastRace()) {
      finish(*race);
    } else {
      noteWinners(*race);
    }
    ++racesRun_;
  }
  return {"tune", racesRun_, kKernelHints.size() + 1};
}

/// Each kernel races the defaults, and last the winners do so together.
bool KernelTuner::isLastRace() const { return racesRun_ == kKernelHints.size(); }

Model KernelTuner::variant(const std::function<std::string_view(size_t)>& hintOf) const {
  Model copy = result_.model.clone();
  size_t position = 0;
  for (Node* node : allNodes(copy)) {
    runtime::setKernelHint(node->hints, hintOf(position));
    node->sources = Sources(concat(position++));
  }
  return copy;
}

void KernelTuner::startRace() {
  const auto challengerHint = [&](size_t node) {
    if (!isLastRace()) return kKernelHints[racesRun_];
    return choices_.contains(node) ? choices_.at(node).hint : std::string_view();
  };
  race_ = std::make_unique<Race>(variant([](size_t) { return std::string_view(); }), variant(challengerHint), feeds_);
}

void KernelTuner::noteWinners(const Race& race) {
  const Profile hinted = race.challenger();
  std::map<std::string, const StepProfile*> byFirstNode;
  for (const StepProfile& step : hinted) byFirstNode[step.sources.front()] = &step;

  for (const StepProfile& usual : race.holder()) {
    // Hints take a fused block apart, and its nodes then win or lose together.
    Profile rivals;
    for (const std::string& node : usual.sources) {
      if (byFirstNode.contains(node)) rivals.push_back(*byFirstNode.at(node));
    }
    if (rivals.empty() || rivals.front().kernel == usual.kernel) continue;
    const double ratio = totalTime(rivals) / usual.milliseconds;
    for (const StepProfile& rival : rivals) {
      const size_t node = std::stoul(rival.sources.front());
      const double best = choices_.contains(node) ? choices_.at(node).change.timeRatio : kWorthChanging;
      if (ratio < best) {
        choices_[node] = {kKernelHints[racesRun_],
                          {nodes_[node]->op().name(), nodes_[node]->sources, usual.kernel, rival.kernel, ratio}};
      }
    }
  }
}

void KernelTuner::finish(const Race& race) {
  isDone_ = true;
  result_.millisecondsBefore = result_.millisecondsAfter = totalTime(race.holder());
  if (choices_.empty() || !race.isChallengerFaster()) return;
  result_.millisecondsAfter = totalTime(race.challenger());
  for (auto& [node, choice] : choices_) {
    runtime::setKernelHint(nodes_[node]->hints, choice.hint);
    result_.changes.push_back(std::move(choice.change));
  }
}

}  // namespace netfold
