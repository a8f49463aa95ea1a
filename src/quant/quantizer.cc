#include "quant/quantizer.h"

#include "base/checked.h"
#include "base/error.h"

namespace netfold::quant {
namespace {

constexpr size_t kHoldOutEvery = 5;
/// With fewer samples, calibration needs them all.
constexpr size_t kEnoughToHoldOut = 40;
/// Both reservoirs are full after 100 samples, so more take no more memory.
constexpr size_t kValidationSize = 20;
constexpr size_t kLearnedSize = 32;
/// Agreement and most metrics count whole samples, and need many more of them than decibels do.
constexpr size_t kCountingValidationSize = 200;
constexpr size_t kReservoirBytes = 192 << 20;
/// The ranking runs each noise source on a few samples: about this many runs in all, of half the model on average.
constexpr size_t kProbeRuns = 240;
/// Each generated input costs a run in every trial, so a model with more weights than this gets fewer.
constexpr size_t kManyWeights = 8 << 20;
constexpr size_t kGeneratedSamples = 4;
constexpr size_t kFewGeneratedSamples = 2;
/// Measuring holds the weights three times over, and must not cost a model that fits in memory its quantizing.
constexpr size_t kMostWeightsToGenerateFor = 128 << 20;

constexpr std::string_view kCorrect = "correct";
constexpr std::string_view kRank = "rank";
constexpr std::string_view kSearch = "search";
constexpr std::string_view kTune = "tune";
constexpr std::string_view kFinish = "finish";

/// How many samples like this one a reservoir may hold, each with the float model's results.
size_t affordable(const Feeds& feeds, const Network& network) {
  double bytes = 1;
  for (const auto& [name, tensor] : feeds) bytes += static_cast<double>(tensor.buffer().size());
  for (const Values* values : {&network.graph().outputs(), &network.heads()}) {
    for (const Value* value : *values)
      bytes += 4.0 * static_cast<double>(value->type().staticShape().value_or(Shape()).count());
  }
  return std::max<size_t>(static_cast<size_t>(kReservoirBytes / bytes), 4);
}

size_t weightCountOf(const Network& network) {
  std::unordered_set<const Value*> counted;
  size_t count = 0;
  for (const Layer& layer : network.layers()) {
    if (layer.weightCount > 0 && counted.insert(layer.node->operand(layer.weightOperands[0])).second) {
      count += layer.weightCount;
    }
  }
  return count;
}

}  // namespace

Quantizer::Quantizer(const Model& model, Options options, SampleGenerator generate)
    : options_(std::move(options)),
      generate_(std::move(generate)),
      log_(options_),
      model_(options_.ranges ? modelAsCalibrated(model, *options_.ranges) : model.clone()),
      network_(model_, options_) {
  if (options_.mode != Mode::Static &&
      (options_.ranges || options_.inputs == InputForm::Int8 || options_.outputs == OutputForm::Int8)) {
    fail(ErrorCode::InvalidArgument, "ranges, and int8 inputs and outputs, need the mode \"static\"");
  }
  if (options_.ranges) calibration_ = loadCalibration(*options_.ranges, network_);
  agenda_.add(kCorrect, [this] { endSamples(); });
  if (!log_.includes(kInsertObservers)) return;

  // The observers are outside the model: it only hands them its activations, as further outputs.
  ModelCopy observed(model_);
  observed.tap(network_.activations());
  if (!log_.record(kInsertObservers, observed.model)) finishWith(std::move(observed.model));
}

bool Quantizer::learnsFromSamples() const {
  return log_.includes(kInsertObservers) || options_.rounding == WeightRounding::Compensated;
}

void Quantizer::addSample(TaggedSample sample) {
  if (isDone()) return;
  if (report_.samples++ == 0) {
    const size_t most = affordable(sample.feeds, network_);
    const bool counts = options_.budget.agreement || options_.budget.metric;
    heldOut_.emplace(std::min(counts ? kCountingValidationSize : kValidationSize, most));
    learned_.emplace(std::min(kLearnedSize, most));
    if (log_.includes(kInsertObservers)) calibrator_ = std::make_unique<Calibrator>(network_);
  }
  if (learnsFromSamples() && report_.samples % kHoldOutEvery != 0) return learnFrom(std::move(sample));
  std::optional<TaggedSample> spare = heldOut_->offer(std::move(sample));
  if (spare && learnsFromSamples()) learnFrom(std::move(*spare));
}

void Quantizer::learnFrom(TaggedSample sample) {
  if (calibrator_) calibrator_->add(sample.feeds);
  learned_->offer(std::move(sample));
}

Progress Quantizer::step() {
  invariant(!isDone() && !agenda_.isEmpty(), "there is a step left");
  Progress progress = agenda_.runNext();
  if (progress.stage == kSearch && !agenda_.isEmpty() && progress.total > progress.done) {
    progress.total = progress.done + search_->stepsLeft();
  }
  return progress;
}

const ScoreRequest* Quantizer::scoreRequest() const {
  return search_ && search_->scoreRequest() ? &*search_->scoreRequest() : nullptr;
}

void Quantizer::score(double score) {
  invariant(scoreRequest() != nullptr, "a score was asked for");
  search_->score(score);
}

Quantized Quantizer::takeResult() {
  invariant(isDone(), "the steps are done");
  return std::move(*result_);
}

void Quantizer::endSamples() {
  if (report_.samples == 0) {
    if (log_.includes(kInsertObservers)) {
      fail(ErrorCode::InvalidArgument, "static quantization needs calibration samples; without data, use the mode ",
           R"("dynamic", "int8-weights", "int4-weights" or "float16")");
    }
    if (options_.budget.agreement || options_.budget.metric || options_.rounding == WeightRounding::Compensated) {
      fail(ErrorCode::InvalidArgument,
           "a budget of agreement or of a metric, and compensated rounding, need calibration samples");
    }
    return generateSamples();
  }
  isJuryHeldOut_ = !learnsFromSamples() || report_.samples >= kEnoughToHoldOut;
  if (!isJuryHeldOut_) {
    for (const TaggedSample& sample : heldOut_->samples())
      agenda_.add(kCorrect, [this, &sample] { learnFrom(sample); });
  }
  agenda_.add(kCorrect, [this] { endCalibration(); });
}

void Quantizer::generateSamples() {
  // Noise would lie outside the ranges, and tell nothing of them.
  if (calibration_) return goOnUnmeasured("saved ranges hold no samples");
  if (!generate_) return goOnUnmeasured("there are no samples");
  const size_t weights = weightCountOf(network_);
  if (weights > kMostWeightsToGenerateFor) return goOnUnmeasured("it is too large to be run on generated inputs");
  try {
    validation_.samples = generate_(model_, weights > kManyWeights ? kFewGeneratedSamples : kGeneratedSamples);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidInput) throw;
    return goOnUnmeasured(error.what());
  }
  validation_.isGenerated = true;
  isJuryHeldOut_ = true;
  agenda_.add(kCorrect, [this] { runReference(); });
}

