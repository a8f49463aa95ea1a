#include <algorithm>

#include "ir/op_facts.h"
#include "ir/text/literals.h"
#include "ops/registry.h"
#include "rewrite/pattern_tree.h"

namespace netfold {
namespace {

/// Parsing and matching recurse as deep as a pattern is large.
constexpr size_t kMaxTerms = 400;

/// What a pattern may name in place of an operator: all those that have a trait or a fact.
struct OperatorClass {
  std::string_view name;
  uint16_t trait = 0;
  uint32_t fact = 0;
};
constexpr OperatorClass kClasses[] = {
    {"activation", 0, kActivation},    {"clamp", 0, kClamps},
    {"commutative", kCommutative},     {"elementwise", kElementwise},
    {"fuses_clamp", 0, kFusesClamp},   {"moves_data", kMovesData},
    {"non_negative", 0, kNonNegative}, {"pool", 0, kPools},
    {"recurrent", 0, kRecurrent},      {"reduction", 0, kReduces},
    {"weighted", 0, kWeighted},
};

bool alwaysMatchesNode(const Term& term) {
  if (term.kind != Term::Kind::Named && term.kind != Term::Kind::Either) return term.kind == Term::Kind::Operation;
  return !term.children.empty() &&
         std::all_of(term.children.begin(), term.children.end(), [](auto* child) { return alwaysMatchesNode(*child); });
}

class PatternParser {
 public:
  explicit PatternParser(Lexer& lexer) : lexer_(lexer) {}

  PatternTree parse() && {
    std::vector<std::pair<Token, const Term*>> statements;
    bool isNamed = true;
    while (isNamed && (statements.empty() || !seesEnd())) {
      isNamed = seesDefinition(lexer_);
      const Token start = lexer_.peek();
      statements.emplace_back(start, alternatives());
    }
    tree_.root = statements.back().second;
    if (!alwaysMatchesNode(*tree_.root)) lexer_.failAt(statements.back().first, "a pattern must end in an operator");
    statements.pop_back();
    for (const auto& [start, term] : statements) {
      if (!names_[term->slot].isRead) lexer_.failAt(start, concat("nothing in the pattern reads ", spelled(start)));
    }
    if (lexer_.accept("where")) {
      do {
        tree_.constraints.push_back(parseConstraint(lexer_, tree_));
      } while (lexer_.accept(","));
    }
    return std::move(tree_);
  }

 private:
  struct Name {
    const Term* term;
    bool isRead = false;
  };

  static std::string spelled(const Token& name) { return quote('%' + name.text); }

  bool seesEnd() const {
    return lexer_.sees(TokenKind::End) || lexer_.sees("where") || lexer_.sees("->") || lexer_.sees("}");
  }

  Term& add(Term::Kind kind, std::vector<const Term*> children = {}) {
    return tree_.terms.emplace_back(Term{.kind = kind, .children = std::move(children)});
  }

  const Term* alternatives() {
    std::vector<const Term*> choices;
    do {
      choices.push_back(primary());
    } while (lexer_.accept("|"));
    return choices.size() == 1 ? choices[0] : &add(Term::Kind::Either, std::move(choices));
  }

  const Term* primary() {
    if (++termCount_ > kMaxTerms) lexer_.failAt(lexer_.peek(), concat("a pattern has at most ", kMaxTerms, " terms"));
    if (lexer_.sees(TokenKind::ValueName)) return seesDefinition(lexer_) ? definition() : reference();
    if (lexer_.sees("(")) return parenthesized();
    if (lexer_.sees("const")) return constant();
    if (lexer_.accept("affine")) return &add(Term::Kind::Affine, {parenthesized()});
    if (seesNumber(lexer_) || seesType(lexer_)) return literal();
    if (lexer_.accept("_")) return lexer_.sees("(") ? operation({}, {}, false) : &add(Term::Kind::Any);
    if (!lexer_.sees(TokenKind::Word)) lexer_.failExpecting("an operator, a %name, \"_\" or a constant");

    const bool isShared = lexer_.accept("shared");
    std::vector<const OpDef*> operators;
    std::vector<const OpDef*> members;
    if (!lexer_.accept("_")) {
      do {
        if (!acceptClass(members)) operators.push_back(&parseOperator(lexer_));
      } while (lexer_.accept("|"));
    }
    return operation(operators, members, isShared);
  }

