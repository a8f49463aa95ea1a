#include "quant/quantizer.h"

#include "base/checked.h"
#include "base/error.h"
#include "quant/observe/tokens.h"
#include "quant/search/finite_search.h"
#include "quant/search/precision_tuner.h"
#include "quant/transform/round_weights.h"
#include "quant/transform/smooth.h"

namespace netfold::quant {
namespace {

constexpr size_t kHoldOutEvery = 5;
/// With fewer samples, calibration needs them all.
constexpr size_t kEnoughToHoldOut = 40;
/// A text has many tokens to calibrate on, so fewer texts are enough.
constexpr size_t kEnoughTextsToHoldOut = 10;
/// Both reservoirs are full after 100 samples, so more take no more memory.
constexpr size_t kValidationSize = 20;
constexpr size_t kLearnedSize = 32;
/// Agreement and most metrics count whole samples, and need many more of them than decibels do.
constexpr size_t kCountingValidationSize = 200;
/// About what one trial may take on held-out samples. Others cannot exceed a range, differ less, and get half.
constexpr double kTrialMultiplyAdds = 6e10;
constexpr double kFewestValidationSamples = 6;
constexpr size_t kReservoirBytes = 192 << 20;
/// Each token has a row of logits to keep, so a language model is judged on about so many.
constexpr size_t kValidationTokens = 512;
/// Correlations need many more rows than a layer has inputs. So small samples are kept up to these limits.
constexpr size_t kRoundingBytes = 16 << 20;
constexpr size_t kMostRoundingSamples = 1024;
constexpr size_t kRoundingTokens = 16'384;
/// Each generated input costs a run in every trial, so a model with more weights than this gets fewer.
constexpr size_t kManyWeights = 8 << 20;
constexpr size_t kGeneratedSamples = 4;
constexpr size_t kFewGeneratedSamples = 2;
/// Measuring holds the weights three times over. A larger model could run out of memory, and so goes unmeasured.
constexpr size_t kMostWeightsToGenerateFor = 128 << 20;

/// At least 1.
size_t bytesOf(const Feeds& feeds) {
  size_t bytes = 1;
  for (const auto& [name, tensor] : feeds) bytes += tensor.buffer().size();
  return bytes;
}

/// How many samples like this one a reservoir may hold, each with the float model's results.
size_t affordable(const Feeds& feeds, const Network& network) {
  auto bytes = static_cast<double>(bytesOf(feeds));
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

/// Decibels settle on a few samples, so a heavy model's trials need not run them all.
Samples fewerIfHeavy(const Samples& samples, const Network& network, bool isHeldOut) {
  const double allowed = isHeldOut ? kTrialMultiplyAdds : kTrialMultiplyAdds / 2;
  const double affordable = std::max(allowed / multiplyAddsOf(network, nullptr), kFewestValidationSamples);
  const auto count = static_cast<size_t>(std::min(affordable, static_cast<double>(samples.size())));
  Samples fewer;
  for (size_t i = 0; i < count; ++i) fewer.push_back(samples[i * samples.size() / count]);
  return fewer;
}

Samples startsOfTexts(Samples samples, const Network& network) {
  for (TaggedSample& sample : samples) sample = firstTokensOf(sample, kValidationTokens / 2, network.graph());
  return drawTokens(samples, kValidationTokens);
}

Resumable<std::vector<std::vector<Tensor>>> runFloatModel(const Network& network, const Samples& samples) {
  std::vector<std::vector<Tensor>> results;
  if (samples.empty()) co_return results;
  Runner runner(network.model(), network.heads());
  for (const TaggedSample& sample : samples) {
    co_yield {Stage::Correct, samples.size() - results.size() + network.layers().size()};
    results.push_back(copiesOf(runner.run(sample.feeds)));
  }
  co_return results;
}

}  // namespace

Quantizer::Quantizer(const Model& model, Options options, SampleGenerator generate, Stopwatch stopwatch)
    : options_(std::move(options)),
      generate_(std::move(generate)),
      stopwatch_(std::move(stopwatch)),
      log_(options_),
      model_(options_.ranges ? modelAsCalibrated(model, *options_.ranges) : model.clone()),
      network_(model_, options_) {
  const bool hasInt8Ports = options_.inputs == InputForm::Int8 || options_.outputs == OutputForm::Int8;
  if (options_.mode != Mode::Static && (options_.ranges || hasInt8Ports)) {
    fail(ErrorCode::InvalidArgument, "ranges, and int8 inputs and outputs, need the mode \"static\"");
  }
  if (options_.budget.divergence && network_.logits() == nullptr) {
    fail(ErrorCode::InvalidArgument, "a budget of divergence is for a language model that goes on from a text");
  }
  if (options_.ranges) calibration_ = loadCalibration(*options_.ranges, network_);
}

bool Quantizer::keepsSamplesForRounding() const {
  return options_.rounding ? options_.rounding == WeightRounding::Compensated : options_.mode == Mode::Int4;
}

bool Quantizer::learnsFromSamples() const { return log_.includes(kInsertObservers) || keepsSamplesForRounding(); }

void Quantizer::makeReservoirs(const Feeds& first) {
  const size_t most = affordable(first, network_);
  const bool counts = options_.budget.agreement || options_.budget.metric;
  size_t validating = counts ? kCountingValidationSize : kValidationSize;
  if (network_.logits() != nullptr) {
    validating = std::clamp(divideRoundingUp(kValidationTokens, tokenCountOf(first)), size_t{2}, kValidationSize);
  }
  heldOut_.emplace(std::min(validating, most));
  learned_.emplace(std::min(kLearnedSize, most));
  if (!keepsSamplesForRounding()) return;
  const size_t forInt4 = std::clamp(kRoundingBytes / bytesOf(first), kLearnedSize, kMostRoundingSamples);
  const bool isInt4 = options_.mode == Mode::Int4 || options_.mode == Mode::Int4Weights;
  forRounding_.emplace(std::min(isInt4 ? forInt4 : kLearnedSize, most));
}

void Quantizer::addSample(TaggedSample sample) {
  if (options_.stopAfter == kInsertObservers) return;
  if (report_.samples++ == 0) {
    makeReservoirs(sample.feeds);
    if (log_.includes(kInsertObservers)) calibrator_.emplace(network_);
  }
  if (learnsFromSamples() && report_.samples % kHoldOutEvery != 0) return learnFrom(std::move(sample));
  std::optional<TaggedSample> spare = heldOut_->offer(std::move(sample));
  if (spare && learnsFromSamples()) learnFrom(std::move(*spare));
}

void Quantizer::learnFrom(TaggedSample sample) {
  if (calibrator_) calibrator_->add(sample.feeds);
  if (forRounding_) forRounding_->offer(sample);
  learned_->offer(std::move(sample));
}

Resumable<Quantized> Quantizer::run() {
  co_yield {Stage::Correct, network_.layers().size()};
  if (log_.includes(kInsertObservers)) {
    // The observers are outside the model: it only hands them its activations, as further outputs.
    ModelCopy observed(model_);
    observed.tap(network_.activations());
    if (!log_.record(kInsertObservers, observed.model)) co_return resultWith(std::move(observed.model));
  }

  ValidationSet validation = report_.samples > 0 ? co_await finishCalibration() : generateValidationSet();
  validation.expected = co_await runFloatModel(network_, validation.samples);

  std::unique_ptr<Scheme> scheme;
  if (calibration_) {
    report_.ranges = options_.ranges ? *options_.ranges : saveCalibration(*calibration_, network_);
    if (options_.equalize) {
      const bool equalizes = equalize(network_, *calibration_, options_);
      if (smooth(network_, *calibration_, options_) || equalizes) notePass(model_, kEqualize);
      network_.graph().collectGarbage();
      if (!log_.record(kEqualize, model_)) co_return resultWith(model_.clone());
    }
    scheme = std::make_unique<Scheme>(network_, *calibration_, options_, report_.lint);
  }

  const Planner planner(network_, scheme.get(), options_, !validation.samples.empty(), report_.lint);
  const bool isNearest = !calibration_ || options_.rounding == WeightRounding::Nearest;
  WeightStore weights = co_await roundWeights(
      {scheme.get(), options_, report_.lint}, network_, planner, isNearest ? nullptr : &*calibration_,
      forRounding_ ? drawTokens(forRounding_->samples(), kRoundingTokens) : Samples());
  const Lowering lowering{network_, scheme.get(), planner, weights, options_};
  const Selection selection = co_await selectPrecisions(lowering, validation);

  co_yield {Stage::Finish, 1};
  Model quantized = lowering.buildFinal(selection.plan, log_);
  report_.layers = reportLayers(lowering, selection);
  if (options_.stopAfter.empty()) lintResult(quantized, selection.plan, report_.lint);
  co_return resultWith(std::move(quantized));
}

Resumable<ValidationSet> Quantizer::finishCalibration() {
  const size_t enough = network_.logits() != nullptr ? kEnoughTextsToHoldOut : kEnoughToHoldOut;
  const bool holdsOut = !learnsFromSamples() || report_.samples >= enough;
  if (!holdsOut) {
    for (const TaggedSample& sample : heldOut_->samples()) {
      learnFrom(sample);
      co_yield {Stage::Correct, network_.layers().size()};
    }
  }
  if (calibrator_) {
    calibration_ = calibrator_->finish();
    calibrator_.reset();
    lintSampleCount(calibration_->samples, report_.lint);
  }
  Samples samples = (holdsOut ? heldOut_ : learned_)->samples();
  if (network_.logits() != nullptr) {
    samples = startsOfTexts(std::move(samples), network_);
  } else if (!options_.budget.agreement && !options_.budget.metric) {
    samples = fewerIfHeavy(samples, network_, holdsOut);
  }
  co_return {.samples = std::move(samples), .isHeldOut = holdsOut};
}

ValidationSet Quantizer::generateValidationSet() {
  if (log_.includes(kInsertObservers)) {
    fail(ErrorCode::InvalidArgument,
         "static quantization needs calibration samples; without data, use one of the modes ",
         join(namesOf(Mode{}).subspan(1)));
  }
  const bool hasCorrelations = calibration_ && !calibration_->isFromFirstRelease;
  const bool lacksCorrelations = options_.rounding == WeightRounding::Compensated && !hasCorrelations;
  if (options_.budget.agreement || options_.budget.metric || lacksCorrelations) {
    fail(ErrorCode::InvalidArgument,
         "a budget of agreement or of a metric, and compensated rounding, need calibration samples");
  }
  const auto without = [&](std::string_view why) {
    if (!options_.budget.isEmpty()) fail(ErrorCode::InvalidArgument, "a budget needs calibration samples here: ", why);
    report_.lint.push_back(
        {LintCheck::NotMeasured, concat("the quantized model was not measured, and may be far off, because ", why,
                                        "; give calibration samples to have it judged")});
    return ValidationSet();
  };
  // Noise would lie outside the ranges, and tell nothing of them.
  if (calibration_) return without("saved ranges hold no samples");
  if (!generate_) return without("there are no samples");
  const size_t weights = weightCountOf(network_);
  if (weights > kMostWeightsToGenerateFor) return without("it is too large to be run on generated inputs");
  try {
    const size_t count = weights > kManyWeights ? kFewGeneratedSamples : kGeneratedSamples;
    return {.samples = generate_(model_, count), .isGenerated = true};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidInput) throw;
    return without(error.what());
  }
}

Resumable<Selection> Quantizer::selectPrecisions(const Lowering& lowering, const ValidationSet& validation) {
  Selection selection{lowering.planner.initialPlan()};
  if (validation.samples.empty()) co_return selection;
  const Plan& plan = selection.plan;
  Search search(lowering, validation, request_);
  const Budget& budget = search.budget();

  // Ranking costs many runs. Without data or a budget, it is done only if some layer must fall back.
  const bool alwaysRanks = options_.mode == Mode::Static || !budget.isDefault;
  if (options_.fallback && (alwaysRanks || !co_await search.isEnough(plan))) {
    // Compensated weights err much less on the samples that they were rounded for, and wide layers most so.
    const Samples& samples = validation.samples;
    const size_t most = validation.isGenerated ? divideRoundingUp(samples.size(), size_t{2}) : samples.size();
    selection.sources = co_await measureNoiseSources(lowering, samples, most);
    if (!co_await search.isEnough(plan)) {
      const bool mayClip = lowering.scheme != nullptr && validation.isHeldOut;
      const Samples strays = mayClip ? co_await search.straySamples() : Samples();
      selection.sources = co_await withNoiseOfStrays(std::move(selection.sources), lowering, strays, samples.size());
      selection.plan = co_await search.fallBack(selection.sources);
    }
  }

  if (options_.fallback && options_.tune && !validation.isGenerated) {
    const Plan faster = co_await tunePrecisions(lowering, plan, validation.samples[0].feeds, stopwatch_);
    if (co_await search.isAsGood(faster, plan)) selection.change(faster, Reason::NoGain);
  }

  if (!(co_await search.measure(plan)).finite || network_.hasDomains()) {
    std::vector<Feeds> samples;
    for (const TaggedSample& sample : validation.samples) samples.push_back(sample.feeds);
    if (validation.isHeldOut && learned_) {
      for (const TaggedSample& sample : learned_->samples()) samples.push_back(sample.feeds);
    }
    const Plan finite = co_await keepFinite(lowering, plan, std::move(samples));
    for (const size_t layer : selection.change(finite, Reason::Lint)) {
      report_.lint.push_back({LintCheck::NotFinite,
                              "quantized, the model gave a NaN or an infinity where the float one does not, so this "
                              "layer computes in float",
                              network_.layers()[layer].node->sources, true});
    }
  }

  const Quality quality = co_await search.measure(plan);
  if (!quality.finite) {
    fail(ErrorCode::InvalidArgument, "with these options the model gives a NaN or an infinity where the float one ",
         "does not, even with every layer in float; leave its inputs float, or turn off equalizing");
  }
  report_.budget = {budget, quality, validation.samples.size(), validation.isHeldOut, validation.isGenerated};
  co_return selection;
}

Quantized Quantizer::resultWith(Model model) {
  report_.steps = log_.done();
  report_.printed = log_.printed();
  return {std::move(model), std::move(report_)};
}

}  // namespace netfold::quant