void Quantizer::goOnUnmeasured(const std::string& why) {
  if (!options_.budget.isEmpty()) fail(ErrorCode::InvalidArgument, "a budget needs calibration samples here: ", why);
  report_.lint.push_back(
      {LintCheck::NotMeasured, concat("the quantized model was not measured, and may be far off, because ", why,
                                      "; give calibration samples to have it judged")});
  prepare();
}

void Quantizer::endCalibration() {
  if (calibrator_) {
    calibration_ = calibrator_->finish();
    calibrator_.reset();
    lintSamples(learned_->samples(), calibration_->samples, report_.lint);
  }
  validation_.samples = isJuryHeldOut_ ? heldOut_->samples() : learned_->samples();
  runReference();
}

void Quantizer::runReference() {
  const auto runner = std::make_shared<Runner>(model_, network_.heads());
  validation_.floatFileSize = NfmFile(model_).size();
  for (const TaggedSample& sample : validation_.samples) {
    agenda_.add(kCorrect,
                [this, runner, &sample] { validation_.expected.push_back(copiesOf(runner->run(sample.feeds))); });
  }
  agenda_.add(kCorrect, [this] { prepare(); });
}

void Quantizer::prepare() {
  if (calibration_) {
    report_.ranges = saveCalibration(*calibration_, network_);
    if (options_.equalize) {
      if (equalize(network_, *calibration_)) notePass(model_, kEqualize);
      network_.graph().collectGarbage();
      if (!log_.record(kEqualize, model_)) return finishWith(model_.clone());
    }
    scheme_ = std::make_unique<Scheme>(network_, *calibration_, options_, report_.lint);
  }
  planner_ = std::make_unique<Planner>(network_, scheme_.get(), options_, report_.lint);
  weights_ = std::make_unique<WeightStore>(scheme_.get(), options_, report_.lint);
  lowering_ = std::make_unique<Lowering>(network_, scheme_.get(), *planner_, *weights_, options_);
  roundWeights();
}

