#include "quant/search/prober.h"

#include "base/checked.h"
#include "measure/difference.h"

namespace netfold::quant {
namespace {

constexpr size_t kSegments = 12;

void addOnce(Values& values, Value* value) {
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
}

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
  // A value that crosses a cut becomes an input, and what is known of its sizes and elements is lost.
  // So cut only before a layer, whose results can be inferred without that.
  for (Node* node : nodes) {
    const Layer* layer = network.layerOf(node);
    const bool canCut = layer != nullptr && layer->kind == Layer::Kind::Weighted;
    if (segments_.empty() || (segments_.back().nodes.size() >= length && canCut)) segments_.emplace_back();
    segments_.back().nodes.push_back(node);
    segmentIndices_[node] = segments_.size() - 1;
  }
  findBoundaries();
  for (Segment& segment : segments_) segment.runner = std::make_unique<Runner>(segment.copy().model);
}

void Prober::findBoundaries() {
  const auto publish = [&](Value* value) {
    const auto writer = segmentIndices_.find(value->producer());
    if (writer != segmentIndices_.end()) addOnce(segments_[writer->second].outputs, value);
  };
  for (size_t index = 0; index < segments_.size(); ++index) {
    for (const Node* node : segments_[index].nodes) {
      for (Value* operand : node->operands()) {
        const auto writer = segmentIndices_.find(operand->producer());
        const bool isLocal = writer != segmentIndices_.end() && writer->second == index;
        if (isLocal || operand->constant() != nullptr) continue;
        addOnce(segments_[index].inputs, operand);
        publish(operand);
      }
    }
  }
  for (Value* head : network_.heads()) publish(head);
  for (Value* output : outputs_) publish(output);
}

ModelCopy Prober::Segment::copy() const {
  ModelCopy excerpt(nodes, inputs);
  excerpt.tap(outputs);
  return excerpt;
}

void Prober::Segment::run(Runner& with, Trace& trace) const {
  Feeds feeds;
  for (size_t i = 0; i < inputs.size(); ++i) feeds.emplace(concat(i), trace.at(inputs[i]));
  // Random operators within a region are not in the trace. They must draw the same each time, or it counts as noise.
  const std::vector<Tensor> results = with.answer(feeds);
  for (size_t i = 0; i < outputs.size(); ++i) trace.insert_or_assign(outputs[i], results[i]);
}

void Prober::addSample(const Feeds& feeds) {
  Trace& trace = traces_.emplace_back();
  for (const Value* input : network_.graph().inputs()) {
    const auto fed = feeds.find(input->name);
    trace.emplace(input, fed != feeds.end() ? fed->second : input->defaultValue.value());
  }
  if (drawer_) {
    const std::span<const TensorView> drawn = drawer_->run(feeds).last(draws_.size());
    for (size_t i = 0; i < drawn.size(); ++i) trace.emplace(draws_[i], copyOf(drawn[i]));
  }
  for (const Segment& segment : segments_) segment.run(*segment.runner, trace);
}

Noise Prober::probe(const Node* place, const std::function<void(ModelCopy&)>& edit) {
  const auto found = segmentIndices_.find(place);
  if (found == segmentIndices_.end()) return {};
  const Segment& edited = segments_[found->second];
  ModelCopy copy = edited.copy();
  edit(copy);
  Runner runner(copy.model);

  std::vector<DifferenceMeter> atHeads(network_.heads().size());
  std::vector<DifferenceMeter> atOutputs(outputs_.size());
  for (const Trace& exact : traces_) {
    Trace trace = exact;
    edited.run(runner, trace);
    for (const Segment& later : std::span(segments_).subspan(found->second + 1)) later.run(*later.runner, trace);
    const auto measure = [&](const Values& values, std::vector<DifferenceMeter>& meters) {
      for (size_t i = 0; i < values.size(); ++i) meters[i].add(exact.at(values[i]).view(), trace.at(values[i]).view());
    };
    measure(network_.heads(), atHeads);
    measure(outputs_, atOutputs);
  }
  Noise noise{meanNoiseRatio(atHeads)};
  for (const DifferenceMeter& meter : atOutputs) noise.atOutputs = std::max(noise.atOutputs, meter.noiseRatio());
  return noise;
}

}  // namespace netfold::quant
