#include "ir/text/lexer.h"

#include <algorithm>
#include <utility>

namespace netfold {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool startsWord(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continuesWord(char c) { return startsWord(c) || isDigit(c); }

int hexDigit(char c) {
  const size_t value = std::string_view("0123456789abcdef").find(static_cast<char>(c | 0x20));
  return value == std::string_view::npos ? -1 : static_cast<int>(value);
}

}  // namespace

bool isPlainValueName(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), continuesWord);
}

bool isWord(std::string_view text) { return isPlainValueName(text) && startsWord(text[0]); }

Lexer::Lexer(std::string_view text, ErrorCode code) : text_(text), code_(code) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  advance();
}

Token Lexer::take() {
  Token token = std::move(token_);
  advance();
  return token;
}

bool Lexer::sees(std::string_view spelling) const {
  return (sees(TokenKind::Word) || sees(TokenKind::Symbol)) && token_.text == spelling;
}

bool Lexer::accept(std::string_view spelling) {
  if (!sees(spelling)) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) failExpecting(quote(spelling));
}

std::string Lexer::expect(TokenKind kind, std::string_view what) {
  if (!sees(kind)) failExpecting(what);
  return take().text;
}

void Lexer::failAt(const Token& token, std::string_view problem) const {
  fail(code_, "line ", token.line, ", column ", token.column, ": ", problem);
}

void Lexer::failExpecting(std::string_view what) const {
  const std::string found = quote(sees(TokenKind::ValueName) ? '%' + token_.text : token_.text);
  failAt(token_, concat("expected ", what, ", but ", sees(TokenKind::End) ? "the text ends" : "found " + found));
}

void Lexer::skipBlanks() {
  while (position_ < text_.size()) {
    const std::string_view rest = text_.substr(position_);
    if (rest[0] == '#' || rest.starts_with("//")) {
      takeWhile([](char c) { return c != '\n'; });
    } else if (rest[0] == '\n') {
      ++line_;
      lineStart_ = ++position_;
    } else if (rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r') {
      ++position_;
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skipBlanks();
  token_ = {TokenKind::End, {}, line_, static_cast<int>(position_ - lineStart_) + 1};
  const std::string_view rest = text_.substr(position_);
  if (rest.empty()) return;
  const auto become = [&](TokenKind kind, std::string text) {
    token_.kind = kind;
    token_.text = std::move(text);
  };
  const char second = rest.size() > 1 ? rest[1] : '\0';
  if (rest[0] == '%' && (second == '"' || continuesWord(second))) {
    ++position_;
    become(TokenKind::ValueName, second == '"' ? takeString() : takeWhile(continuesWord));
  } else if (rest[0] == '"') {
    become(TokenKind::String, takeString());
  } else if (isDigit(rest[0]) || (rest[0] == '-' && isDigit(second)) || rest.starts_with("-inf")) {
    become(TokenKind::Number, takeNumber());
  } else if (startsWord(rest[0])) {
    become(TokenKind::Word, takeWhile(continuesWord));
  } else {
    const size_t length = rest.starts_with("...") ? 3 : rest.starts_with("->") ? 2 : 1;
    position_ += length;
    become(TokenKind::Symbol, std::string(rest.substr(0, length)));
  }
}

std::string Lexer::takeWhile(bool (*belongs)(char)) {
  const size_t start = position_;
  while (position_ < text_.size() && belongs(text_[position_])) ++position_;
  return std::string(text_.substr(start, position_ - start));
}

std::string Lexer::takeNumber() {
  std::string number(1, text_[position_++]);
  for (; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    const bool isExponentSign = (c == '-' || c == '+') && (number.back() == 'e' || number.back() == 'E');
    if (!continuesWord(c) && c != '.' && !isExponentSign) break;
    number += c;
  }
  return number;
}

std::string Lexer::takeString() {
  std::string text;
  ++position_;
  while (position_ < text_.size() && text_[position_] != '\n') {
    const std::string_view rest = text_.substr(position_);
    if (rest[0] == '"') {
      ++position_;
      return text;
    }
    if (rest[0] != '\\') {
      text += text_[position_++];
    } else if (rest.starts_with("\\\"") || rest.starts_with("\\\\")) {
      text += rest[1];
      position_ += 2;
    } else if (rest.size() >= 4 && rest[1] == 'x' && hexDigit(rest[2]) >= 0 && hexDigit(rest[3]) >= 0) {
      text += static_cast<char>(hexDigit(rest[2]) * 16 + hexDigit(rest[3]));
      position_ += 4;
    } else {
      failAt(token_, R"(a string knows only the escapes \", \\ and \xNN)");
    }
  }
  failAt(token_, "a string is not closed");
}

}  // namespace netfold
