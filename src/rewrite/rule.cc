#include "rewrite/rule.h"

#include <unordered_map>

#include "base/error.h"
#include "rewrite/worklist.h"

namespace netfold {
namespace {

/// Rules that make progress need a few changes for each node at most.
size_t changeLimitFor(Graph& graph) { return 1000 + 8 * countNestedNodes(graph); }

std::string encodingProblem(const Node& node) {
  if (node.encoding()) {
    return concat(describe(node), " rounds its result to ", node.encoding()->storage(),
                  ", and this rule is for floats");
  }
  for (const Value* operand : node.operands()) {
    const ElementType& element = operand->type().element;
    if (element.isQuantized() || (element.isEncoded() && operand->constant() == nullptr)) {
      return concat(describe(node), " reads numbers stored as ", element.storage(), ", and this rule is for floats");
    }
  }
  return {};
}

/// Why no rule may apply to this match, whatever its check said. Empty if nothing forbids it.
std::string refusalOf(const Rule& rule, const Match& match) {
  for (auto each = match.nodes().rbegin(); each != match.nodes().rend(); ++each) {
    const Node* node = *each;
    if (node != match.root() && !match.mayBeShared(node)) {
      if (const std::optional<Use> use = match.outsideUse(node)) {
        return concat("the result of ", describe(*node),
                      use->user == nullptr ? " is also an output" : " is also read by " + describe(*use->user));
      }
    }
    if (rule.encodings == Encodings::Checked) continue;
    if (std::string problem = encodingProblem(*node); !problem.empty()) return problem;
  }
  return {};
}

/// One name for each node. With all their sources, the report on a long chain would grow with its square.
Sources namesIn(const Match& match) {
  Sources names;
  for (auto node = match.nodes().rbegin(); node != match.nodes().rend(); ++node) {
    names.merge(Sources((*node)->sources.first()));
  }
  return names;
}

/// The inner nodes that end with the root, the innermost first.
std::vector<const Node*> absorbedBy(const Match& match) {
  std::vector<const Node*> absorbed;
  for (auto node = match.nodes().rbegin(); *node != match.root(); ++node) {
    if (!match.outsideUse(*node)) absorbed.push_back(*node);
  }
  return absorbed;
}

class RuleDriver {
 public:
  RuleDriver(PassContext& context, std::span<const Rule> rules, Graph& graph)
      : context_(context), rules_(rules), graph_(graph), changesLeft_(changeLimitFor(graph)) {}

  void run() {
    rewriteGreedily(graph_, [&](Node* node, Rewriter& rewriter) {
      if (context_.failure() != nullptr) return;
      if (!refusals_.empty()) refusals_.erase(node);
      for (const Rule& rule : rules_) {
        if (tryRule(rule, node, rewriter)) return;
      }
    });
    if (refusals_.empty()) return;
    for (const Node* node : graph_.nodes()) {
      const auto found = refusals_.find(node);
      if (found == refusals_.end()) continue;
      for (Remark& each : found->second) context_.declined(each.rule, std::move(each.message), each.sources);
    }
  }

 private:
  bool tryRule(const Rule& rule, Node* node, Rewriter& rewriter) {
    std::optional<Remark> refusal;
    const bool applied = rule.pattern.match(node, [&](const Match& match) {
      Verdict verdict = rule.check(match);
      if (verdict.replacement) {
        verdict.reason = refusalOf(rule, match);
        if (verdict.reason.empty()) {
          apply(rule, match, verdict, rewriter);
          return true;
        }
      }
      if (!refusal && !verdict.reason.empty()) {
        refusal = {Remark::Kind::Declined, rule.name, std::move(verdict.reason), namesIn(match)};
      }
      return false;
    });
    if (refusal && !applied) refusals_[node].push_back(std::move(*refusal));
    return applied;
  }

  void apply(const Rule& rule, const Match& match, const Verdict& verdict, Rewriter& rewriter) {
    Node* root = match.root();
    if (changesLeft_-- == 0) {
      return context_.giveUp(rule.name,
                             concat("the rule ", quote(rule.name), " never settles: it matches what it has built, or ",
                                    "what another rule makes of that"),
                             Sources(root->sources.first()));
    }
    context_.changed(rule.name, rule.summary, namesIn(match));
    rewriter.startAt(root, absorbedBy(match));
    const Values values = verdict.replacement(rewriter);
    if (values.empty()) return;
    for (size_t i = 0; i < values.size() && i < root->resultCount(); ++i) {
      if (values[i]->type().element == root->result(i)->type().element) continue;
      fail(ErrorCode::Internal, "the rule ", quote(rule.name), " changed the type of ", describe(*root));
    }
    rewriter.replace(root, values);
  }

  PassContext& context_;
  std::span<const Rule> rules_;
  Graph& graph_;
  size_t changesLeft_;
  /// From each node's latest visit.
  std::unordered_map<const Node*, std::vector<Remark>> refusals_;
};

}  // namespace

std::string describe(const Node& node) {
  return node.sources.empty() ? std::string(node.op().name())
                              : concat(node.op().name(), ' ', quote(node.sources.first()));
}

Verdict replaceBy(Value* existing) {
  return {[existing](Rewriter&) { return Values{existing}; }};
}

Verdict replaceBy(std::function<Value*(Rewriter&)> build) {
  return {[build = std::move(build)](Rewriter& rewriter) { return Values{build(rewriter)}; }};
}

Verdict replaceBy(std::vector<Tensor> constants) {
  return {[constants = std::move(constants)](Rewriter& rewriter) {
    Values values;
    for (const Tensor& tensor : constants) values.push_back(rewriter.constant(tensor));
    return values;
  }};
}

Verdict replaceBy(Op op, Values operands, Encoding encoding) {
  return {[op = std::move(op), operands = std::move(operands), encoding = std::move(encoding)](Rewriter& rewriter) {
    return rewriter.addNode(op, operands, encoding)->results();
  }};
}

void applyRules(PassContext& context, std::span<const Rule> rules) {
  context.forEachGraph([&](Graph& graph) { RuleDriver(context, rules, graph).run(); });
}

Pass rulePass(std::string name, std::string description, std::vector<std::string> needs, std::vector<Rule> rules) {
  Pass pass{std::move(name), std::move(description), std::move(needs), true};
  for (const Rule& rule : rules) pass.rules.push_back(rule.name);
  pass.run = [shared = std::make_shared<const std::vector<Rule>>(std::move(rules))](PassContext& context) {
    applyRules(context, *shared);
  };
  return pass;
}

}  // namespace netfold
