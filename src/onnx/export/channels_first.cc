#include "onnx/export/channels_first.h"

#include "base/error.h"
#include "ir/builder.h"
#include "ir/encodings.h"
#include "ir/op_facts.h"
#include "ir/permutation.h"
#include "ops/movement.h"

namespace netfold::onnx::out {
namespace {

/// A copy has another identity, so it transposes without being a Transpose to any pass.
const OpKind<ops::TransposeAttrs>& pinnedTranspose() {
  static const OpKind<ops::TransposeAttrs> kCopy = ops::Transpose;
  return kCopy;
}

Encoding encodingOf(const Value& value) { return encodingAfterMove(value.type().element); }

/// The Transpose that makes this value out of channels-first halves, or null. It also widens them, so the layout pass
/// would not cancel it.
Node* wideningTranspose(const Value* value, size_t rank) {
  Node* node = value->producer(ops::Transpose);
  const bool widens = node != nullptr && !node->encoding() && node->operand(0)->dtype() == DType::Float16;
  return widens && node->attrs(ops::Transpose).perm == toChannelsLast(rank) ? node : nullptr;
}

void wrap(Graph& graph, Node* node) {
  Value* result = node->result();
  if (!result->type().dims) {
    throw Error(ErrorCode::UnsupportedFeature,
                "cannot be exported to ONNX while its rank is unknown; pin the input shapes")
        .at(node->op().name(), node->sources.first());
  }
  const size_t rank = result->type().dims->size();
  Builder builder(graph);
  builder.insertBefore(node);
  Value* operand = node->operand(0);
  Node* widening = wideningTranspose(operand, rank);
  Value* first = widening != nullptr ? widening->operand(0)
                                     : builder.transpose(operand, toChannelsFirst(rank), encodingOf(*operand));
  graph.redirect({node, 0}, builder.add(pinnedTranspose()({toChannelsLast(rank)}), {first}, encodingOf(*first)));
  if (widening != nullptr && !widening->hasUses()) graph.erase(widening);

  const std::vector<Use> uses(result->uses().begin(), result->uses().end());
  builder.insertBefore(node->next());
  first = builder.add(pinnedTranspose()({toChannelsFirst(rank)}), {result}, encodingOf(*result));
  Value* last = builder.transpose(first, toChannelsLast(rank), encodingOf(*result));
  for (const Use use : uses) graph.redirect(use, last);
}

}  // namespace

void wrapChannelsFirst(Graph& graph) {
  for (Graph* nested : nestedGraphs(graph)) {
    for (Node* node : nested->nodes()) {
      if (node->has(kChannelsLast)) wrap(*nested, node);
    }
  }
}

bool isPinnedTranspose(const Node& node) { return node.is(pinnedTranspose()); }

}  // namespace netfold::onnx::out
