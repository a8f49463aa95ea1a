#include "runtime/fusion.h"

#include <list>

#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "runtime/epilogue.h"
#include "runtime/kernel_table.h"

namespace netfold::runtime {
namespace {

bool canFuse(const Node& node) {
  return node.fitsOperands && node.regions.empty() && node.results.size() == 1 && !node.op.has(kReshapes) &&
         !node.isAlias() && (node.resultType() == DType::Float32 || byteCodingOf(node.resultType()));
}

/// The steps of these apply any epilogue that takes or gives bytes.
bool startsWithFilter(const Group& group) { return group.first().op.is(ops::Conv) || group.first().op.is(ops::Linear); }

class Fuser {
 public:
  Fuser(size_t valueCount, const Engine& engine) : open_(valueCount), engine_(engine) {}

  void add(Node node) {
    const bool fuses = canFuse(node);
    if (fuses && binaryKernelOf(node.op)) absorbDequantize(node);
    const Value* input = fuses ? epilogueInputOf(node) : nullptr;
    const OpenGroup joined = input != nullptr ? joinEpilogue(node, *input)
                                              : joinOrStart(node, fuses ? residualPartFor(node, engine_) : Part::None);
    if (fuses && node.results[0]->uses == 1) open_[node.results[0]->id] = joined;
    joined.group->nodes.push_back(std::move(node));
    // A group runs where its last node stood, when all that any of its nodes reads is there.
    groups_.splice(groups_.end(), groups_, joined.group);
  }

  std::vector<Group> takeGroups() { return {std::move_iterator(groups_.begin()), std::move_iterator(groups_.end())}; }

 private:
  using Part = ResidualPart;

  /// A group that the only user of its result may join.
  struct OpenGroup {
    std::list<Group>::iterator group;
    /// The convolution that would continue it as an inverted residual.
    Part wanted;
  };

  /// The operand whose group can apply the node, or null. Of two it is the later, as that keeps fewer values waiting.
  const Value* epilogueInputOf(const Node& node) const {
    const Value* input = nullptr;
    for (const Value* operand : node.operands) {
      const bool isLater = input == nullptr || operand->id > input->id;
      if (isLater && canJoinEpilogue(node, *operand)) input = operand;
    }
    return input;
  }

  bool canJoinEpilogue(const Node& node, const Value& input) const {
    const std::optional<OpenGroup>& open = open_[input.id];
    const bool isOnFloats = input.type.element == DType::Float32 && node.resultType() == DType::Float32;
    if (!open) return false;
    // The quantizer gives channels their own scales in this way.
    const bool roundsProduct =
        node.op.is(ops::Quantize) && open->group->first().op.is(ops::Mul) && input.type.element == DType::Float32;
    return (isOnFloats || roundsProduct || startsWithFilter(*open->group)) && Epilogue::canApply(node, input);
  }

  /// An epilogue decodes the tensor that it reads, so a Dequantize for that alone needs no step of its own.
  void absorbDequantize(Node& binary) {
    for (size_t i = 0; i < 2; ++i) {
      const std::optional<OpenGroup>& open = open_[binary.operands[i]->id];
      if (!open || open->group->nodes.size() > 1) continue;
      const Node& source = open->group->first();
      const Value& input = *binary.operands[1 - i];
      if (!source.op.is(ops::Dequantize) || source.resultType() != DType::Float32 || !byteCodingOf(source.type(0)) ||
          input.type.element != DType::Float32 || !canJoinEpilogue(binary, input) ||
          !startsWithFilter(*open_[input.id]->group)) {
        continue;
      }
      binary.operands[i] = source.operands[0];
      groups_.erase(open->group);
      return;
    }
  }

  OpenGroup joinEpilogue(Node& node, const Value& input) {
    node.isInEpilogue = true;
    const OpenGroup& open = *open_[input.id];
    Value* tensor = Epilogue::tensorReadBy(node, input);
    if (tensor == nullptr) return open;
    open.group->operands.push_back(tensor);
    // Within an inverted residual there are only single rows, which would not line up with this tensor.
    return {open.group, Part::None};
  }

  /// An inverted residual is a pointwise, a depthwise and a pointwise convolution, of which either end may be missing.
  OpenGroup joinOrStart(const Node& node, Part part) {
    const std::optional<OpenGroup> before = part == Part::None ? std::nullopt : open_[node.operands[0]->id];
    if (before && before->wanted == part)
      return {before->group, part == Part::Depthwise ? Part::Pointwise : Part::None};
    const auto group = groups_.insert(groups_.end(), {.operands = node.operands, .isAlias = node.isAlias()});
    if (part == Part::None) return {group, Part::None};
    return {group, part == Part::Depthwise ? Part::Pointwise : Part::Depthwise};
  }

  std::list<Group> groups_;
  /// By the id of the result.
  std::vector<std::optional<OpenGroup>> open_;
  const Engine& engine_;
};

}  // namespace

std::vector<Group> groupNodes(std::vector<Node> nodes, size_t valueCount, const Engine& engine) {
  Fuser fuser(valueCount, engine);
  for (Node& node : nodes) fuser.add(std::move(node));
  return fuser.takeGroups();
}

}  // namespace netfold::runtime