  bool acceptClass(std::vector<const OpDef*>& members) {
    for (const auto& [name, trait, fact] : kClasses) {
      if (!lexer_.accept(name)) continue;
      for (const OpDef* def : ops::all()) {
        if ((def->traits & trait) != 0 || (factsOf(*def).flags & fact) != 0) members.push_back(def);
      }
      return true;
    }
    return false;
  }

  const Term* parenthesized() {
    lexer_.expect("(");
    const Term* term = alternatives();
    lexer_.expect(")");
    return term;
  }

  const Term* literal() {
    const bool isNumber = seesNumber(lexer_);
    Term& term = add(isNumber ? Term::Kind::Number : Term::Kind::Literal);
    term.literal = isNumber ? parseNumber(lexer_) : parseTensor(lexer_);
    return &term;
  }

  const Term* constant() {
    const int line = lexer_.take().line;
    if (seesType(lexer_)) return literal();
    const bool isNamed = lexer_.sees(TokenKind::ValueName) && lexer_.peek().line == line && !seesDefinition(lexer_);
    return isNamed ? &add(Term::Kind::Constant, {reference()}) : &add(Term::Kind::Constant);
  }

  const Term* declare(const Token& name, std::vector<const Term*> definition) {
    if (slotOf(tree_.attributeNames, name.text)) lexer_.failAt(name, spelled(name) + " is an attribute, not a value");
    Term& term = add(Term::Kind::Named, std::move(definition));
    term.slot = names_.size();
    names_.push_back({&term});
    tree_.valueNames.push_back(name.text);
    return &term;
  }

  const Term* definition() {
    const Token name = lexer_.take();
    lexer_.expect("=");
    const Term* body = alternatives();
    if (slotOf(tree_.valueNames, name.text)) lexer_.failAt(name, spelled(name) + " is defined twice, or after its use");
    return declare(name, {body});
  }

  const Term* reference() {
    const Token name = lexer_.take();
    const std::optional<size_t> slot = slotOf(tree_.valueNames, name.text);
    if (!slot) return declare(name, {});
    names_[*slot].isRead = true;
    return names_[*slot].term;
  }

  /// Each of `operators` must be able to have the operands. Of the `members` of classes, those that cannot drop out.
  const Term* operation(const std::vector<const OpDef*>& operators, const std::vector<const OpDef*>& members,
                        bool isShared) {
    Term& term = add(Term::Kind::Operation);
    term.operators = operators;
    term.isShared = isShared;
    const Token start = lexer_.peek();
    size_t required = 0;
    lexer_.list("(", ")", [&] {
      if (term.allowsMoreOperands) lexer_.failExpecting("nothing more after \"...\"");
      term.allowsMoreOperands = lexer_.accept("...");
      if (term.allowsMoreOperands) return;
      const Term* operand = alternatives();
      const bool isOptional = lexer_.accept("?");
      if (!isOptional && required++ != term.children.size()) lexer_.failExpecting("\"?\", as on the operand before");
      term.children.push_back(isOptional ? &add(Term::Kind::Optional, {operand}) : operand);
    });
    const auto fits = [&](const OpDef* def) {
      return required <= def->operands.max && (term.allowsMoreOperands || term.children.size() >= def->operands.min);
    };
    const std::string count = concat(required, required == 1 ? " operand" : " operands");
    for (const OpDef* def : operators) {
      if (!fits(def)) lexer_.failAt(start, concat(def->name, " never has ", count));
    }
    std::copy_if(members.begin(), members.end(), std::back_inserter(term.operators), fits);
    if (!members.empty() && term.operators.empty()) lexer_.failAt(start, "no operator with that trait has " + count);
    if (lexer_.sees("{")) attributes(term);
    return &term;
  }

