#include "onnx/export/operators.h"

#include <algorithm>

#include "base/error.h"
#include "ir/encodings.h"
#include "ir/op_facts.h"
#include "onnx/export/blocks.h"
#include "onnx/export/channels_first.h"
#include "ops/control_flow.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/shaping.h"

namespace netfold::onnx::out {
namespace {

/// An operator that is the same in ONNX has ONNX's names for its attributes too, but for these.
const std::unordered_map<std::string_view, std::string_view> kAttributeNames = {
    {"allow_zero", "allowzero"},
    {"keep_dims", "keepdims"},
    {"select_last", "select_last_index"},
    {"empty_means_none", "noop_with_empty_axes"},
};

Spelling specialSpelling(const OpDef& def) {
  for (const auto operators : {spatialOperators(), poolingOperators(), resizingOperators(), composedOperators(),
                               attentionOperators(), rareOperators()}) {
    for (const SpecialOperator& special : operators) {
      if (special.def == &def) return special.spell;
    }
  }
  return nullptr;
}

/// The axes of size 1 that `longer` has beyond those of `shorter`, if the two differ in nothing else.
std::optional<Ints> addedAxes(const Dims& shorter, const Dims& longer) {
  Ints axes;
  for (size_t axis = 0; axis < longer.size(); ++axis) {
    const size_t next = axis - axes.size();
    if (next < shorter.size() && shorter[next] == longer[axis]) continue;
    if (longer[axis] != 1) return std::nullopt;
    axes.push_back(static_cast<int64_t>(axis));
  }
  return !axes.empty() && shorter.size() + axes.size() == longer.size() ? std::optional(axes) : std::nullopt;
}

/// ONNX cannot infer a -1 beside a copied size of zero. So a Reshape that only adds or drops axes of size 1 is written
/// as an Unsqueeze or a Squeeze.
std::optional<std::string> spellChangeOfRank(const Node& node, GraphWriter& writer, const std::string& input) {
  const std::optional<Dims>& from = node.operand(0)->type().dims;
  const std::optional<Dims>& to = node.result()->type().dims;
  if (!node.is(ops::Reshape) || !from || !to || node.result()->type().staticShape()) return std::nullopt;
  const bool grows = to->size() > from->size();
  const std::optional<Ints> axes = grows ? addedAxes(*from, *to) : addedAxes(*to, *from);
  if (!axes) return std::nullopt;
  return writer.add(grows ? "Unsqueeze" : "Squeeze", {input, writer.ints(*axes)});
}

Names spellAlike(const Node& node, GraphWriter& writer, Names inputs) {
  if (const std::optional<std::string> result = spellChangeOfRank(node, writer, inputs[0])) return {*result};
  Attributes attributes;
  ops::Clamp clamp;
  for (const auto& [name, value] : node.op().allAttributes()) {
    if (name == "min" || name == "max") {
      (name == "min" ? clamp.min : clamp.max) = std::get<float>(value);
    } else {
      const auto renamed = kAttributeNames.find(name);
      attributes.push_back({renamed == kAttributeNames.end() ? name : std::string(renamed->second), value});
    }
  }
  return {writer.clamp(writer.add(node.op().name(), std::move(inputs), attributes), clamp, *node.result())};
}

/// Whether the node can work on its stored integers or halves, which needs no conversions around it.
bool movesStoredData(const Node& node) {
  const ElementType& type = node.result()->type().element;
  if (!node.has(kMovesData) || !encodingAfterMove(type) || type.storage() == DType::Int4) return false;
  const size_t dataCount = dataOperandCount(node.op(), node.operands().size());
  return std::all_of(node.operands().begin(), node.operands().begin() + static_cast<ptrdiff_t>(dataCount),
                     [&](const Value* operand) { return operand->type().element == type; });
}

Names storedOperands(const Node& node, GraphWriter& writer) {
  Names names;
  for (const Value* operand : node.operands()) names.push_back(writer.stored(operand));
  return names;
}

/// The first `parameters` inputs are the ONNX graph's own. The rest are captures, which ONNX reads from outside.
std::shared_ptr<GraphMessage> writeRegion(const Graph& region, const char* name, ModelState& state, size_t parameters,
                                          const Names& operands) {
  GraphWriter writer(state, name);
  const Values inputs = region.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i < parameters) {
      writer.addInput(*inputs[i]);
    } else {
      writer.bind(*inputs[i], operands[operands.size() - inputs.size() + i]);
    }
  }
  writeNodes(region, writer);
  return std::make_shared<GraphMessage>(writer.finish(region.outputs()));
}

