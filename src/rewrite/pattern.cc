#include "rewrite/pattern.h"

#include <algorithm>

#include "ir/op_facts.h"
#include "rewrite/pattern_tree.h"
#include "rewrite/scalar_affine.h"

namespace netfold {
namespace {

/// The most nodes that `affine` looks through.
constexpr int kMaxAffineSteps = 4;
/// Alternatives and commutative operators multiply, so a large pattern could search without end.
constexpr size_t kMaxSearchSteps = 1'000'000;

template <class Item, class Wanted>
bool contains(const std::vector<Item>& items, const Wanted& wanted) {
  return std::find(items.begin(), items.end(), wanted) != items.end();
}

/// Rules out most nodes before anything is allocated.
bool mayFit(const Term& term, const Node& node) {
  if (term.kind == Term::Kind::Operation) return term.operators.empty() || contains(term.operators, &node.op().def());
  return std::any_of(term.children.begin(), term.children.end(), [&](auto* child) { return mayFit(*child, node); });
}

}  // namespace

/// A search with backtracking. What is still to be matched is a list of goals on the stack.
class Matcher {
 public:
  Matcher(const PatternTree& tree, const std::function<bool(const Match&)>& accept)
      : tree_(tree), accept_(accept), match_(tree) {}

  bool matchAt(const Node* root) { return solve(*tree_.root, root->result(), nullptr); }

 private:
  struct Goal {
    const Term* term;
    /// Null for an absent operand.
    Value* value;
    const Goal* next;
  };
  struct Visit {
    Node* node;
    /// Null for a step of `affine`.
    const Term* term;
  };

  bool solve(const Goal* goal) { return goal == nullptr ? finish() : solve(*goal->term, goal->value, goal->next); }

  bool solve(const Term& term, Value* value, const Goal* rest) {
    if (++steps_ > kMaxSearchSteps) fail(ErrorCode::LimitExceeded, "a rule's pattern has too many ways to match");
    if (value == nullptr) return term.kind == Term::Kind::Optional && solve(rest);
    switch (term.kind) {
      case Term::Kind::Any:
      case Term::Kind::Optional: return solveChild(term, value, rest);
      case Term::Kind::Constant: return value->constant() != nullptr && solveChild(term, value, rest);
      case Term::Kind::Number:
        return allElements(value, [&](double element) { return element == valueOf(*term.literal); }) && solve(rest);
      case Term::Kind::Literal:
        return value->constant() != nullptr && *value->constant() == *term.literal && solve(rest);
      case Term::Kind::Either:
        return std::any_of(term.children.begin(), term.children.end(),
                           [&](const Term* choice) { return solve(*choice, value, rest); });
      case Term::Kind::Named: return solveNamed(term, value, rest);
      case Term::Kind::Affine: return solveAffine(term, value, rest, kMaxAffineSteps);
      case Term::Kind::Operation: return solveOperation(term, value, rest);
    }
    return false;
  }

  bool solveChild(const Term& term, Value* value, const Goal* rest) {
    return term.children.empty() ? solve(rest) : solve(*term.children[0], value, rest);
  }

  bool solveNamed(const Term& term, Value* value, const Goal* rest) {
    Value*& bound = match_.values_[term.slot];
    if (bound != nullptr) return bound == value && solve(rest);
    bound = value;
    const bool solved = solveChild(term, value, rest);
    bound = nullptr;
    return solved;
  }

  /// Tries the longest chain first.
  bool solveAffine(const Term& term, Value* value, const Goal* rest, int stepsLeft) {
    Node* node = value->producer();
    if (stepsLeft > 0 && node != nullptr && clampOf(*node).isNone()) {
      if (const std::optional<ScalarAffine> affine = scalarAffineOf(*node)) {
        visits_.push_back({node, nullptr});
        if (solveAffine(term, affine->operand, rest, stepsLeft - 1)) return true;
        visits_.pop_back();
      }
    }
    return solveChild(term, value, rest);
  }

