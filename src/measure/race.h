#pragma once

#include "measure/runner.h"

namespace netfold {

using Profile = std::vector<StepProfile>;

double totalTime(const Profile& profile);

/// Times a model's steps in laps.
class Stopwatch {
 public:
  Stopwatch(const Model& model, const Feeds& feeds) : runner_(model), feeds_(feeds) {}

  void lap();
  size_t laps() const { return laps_.size(); }
  /// With each step's median time.
  Profile profile() const;

 private:
  Runner runner_;
  const Feeds& feeds_;
  int runs_ = 1;
  std::vector<Profile> laps_;
};

/// Times two variants of a model in turns, so that both meet the same noise.
class Race {
 public:
  Race(const Model& holder, const Model& challenger, const Feeds& feeds)
      : holder_(holder, feeds), challenger_(challenger, feeds) {}

  /// Gives each a lap, and tells whether more are needed.
  bool step();
  Profile holder() const { return holder_.profile(); }
  Profile challenger() const { return challenger_.profile(); }
  /// By more than noise would explain.
  bool isChallengerFaster() const;

 private:
  Stopwatch holder_;
  Stopwatch challenger_;
};

}  // namespace netfold
