#include "rewrite/replacement.h"

#include "base/encoding.h"
#include "ir/inference.h"
#include "ir/text/literals.h"
#include "ir/text/printer.h"

namespace netfold {
namespace {

/// Parsing recurses as deep as a replacement is large.
constexpr size_t kMaxSteps = 400;

/// A bare number is a float, unless the operand beside it is of an integer type that holds it.
Tensor numberBeside(const Tensor& number, DType neighbour) {
  if (number.dtype() == DType::Int64 && !isFloat(neighbour)) {
    const Ints value = toInts(number);
    if (value[0] >= rangeOf(neighbour).min && value[0] <= rangeOf(neighbour).max) return fromInts(neighbour, {}, value);
  }
  return Tensor::scalar(static_cast<float>(valueOf(number)));
}

}  // namespace

class Replacement::Parser {
 public:
  Parser(Lexer& lexer, const PatternTree& pattern, std::vector<Instruction>& instructions)
      : lexer_(lexer), pattern_(pattern), instructions_(instructions) {}

  /// Gives the instruction of the last statement.
  size_t parse() {
    while (seesDefinition(lexer_)) {
      const Token name = lexer_.take();
      lexer_.expect("=");
      localSteps_.push_back(expression());
      if (slotOf(localNames_, name.text)) lexer_.failAt(name, concat(quote('%' + name.text), " is defined twice"));
      localNames_.push_back(name.text);
      if (lexer_.sees("}")) return localSteps_.back();
    }
    return expression();
  }

 private:
  size_t expression() {
    if (++termCount_ > kMaxSteps)
      lexer_.failAt(lexer_.peek(), concat("a replacement has at most ", kMaxSteps, " terms"));
    Instruction instruction;
    if (lexer_.sees(TokenKind::ValueName)) {
      if (const std::optional<size_t> local = slotOf(localNames_, lexer_.peek().text)) {
        lexer_.take();
        return localSteps_[*local];
      }
      instruction.matched = parseKnownName(lexer_, pattern_);
    } else if (seesNumber(lexer_)) {
      instruction.literal = parseNumber(lexer_);
      instruction.isNumber = true;
    } else if (lexer_.accept("const") || seesType(lexer_)) {
      instruction.literal = parseTensor(lexer_);
    } else {
      operation(instruction);
    }
    instructions_.push_back(std::move(instruction));
    return instructions_.size() - 1;
  }

  void operation(Instruction& instruction) {
    if (!lexer_.sees(TokenKind::Word)) lexer_.failExpecting("an operator, a %name or a constant");
    const Token start = lexer_.peek();
    instruction.def = &parseOperator(lexer_);
    if ((instruction.def->traits & kControlFlow) != 0) lexer_.failAt(start, "a replacement cannot hold control flow");
    lexer_.list("(", ")", [&] { instruction.operands.push_back(expression()); });
    const size_t count = instruction.operands.size();
    if (count < instruction.def->operands.min || count > instruction.def->operands.max) {
      lexer_.failAt(start, concat(instruction.def->name, " never has ", count, count == 1 ? " operand" : " operands"));
    }
    if (lexer_.sees("{")) attributes(instruction);
  }

  void attributes(Instruction& instruction) {
    const Token start = lexer_.peek();
    std::vector<std::string> copiedNames;
    lexer_.list("{", "}", [&] {
      if (lexer_.accept("...")) {
        instruction.attributesOf = parseKnownName(lexer_, pattern_);
        return;
      }
      std::string name = lexer_.expect(TokenKind::Word, "an attribute's name");
      lexer_.expect("=");
      if (!lexer_.sees(TokenKind::ValueName))
        return instruction.attributes.push_back({name, parseAttributeValue(lexer_)});
      const Token bound = lexer_.take();
      if (!slotOf(pattern_.attributeNames, bound.text)) {
        lexer_.failAt(bound, concat("the pattern has no attribute ", quote('%' + bound.text)));
      }
      instruction.copiedAttributes.push_back({name, bound.text});
      copiedNames.push_back(std::move(name));
    });
    checkAttributes(lexer_, start, *instruction.def, instruction.attributes, copiedNames);
  }