  bool solveOperation(const Term& term, const Value* value, const Goal* rest) {
    Node* node = value->producer();
    if (node == nullptr || node->result() != value || !mayFit(term, *node)) return false;
    if (node->operands().size() > term.children.size() && !term.allowsMoreOperands) return false;

    std::vector<Goal> goals(term.children.size());
    for (size_t i = 0; i < goals.size(); ++i) {
      goals[i] = {term.children[i], node->operand(i), i + 1 < goals.size() ? &goals[i + 1] : rest};
    }
    visits_.push_back({node, &term});
    if (solve(goals.empty() ? rest : goals.data())) return true;
    if (node->op().has(kCommutative) && !goals.empty() && node->operand(0) != node->operand(1)) {
      for (size_t i = 0; i < std::min<size_t>(goals.size(), 2); ++i) goals[i].value = node->operand(1 - i);
      if (solve(goals.data())) return true;
    }
    visits_.pop_back();
    return false;
  }

  bool finish() {
    match_.nodes_.clear();
    match_.shared_.clear();
    match_.attributes_.assign(tree_.attributeNames.size(), std::nullopt);
    for (const auto& [node, term] : visits_) {
      if (term != nullptr && !bindAttributes(*term, node->op())) return false;
      if (!contains(match_.nodes_, node)) match_.nodes_.push_back(node);
      if (term != nullptr && term->isShared) match_.shared_.push_back(node);
    }
    const auto holds = [&](const Constraint& constraint) { return constraint(match_); };
    return std::all_of(tree_.constraints.begin(), tree_.constraints.end(), holds) && accept_(match_);
  }

  bool bindAttributes(const Term& term, const Op& op) {
    Attributes expected = term.attributes;
    for (const auto& [name, slot] : term.boundAttributes) {
      for (Attribute& attribute : op.allAttributes()) {
        if (attribute.name != name) continue;
        std::optional<AttributeValue>& bound = match_.attributes_[slot];
        if (bound && !isSameValue(*bound, attribute.value)) return false;
        bound = attribute.value;
        expected.push_back(std::move(attribute));
      }
    }
    if (!term.allowsMoreAttributes) return op == Op(op.def(), expected);
    return term.attributes.empty() || op == op.with(term.attributes);
  }

  const PatternTree& tree_;
  const std::function<bool(const Match&)>& accept_;
  Match match_;
  std::vector<Visit> visits_;
  size_t steps_ = 0;
};

Match::Match(const PatternTree& tree) : tree_(&tree), values_(tree.valueNames.size()) {}

Value* Match::operator[](std::string_view name) const {
  const std::optional<size_t> slot = slotOf(tree_->valueNames, name);
  if (!slot) fail(ErrorCode::Internal, "the pattern has no value ", quote(name));
  return values_[*slot];
}

Node* Match::node(std::string_view name) const {
  const Value* value = (*this)[name];
  return value == nullptr ? nullptr : value->producer();
}

const AttributeValue* Match::attribute(std::string_view name) const {
  const std::optional<size_t> slot = slotOf(tree_->attributeNames, name);
  if (!slot) fail(ErrorCode::Internal, "the pattern has no attribute ", quote(name));
  const std::optional<AttributeValue>& bound = attributes_[*slot];
  return bound ? &*bound : nullptr;
}

bool Match::mayBeShared(const Node* node) const { return contains(shared_, node); }

std::optional<Use> Match::outsideUse(const Node* node) const {
  for (size_t i = 0; i < node->resultCount(); ++i) {
    for (const Use& use : node->result(i)->uses()) {
      if (!contains(nodes_, use.user)) return use;
    }
  }
  return std::nullopt;
}

Pattern::Pattern(const char* text) {
  Lexer lexer(text, ErrorCode::InvalidArgument);
  tree_ = std::make_shared<const PatternTree>(parsePattern(lexer));
  if (!lexer.sees(TokenKind::End)) lexer.failExpecting("the end of the pattern");
}

Pattern::Pattern(Lexer& lexer) : tree_(std::make_shared<const PatternTree>(parsePattern(lexer))) {}

bool Pattern::match(Node* root, const std::function<bool(const Match&)>& accept) const {
  return root->resultCount() > 0 && mayFit(*tree_->root, *root) && Matcher(*tree_, accept).matchAt(root);
}

}  // namespace netfold
