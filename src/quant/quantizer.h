#pragma once

#include "measure/race.h"
#include "quant/observe/calibrator.h"
#include "quant/report.h"
#include "quant/search/search.h"

namespace netfold::quant {

struct Quantized {
  Model model;
  QuantizationReport report;

  void fields(auto& field) {
    field("report", report);
    field("handle", model);
  }
};

/// Makes up to so many inputs that a model accepts. Throws ErrorCode::InvalidInput, with the reason, if it cannot.
using SampleGenerator = std::function<Samples(const Model& model, size_t count)>;

/// Quantizes an optimized float model, in calls that each take about as long as a few runs of it:
///
///   Quantizer quantizer(model, options);
///   for (sample : samples) quantizer.addSample(sample);
///   while (!quantizer.isDone()) quantizer.step();
///   Quantized result = quantizer.takeResult();
///
/// Each sample is seen once. A bounded number of them are kept, to rank the layers and to judge the result.
class Quantizer {
 public:
  /// A mode without data that is given no samples is judged on those of `generate`.
  Quantizer(const Model& model, Options options, SampleGenerator generate = {}, Stopwatch stopwatch = &Runner::profile);
  Quantizer(const Quantizer&) = delete;
  Quantizer& operator=(const Quantizer&) = delete;

  void addSample(TaggedSample sample);
  Progress step() { return work_.step(); }
  /// Null unless the last step ran a sample that the budget's metric must `score` before the next.
  const ScoreRequest* scoreRequest() const { return request_ ? &*request_ : nullptr; }
  void score(double score) { request_.value().score = score; }
  bool isDone() const { return work_.isDone(); }
  Quantized takeResult() { return work_.takeResult(); }

 private:
  /// A calibration has what it takes to compensate int8 weights. Any other compensation needs the samples themselves.
  bool keepsSamplesForRounding() const;
  bool learnsFromSamples() const;
  void makeReservoirs(const Feeds& first);
  void learnFrom(TaggedSample sample);

  Resumable<Quantized> run();
  Resumable<ValidationSet> finishCalibration();
  /// Has no samples if none can be made.
  ValidationSet generateValidationSet();
  Resumable<Selection> selectPrecisions(const Lowering& lowering, const ValidationSet& validation);
  Quantized resultWith(Model model);

  Options options_;
  SampleGenerator generate_;
  Stopwatch stopwatch_;
  PassLog log_;
  Model model_;
  Network network_;
  QuantizationReport report_;

  // What the samples leave behind.
  std::optional<Reservoir> heldOut_;
  /// Drawn from the samples that calibrate.
  std::optional<Reservoir> learned_;
  /// The same for compensated rounding, which needs more of them.
  std::optional<Reservoir> forRounding_;
  std::optional<Calibrator> calibrator_;
  std::optional<Calibration> calibration_;

  std::optional<ScoreRequest> request_;
  /// Last, because its locals refer to the other members.
  Resumable<Quantized> work_ = run();
};

}  // namespace netfold::quant
