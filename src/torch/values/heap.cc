#include "torch/values/heap.h"

#include <utility>

namespace netfold::torch {

void Heap::checkLength(uint64_t length) {
  if (length > kMaxListLength) fail(ErrorCode::LimitExceeded, "a list has more than ", kMaxListLength, " items");
}

List* Heap::list(Data items, Data keys) {
  checkLength(items.size());
  budget_.spend(items.size());
  return &lists_.emplace_back(List{std::move(items), std::move(keys), clock_++});
}

Object* Heap::object(std::string_view type) { return &objects_.emplace_back(Object{.type = type, .birth = clock_++}); }

std::string_view Heap::text(std::string text) {
  budget_.spend(text.size() / 16);
  return texts_.emplace_back(std::move(text));
}

Variable* Heap::variable(Variable variable) {
  variable.birth = clock_++;
  return &variables_.emplace_back(std::move(variable));
}

Variable* Heap::tensor(Value* contents, std::optional<Ints> order) {
  Storage& storage = storages_.emplace_back(Storage{.birth = clock_++, .contents = contents});
  return variable({.storage = &storage, .order = std::move(order)});
}

Variable* Heap::tensor(StoredTensor stored) {
  checkRank(stored.sizes.size());
  Variable* result = tensor(nullptr, memoryOrderOf(stored.sizes, stored.strides));
  Storage& storage = *stored_.emplace_back(result->storage);
  if (stored.bytes.size() > 0) relate(*byBytes_.emplace(stored.bytes.data(), &storage).first->second, storage);
  if (stored.quantization && stored.quantization->isPerTensor()) {
    storage.rounding = ElementType(heldAs(stored.type), *stored.quantization);
  }
  storage.stored = std::move(stored);
  return result;
}

void Heap::relate(Storage& a, Storage& b) {
  if (&a == &b) return;
  for (Storage* storage : {&a, &b}) {
    if (storage->kin == nullptr) storage->kin = &kin_.emplace_back(1, storage);
  }
  std::vector<Storage*>* larger = a.kin;
  std::vector<Storage*>* smaller = b.kin;
  if (larger == smaller) return;
  if (larger->size() < smaller->size()) std::swap(larger, smaller);
  for (Storage* storage : std::exchange(*smaller, {})) {
    storage->kin = larger;
    larger->push_back(storage);
  }
}

}  // namespace netfold::torch
