#include "measure/race.h"

#include <algorithm>

namespace netfold {
namespace {

/// A browser's clock ticks as seldom as once a millisecond, so a short model runs many times in a lap.
constexpr double kLeastLapMilliseconds = 20;
constexpr int kMostRuns = 1000;
/// The steps of a slow model are long enough to need fewer laps.
constexpr size_t kLapsIfSlow = 3;
constexpr double kSlowMilliseconds = 300;
constexpr double kClearWin = 0.99;

}  // namespace

double totalTime(const Profile& profile) {
  double total = 0;
  for (const StepProfile& step : profile) total += step.milliseconds;
  return total;
}

void LapTimer::lap() {
  laps_.push_back(stopwatch_(runner_, feeds_, runs_));
  const double milliseconds = std::max(totalTime(laps_.back()), kLeastLapMilliseconds / kMostRuns);
  runs_ = static_cast<int>(kLeastLapMilliseconds / milliseconds) + 1;
}

Profile LapTimer::profile() const {
  Profile medians = laps_.back();
  std::vector<double> times(laps_.size());
  for (size_t step = 0; step < medians.size(); ++step) {
    for (size_t lap = 0; lap < laps_.size(); ++lap) times[lap] = laps_[lap].at(step).milliseconds;
    std::sort(times.begin(), times.end());
    medians[step].milliseconds = times[(times.size() - 1) / 2];
  }
  return medians;
}

void Race::lap() {
  holder.lap();
  challenger.lap();
}

bool Race::isOver() const {
  if (holder.laps() < kLapsIfSlow) return false;
  return holder.laps() >= kMostLaps || totalTime(holder.profile()) > kSlowMilliseconds;
}

bool Race::isChallengerFaster() const {
  return totalTime(challenger.profile()) < kClearWin * totalTime(holder.profile());
}

}  // namespace netfold
