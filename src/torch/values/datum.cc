#include "torch/values/datum.h"

#include <algorithm>

#include "torch/values/variable.h"

namespace netfold::torch {

int64_t Datum::integer() const { return is<bool>() ? int64_t{std::get<bool>(held_)} : as<int64_t>("an integer"); }

double Datum::real() const {
  return is<bool>() || is<int64_t>() ? static_cast<double>(integer()) : as<double>("a number");
}

const Data& Datum::items() const { return list().items; }

const Datum& Datum::item(size_t index) const {
  if (index >= items().size()) failInvalid("a list of ", items().size(), " has no item ", index);
  return items()[index];
}

Ints Datum::integers() const {
  Ints numbers;
  for (const Datum& each : items()) numbers.push_back(each.integer());
  return numbers;
}

DType Datum::dtype() const {
  if (isTensor()) return tensor().storage->dtype();
  if (is<Symbol>()) return symbol()->dtype();
  if (!isStaticNumber()) failWanting("a tensor or a number");
  return is<bool>() ? DType::Bool : is<int64_t>() ? DType::Int64 : DType::Float32;
}

std::string_view Datum::kind() const {
  static constexpr std::string_view kKinds[] = {"None",       "a bool",  "an integer", "a float", "a string", "a size",
                                                "a function", "nothing", "a tensor",   "a list",  "an object"};
  return kKinds[held_.index()];
}

void Datum::failWanting(std::string_view wanted) const {
  if (is<Symbol>()) refuse("it needs ", wanted, " that is fixed, but this one changes from run to run");
  if (is<Absent>()) refuse("it reads a result that netfold does not compute, such as one that only training needs");
  failInvalid("it needs ", wanted, ", but is given ", kind());
}

size_t List::find(const Datum& key) const {
  if (key.is<Symbol>() || key.isTensor()) refuse("a dictionary's keys must be the same in every run");
  return keys.empty() ? items.size() : static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
}

void List::set(const Datum& key, const Datum& item) {
  if (keys.size() != items.size()) failInvalid("a list is used as a dictionary");
  if (const size_t place = find(key); place < items.size()) {
    items[place] = item;
  } else {
    keys.push_back(key);
    items.push_back(item);
  }
}

}  // namespace netfold::torch
