#include "quant/domains.h"

#include <algorithm>
#include <cmath>

#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/reduction.h"
#include "ops/unary.h"
#include "passes/support/facts.h"
#include "quant/network.h"

namespace netfold::quant {
namespace {

/// What rounding must leave of a value.
using Needs = uint8_t;
constexpr Needs kNothing = 0;
constexpr Needs kNotNegative = 1;
constexpr Needs kNotZero = 2;
/// Also asked where it is not known why a value stays within the domain.
constexpr Needs kBoth = kNotNegative | kNotZero;

template <class Holds>
bool isConstantWith(const Value* value, Holds holds) {
  const std::optional<Floats> numbers = constantFloats(value);
  return numbers && std::all_of(numbers->begin(), numbers->end(), holds);
}

bool isPositive(const Value* value) {
  return isConstantWith(value, [](float number) { return number > 0; });
}

bool hasNegatives(const Value* value) {
  return value != nullptr && value->constant() != nullptr && passes::isReal(value) &&
         !isConstantWith(value, [](float number) { return number >= 0; });
}

/// What an operator asks of an operand for its own sake.
Needs domainOf(const Node& node, size_t operand) {
  if (node.is(ops::Sqrt)) return kNotNegative;
  if (node.isAnyOf(ops::Log, ops::Asin, ops::Acos, ops::Acosh, ops::Atanh)) return kBoth;
  if (node.is(ops::Reciprocal) || (operand == 1 && node.isAnyOf(ops::Div, ops::Mod))) return kNotZero;
  if (!node.is(ops::Pow) || operand == 1) return kNothing;
  const Value* exponent = node.operand(1);
  const bool isWhole = isConstantWith(exponent, [](float number) { return number == std::trunc(number); });
  return (isWhole ? kNothing : kNotNegative) | (isPositive(exponent) ? kNothing : kNotZero);
}

/// Whether it stays clear of zero and of its own bounds, whatever it is given.
bool isSelfSufficient(const Node& node) {
  if (node.has(kOpenRange)) return true;
  if (node.is(ops::Max)) return isPositive(node.operand(0)) || isPositive(node.operand(1));
  const ops::Clamp clamp = clampOf(node);
  return clamp.min > 0 || (clamp.min < 0 && std::isfinite(clamp.min) && std::isfinite(clamp.max));
}

bool isNeverNegative(const Node& node) {
  if (node.is(ops::Mul) && node.operand(0) == node.operand(1)) return true;
  if (node.is(ops::Pow) && constantScalar(node.operand(1)) == 2.0F) return true;
  return clampOf(node).min >= 0 || node.has(kNonNegative);
}

/// What its float operands need, if a weightless node's result needs this.
Needs needsBefore(const Node& node, Needs needs) {
  if (isSelfSufficient(node)) return kNothing;
  if (isNeverNegative(node)) return needs & kNotZero;
  const Values& operands = node.operands();
  if (node.is(ops::Add) && std::any_of(operands.begin(), operands.end(), isPositive)) return kNotNegative;
  // One element that rounds to zero does not bring a sum of many there.
  if (node.has(kPools) || node.isAnyOf(ops::ReduceSum, ops::ReduceMean, ops::ReduceMax)) return needs & kNotNegative;
  const bool keepsSigns = node.has(kMovesData) || node.has(kKeepsSigns);
  if (keepsSigns && std::none_of(operands.begin(), operands.end(), hasNegatives)) return needs;
  return keepsSigns || node.op().has(kElementwise) ? kBoth : kNothing;
}

/// Walks against the flow of data, from each operator with a domain to what assures it.
class GuardFinder {
 public:
  explicit GuardFinder(Guards& guards) : guards_(guards) {}

  void visit(const Graph& graph) {
    const std::vector<Node*> nodes = graph.nodes();
    std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* node) { visit(*node); });
  }

 private:
  void visit(const Node& node) {
    for (const auto& region : node.regions()) {
      passOn(node.results(), region->outputs());
      visit(*region);
      passOn(region->inputs(), node.operands());
    }
    for (size_t i = 0; i < node.operands().size(); ++i) guards_.anyDomain |= ask(node.operand(i), domainOf(node, i));

    Needs needs = kNothing;
    for (const Value* result : node.results()) needs |= needs_[result];
    if (needs == kNothing || !node.regions().empty() || (needs == kNotNegative && isNeverNegative(node))) return;
    if (node.has(kWeighted) && node.operand(1)->constant() != nullptr) return visitWeighted(node, needs);
    // A table's rows may be rounded where only their signs count, and a recurrent layer's weights always.
    const bool mayRound = node.has(kRecurrent) || (node.is(ops::Gather) && needs == kNotNegative);
    guards_.byNode[&node] = mayRound ? Guard::FloatArithmetic : Guard::FloatWeights;
    const Needs before = needsBefore(node, needs);
    for (const Value* operand : node.operands()) ask(operand, before);
  }

  void visitWeighted(const Node& layer, Needs needs) {
    Guard& guard = guards_.byNode[&layer] = Guard::FloatResult;
    if (isSelfSufficient(layer)) return;
    if (hasNegatives(layer.operand(1)) || hasNegatives(layer.operand(2))) {
      // Terms of both signs cancel, so any error could tip their sum.
      if ((needs & kNotNegative) != 0 && !isNeverNegative(layer)) guard = Guard::FloatWeights;
      return;
    }
    // Without an offset, a small weight that rounds to zero may have been all that kept the sum above it.
    const bool mayVanish = (needs & kNotZero) != 0 && !isPositive(layer.operand(2));
    guard = mayVanish ? Guard::FloatWeights : Guard::FloatArithmetic;
    ask(layer.operand(0), mayVanish ? needs : kNotNegative);
  }

  /// A region's values and its node's match from the last one back.
  void passOn(const Values& from, const Values& to) {
    for (size_t i = 1; i <= std::min(from.size(), to.size()); ++i)
      ask(to[to.size() - i], needs_[from[from.size() - i]]);
  }

  /// Tells whether rounding could fail the value in that.
  bool ask(const Value* value, Needs needs) {
    if (needs == kNothing || value->constant() != nullptr || !passes::isReal(value)) return false;
    needs_[value] |= needs;
    return true;
  }

  Guards& guards_;
  std::unordered_map<const Value*, Needs> needs_;
};

}  // namespace

void Guards::find(const Graph& graph) { GuardFinder(*this).visit(graph); }

Guard Guards::of(const Node* node) const {
  const auto found = byNode.find(node);
  return found == byNode.end() ? Guard::None : found->second;
}

}  // namespace netfold::quant
