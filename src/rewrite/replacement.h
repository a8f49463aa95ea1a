#pragma once

#include "rewrite/pattern_tree.h"
#include "rewrite/rule.h"

namespace netfold {

/// What follows the arrow of a rule in text.
class Replacement {
 public:
  Replacement(Lexer& lexer, const PatternTree& pattern);

  /// Infers its types at this match without building anything, and declines unless the result can stand for the root.
  Verdict check(const Match& match) const;

 private:
  class Parser;
  struct Resolved;

  struct CopiedAttribute {
    std::string name;
    /// What the pattern calls it.
    std::string boundAs;
  };

  /// A value of the match, a constant or an operation. Operands are earlier steps.
  struct Instruction {
    std::optional<std::string> matched;
    std::optional<Tensor> literal;
    /// The literal was a bare number, and takes the type of the operand beside it.
    bool isNumber = false;
    const OpDef* def = nullptr;
    std::vector<size_t> operands;
    /// `{...%name}`: the matched node whose attributes it starts from.
    std::optional<std::string> attributesOf;
    Attributes attributes;
    std::vector<CopiedAttribute> copiedAttributes;
  };

  static Op opAt(const Instruction& instruction, const Match& match);
  void resolveOperation(const Instruction& instruction, const Match& match, std::vector<Resolved>& resolved) const;
  std::vector<Resolved> resolve(const Match& match) const;

  std::vector<Instruction> instructions_;
  size_t result_ = 0;
};

}  // namespace netfold
