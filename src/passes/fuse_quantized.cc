// Turns float operators between Dequantize and Quantize into int8 operators.
//
// An operator decodes its operands and rounds its result into its encoding (ops/apply.h). So dropping a Dequantize
// before it, or making a Quantize after it its encoding, changes no number: it only lets the runtime choose an integer
// kernel. The other rules are exact too. Copying elements commutes with decoding them, clamping commutes with rounding,
// and int8 with a zero point 128 lower holds the very values of uint8.

#include <algorithm>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ir/encodings.h"
#include "ops/convert.h"
#include "ops/shaping.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold {
namespace {

bool isConversion(const Node& node) { return node.isAnyOf(ops::Quantize, ops::Dequantize); }

/// Whether the node cares only for the numbers that its operands stand for.
bool decodes(const Node* node) {
  return node != nullptr && (isConversion(*node) || !(node->op().has(kSeesStorage) || node->op().has(kControlFlow)));
}

bool isPerTensorBytes(const ElementType& type) { return hasOneScale(type) && bitsOf(type.storage()) == 8; }

/// Identity and Dropout do not count, as they would hand on the very type of their operand.
bool isMovement(const Node& node) { return copiesFirstOperand(node) && decodes(&node); }

Value* beforeDequantize(Value* value) {
  const Node* dequantize = value->producer(ops::Dequantize);
  return dequantize != nullptr && !dequantize->encoding() ? dequantize->operand(0) : value;
}

/// The node's operands without their Dequantize, if an integer kernel can take those.
std::optional<Values> integerOperandsOf(const Node& node) {
  const size_t count = int8OperandCount(node);
  Values operands = node.operands();
  for (size_t i = 0; i < count; ++i) {
    const ElementType& type = (operands[i] = beforeDequantize(operands[i]))->type().element;
    if (operands[i]->constant() != nullptr ? !type.isQuantized() : !isPerTensorBytes(type)) return std::nullopt;
  }
  return count > 0 ? std::optional(operands) : std::nullopt;
}

auto asSigned(const auto& typeOrTensor) { return withSignOf(DType::Int8, typeOrTensor); }

bool isUnsigned(const Value* value) { return value->dtype() == DType::UInt8 && value->type().element.isQuantized(); }

/// The float node whose result only `reader` reads, or null.
const Node* unroundedSourceOf(const Node& reader) {
  const Node* source = reader.operand(0)->producer();
  const bool isSole = source != nullptr && source->resultCount() == 1 && reader.operand(0)->onlyUser() != nullptr;
  return isSole && !source->encoding() && source->result()->dtype() == DType::Float32 ? source : nullptr;
}

/// Gives the node these operands in place of its own.
Verdict reading(Node* node, Values operands) {
  if (operands == node->operands()) return noMatch();
  return {[node, operands = std::move(operands)](Rewriter& rewriter) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] != node->operand(i)) rewriter.redirect({node, i}, operands[i]);
    }
    return Values{};
  }};
}

/// Replaces `root` by an integer operator that rounds as it does, and stands for the `absorbed` nodes too.
Verdict replaceByInteger(Node* root, std::vector<const Node*> absorbed, Op op, Values operands) {
  return replaceBy(
      [root, absorbed = std::move(absorbed), op = std::move(op), operands = std::move(operands)](Rewriter& rewriter) {
        rewriter.startAt(root, absorbed);
        return rewriter.add(op, operands, root->encoding());
      });
}

/// Replaces `root` by an integer `clamped` that does the clamp too.
Verdict absorbClamp(Node* root, const Node& clamped, const Node& clamp) {
  const std::optional<Values> operands = integerOperandsOf(clamped);
  if (!operands || !(clamped.has(kFusesClamp) || impliesClamp(*root->encoding(), clampOf(clamp)))) return noMatch();
  const ops::Clamp both = clampOf(clamped).then(clampOf(clamp));
  const Op op = clamped.has(kFusesClamp) ? passes::withClamp(clamped.op(), both) : clamped.op();
  return replaceByInteger(root, {&clamped, &clamp}, op, *operands);
}

