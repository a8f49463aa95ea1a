#include "quant/search/prober.h"

#include "base/checked.h"
#include "measure/difference.h"
#include "measure/divergence.h"

namespace netfold::quant {
namespace {

constexpr size_t kSegments = 12;
/// More than any damage that leaves the logits finite, yet a number that shares can be taken of.
constexpr double kMostDivergence = 1000;

}  // namespace

Prober::Prober(const Network& network) : network_(network) {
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

  const size_t length = divideRoundingUp(nodes.size(), kSegments);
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

Noise Prober::probe(const Change& change) {
  std::map<size_t, ModelCopy> copies;
  for (const Edit& edit : change) {
    const auto found = segmentIndices_.find(edit.place);
    if (found == segmentIndices_.end()) continue;
    if (!copies.contains(found->second)) copies.emplace(found->second, segments_[found->second].copy());
    edit.apply(copies.at(found->second));
  }
  if (copies.empty()) return {};
  std::map<size_t, Runner> edited;
  for (const auto& [index, copy] : copies) edited.try_emplace(index, copy.model);

  const Value* logits = network_.logits();
  DivergenceMeter atLogits;
  std::vector<DifferenceMeter> atHeads(network_.heads().size());
  std::vector<DifferenceMeter> atOutputs(outputs_.size());
  for (const Trace& exact : traces_) {
    Trace trace = exact;
    for (size_t i = edited.begin()->first; i < segments_.size(); ++i) {
      segments_[i].run(edited.contains(i) ? edited.at(i) : *runners_[i], trace);
    }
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
