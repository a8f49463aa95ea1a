#pragma once

#include <functional>

#include "measure/runner.h"

namespace netfold {

using Profile = std::vector<StepProfile>;

double totalTime(const Profile& profile);

/// Times each step of a model, as the mean over so many runs. Tests supply their own.
using Stopwatch = std::function<Profile(Runner& runner, const Feeds& feeds, int runs)>;

/// Times a model in laps.
class LapTimer {
 public:
  LapTimer(const Model& model, const Feeds& feeds, const Stopwatch& stopwatch)
      : runner_(model), feeds_(feeds), stopwatch_(stopwatch) {}

  void lap();
  size_t laps() const { return laps_.size(); }
  /// With each step's median time.
  Profile profile() const;

 private:
  Runner runner_;
  const Feeds& feeds_;
  const Stopwatch& stopwatch_;
  int runs_ = 1;
  std::vector<Profile> laps_;
};

/// Times two variants of a model in turns, so that both meet the same noise.
struct Race {
  static constexpr size_t kMostLaps = 7;

  LapTimer holder;
  LapTimer challenger;

  void lap();
  bool isOver() const;
  /// By more than noise would explain.
  bool isChallengerFaster() const;
};

}  // namespace netfold
