#include "measure/segments.h"

#include <algorithm>

#include "base/text.h"
#include "ir/op_facts.h"

namespace netfold {
namespace {

void addOnce(Values& values, Value* value) {
  if (std::ranges::find(values, value) == values.end()) values.push_back(value);
}

}  // namespace

Trace traceOfInputs(const Graph& graph, const Feeds& feeds) {
  Trace trace;
  for (const Value* input : graph.inputs()) {
    const auto fed = feeds.find(input->name);
    trace.emplace(input, fed != feeds.end() ? fed->second : input->defaultValue.value());
  }
  return trace;
}

ModelCopy Segment::copy() const {
  ModelCopy excerpt(nodes, inputs);
  excerpt.tap(outputs);
  return excerpt;
}

void Segment::run(Runner& with, Trace& trace) const {
  Feeds feeds;
  for (size_t i = 0; i < inputs.size(); ++i) feeds.emplace(concat(i), trace.at(inputs[i]));
  // Random operators must draw the same each time, or that would pass for noise.
  const std::vector<Tensor> results = with.answer(feeds);
  for (size_t i = 0; i < outputs.size(); ++i) trace.insert_or_assign(outputs[i], results[i]);
}

std::vector<Segment> cutIntoSegments(std::span<Node* const> nodes, const Values& wanted,
                                     const std::function<bool(std::span<Node* const>)>& isFull) {
  std::vector<Segment> segments;
  std::unordered_map<const Node*, size_t> indices;
  const auto publish = [&](Value* value) {
    const auto writer = indices.find(value->producer());
    if (writer != indices.end()) addOnce(segments[writer->second].outputs, value);
  };
  for (Node* node : nodes) {
    const bool canCut = node->has(kWeighted) && node->operand(1)->constant() != nullptr;
    if (segments.empty() || (canCut && isFull(segments.back().nodes))) segments.emplace_back();
    segments.back().nodes.push_back(node);
    indices[node] = segments.size() - 1;
    for (Value* operand : node->operands()) {
      const auto writer = indices.find(operand->producer());
      const bool isLocal = writer != indices.end() && writer->second == segments.size() - 1;
      if (isLocal || operand->constant() != nullptr) continue;
      addOnce(segments.back().inputs, operand);
      publish(operand);
    }
  }
  for (Value* value : wanted) publish(value);
  return segments;
}

}  // namespace netfold
