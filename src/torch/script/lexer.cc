#include "torch/script/lexer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

namespace netfold::torch {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isInName(char c) { return isDigit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z') || (c & 128) != 0; }

}  // namespace

Lexer::Lexer(std::string_view file, std::string_view code, Heap& heap)
    : file_(file), code_(code), rest_(code), heap_(heap), token_(scanLine()) {}

Token Lexer::take() { return std::exchange(token_, scan()); }

bool Lexer::accept(std::string_view text) {
  if (token_.kind == Token::Kind::Literal || token_.text != text) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) failHere();
}

void Lexer::failHere() const {
  const auto line = std::ranges::count(code_.substr(0, code_.size() - rest_.size()), '\n') + 1;
  refuse("netfold cannot read line ", line, " of the code in ", quote(file_));
}

size_t Lexer::spanOf(bool (*belongs)(char)) const { return std::ranges::find_if_not(rest_, belongs) - rest_.begin(); }

std::string_view Lexer::cut(size_t length) {
  if (length > rest_.size()) failHere();
  return std::exchange(rest_, rest_.substr(length)).substr(0, length);
}

Token Lexer::scanLine() {
  const std::string_view blank = cut(spanOf([](char c) { return c == ' ' || c == '\n' || c == '\r'; }));
  if (rest_.empty()) return {Token::Kind::End};
  return {Token::Kind::Line, {}, blank.size() - (blank.rfind('\n') + 1)};
}

Token Lexer::scan() {
  heap_.budget().spend();
  cut(spanOf(brackets_ > 0 ? +[](char c) { return c == ' ' || c == '\n'; } : [](char c) { return c == ' '; }));
  if (rest_.empty() || rest_[0] == '\n') return scanLine();
  const char first = rest_[0];
  if (first == '"') return scanString();
  if (rest_.starts_with("->")) return {Token::Kind::Mark, cut(2)};
  if (isDigit(first) || first == '-') return scanNumber();
  if (!isInName(first)) {
    brackets_ += (first == '(' || first == '[' || first == '{') - (first == ')' || first == ']' || first == '}');
    return {Token::Kind::Mark, cut(1)};
  }
  const std::string_view name = cut(spanOf(isInName));
  if (name == "None") return {Token::Kind::Literal, name};
  if (name == "True" || name == "False") return {Token::Kind::Literal, name, name == "True"};
  if (name == "inf" || name == "nan") return {Token::Kind::Literal, name, double{name == "inf" ? INFINITY : NAN}};
  return {Token::Kind::Name, name};
}

Token Lexer::scanNumber() {
  const std::string_view text = cut(spanOf([](char c) { return isInName(c) || c == '.' || c == '-' || c == '+'; }));
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (end == text.data() + text.size() && error == std::errc()) return {Token::Kind::Literal, text, whole};
  const std::string digits(text);
  char* last = nullptr;
  const double number = std::strtod(digits.c_str(), &last);
  if (*last != '\0') failHere();
  return {Token::Kind::Literal, text, number};
}

Token Lexer::scanString() {
  constexpr std::string_view kLetters = "abfnrtv";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v";
  std::string text;
  cut(1);
  for (char c = 0; (c = cut(1)[0]) != '"'; text += c) {
    if (c != '\\') continue;
    c = cut(1)[0];
    if (isDigit(c)) {
      for (c = static_cast<char>(c - '0'); const char digit : cut(2)) c = static_cast<char>(c * 8 + digit - '0');
    } else if (kLetters.find(c) != kLetters.npos) {
      c = kMeanings[kLetters.find(c)];
    }
  }
  return {Token::Kind::Literal, {}, heap_.text(text)};
}

}  // namespace netfold::torch
