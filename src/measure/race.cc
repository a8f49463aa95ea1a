#include "measure/race.h"

#include <algorithm>

namespace netfold {
namespace {

/// A browser's clock ticks as seldom as once a millisecond, so a short model runs many times in a lap.
constexpr double kLeastLapMilliseconds = 20;
constexpr int kMostRuns = 1000;
constexpr size_t kLaps = 7;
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

void Stopwatch::lap() {
  laps_.push_back(runner_.profile(feeds_, runs_));
  const double milliseconds = std::max(totalTime(laps_.back()), kLeastLapMilliseconds / kMostRuns);
  runs_ = static_cast<int>(kLeastLapMilliseconds / milliseconds) + 1;
}

Profile Stopwatch::profile() const {
  Profile medians = laps_.back();
  std::vector<double> times(laps_.size());
  for (size_t step = 0; step < medians.size(); ++step) {
    for (size_t lap = 0; lap < laps_.size(); ++lap) times[lap] = laps_[lap].at(step).milliseconds;
    std::sort(times.begin(), times.end());
    medians[step].milliseconds = times[(times.size() - 1) / 2];
  }
  return medians;
}

bool Race::step() {
  holder_.lap();
  challenger_.lap();
  return holder_.laps() < (totalTime(holder()) > kSlowMilliseconds ? kLapsIfSlow : kLaps);
}

bool Race::isChallengerFaster() const { return totalTime(challenger()) < kClearWin * totalTime(holder()); }

}  // namespace netfold