void Quantizer::roundWeights() {
  const auto correlations = std::make_shared<std::map<const Layer*, InputCorrelations>>();
  if (options_.rounding == WeightRounding::Compensated) {
    Values inputs;
    for (const Layer& layer : network_.layers()) {
      if (!InputCorrelations::supports(layer) || layer.guard >= Guard::FloatArithmetic) continue;
      correlations->try_emplace(&layer, layer);
      inputs.push_back(layer.activations[0]);
    }
    const auto runner = std::make_shared<Runner>(model_, inputs);
    for (const TaggedSample& sample : learned_->samples()) {
      agenda_.add(kCorrect, [correlations, runner, &sample] {
        const TensorView* input = runner->run(sample.feeds).last(correlations->size()).data();
        for (auto& [layer, ofLayer] : *correlations) ofLayer.add(*input++);
      });
    }
  }
  for (const Layer& layer : network_.layers()) {
    if (layer.kind == Layer::Kind::Plain) continue;
    agenda_.add(kCorrect, [this, correlations, &layer] {
      const auto taken = correlations->extract(&layer);
      weights_->prepare(layer, planner_->initialPlan()[network_.indexOf(layer)], taken ? &taken.mapped() : nullptr);
    });
  }
  agenda_.add(kCorrect, [this] { startSearch(); });
}

void Quantizer::startSearch() {
  if (validation_.samples.empty()) return agenda_.add(kFinish, [this] { finish(); });
  search_ = std::make_unique<Search>(network_, *planner_, *lowering_, validation_, options_);
  if (!options_.fallback) return search(&Quantizer::keepFinite);
  // Ranking costs many runs. Without data or a budget, it waits until some layer must fall back.
  const bool reportsSensitivities = options_.mode == Mode::Static || !options_.budget.isEmpty();
  if (reportsSensitivities && !isRanked_) return rank(&Quantizer::startSearch);
  search(&Quantizer::fallBack);
}

void Quantizer::rank(Stage next) {
  isRanked_ = true;
  sources_ = findNoiseSources(network_, scheme_.get(), planner_->initialPlan());
  if (sources_.empty()) return (this->*next)();
  const auto prober = std::make_shared<Prober>(network_);
  const Samples& samples = learnsFromSamples() ? learned_->samples() : validation_.samples;
  const size_t most = validation_.isGenerated ? divideRoundingUp(samples.size(), size_t{2}) : samples.size();
  const size_t count = std::min(std::clamp<size_t>(kProbeRuns / sources_.size(), 2, 8), most);
  for (size_t i = 0; i < count; ++i) {
    agenda_.add(kRank, [prober, &sample = samples[i * samples.size() / count]] { prober->addSample(sample.feeds); });
  }
  for (NoiseSource& source : sources_) {
    agenda_.add(kRank, [this, prober, &source] {
      const Precision precision = planner_->initialPlan()[network_.indexOf(*source.layers[0])];
      source.noise = measureNoise(source, precision, scheme_.get(), *weights_, *prober);
    });
  }
  agenda_.add(kRank, [this, next] { (this->*next)(); });
}

