#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct yyjson_doc;  // NOLINT(readability-identifier-naming): the library names it.
struct yyjson_val;  // NOLINT(readability-identifier-naming): the library names it.

namespace netfold::torch {

/// A value in a JSON document. Asking for what is not there throws ErrorCode::InvalidModel.
class Json {
 public:
  struct Member;

  /// Also of a member that is missing.
  bool isNull() const;
  bool isText() const;
  /// Null if there is no such member.
  Json operator[](std::string_view key) const;
  /// Null has none of these.
  std::vector<Json> items() const;
  std::vector<Member> members() const;
  /// Of a union, which is an object with a member for its one case.
  Member choice() const;

  bool flag() const;
  int64_t integer() const;
  double real() const;
  std::string_view text() const;

 private:
  friend class JsonDocument;
  Json(yyjson_val* value, std::string_view key) : value_(value), key_(key) {}
  void expect(bool holds, std::string_view kind) const;

  yyjson_val* value_;
  /// For messages.
  std::string_view key_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

class JsonDocument {
 public:
  /// As Python writes it, with Infinity and NaN.
  explicit JsonDocument(std::string_view text);
  Json root() const;

 private:
  std::unique_ptr<yyjson_doc, void (*)(yyjson_doc*)> document_;
};

}  // namespace netfold::torch
