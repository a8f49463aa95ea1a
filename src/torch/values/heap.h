#pragma once

#include <deque>

#include "torch/values/limits.h"
#include "torch/values/variable.h"

namespace netfold::torch {

/// Owns all that data point to, so that they may form cycles and chains of any length.
class Heap {
 public:
  explicit Heap(Budget& budget) : budget_(budget) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  Budget& budget() const { return budget_; }
  /// Whatever is made from now on is no older than this.
  Moment now() const { return clock_; }

  List* list(Data items = {}, Data keys = {});
  List* integers(const Ints& numbers) { return list({numbers.begin(), numbers.end()}); }
  /// Throws if a list may not be this long.
  static void checkLength(uint64_t length);
  Object* object(std::string_view type);
  std::string_view text(std::string text);
  View* view(View view) { return &views_.emplace_back(std::move(view)); }
  Variable* variable(Variable variable);
  /// A tensor with memory of its own.
  Variable* tensor(Value* contents, std::optional<Ints> order = {});
  Variable* tensor(StoredTensor stored);

  /// Notes that the two may be the same memory.
  void relate(Storage& a, Storage& b);

  /// In the order in which they were made.
  std::deque<Object>& objects() { return objects_; }
  const std::vector<Storage*>& storedTensors() const { return stored_; }

 private:
  Budget& budget_;
  Moment clock_ = 0;
  std::deque<List> lists_;
  std::deque<Object> objects_;
  std::deque<std::string> texts_;
  std::deque<View> views_;
  std::deque<Variable> variables_;
  std::deque<Storage> storages_;
  std::deque<std::vector<Storage*>> kin_;
  std::vector<Storage*> stored_;
  /// The first stored tensor in each piece of the file.
  std::map<const uint8_t*, Storage*> byBytes_;
};

}  // namespace netfold::torch