void Quantizer::search(Stage next) {
  if (search_->isDone()) return (this->*next)();
  agenda_.add(kSearch, [this, next] {
    search_->step();
    search(next);
  });
}

void Quantizer::fallBack() {
  if (search_->budget().isMetBy(search_->quality())) return tune();
  if (!isRanked_) return rank(&Quantizer::fallBack);
  search_->fallBack(sources_);
  search(&Quantizer::rescue);
}

void Quantizer::rescue() {
  if (search_->budget().isRuinous(search_->quality())) search_->rescue(sources_);
  search(&Quantizer::tune);
}

void Quantizer::tune() {
  if (!options_.tune || validation_.isGenerated) return keepFinite();
  agenda_.add(kTune, [this] {
    if (!tuner_) {
      tuner_ = std::make_unique<PrecisionTuner>(network_, scheme_.get(), *planner_, *lowering_, search_->plan(),
                                                validation_.samples[0].feeds);
    }
    if (tuner_->step()) return tune();
    if (tuner_->fasterPlan()) search_->propose(*tuner_->fasterPlan());
    search(&Quantizer::keepFinite);
  });
}

void Quantizer::keepFinite() {
  agenda_.add(kFinish, [this] {
    if (!network_.hasDomains() && search_->quality().finite) return finish();
    if (!finiteSearch_) {
      std::vector<Feeds> samples;
      for (const TaggedSample& sample : validation_.samples) samples.push_back(sample.feeds);
      if (isJuryHeldOut_ && learned_) {
        for (const TaggedSample& sample : learned_->samples()) samples.push_back(sample.feeds);
      }
      finiteSearch_ =
          std::make_unique<FiniteSearch>(network_, *planner_, *lowering_, search_->plan(), std::move(samples));
    }
    if (finiteSearch_->step()) return keepFinite();
    search_->impose(finiteSearch_->plan());
    search(&Quantizer::finish);
  });
}

void Quantizer::finish() {
  if (search_) {
    if (!search_->quality().finite) {
      fail(ErrorCode::InvalidArgument, "with these options the model gives a NaN or an infinity where the float one ",
           "does not, even with every layer in float; leave its inputs float, or turn off equalizing");
    }
    report_.budget = {search_->budget(), search_->quality(), validation_.samples.size(), isJuryHeldOut_,
                      validation_.isGenerated};
  }
  const Plan& plan = search_ ? search_->plan() : planner_->initialPlan();
  Model quantized = lowering_->buildFinal(plan, log_);
  report_.layers = reportLayers(network_, scheme_.get(), *planner_, plan, sources_);
  for (size_t i = 0; i < plan.size(); ++i) {
    LayerReport& layer = report_.layers[i];
    if (tuner_ && plan[i] != tuner_->original()[i]) layer.reason = Reason::NoGain;
    if (!finiteSearch_ || plan[i] == finiteSearch_->original()[i]) continue;
    layer.reason = Reason::Lint;
    report_.lint.push_back({LintCheck::NotFinite,
                            "quantized, the model gave a NaN or an infinity where the float one does not, so this "
                            "layer computes in float",
                            layer.sources, true});
  }
  if (options_.stopAfter.empty()) lintResult(quantized, plan, report_.lint);
  finishWith(std::move(quantized));
}

void Quantizer::finishWith(Model model) {
  report_.steps = log_.done();
  report_.printed = log_.printed();
  result_ = {std::move(model), std::move(report_)};
}

}  // namespace netfold::quant
