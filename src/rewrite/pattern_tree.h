// A parsed pattern: what its parser gives and its matcher reads.
#pragma once

#include <deque>
#include <functional>

#include "ir/graph.h"
#include "ir/text/lexer.h"

namespace netfold {

class Match;

struct Term {
  enum class Kind : uint8_t {
    Any,        ///< _
    Named,      ///< %x, with its definition as the child if it has one
    Constant,   ///< const, perhaps with a child that must fit too
    Number,     ///< 0.5
    Literal,    ///< i64[2] [0,1]
    Operation,  ///< Add|Sub(operands) {attributes}
    Either,     ///< a | b
    Affine,     ///< affine(a)
    Optional,   ///< a?
  };
  struct BoundAttribute {
    std::string name;
    size_t slot;
  };

  Kind kind;
  std::vector<const Term*> children;
  /// Where a Named term is among the pattern's values.
  size_t slot = 0;
  std::optional<Tensor> literal;

  /// Empty for any operator.
  std::vector<const OpDef*> operators;
  Attributes attributes;
  std::vector<BoundAttribute> boundAttributes;
  bool allowsMoreOperands = false;
  /// Otherwise those that are not named must have their defaults.
  bool allowsMoreAttributes = false;
  bool isShared = false;
};

using Constraint = std::function<bool(const Match&)>;

struct PatternTree {
  std::deque<Term> terms;
  const Term* root = nullptr;
  std::vector<std::string> valueNames;
  std::vector<std::string> attributeNames;
  std::vector<Constraint> constraints;
};

/// The place of a name in its list.
std::optional<size_t> slotOf(const std::vector<std::string>& names, std::string_view name);

PatternTree parsePattern(Lexer& lexer);
/// One constraint after `where`, on the names that `tree` has.
Constraint parseConstraint(Lexer& lexer, const PatternTree& tree);

/// Reads an operator's name.
const OpDef& parseOperator(Lexer& lexer);
/// Reads a value's name that the pattern must have.
std::string parseKnownName(Lexer& lexer, const PatternTree& tree);
/// Reads a number: an int64 scalar if it is written as an integer, else a float32 one.
Tensor parseNumber(Lexer& lexer);
bool seesNumber(const Lexer& lexer);
/// Whether `%name =` comes next.
bool seesDefinition(const Lexer& lexer);
/// Fails at `where` unless the operator takes these attributes, and has others by the names in `alsoNamed`.
void checkAttributes(const Lexer& lexer, const Token& where, const OpDef& def, const Attributes& given,
                     const std::vector<std::string>& alsoNamed);

/// Whether the value is a constant with elements, of each of which `holds` is true.
bool allElements(const Value* value, const std::function<bool(double)>& holds);
/// The value of what `parseNumber` gave.
double valueOf(const Tensor& number);

}  // namespace netfold