  void attributes(Term& term) {
    const Token start = lexer_.peek();
    std::vector<std::string> boundNames;
    lexer_.list("{", "}", [&] {
      if (lexer_.accept("...")) {
        term.allowsMoreAttributes = true;
        return;
      }
      if (term.operators.empty()) lexer_.failExpecting("\"...\", as the operator is not named");
      std::string name = lexer_.expect(TokenKind::Word, "an attribute's name");
      lexer_.expect("=");
      if (!lexer_.sees(TokenKind::ValueName)) return term.attributes.push_back({name, parseAttributeValue(lexer_)});
      term.boundAttributes.push_back({name, attributeSlot(lexer_.take())});
      boundNames.push_back(std::move(name));
    });
    for (const OpDef* def : term.operators) checkAttributes(lexer_, start, *def, term.attributes, boundNames);
  }

  size_t attributeSlot(const Token& name) {
    if (slotOf(tree_.valueNames, name.text)) lexer_.failAt(name, spelled(name) + " is a value, not an attribute");
    if (const std::optional<size_t> slot = slotOf(tree_.attributeNames, name.text)) return *slot;
    tree_.attributeNames.push_back(name.text);
    return tree_.attributeNames.size() - 1;
  }

  Lexer& lexer_;
  PatternTree tree_;
  std::vector<Name> names_;
  size_t termCount_ = 0;
};

}  // namespace

PatternTree parsePattern(Lexer& lexer) { return PatternParser(lexer).parse(); }

std::optional<size_t> slotOf(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

const OpDef& parseOperator(Lexer& lexer) {
  const Token start = lexer.peek();
  const OpDef* def = ops::find(lexer.expect(TokenKind::Word, "an operator"));
  if (def == nullptr) lexer.failAt(start, concat("there is no operator ", quote(start.text)));
  return *def;
}

std::string parseKnownName(Lexer& lexer, const PatternTree& tree) {
  const Token start = lexer.peek();
  std::string name = lexer.expect(TokenKind::ValueName, "a %name");
  if (!slotOf(tree.valueNames, name)) lexer.failAt(start, concat("the pattern has no value ", quote('%' + name)));
  return name;
}

bool seesNumber(const Lexer& lexer) { return lexer.sees(TokenKind::Number) || lexer.sees("inf"); }

Tensor parseNumber(Lexer& lexer) {
  if (!seesNumber(lexer)) lexer.failExpecting("a number");
  const AttributeValue number = parseAttributeValue(lexer);
  const auto* integer = std::get_if<int64_t>(&number);
  return integer != nullptr ? Tensor::scalar(*integer) : Tensor::scalar(std::get<float>(number));
}

double valueOf(const Tensor& number) {
  return number.dtype() == DType::Int64 ? static_cast<double>(number.elements<int64_t>()[0])
                                        : number.elements<float>()[0];
}

bool seesDefinition(const Lexer& lexer) {
  if (!lexer.sees(TokenKind::ValueName)) return false;
  Lexer ahead = lexer;
  ahead.take();
  return ahead.sees("=");
}

void checkAttributes(const Lexer& lexer, const Token& where, const OpDef& def, const Attributes& given,
                     const std::vector<std::string>& alsoNamed) {
  std::vector<std::string> known;
  try {
    for (Attribute& attribute : Op(def, given).allAttributes()) known.push_back(std::move(attribute.name));
  } catch (const Error& error) {
    lexer.failAt(where, error.what());
  }
  for (const std::string& name : alsoNamed) {
    if (!slotOf(known, name)) lexer.failAt(where, concat(def.name, " has no attribute ", quote(name)));
  }
}

}  // namespace netfold
