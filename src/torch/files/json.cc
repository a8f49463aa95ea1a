#include "torch/files/json.h"

#include <yyjson.h>

#include <cmath>

#include "frontend/values.h"

namespace netfold::torch {

JsonDocument::JsonDocument(std::string_view text) : document_(nullptr, yyjson_doc_free) {
  yyjson_read_err error{};
  // Without YYJSON_READ_INSITU, the text is only read.
  char* bytes = const_cast<char*>(text.data());
  document_.reset(yyjson_read_opts(bytes, text.size(), YYJSON_READ_ALLOW_INF_AND_NAN, nullptr, &error));
  if (error.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION) throw std::bad_alloc();
  if (!document_) frontend::failInvalid("the program's JSON is damaged at byte ", error.pos, ": ", error.msg);
}

Json JsonDocument::root() const { return {yyjson_doc_get_root(document_.get()), "root"}; }

void Json::expect(bool holds, std::string_view kind) const {
  if (!holds) frontend::failInvalid("in the program's JSON, ", quote(key_), " is not ", kind);
}

bool Json::isNull() const { return value_ == nullptr || yyjson_is_null(value_); }

bool Json::isText() const { return yyjson_is_str(value_); }

Json Json::operator[](std::string_view key) const { return {yyjson_obj_getn(value_, key.data(), key.size()), key}; }

std::vector<Json> Json::items() const {
  expect(isNull() || yyjson_is_arr(value_), "a list");
  std::vector<Json> items;
  yyjson_arr_iter iterator = yyjson_arr_iter_with(value_);
  while (yyjson_val* item = yyjson_arr_iter_next(&iterator)) items.push_back({item, key_});
  return items;
}

std::vector<Json::Member> Json::members() const {
  expect(isNull() || yyjson_is_obj(value_), "an object");
  std::vector<Member> members;
  yyjson_obj_iter iterator = yyjson_obj_iter_with(value_);
  while (yyjson_val* key = yyjson_obj_iter_next(&iterator)) {
    const std::string_view name(yyjson_get_str(key), yyjson_get_len(key));
    members.push_back({name, {yyjson_obj_iter_get_val(key), name}});
  }
  return members;
}

Json::Member Json::choice() const {
  expect(yyjson_obj_size(value_) == 1, "one choice");
  return members().front();
}

bool Json::flag() const {
  expect(yyjson_is_bool(value_), "true or false");
  return yyjson_get_bool(value_);
}

int64_t Json::integer() const {
  expect(yyjson_is_sint(value_) || (yyjson_is_uint(value_) && yyjson_get_uint(value_) <= INT64_MAX), "an integer");
  return yyjson_get_sint(value_);
}

double Json::real() const {
  if (isText() && text() == "NaN") return NAN;
  if (isText() && (text() == "Infinity" || text() == "-Infinity")) return text()[0] == '-' ? -INFINITY : INFINITY;
  expect(yyjson_is_num(value_), "a number");
  return yyjson_get_num(value_);
}

std::string_view Json::text() const {
  expect(isText(), "a string");
  return {yyjson_get_str(value_), yyjson_get_len(value_)};
}

}  // namespace netfold::torch
