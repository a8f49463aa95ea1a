#pragma once

#include "measure/agenda.h"
#include "quant/observe/calibrator.h"
#include "quant/report.h"
#include "quant/search/finite_search.h"
#include "quant/search/precision_tuner.h"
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
  Quantizer(const Model& model, Options options, SampleGenerator generate = {});
  Quantizer(const Quantizer&) = delete;
  Quantizer& operator=(const Quantizer&) = delete;

  void addSample(TaggedSample sample);
  Progress step();
  /// Null unless the last step ran a sample that the budget's metric must `score` before the next.
  const ScoreRequest* scoreRequest() const;
  void score(double score);
  bool isDone() const { return result_.has_value(); }
  Quantized takeResult();

 private:
  bool learnsFromSamples() const;
  void learnFrom(TaggedSample sample);

  // The stages, in order. Each puts its work on the agenda, and then the next stage.
  void endSamples();
  void generateSamples();
  void goOnUnmeasured(const std::string& why);
  void endCalibration();
  void runReference();
  void prepare();
  void roundWeights();
  void startSearch();
  void fallBack();
  void rescue();
  void tune();
  void keepFinite();
  void finish();
  void finishWith(Model model);

  using Stage = void (Quantizer::*)();
  /// Measures the sources of noise, unless that is done.
  void rank(Stage next);
  /// Lets the search do what it has to.
  void search(Stage next);

  Options options_;
  SampleGenerator generate_;
  PassLog log_;
  Model model_;
  Network network_;
  Agenda agenda_;
  QuantizationReport report_;
  std::optional<Quantized> result_;

  std::optional<Reservoir> heldOut_;
  /// Drawn from the samples that calibrate.
  std::optional<Reservoir> learned_;
  ValidationSet validation_;
  bool isJuryHeldOut_ = false;

  std::unique_ptr<Calibrator> calibrator_;
  std::optional<Calibration> calibration_;
  std::unique_ptr<Scheme> scheme_;
  std::unique_ptr<Planner> planner_;
  std::unique_ptr<WeightStore> weights_;
  std::unique_ptr<Lowering> lowering_;
  std::vector<NoiseSource> sources_;
  bool isRanked_ = false;
  std::unique_ptr<Search> search_;
  std::unique_ptr<PrecisionTuner> tuner_;
  std::unique_ptr<FiniteSearch> finiteSearch_;
};

}  // namespace netfold::quant