Verdict quantizedConstant(const Match& match) {
  Node* node = match.root();
  if (node->is(ops::Quantize) && node->operand(0)->constant() != nullptr) {
    const Tensor& constant = *node->operand(0)->constant();
    return replaceBy(std::vector{fromFloats(*node->encoding(), constant.shape(), toFloats(constant))});
  }
  if (!decodes(node) || node->is(ops::Dequantize)) return noMatch();
  Values operands = node->operands();
  for (Value*& operand : operands) {
    if (beforeDequantize(operand)->constant() != nullptr) operand = beforeDequantize(operand);
  }
  return reading(node, std::move(operands));
}

Verdict needlessConversion(const Match& match) {
  Node* node = match.root();
  if (node->isAnyOf(ops::Quantize, ops::ShapeOf, ops::Size)) {
    Value* source = beforeDequantize(node->operand(0));
    if (node->is(ops::Quantize) && source->type().element == *node->encoding()) return replaceBy(source);
    if (source != node->operand(0)) return reading(node, {source});
  }
  if (!decodes(node)) return noMatch();
  Values operands = node->operands();
  for (Value*& operand : operands) {
    const Node* quantize = operand->producer(ops::Quantize);
    if (quantize == nullptr || !isUnsigned(operand)) continue;
    if (quantize->operand(0)->type().element == asSigned(*quantize->encoding())) operand = quantize->operand(0);
  }
  return reading(node, std::move(operands));
}

Verdict integerMovement(const Match& match) {
  const Node* node = match.root();
  if (!isMovement(*node) || node->encoding()) return noMatch();
  Values operands = node->operands();
  operands[0] = beforeDequantize(operands[0]);
  if (operands[0] == node->operand(0) || !isPerTensorBytes(operands[0]->type().element)) return noMatch();
  return {[node, operands](Rewriter& rewriter) {
    Values results = rewriter.addNode(node->op(), operands, operands[0]->type().element)->results();
    for (Value*& result : results) result = rewriter.add(ops::Dequantize(), {result});
    return results;
  }};
}

Verdict integerOperator(const Match& match) {
  Node* quantize = match.root();
  const Node* last = unroundedSourceOf(*quantize);
  if (last == nullptr || !isPerTensorBytes(*quantize->encoding())) return noMatch();
  if (const std::optional<Values> operands = integerOperandsOf(*last)) {
    return replaceByInteger(quantize, {last}, last->op(), *operands);
  }
  const Node* clamped = last->has(kClamps) ? unroundedSourceOf(*last) : nullptr;
  return clamped != nullptr ? absorbClamp(quantize, *clamped, *last) : noMatch();
}

Verdict earlyQuantize(const Match& match) {
  const Encoding& encoding = match.root()->encoding();
  if (!isPerTensorBytes(*encoding)) return noMatch();
  const Node* mover = unroundedSourceOf(*match.root());
  const Node* source = mover;
  while (source != nullptr && isMovement(*source)) source = unroundedSourceOf(*source);
  if (source == nullptr || source == mover || !integerOperandsOf(*source)) return noMatch();
  return replaceBy([mover, encoding](Rewriter& rewriter) {
    Values operands = mover->operands();
    operands[0] = rewriter.add(ops::Quantize(), {operands[0]}, encoding);
    rewriter.setSources(mover->sources);
    return rewriter.add(mover->op(), operands, encoding);
  });
}

/// An integer kernel can also give floats, so it needs no Quantize after it.
Verdict integerOperand(const Match& match) {
  const Node& node = *match.root();
  const std::optional<Values> operands = node.has(kWeighted) ? integerOperandsOf(node) : std::nullopt;
  return operands && *operands != node.operands() ? replaceBy(node.op(), *operands, node.encoding()) : noMatch();
}

