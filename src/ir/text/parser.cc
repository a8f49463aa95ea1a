#include "ir/text/parser.h"

#include <unordered_map>

#include "ir/text/literals.h"
#include "ir/verifier.h"
#include "ops/registry.h"

namespace netfold {
namespace {

/// Reads one graph. A region gets a parser of its own, since it sees no outer value.
class GraphParser {
 public:
  GraphParser(Lexer& lexer, int depth) : lexer_(lexer), depth_(depth) {
    if (depth > kMaxNesting) fail(ErrorCode::LimitExceeded, "regions nest deeper than the limit of ", kMaxNesting);
  }

  Method parse(std::string name) {
    lexer_.list("(", ")", [&] { parseInput(); });
    lexer_.expect("{");
    while (!lexer_.accept("return")) parseStatement();
    std::vector<std::string> outputNames;
    while (!lexer_.accept("}")) {
      if (!outputNames.empty()) lexer_.expect(",");
      outputNames.push_back(parseOutput());
    }
    return {std::move(name), std::move(graph_), std::move(outputNames)};
  }

 private:
  Token takeValueName() {
    if (!lexer_.sees(TokenKind::ValueName)) lexer_.failExpecting("a value such as %x");
    return lexer_.take();
  }

  void define(const Token& name, Value* value) {
    if (!values_.emplace(name.text, value).second) lexer_.failAt(name, concat(quote(name.text), " is defined twice"));
    const bool isNumbered = name.text.find_first_not_of("0123456789") == std::string::npos;
    if (!isNumbered || (value->isInput() && depth_ == 0)) value->name = name.text;
  }

  void parseInput() {
    const Token name = takeValueName();
    lexer_.expect(":");
    Value* input = graph_->addInput({}, parseTensorType(lexer_));
    if (lexer_.accept("=")) input->defaultValue = parseTensor(lexer_);
    define(name, input);
  }

  Value* parseOperand() {
    if (seesType(lexer_)) return graph_->addConstant(parseTensor(lexer_));
    const Token name = takeValueName();
    const auto found = values_.find(name.text);
    if (found == values_.end()) lexer_.failAt(name, concat(quote(name.text), " is not defined"));
    return found->second;
  }

  /// `name: operand`, or an operand, which names the output itself.
  std::string parseOutput() {
    std::string name = lexer_.peek().text;
    Lexer ahead = lexer_;
    ahead.take();
    if (ahead.sees(":")) {
      name = parseName(lexer_);
      lexer_.expect(":");
    }
    graph_->addOutput(parseOperand());
    return name;
  }

  void parseStatement() {
    if (!lexer_.sees(TokenKind::ValueName)) lexer_.failExpecting("a value to define, or \"return\"");
    std::vector<Token> names;
    do {
      names.push_back(takeValueName());
    } while (lexer_.accept(","));
    lexer_.expect("=");

    const Values results = lexer_.accept("const") ? Values{parseConstant()} : parseNode()->results();
    if (results.size() != names.size()) {
      lexer_.failAt(names[0], concat("there are ", results.size(), " results for ", names.size(), " names"));
    }
    for (size_t i = 0; i < names.size(); ++i) define(names[i], results[i]);
  }

  Value* parseConstant() {
    const bool overridable = lexer_.accept("overridable");
    Value* constant = graph_->addConstant(parseTensor(lexer_));
    constant->overridable = overridable;
    return constant;
  }

  Node* parseNode() {
    const Token start = lexer_.peek();
    const OpDef* def = ops::find(lexer_.expect(TokenKind::Word, "an operator or \"const\""));
    if (def == nullptr) lexer_.failAt(start, concat("there is no operator ", quote(start.text)));
    Values operands;
    lexer_.list("(", ")", [&] { operands.push_back(parseOperand()); });
    const Attributes attributes = lexer_.sees("{") ? parseAttributes(lexer_) : Attributes();

    NodeOptions options;
    if (lexer_.accept("as")) options.encoding = parseElementType(lexer_);
    while (lexer_.accept("region")) options.regions.push_back(GraphParser(lexer_, depth_ + 1).parse({}).graph);
    if (lexer_.accept(":")) skipResultTypes();
    if (lexer_.accept("from")) {
      do {
        options.sources.merge(Sources(lexer_.expect(TokenKind::String, "a source node's name")));
      } while (lexer_.accept(","));
    }
    try {
      return graph_->insert(nullptr, Op(*def, attributes), operands, std::move(options));
    } catch (const Error& error) {
      lexer_.failAt(start, error.what());
    }
  }

  /// They are printed for the reader, and inferred afresh here.
  void skipResultTypes() {
    do {
      if (!seesType(lexer_)) lexer_.failExpecting("a type");
      while (!lexer_.accept("]")) {
        if (lexer_.sees(TokenKind::End)) lexer_.failExpecting("\"]\"");
        lexer_.take();
      }
    } while (lexer_.accept(","));
  }

  Lexer& lexer_;
  int depth_;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  std::unordered_map<std::string, Value*> values_;
};

/// `state input = output`, perhaps after the word "hidden".
StatePair parseState(Lexer& lexer) {
  const bool hidden = lexer.accept("hidden");
  lexer.expect("state");
  std::string input = parseName(lexer);
  lexer.expect("=");
  return {std::move(input), parseName(lexer), hidden};
}

}  // namespace

Model parseModel(std::string_view text) {
  Lexer lexer(text, ErrorCode::InvalidModel);
  Model model;
  do {
    lexer.expect("method");
    Method& method = model.methods.emplace_back(GraphParser(lexer, 0).parse(parseName(lexer)));
    while (lexer.sees("hidden") || lexer.sees("state")) method.state.push_back(parseState(lexer));
  } while (!lexer.sees(TokenKind::End));
  verify(model);
  return model;
}

}  // namespace netfold
