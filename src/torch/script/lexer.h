#pragma once

#include "torch/values/heap.h"

namespace netfold::torch {

struct Token {
  enum class Kind : uint8_t { Name, Literal, Mark, Line, End };
  Kind kind;
  std::string_view text;
  /// Of a literal. For the start of a line, how far it is indented.
  Datum value;
};

/// Lines within brackets run on, and empty ones are skipped.
class Lexer {
 public:
  Lexer(std::string_view file, std::string_view code, Heap& heap);

  const Token& peek() const { return token_; }
  Token take();
  /// Takes the next token if it is this name or mark.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  [[noreturn]] void failHere() const;

 private:
  Token scan();
  Token scanLine();
  Token scanNumber();
  Token scanString();
  size_t spanOf(bool (*belongs)(char)) const;
  std::string_view cut(size_t length);

  std::string_view file_;
  std::string_view code_;
  std::string_view rest_;
  Heap& heap_;
  int brackets_ = 0;
  Token token_;
};

}  // namespace netfold::torch