Names spellControlFlow(const Node& node, GraphWriter& writer) {
  Names operands = storedOperands(node, writer);
  const bool isIf = node.is(ops::If);
  const size_t parameters = isIf ? 0 : 2 + static_cast<size_t>(node.attrs(ops::Loop).carried);
  decltype(NodeMessage::graphs) graphs;
  for (const auto& region : node.regions()) {
    const char* name = !isIf ? "body" : graphs.empty() ? "then_branch" : "else_branch";
    graphs.emplace_back(name, writeRegion(*region, name, writer.state(), parameters, operands));
  }
  operands.resize(isIf ? 1 : parameters);
  NodeMessage& message = writer.addNode(node.op().name(), operands, {}, node.resultCount());
  message.graphs = std::move(graphs);
  return message.outputs;
}

bool keepsStoredData(const OpDef& def) {
  return &def == &ops::Identity || &def == &ops::Dropout || &def == &ops::Reinterpret;
}

std::string spellCast(const Node& node, GraphWriter& writer) {
  const auto inFile = [&](DType dtype) { return dtype == DType::Float32 ? writer.state().floatType : dtype; };
  const DType to = inFile(node.result()->dtype());
  std::string operand = writer.stored(node.operand(0));
  if (to == inFile(node.operand(0)->dtype())) return operand;
  return writer.cast(operand, to);
}

/// For the nodes that work on values as they are stored.
std::optional<Names> spellOnStorage(const Node& node, GraphWriter& writer) {
  if (node.has(kControlFlow)) return spellControlFlow(node, writer);
  if (node.is(ops::Cast)) return Names{spellCast(node, writer)};
  const bool isSameType = node.operand(0)->type().element == node.result()->type().element;
  if (keepsStoredData(node.op().def()) || (isPinnedTranspose(node) && isSameType)) return storedOperands(node, writer);
  if (!node.has(kSameInOnnx)) return std::nullopt;
  if (node.isAnyOf(ops::ShapeOf, ops::Size) || movesStoredData(node))
    return spellAlike(node, writer, storedOperands(node, writer));
  return std::nullopt;
}

Names spellOnReals(const Node& node, GraphWriter& writer) {
  if (isPinnedTranspose(node)) return writer.reals(node.operands());
  if (const std::optional<std::string> result = spellOnBlocks(node, writer)) return {*result};
  if (const Spelling spell = specialSpelling(node.op().def())) return spell(node, writer);
  if (!node.has(kSameInOnnx)) failUnexportable("this operator");
  return spellAlike(node, writer, writer.reals(node.operands()));
}

void writeNode(const Node& node, GraphWriter& writer) {
  writer.startNode(node);
  if (const std::optional<Names> stored = spellOnStorage(node, writer)) {
    for (size_t i = 0; i < node.resultCount(); ++i) writer.bind(*node.result(i), (*stored)[i]);
    return;
  }
  const Names reals = spellOnReals(node, writer);
  for (size_t i = 0; i < node.resultCount(); ++i) writer.bindReal(*node.result(i), reals[i]);
}

}  // namespace

void writeNodes(const Graph& graph, GraphWriter& writer) {
  for (const Node* node : graph.nodes()) {
    try {
      if (node->resultCount() > 0) writeNode(*node, writer);
    } catch (const Error& error) {
      throw error.at(node->op().name(), node->sources.first());
    }
  }
}

bool hasSpelling(const OpDef& def) {
  return (def.traits & kControlFlow) != 0 || &def == &ops::Cast || keepsStoredData(def) ||
         (factsOf(def).flags & kSameInOnnx) != 0 || specialSpelling(def) != nullptr;
}

void failUnexportable(std::string_view what) {
  fail(ErrorCode::UnsupportedFeature, "ONNX has no form of ", what, "; save the model as .nfm");
}

}  // namespace netfold::onnx::out
