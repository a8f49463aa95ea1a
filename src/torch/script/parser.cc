#include "torch/script/lexer.h"
#include "torch/script/syntax.h"

namespace netfold::torch {
namespace {

using Kind = Syntax::Kind;

Syntax with(Kind kind, std::string_view text, auto&&... children) {
  Syntax syntax{kind, text};
  (syntax.children.push_back(std::forward<decltype(children)>(children)), ...);
  return syntax;
}

class Parser {
 public:
  Parser(std::string_view file, std::string_view code, Heap& heap) : lexer_(file, code, heap), heap_(heap) {}

  Syntax file() {
    Syntax all = block(-1);
    if (lexer_.peek().kind != Token::Kind::End) lexer_.failHere();
    return all;
  }

 private:
  /// -1 unless a line starts here.
  int64_t indent() const { return lexer_.peek().kind == Token::Kind::Line ? lexer_.peek().value.integer() : -1; }

  std::string_view name() {
    if (lexer_.peek().kind != Token::Kind::Name) lexer_.failHere();
    return lexer_.take().text;
  }

  /// The lines that are indented further than `outer`.
  Syntax block(int64_t outer) {
    const Budget::Level level(heap_.budget());
    Syntax lines{Kind::Block};
    while (indent() > outer) {
      const int64_t own = lexer_.take().value.integer();
      if (lexer_.accept("else")) {
        if (lines.children.empty() || lines.children.back().kind != Kind::If) lexer_.failHere();
        lines.children.back().children.back() = body(own);
      } else if (!lexer_.accept("pass")) {
        lines.children.push_back(statement(own));
      }
    }
    return lines;
  }

  Syntax body(int64_t own) {
    lexer_.expect(":");
    return block(own);
  }

  Syntax statement(int64_t own) {
    if (lexer_.accept("class")) return classDefinition(own);
    if (lexer_.accept("def")) return function(own);
    if (lexer_.accept("return")) return with(Kind::Return, {}, expressions());
    if (lexer_.accept("if")) {
      Syntax condition = expression();
      return with(Kind::If, {}, std::move(condition), body(own), Syntax{Kind::Block});
    }
    if (lexer_.accept("while")) {
      Syntax condition = expression();
      return with(Kind::While, {}, std::move(condition), body(own));
    }
    if (lexer_.accept("for")) {
      const std::string_view index = name();
      lexer_.expect("in");
      lexer_.expect("range");
      Syntax count = expression();
      return with(Kind::For, index, std::move(count), body(own));
    }
    if (lexer_.accept("with")) {
      expression();
      if (lexer_.accept("as")) name();
      return with(Kind::With, {}, body(own));
    }
    if (lexer_.accept("import")) return with(Kind::List, {}, Syntax{Kind::Literal, expression().text});
    Syntax target = expressions();
    const bool isDeclared = lexer_.accept(":");
    Syntax type = isDeclared ? expression() : Syntax{Kind::Literal};
    if (lexer_.accept("=")) return with(Kind::Assign, {}, std::move(target), expressions());
    return isDeclared ? with(Kind::Parameter, target.text, std::move(type)) : std::move(target);
  }

  Syntax classDefinition(int64_t own) {
    Syntax definition{Kind::Class, name()};
    if (lexer_.accept("(")) {
      definition.value = name();
      lexer_.expect(")");
    }
    definition.children.push_back(body(own));
    return definition;
  }

  Syntax function(int64_t own) {
    Syntax definition{Kind::Function, name()};
    lexer_.expect("(");
    until(")", [&] {
      Syntax& parameter = definition.children.emplace_back(Syntax{Kind::Parameter, name()});
      parameter.children.push_back(lexer_.accept(":") ? expression() : Syntax{Kind::Name, "Tensor"});
      if (lexer_.accept("=")) parameter.children.push_back(expression());
    });
    if (lexer_.accept("->")) expression();
    definition.children.push_back(body(own));
    return definition;
  }

  /// Items with commas between them, and perhaps after them. Tells whether there was a comma.
  bool until(std::string_view closer, const auto& item) {
    for (bool hadComma = false;; hadComma = true) {
      if (lexer_.accept(closer)) return hadComma;
      item();
      if (lexer_.accept(",")) continue;
      lexer_.expect(closer);
      return hadComma;
    }
  }

  /// One, or a tuple without its brackets.
  Syntax expressions() {
    Syntax first = expression();
    if (lexer_.peek().text != ",") return first;
    Syntax tuple = with(Kind::List, {}, std::move(first));
    while (lexer_.accept(",") && lexer_.peek().text != "=" && indent() < 0) tuple.children.push_back(expression());
    return tuple;
  }

  Syntax expression() {
    const Budget::Level level(heap_.budget());
    return suffixed(atom());
  }

  Syntax suffixed(Syntax head) {
    const Budget::Level level(heap_.budget());
    if (lexer_.accept(".")) return suffixed(with(Kind::Attribute, name(), std::move(head)));
    const bool isCall = lexer_.accept("(");
    if (!isCall && !lexer_.accept("[")) return head;
    Syntax whole = with(isCall ? Kind::Call : Kind::Subscript, {}, std::move(head));
    until(isCall ? ")" : "]", [&] {
      Syntax argument = expression();
      whole.children.push_back(lexer_.accept("=") ? with(Kind::Keyword, argument.text, expression())
                                                  : std::move(argument));
    });
    return suffixed(std::move(whole));
  }

  Syntax atom() {
    if (lexer_.peek().kind == Token::Kind::Literal) return {Kind::Literal, {}, {}, lexer_.take().value};
    Syntax items{Kind::List};
    const auto addItem = [&] { items.children.push_back(expression()); };
    if (lexer_.accept("(")) {
      const bool isTuple = until(")", addItem) || items.children.empty();
      return std::move(isTuple ? items : items.children[0]);
    }
    if (lexer_.accept("[")) {
      until("]", addItem);
      return items;
    }
    if (lexer_.accept("{")) {
      items.kind = Kind::Dict;
      until("}", [&] {
        addItem();
        lexer_.expect(":");
        addItem();
      });
      return items;
    }
    std::string_view text = name();
    if (text != "torch" && text != "ops" && text != "__torch__" && text != "CONSTANTS") return {Kind::Name, text};
    while (lexer_.accept(".")) {
      const std::string_view part = name();
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the second pointer ends the view.
      text = {text.data(), part.data() + part.size()};
    }
    return {Kind::Global, text};
  }

  Lexer lexer_;
  Heap& heap_;
};

}  // namespace

Syntax parseScript(std::string_view file, std::string_view code, Heap& heap) { return Parser(file, code, heap).file(); }

}  // namespace netfold::torch
