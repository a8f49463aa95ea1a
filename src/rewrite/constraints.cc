// The conditions after a pattern's `where`. Each holds only if it provably does, in every run.
#include <algorithm>

#include "base/encoding.h"
#include "ir/text/literals.h"
#include "rewrite/pattern.h"
#include "rewrite/pattern_tree.h"

namespace netfold {
namespace {

using Test = std::function<bool(const Value&)>;

struct Comparison {
  bool less;
  bool equal;
  bool greater;
  double bound;

  bool operator()(double value) const {
    return (less && value < bound) || (equal && value == bound) || (greater && value > bound);
  }
};

Comparison parseComparison(Lexer& lexer) {
  Comparison comparison{};
  if (lexer.sees("=") || lexer.sees("!")) {
    comparison.equal = lexer.take().text == "=";
    comparison.less = comparison.greater = !comparison.equal;
    lexer.expect("=");
  } else if (lexer.sees("<") || lexer.sees(">")) {
    comparison.less = lexer.take().text == "<";
    comparison.greater = !comparison.less;
    comparison.equal = lexer.accept("=");
  } else {
    lexer.failExpecting("a comparison (==, !=, <, <=, > or >=)");
  }
  comparison.bound = valueOf(parseNumber(lexer));
  return comparison;
}

/// Sizes that the wanted type gives as "?" or by name may be any.
bool hasType(const TensorType& type, const TensorType& wanted) {
  if (type.element != wanted.element) return false;
  if (!wanted.dims) return true;
  return type.dims && std::equal(type.dims->begin(), type.dims->end(), wanted.dims->begin(), wanted.dims->end(),
                                 [](const Dim& size, const Dim& asked) { return !asked.isStatic() || size == asked; });
}

bool hasSize(const TensorType& type, int64_t axis, const Comparison& comparison) {
  const int64_t rank = type.dims ? std::ssize(*type.dims) : 0;
  if (axis < -rank || axis >= rank) return false;
  const Dim& size = (*type.dims)[resolveAxis(axis, type.dims->size())];
  return size.isStatic() && comparison(static_cast<double>(size.value()));
}

/// Reads what follows `function(%name`.
Test parseTest(Lexer& lexer, const Token& function) {
  if (function.text == "dim") {
    lexer.expect(",");
    const int64_t axis = parseInteger(lexer);
    lexer.expect(")");
    return [axis, holds = parseComparison(lexer)](const Value& value) { return hasSize(value.type(), axis, holds); };
  }
  lexer.expect(")");
  if (function.text == "rank") {
    return [holds = parseComparison(lexer)](const Value& value) {
      return value.type().dims && holds(static_cast<double>(value.type().dims->size()));
    };
  }
  if (function.text == "all") {
    return [holds = parseComparison(lexer)](const Value& value) { return allElements(&value, holds); };
  }
  if (function.text == "float") return [](const Value& value) { return isFloat(value.type().element.decoded()); };
  if (function.text == "integer") return [](const Value& value) { return isInteger(value.type().element.decoded()); };
  if (function.text == "scalar") {
    return [](const Value& value) {
      const std::optional<Dims>& dims = value.type().dims;
      return dims && std::all_of(dims->begin(), dims->end(), [](const Dim& size) { return size == 1; });
    };
  }
  lexer.failAt(function, concat("there is no constraint ", quote(function.text),
                                ". The constraints are all, dim, float, integer, rank, same_shape and scalar"));
}

/// A constraint on a value that is absent from the match holds.
Constraint constraintOn(std::string name, Test test) {
  return [name = std::move(name), test = std::move(test)](const Match& match) {
    return match[name] == nullptr || test(*match[name]);
  };
}

}  // namespace

Constraint parseConstraint(Lexer& lexer, const PatternTree& tree) {
  if (lexer.sees(TokenKind::ValueName)) {
    std::string name = parseKnownName(lexer, tree);
    lexer.expect(":");
    return constraintOn(std::move(name), [wanted = parseTensorType(lexer)](const Value& value) {
      return hasType(value.type(), wanted);
    });
  }
  const Token function = lexer.peek();
  lexer.expect(TokenKind::Word, "a constraint");
  lexer.expect("(");
  std::string name = parseKnownName(lexer, tree);
  if (function.text != "same_shape") return constraintOn(std::move(name), parseTest(lexer, function));
  lexer.expect(",");
  std::string other = parseKnownName(lexer, tree);
  lexer.expect(")");
  return [name = std::move(name), other = std::move(other)](const Match& match) {
    const Value* a = match[name];
    const Value* b = match[other];
    return a == nullptr || b == nullptr || a == b || a->type().hasShapeOf(b->type());
  };
}

bool allElements(const Value* value, const std::function<bool(double)>& holds) {
  const Tensor* tensor = value->constant();
  if (tensor == nullptr || tensor->count() == 0) return false;
  const auto all = [&](const auto& elements) {
    return std::all_of(elements.begin(), elements.end(), [&](auto each) { return holds(static_cast<double>(each)); });
  };
  if (tensor->dtype() == DType::Float32) return all(tensor->elements<float>());
  return tensor->type().isEncoded() ? all(toFloats(*tensor)) : all(toInts(*tensor));
}

}  // namespace netfold
