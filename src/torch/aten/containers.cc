// Python's lists, tuples, dictionaries and strings. They exist only while the model is traced.
#include <algorithm>

#include "base/checked.h"
#include "ops/indexing.h"
#include "torch/aten/mapping.h"
#include "torch/trace/control_flow.h"

namespace netfold::torch {
namespace {

List& changed(Call& c) {
  List& list = c["self"].list();
  c.tracer().checkMayChange(list.birth, "a list");
  return list;
}

/// The items of a list that has no keys to keep in step with them.
Data& changedItems(Call& c, size_t growth = 0) {
  List& list = changed(c);
  if (!list.keys.empty()) refuse("it is not supported on dictionaries");
  Heap::checkLength(uint64_t{list.items.size()} + growth);
  return list.items;
}

size_t placeOf(const List& list, const Datum& key) {
  const auto length = std::ssize(list.items);
  if (key.isText() || (!list.keys.empty() && !list.keys[0].isText())) {
    if (list.find(key) == list.items.size()) throw Raised{"a dictionary lacks a key"};
    return list.find(key);
  }
  const int64_t index = key.integer();
  if (index < -length || index >= length) throw Raised{"a list's index is out of range"};
  return static_cast<size_t>(index < 0 ? index + length : index);
}

Result getItem(Call& c) {
  const List& list = c["self"].list();
  const Datum key = c.unwrapped(c["key"]);
  if (!key.is<Symbol>()) return list.items[placeOf(list, key)];
  if (!list.keys.empty() || !std::ranges::all_of(list.items, &Datum::isNumber)) {
    refuse("only a list of numbers can be read at an index that changes from run to run");
  }
  Values numbers;
  for (const Datum& item : list.items) numbers.push_back(c.listOfOne(item, list.items[0].dtype()));
  return c.number(c.add(ops::Gather(), {c.joined(numbers), c.listOfOne(key)}));
}

Result setItem(Call& c) {
  List& list = changed(c);
  if (list.keys.size() == list.items.size()) {
    list.set(c["key"], c["item"]);
  } else {
    list.items[placeOf(list, c["key"])] = c["item"];
  }
  return c["self"];
}

Result append(Call& c) {
  changedItems(c, 1).push_back(c["item"]);
  return c["self"];
}

Result extend(Call& c) {
  const Data more = c.items("other");
  std::ranges::copy(more, std::back_inserter(changedItems(c, more.size())));
  return Datum();
}

/// Where a bound of a slice falls.
int64_t boundOf(Call& c, std::string_view name, int64_t otherwise, int64_t least, int64_t most) {
  if (!c.has(name)) return otherwise;
  const int64_t bound = c.integer(name);
  return std::clamp<int64_t>(bound < 0 ? bound + std::ssize(c["self"].items()) : bound, least, most);
}

Result insert(Call& c) {
  Data& items = changedItems(c, 1);
  items.insert(items.begin() + static_cast<ptrdiff_t>(boundOf(c, "index", 0, 0, std::ssize(items))), c["item"]);
  return Datum();
}

Result pop(Call& c) {
  List& list = changed(c);
  const auto place = static_cast<ptrdiff_t>(placeOf(list, c["key"]));
  const Datum item = list.items[place];
  list.items.erase(list.items.begin() + place);
  if (!list.keys.empty()) list.keys.erase(list.keys.begin() + place);
  return item;
}

Result reverse(Call& c) {
  std::ranges::reverse(changedItems(c));
  return Datum();
}

Result slice(Call& c) {
  const Data& items = c["self"].items();
  const int64_t length = std::ssize(items);
  const int64_t step = std::clamp(c.integer("step"), -length - 1, length + 1);
  if (step == 0) failInvalid("its step is zero");
  const int64_t least = step > 0 ? 0 : -1;
  const int64_t most = length + least;
  const int64_t end = boundOf(c, "end", step > 0 ? most : least, least, most);
  Data picked;
  for (int64_t i = boundOf(c, "start", step > 0 ? least : most, least, most); step > 0 ? i < end : i > end; i += step) {
    picked.push_back(items[i]);
  }
  return Datum(c.heap().list(picked));
}

Result concatenate(Call& c) {
  Data items = c.items("a");
  std::ranges::copy(c["b"].items(), std::back_inserter(items));
  return Datum(c.heap().list(items));
}

Result repeat(Call& c) {
  const Data& items = c["self"].items();
  const int64_t length = checkedMul(std::max<int64_t>(c.integer("count"), 0), std::ssize(items));
  Heap::checkLength(length);
  Data repeated;
  for (size_t i = 0; i < length; ++i) repeated.push_back(items[i % items.size()]);
  return Datum(c.heap().list(repeated));
}

Datum areEqual(Call& c, const Datum& a, const Datum& b) {
  const Budget::Level level(c.tracer().budget());
  if (a.isNumber() && b.isNumber()) return c.call("eq", {a, b});
  if (a.isTensor() || b.isTensor()) refuse("tensors in a list cannot be compared");
  if (a.is<Object*>() && b.is<Object*>()) return a.object().attributes == b.object().attributes;
  if (!a.isList() || !b.isList()) return a == b;
  Datum all = a.items().size() == b.items().size() && a.list().keys == b.list().keys;
  for (size_t i = 0; all != Datum(false) && i < a.items().size(); ++i) {
    all = c.call("__and__", {all, areEqual(c, a.item(i), b.item(i))});
  }
  return all;
}

Result equal(Call& c) { return c.call("eq", {areEqual(c, c["a"], c["b"]), c.name() == "eq"}); }

Result contains(Call& c) {
  const Datum self = c["self"];
  if (self.isText()) return Datum(self.text().find(c["item"].text()) != std::string_view::npos);
  Datum any = false;
  for (const Datum& item : self.list().keys.empty() ? self.items() : self.list().keys) {
    any = c.call("__or__", {any, areEqual(c, item, c["item"])});
  }
  return any;
}

Result anyOrAll(Call& c) {
  Datum result = c.name() == "all";
  for (const Datum& item : c["self"].items()) {
    result = c.call(c.name() == "all" ? "__and__" : "__or__", {result, truthOf(c.tracer(), item)});
  }
  return result;
}

Result extreme(Call& c) {
  Datum result = c["self"].item(0);
  for (const Datum& item : c["self"].items()) result = c.call(c.name(), {result, item});
  return result;
}

Result entries(Call& c) {
  const List& dictionary = c["self"].list();
  Data pairs;
  for (size_t i = 0; i < dictionary.keys.size(); ++i) {
    pairs.emplace_back(c.heap().list({dictionary.keys[i], dictionary.items[i]}));
  }
  return Datum(c.heap().list(pairs));
}

Result get(Call& c) {
  const List& dictionary = c["self"].list();
  const size_t place = dictionary.find(c["key"]);
  return place < dictionary.items.size() ? dictionary.items[place] : c["otherwise"];
}

std::string textOf(const Datum& datum, bool listsItems = true) {
  if (datum.isText()) return std::string(datum.text());
  if (datum.is<bool>()) return datum.flag() ? "True" : "False";
  if (datum.is<int64_t>()) return concat(datum.integer());
  if (datum.is<double>()) return concat(datum.real());
  if (!datum.isList() || !listsItems || datum.items().size() > kMaxRank) return std::string(datum.kind());
  std::vector<std::string> items;
  for (const Datum& item : datum.items()) items.push_back(textOf(item, false));
  return concat('[', join(items), ']');
}

Result format(Call& c) {
  std::string text(c["self"].text());
  size_t place = 0;
  for (size_t i = 1; i < c.arguments().size() && (place = text.find("{}", place)) != text.npos; ++i) {
    const std::string item = textOf(c.arguments()[i].second);
    text.replace(place, 2, item);
    place += item.size();
  }
  return Datum(c.heap().text(text));
}

constexpr Mapping kMappings[] = {
    {"__is__", "a b", [](Call& c) -> Result { return Datum(c["a"] == c["b"]); }},
    {"__isnot__", "a b", [](Call& c) -> Result { return Datum(c["a"] != c["b"]); }},
    {"eq ne", "a:list b:list", equal},
    {"eq ne", "a:text b:text", equal},
    {"eq ne", "a:object b:object", equal},
    {"len", "self:list", [](Call& c) -> Result { return Datum(c["self"].items().size()); }},
    {"len", "self:text", [](Call& c) -> Result { return Datum(c["self"].text().size()); }},
    {"__getitem__ getitem", "self:list key", getItem},
    {"_set_item", "self:list key item", setItem},
    {"__contains__", "self item", contains},
    {"append", "self:list item", append},
    {"extend", "self:list other:list", extend},
    {"insert", "self:list index item", insert},
    {"pop", "self:list key=-1", pop},
    {"reverse", "self:list", reverse},
    {"slice", "self:list start=None end=None step=1", slice},
    {"add", "a:list b:list", concatenate},
    {"mul", "self:list count:number", repeat},
    {"list values", "self:list", [](Call& c) -> Result { return Datum(c.heap().list(c["self"].items())); }},
    {"copy", "self:list",
     [](Call& c) -> Result { return Datum(c.heap().list(c.items("self"), c["self"].list().keys)); }},
    {"any all", "self:list", anyOrAll},
    {"prim::min prim::max", "self:list", extreme},
    {"keys", "self:list", [](Call& c) -> Result { return Datum(c.heap().list(c["self"].list().keys)); }},
    {"items", "self:list", entries},
    {"get", "self:list key otherwise=None", get},
    {"add", "a:text b:text",
     [](Call& c) -> Result { return Datum(c.heap().text(concat(c["a"].text(), c["b"].text()))); }},
    {"str", "self", [](Call& c) -> Result { return Datum(c.heap().text(textOf(c["self"]))); }},
    {"format", "self:text a=None b=None c=None d=None e=None f=None g=None h=None", format},
};

}  // namespace

Mappings containerMappings() { return kMappings; }

}  // namespace netfold::torch