Verdict integerClamp(const Match& match) {
  Node* clamp = match.root();
  Value* operand = clamp->operand(0);
  if (clamp->encoding() != operand->type().element || !isPerTensorBytes(*clamp->encoding())) return noMatch();
  Node* clamped = operand->onlyUser() != nullptr ? operand->producer() : nullptr;
  if (!impliesClamp(*clamp->encoding(), clampOf(*clamp))) {
    return clamped != nullptr ? absorbClamp(clamp, *clamped, *clamp) : noMatch();
  }
  return replaceBy([=](Rewriter&) {
    if (clamped != nullptr) clamped->sources.merge(clamp->sources);
    return operand;
  });
}

Verdict signedOperands(Node* node) {
  const bool computes = node->encoding() && int8OperandCount(*node) > 0;
  const auto isToConvert = [computes](const Value* operand) {
    return isUnsigned(operand) && (operand->constant() != nullptr || computes);
  };
  if (std::none_of(node->operands().begin(), node->operands().end(), isToConvert)) return noMatch();
  return {[=](Rewriter& rewriter) {
    for (size_t i = 0; i < node->operands().size(); ++i) {
      Value* operand = node->operand(i);
      if (!isToConvert(operand)) continue;
      rewriter.redirect({node, i}, operand->constant() != nullptr
                                       ? rewriter.constant(asSigned(*operand->constant()))
                                       : rewriter.add(ops::Quantize(), {operand}, asSigned(operand->type().element)));
    }
    return Values{};
  }};
}

Verdict signedResults(Node* node) {
  if (!node->encoding() || asSigned(*node->encoding()) == *node->encoding()) return noMatch();
  const bool movesUnsigned = isMovement(*node) && isUnsigned(node->operand(0));
  const std::span<const Use> uses = node->result()->uses();
  const bool isSeen = std::any_of(uses.begin(), uses.end(), [](const Use& use) { return !decodes(use.user); });
  if (movesUnsigned || (node->is(ops::Quantize) && isSeen)) return noMatch();
  return {[node](Rewriter& rewriter) {
    Values results = rewriter.addNode(node->op(), node->operands(), asSigned(*node->encoding()))->results();
    if (!node->is(ops::Quantize)) {
      for (Value*& result : results) {
        // TopK's indices have no encoding.
        if (result->type().element.isQuantized()) result = rewriter.add(ops::Quantize(), {result}, node->encoding());
      }
    }
    // A rule's values must keep their types, but the readers of this one take either sign.
    rewriter.replace(node, results);
    return Values{};
  }};
}

/// Conversions stay where the model's inputs, outputs or plain integers meet uint8.
Verdict signedBytes(const Match& match) {
  Node* node = match.root();
  if (!decodes(node) || node->is(ops::Dequantize)) return noMatch();
  Verdict verdict = signedOperands(node);
  return verdict.replacement ? verdict : signedResults(node);
}

}  // namespace

Pass fuseQuantizedPass() {
  constexpr const char* kAnyNode = "_(%x, ...) {...}";
  constexpr const char* kQuantize = "Quantize(%x) {...}";
  std::vector<Rule> rules{
      {"quantized-constant", "now reads a constant that is stored quantized", kAnyNode, quantizedConstant},
      {"needless-conversion", "removed a conversion that changes nothing", kAnyNode, needlessConversion},
      {"integer-movement", "moved the stored bytes, and dequantized afterwards", kAnyNode, integerMovement},
      {"integer-operator", "made an operator between Dequantize and Quantize an integer one", kQuantize,
       integerOperator},
      {"early-quantize", "quantized first, and moved the stored bytes", kQuantize, earlyQuantize},
      {"integer-operand", "let an operator with quantized weights read its operand as stored", kAnyNode,
       integerOperand},
      {"integer-clamp", "left a clamp to the integer operator before it", "clamp(%x) {...}", integerClamp},
      {"signed-bytes", "turned uint8 into int8", kAnyNode, signedBytes},
  };
  for (Rule& rule : rules) rule.encodings = Encodings::Checked;
  Pass pass = rulePass("fuse-quantized",
                       "Turns operators between Dequantize and Quantize into int8 ones, which pass int8 to each other.",
                       {}, std::move(rules));
  pass.late = true;
  return pass;
}

}  // namespace netfold
