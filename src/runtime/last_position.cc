#include "runtime/last_position.h"

#include <algorithm>

#include "base/error.h"
#include "ops/control_flow.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/matrix.h"

namespace netfold::runtime {
namespace {

using format::ValueId;

ValueId firstResultOf(const format::Graph& graph, size_t node) {
  size_t id = graph.inputs.size() + graph.constants.size();
  for (const format::Node& earlier : std::span(graph.nodes).first(node)) id += earlier.resultNames.size();
  return static_cast<ValueId>(id);
}

/// Calls `visit` on each place that names a value.
void forEachUse(format::Graph& graph, auto visit) {
  for (format::Node& node : graph.nodes) std::ranges::for_each(node.operands, visit);
  std::ranges::for_each(graph.outputs, visit);
}

/// The index of the node that gives a value, if one place alone uses that.
std::optional<size_t> producerOfUnshared(format::Graph& graph, ValueId value) {
  size_t uses = 0;
  forEachUse(graph, [&](ValueId id) { uses += id == value ? 1 : 0; });
  size_t end = firstResultOf(graph, 0);
  for (size_t index = 0; uses == 1 && end <= value && index < graph.nodes.size(); ++index) {
    end += graph.nodes[index].resultNames.size();
    if (value < end) return index;
  }
  return std::nullopt;
}

/// Whether each row of the node's result follows from that row of its first operand alone.
bool worksByRows(const format::Graph& graph, const format::Node& node) {
  if (node.op.is(ops::Linear) || node.op.is(ops::Cast)) return true;
  const auto isList = [&](ValueId id) {
    const size_t index = id - graph.inputs.size();
    return id >= graph.inputs.size() && index < graph.constants.size() &&
           graph.constants[index].tensor.shape().rank() < 2;
  };
  return node.op.has(kElementwise) && !node.op.has(kSeesStorage) &&
         std::all_of(node.operands.begin() + 1, node.operands.end(), isList);
}

void makeRoomFor(format::Graph& graph, ValueId added) {
  forEachUse(graph, [&](ValueId& id) { id += id >= added ? 1 : 0; });
}

void keepLastPosition(format::Graph& graph, size_t output, const ElementType& type) {
  // The earliest of the nodes that can do with one position, or else the graph's end.
  size_t reader = graph.nodes.size();
  const auto use = [&](size_t index) -> ValueId& {
    return index < graph.nodes.size() ? graph.nodes[index].operands[0] : graph.outputs[output];
  };
  Encoding encoding = type.isEncoded() ? Encoding(type) : std::nullopt;
  while (const std::optional<size_t> producer = producerOfUnshared(graph, use(reader))) {
    format::Node& node = graph.nodes[*producer];
    if (node.op.is(ops::If) && reader == graph.nodes.size()) {
      const size_t result = use(reader) - firstResultOf(graph, *producer);
      for (format::Graph& branch : node.regions) keepLastPosition(branch, result, type);
      return;
    }
    if (!worksByRows(graph, node)) break;
    reader = *producer;
    encoding.reset();
  }

  const ValueId last = firstResultOf(graph, 0);
  makeRoomFor(graph, last);
  graph.constants.push_back({.tensor = Tensor::list<int64_t>({-1})});
  const ValueId picked = firstResultOf(graph, reader);
  makeRoomFor(graph, picked);
  format::Node gather{ops::Gather({-2}), {std::exchange(use(reader), picked), last}, {""}, encoding};
  graph.nodes.insert(graph.nodes.begin() + static_cast<ptrdiff_t>(reader), std::move(gather));
}

}  // namespace

void keepLastPosition(format::Method& method) {
  auto logits = std::ranges::find(method.outputs, "logits", &format::Output::name);
  if (logits == method.outputs.end()) logits = method.outputs.begin();
  if (logits == method.outputs.end() || (logits->type.dims && !logits->type.hasRank(3))) {
    fail(ErrorCode::InvalidArgument, "the model gives no logits of the shape [batch, positions, classes]");
  }
  if (logits->type.dims) (*logits->type.dims)[1] = 1;
  keepLastPosition(method.graph, static_cast<size_t>(logits - method.outputs.begin()), logits->type.element);
}

}  // namespace netfold::runtime
