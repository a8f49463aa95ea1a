#include "quant/search/prober.h"

#include <cfloat>
#include <numeric>

#include "base/checked.h"
#include "base/encoding.h"
#include "measure/difference.h"
#include "measure/divergence.h"

namespace netfold::quant {
namespace {

/// More than any damage that leaves the logits finite, yet a number that shares can be taken of.
constexpr double kMostDivergence = 1000;

/// Adds `inexact - exact` to `sum`, and gives that error's noise ratio.
double addError(const Tensor& exact, const Tensor& inexact, Tensor& sum) {
  if (inexact.buffer().data() == exact.buffer().data()) return 0;
  DifferenceMeter meter;
  meter.add(exact.view(), inexact.view());
  if (inexact.shape() != exact.shape()) return meter.noiseRatio();
  Floats values = toFloats(sum);
  const auto* const before = exact.view().data<const float>();
  const auto* const after = inexact.view().data<const float>();
  // An infinity that both have, as in a mask, is no error.
  for (size_t i = 0; i < values.size(); ++i) values[i] += after[i] == before[i] ? 0 : after[i] - before[i];
  sum = Tensor::of(exact.shape(), values);
  return meter.noiseRatio();
}

}  // namespace

Prober::Prober(const Network& network, size_t segments) : network_(network) {
  const Values& outputs = network.graph().outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool isComputedReal = outputs[i]->producer() != nullptr && isFloat(outputs[i]->dtype());
    if (network.comparableOutputs()[i] && isComputedReal) outputs_.push_back(outputs[i]);
  }
  Values ends = network.heads();
  ends.insert(ends.end(), outputs_.begin(), outputs_.end());
  std::vector<Node*> nodes = nodesBefore(ends, network.graph());
  const auto isRandom = [](const Node* node) { return node->op().has(kRandom); };
  for (const Node* node : nodes) {
    if (isRandom(node)) draws_.push_back(node->result());
  }
  std::erase_if(nodes, isRandom);
  if (!draws_.empty()) drawer_ = std::make_unique<Runner>(network.model(), draws_);

  const size_t length = divideRoundingUp(nodes.size(), segments);
  segments_ = cutIntoSegments(nodes, ends, [length](std::span<Node* const> some) { return some.size() >= length; });
  for (const Segment& segment : segments_) {
    for (const Node* node : segment.nodes) segmentIndices_[node] = runners_.size();
    runners_.push_back(std::make_unique<Runner>(segment.copy().model));
  }
}

void Prober::addSample(const Feeds& feeds) {
  Trace& trace = traces_.emplace_back(traceOfInputs(network_.graph(), feeds));
  if (drawer_) {
    const std::span<const TensorView> drawn = drawer_->run(feeds).last(draws_.size());
    for (size_t i = 0; i < drawn.size(); ++i) trace.emplace(draws_[i], copyOf(drawn[i]));
  }
  for (size_t i = 0; i < segments_.size(); ++i) segments_[i].run(*runners_[i], trace);
}

size_t Prober::segmentOf(const Change& change) const {
  size_t first = segments_.size();
  for (const Edit& edit : change) {
    if (segmentIndices_.contains(edit.place)) first = std::min(first, segmentIndices_.at(edit.place));
  }
  return first;
}

Prober::Runners Prober::runnersFor(const Change& change) const {
  std::map<size_t, ModelCopy> copies;
  for (const Edit& edit : change) {
    const auto found = segmentIndices_.find(edit.place);
    if (found == segmentIndices_.end()) continue;
    if (!copies.contains(found->second)) copies.emplace(found->second, segments_[found->second].copy());
    edit.apply(copies.at(found->second));
  }
  Runners runners;
  for (const auto& [index, copy] : copies) runners.try_emplace(index, copy.model);
  return runners;
}

void Prober::run(size_t first, size_t end, Runners& edited, Trace& trace) {
  for (size_t i = first; i < end; ++i) segments_[i].run(edited.contains(i) ? edited.at(i) : *runners_[i], trace);
}

Noise Prober::probe(const Change& change) {
  Runners edited = runnersFor(change);
  if (edited.empty()) return {};
  return noiseOf([&](size_t sample) {
    Trace trace = traces_[sample];
    run(segmentOf(change), segments_.size(), edited, trace);
    return trace;
  });
}

Values Prober::valuesAcross(size_t cut) const {
  std::unordered_set<const Value*> wanted(outputs_.begin(), outputs_.end());
  wanted.insert(network_.heads().begin(), network_.heads().end());
  for (const Segment& later : std::span(segments_).subspan(cut))
    wanted.insert(later.inputs.begin(), later.inputs.end());
  Values values;
  for (const Segment& earlier : std::span(segments_).first(cut)) {
    std::ranges::copy_if(earlier.outputs, std::back_inserter(values), [&](const Value* value) {
      return wanted.contains(value) && value->dtype() == DType::Float32;
    });
  }
  return values;
}

std::vector<Noise> Prober::probeTogether(std::span<const Change> changes) {
  size_t cut = 0;
  for (const Change& change : changes) {
    for (const Edit& edit : change) cut = std::max(cut, std::min(segmentOf({edit}) + 2, segments_.size()));
  }
  const Values crossing = valuesAcross(cut);
  std::vector<Trace> sums = traces_;
  std::vector<double> sizes(changes.size());
  for (size_t i = 0; i < changes.size(); ++i) {
    Runners edited = runnersFor(changes[i]);
    for (size_t sample = 0; sample < traces_.size(); ++sample) {
      Trace trace = traces_[sample];
      run(segmentOf(changes[i]), cut, edited, trace);
      for (const Value* value : crossing) {
        sizes[i] += addError(traces_[sample].at(value), trace.at(value), sums[sample].at(value));
      }
    }
  }

  Runners unedited;
  const Noise whole = noiseOf([&](size_t sample) {
    run(cut, segments_.size(), unedited, sums[sample]);
    return sums[sample];
  });
  const double total = std::accumulate(sizes.begin(), sizes.end(), DBL_MIN);
  std::vector<Noise> noises;
  for (const double size : sizes) noises.push_back({whole.atHeads * size / total, whole.atOutputs * size / total});
  return noises;
}

Noise Prober::noiseOf(const std::function<Trace(size_t sample)>& disturbed) const {
  const Value* logits = network_.logits();
  DivergenceMeter atLogits;
  std::vector<DifferenceMeter> atHeads(network_.heads().size());
  std::vector<DifferenceMeter> atOutputs(outputs_.size());
  for (size_t sample = 0; sample < traces_.size(); ++sample) {
    const Trace& exact = traces_[sample];
    const Trace trace = disturbed(sample);
    const auto measure = [&](const Values& values, std::vector<DifferenceMeter>& meters) {
      for (size_t i = 0; i < values.size(); ++i) meters[i].add(exact.at(values[i]).view(), trace.at(values[i]).view());
    };
    if (logits != nullptr) {
      atLogits.add(exact.at(logits).view(), trace.at(logits).view());
    } else {
      measure(network_.heads(), atHeads);
      measure(outputs_, atOutputs);
    }
  }
  if (logits != nullptr) return {std::min(atLogits.divergence(), kMostDivergence)};
  Noise noise{meanNoiseRatio(atHeads)};
  for (const DifferenceMeter& meter : atOutputs) noise.atOutputs = std::max(noise.atOutputs, meter.noiseRatio());
  return noise;
}

}  // namespace netfold::quant