  Lexer& lexer_;
  const PatternTree& pattern_;
  std::vector<Instruction>& instructions_;
  std::vector<std::string> localNames_;
  std::vector<size_t> localSteps_;
  size_t termCount_ = 0;
};

/// An instruction, resolved for one match.
struct Replacement::Resolved {
  /// Empty for a name that the match left unbound.
  std::optional<ValueInfo> info;
  Value* existing = nullptr;
  std::optional<Op> op;
  std::vector<size_t> operands;
};

Replacement::Replacement(Lexer& lexer, const PatternTree& pattern) {
  result_ = Parser(lexer, pattern, instructions_).parse();
}

Op Replacement::opAt(const Instruction& instruction, const Match& match) {
  Attributes attributes;
  if (instruction.attributesOf) {
    const Node* node = match.node(*instruction.attributesOf);
    if (node == nullptr) fail(ErrorCode::InvalidModel, quote('%' + *instruction.attributesOf), " is not a node here");
    attributes = node->op().attributes();
  }
  attributes.insert(attributes.end(), instruction.attributes.begin(), instruction.attributes.end());
  for (const auto& [name, boundAs] : instruction.copiedAttributes) {
    if (const AttributeValue* value = match.attribute(boundAs)) attributes.push_back({name, *value});
  }
  return {*instruction.def, attributes};
}

void Replacement::resolveOperation(const Instruction& instruction, const Match& match,
                                   std::vector<Resolved>& resolved) const {
  Resolved operation{.op = opAt(instruction, match), .operands = instruction.operands};
  std::vector<size_t>& operands = operation.operands;
  while (!operands.empty() && !resolved[operands.back()].info) operands.pop_back();

  std::vector<const ValueInfo*> infos;
  DType neighbour = DType::Float32;
  for (const size_t operand : operands) {
    const std::optional<ValueInfo>& info = resolved[operand].info;
    if (!info) fail(ErrorCode::InvalidModel, "an operand of ", instruction.def->name, " is absent here");
    if (!instructions_[operand].isNumber && info->type.dtype() != DType::Bool) neighbour = info->type.element.decoded();
    infos.push_back(&*info);
  }
  for (const size_t operand : operands) {
    const Instruction& source = instructions_[operand];
    if (source.isNumber && source.literal)
      resolved[operand].info = ValueInfo::of(numberBeside(*source.literal, neighbour));
  }
  operation.info = inferResults(*operation.op, infos).front();
  resolved.push_back(std::move(operation));
}

std::vector<Replacement::Resolved> Replacement::resolve(const Match& match) const {
  std::vector<Resolved> resolved;
  for (const Instruction& instruction : instructions_) {
    if (instruction.matched) {
      Value* value = match[*instruction.matched];
      if (value == match.root()->result()) fail(ErrorCode::InvalidModel, "it reads the value that it replaces");
      resolved.push_back(value == nullptr ? Resolved{} : Resolved{value->info(), value});
    } else if (instruction.literal) {
      const DType wanted = match.root()->result()->dtype();
      resolved.push_back(
          {ValueInfo::of(instruction.isNumber ? numberBeside(*instruction.literal, wanted) : *instruction.literal)});
    } else {
      resolveOperation(instruction, match, resolved);
    }
  }
  return resolved;
}

Verdict Replacement::check(const Match& match) const {
  if (match.root()->resultCount() != 1) return decline(describe(*match.root()), " has several results");
  std::vector<Resolved> resolved;
  try {
    resolved = resolve(match);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidModel && error.code() != ErrorCode::UnsupportedFeature) throw;
    return decline("the replacement does not fit: ", error.what());
  }
  const std::optional<ValueInfo>& result = resolved[result_].info;
  if (!result) return decline("the replacement is absent here");
  const TensorType& wanted = match.root()->result()->type();
  if (!isIdentical(result->type, wanted)) return decline("the replacement is ", result->type, ", not ", wanted);

  return replaceBy([resolved = std::move(resolved), last = result_](Rewriter& rewriter) {
    Values values;
    for (const Resolved& instruction : resolved) {
      if (instruction.op) {
        Values operands;
        for (const size_t operand : instruction.operands) operands.push_back(values[operand]);
        values.push_back(rewriter.add(*instruction.op, operands));
      } else if (instruction.existing == nullptr && instruction.info && instruction.info->constant) {
        values.push_back(rewriter.constant(*instruction.info->constant));
      } else {
        values.push_back(instruction.existing);
      }
    }
    return values[last];
  });
}

}  // namespace netfold
