#pragma once

#include "pipeline/test_inputs.h"

namespace netfold {

/// What kept a model from being checked.
enum class Obstacle : uint8_t { Inputs, Memory };
std::span<const std::string_view> namesOf(Obstacle);

struct Verification {
  std::optional<Obstacle> obstacle;
  /// The obstacle in words.
  std::string notRunBecause;
  size_t samples = 0;
  /// The lowest signal-to-noise ratio of any output, infinite if all are equal.
  double decibels = 0;

  void fields(auto& field) {
    field("obstacle", obstacle);
    field("notRunBecause", obstacle ? std::optional(notRunBecause) : std::nullopt);
    field("samples", samples);
    field("decibels", decibels);
  }
};

/// Remembers what a model answers, to hold its rewritten versions to that.
class AnswerCheck {
 public:
  struct Outcome {
    Verification verification;
    /// How the answers differ by more than rounding explains; empty if they do not.
    std::string mismatch;
  };

  /// The inputs are for the first method; others, or all if there are none, get generated ones.
  /// Throws if the original refuses an input that was given. It must outlive the check.
  AnswerCheck(const Model& original, const std::vector<Feeds>& inputs);

  Outcome judge(const Model& candidate) const { return judge(NfmFile(candidate)); }
  /// Needs memory for the weights only once, if no model holds them any more.
  Outcome judge(NfmFile candidate) const;

 private:
  void judgeCase(const Method& method, const TestCase& expected, const std::vector<Tensor>& actual,
                 Outcome& outcome) const;
  /// The original's outputs for inputs that are barely different. Nothing if it refuses those.
  std::optional<std::vector<Tensor>> runNudged(const Method& method, const Feeds& inputs, float nudge) const;

  const Model& original_;
  /// For each method.
  std::vector<std::vector<TestCase>> cases_;
  /// Inputs that the user gave may take any amount of work.
  std::optional<double> maxWork_;
  std::string notRunBecause_;
};

}  // namespace netfold
