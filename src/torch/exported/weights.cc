#include "torch/exported/weights.h"

#include "torch/files/pickle.h"

namespace netfold::torch {

ScalarType scalarTypeIn(const Json& number) {
  constexpr int64_t kBFloat16 = 13;
  const int64_t given = number.integer();
  if (given < 1 || given > kBFloat16) refuse("8-bit floats, and unsigned integers of over 8 bits, are not supported");
  return given == kBFloat16 ? ScalarType::BFloat16 : scalarTypeOf(given - 1);
}

Ints hintedSizes(const Json& sizes) {
  Ints numbers;
  for (const Json& size : sizes.items()) {
    const Json number = size["as_expr"].isNull() ? size["as_int"] : size["as_expr"]["hint"]["as_int"];
    numbers.push_back(number.isNull() ? -1 : number.integer());
  }
  checkRank(numbers.size());
  return numbers;
}

/// From version 2.9 on, weights are raw bytes. Before, they are dictionaries as torch.save writes them.
Weights::Weights(Archive& archive, std::string_view model, Tracer& tracer) : archive_(archive), tracer_(tracer) {
  for (const auto& [kind, older] : {std::pair("weights", "state_dict"), {"constants", "constants"}}) {
    const std::string folder = concat("data/", kind, '/');
    if (const std::string config = concat(folder, model, '_', kind, "_config.json"); archive.has(config)) {
      addRaw(folder, JsonDocument(archive.text(config)).root()["config"]);
    }
    for (const std::string& entry : {concat(folder, model, ".pt"), concat("serialized_", older, ".pt")}) {
      if (archive.has(entry) && archive.bytes(entry).size() > 0) addSaved(entry);
    }
  }
}

void Weights::addRaw(std::string_view folder, const Json& config) {
  constexpr int64_t kStrided = 7;
  for (const auto& [name, entry] : config.members()) {
    tracer_.budget().spend();
    const Json meta = entry["tensor_meta"];
    if (entry["use_pickle"].flag() || meta["layout"].integer() != kStrided) {
      refuse(quote(name),
             " is a sparse tensor, a subclass of Tensor or another object, and only plain tensors are read");
    }
    const StoredTensor stored{archive_.bytes(concat(folder, entry["path_name"].text())), scalarTypeIn(meta["dtype"]),
                              hintedSizes(meta["sizes"]), hintedSizes(meta["strides"]),
                              meta["storage_offset"]["as_int"].integer()};
    tensors_.emplace(name, tracer_.heap().tensor(stored));
  }
}

void Weights::addSaved(std::string_view entry) {
  const List& dictionary = readPickle(archive_.nested(entry), "data", tracer_.heap(), tracer_.import().tensors).list();
  for (size_t i = 0; i < dictionary.keys.size(); ++i) tensors_.emplace(dictionary.keys[i].text(), dictionary.items[i]);
}

Variable& Weights::at(std::string_view name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) failInvalid("the file lacks the tensor ", quote(name));
  Variable& tensor = found->second.tensor();
  tensor.storage->name = name;
  return tensor;
}

}  // namespace netfold::torch
