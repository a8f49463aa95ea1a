#include "torch/script/inputs.h"

#include <algorithm>
#include <charconv>

namespace netfold::torch {
namespace {

Dim dimSpelled(const std::string& input, const std::string& size) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(size.data(), size.data() + size.size(), number);
  if (end == size.data() && !size.empty() && size.find('"') == size.npos) return Dim::symbol(size);
  if (end == size.data() + size.size() && error == std::errc() && number >= 0) return number;
  fail(ErrorCode::InvalidArgument, "the shape of ", quote(input), " has ", quote(size),
       ", which is neither a size nor a name for one");
}

}  // namespace

Inputs::Inputs(Tracer& tracer, Interpreter& interpreter, const InputShapes& shapes, const Syntax& method,
               const Datum& examples)
    : tracer_(tracer), shapes_(shapes), method_(method.text) {
  for (size_t i = 1; i + 1 < method.children.size(); ++i) {
    const Syntax& parameter = method[i];
    const std::string name(parameter.text);
    const Datum example = examples.isList() && i <= examples.items().size() ? examples.item(i - 1) : Datum();
    const bool takesDefault = parameter.children.size() > 1 && !isGiven(name) && example.isNone();
    arguments_.push_back(
        {.value = takesDefault ? interpreter.valueOf(parameter[1]) : input(name, parameter[0], example)});
  }
}

const std::vector<std::string>* Inputs::shapeOf(const std::string& name) const {
  for (const std::string& key : {concat(method_, '.', name), name}) {
    if (shapes_.contains(key)) return &shapes_.at(key);
  }
  return nullptr;
}

Datum Inputs::input(const std::string& name, const Syntax& type, const Datum& example) {
  const Budget::Level level(tracer_.budget());
  if (type.text == "Tensor") return tensor(name, example);
  if (type.text == "int") return tracer_.numberInput(name, DType::Int64);
  if (type.text == "float") return tracer_.numberInput(name, DType::Float32);
  if (type.text == "bool") return tracer_.numberInput(name, DType::Bool);
  if (type.kind != Syntax::Kind::Subscript || type.children.size() < 2) {
    refuse("the input ", quote(name), " is a ", quote(type.text),
           ", and must be a tensor, a number or a container of those");
  }
  if (type[0].text != "Optional") return container(name, type, example);
  return isGiven(name) || !example.isNone() ? input(name, type[1], example) : Datum();
}

/// Items are named as in "state_0", or by their keys.
Datum Inputs::container(const std::string& name, const Syntax& type, const Datum& example) {
  const bool isTuple = type[0].text == "Tuple";
  const Data keys = example.isList() ? example.list().keys : Data();
  if (!isTuple && type[0].text != "List" && keys.empty()) {
    refuse("the input ", quote(name), " is a ", quote(type[0].text), ", and the file does not say what it holds");
  }
  size_t count = isTuple ? type.children.size() - 1 : example.isList() ? example.items().size() : 1;
  while (!isTuple && !example.isList() && isGiven(concat(name, '_', count))) ++count;
  Data items;
  for (size_t i = 0; i < count; ++i) {
    const std::string own = i < keys.size() && keys[i].isText() ? std::string(keys[i].text()) : concat(name, '_', i);
    items.push_back(
        input(own, isTuple ? type[i + 1] : type.children.back(), example.isList() ? example.item(i) : Datum()));
  }
  return tracer_.heap().list(items, keys.size() == count ? keys : Data());
}

Datum Inputs::tensor(const std::string& name, const Datum& example) {
  const StoredTensor* traced = example.isTensor() ? &*example.tensor().storage->stored : nullptr;
  const std::vector<std::string>* given = shapeOf(name);
  if (traced == nullptr && given == nullptr) {
    shapeless_.push_back(name);
    return {};
  }
  if (traced != nullptr && traced->quantization)
    refuse("the input ", quote(name), " is quantized; trace the model from floats");
  if (traced != nullptr && traced->type == ScalarType::Double) tracer_.warnOfDoubles();
  Dims dims = given == nullptr ? dimsOf(Shape(traced->sizes)) : Dims();
  for (size_t axis = 0; given != nullptr && axis < given->size(); ++axis)
    dims.push_back(dimSpelled(name, (*given)[axis]));
  return tracer_.input(name, traced != nullptr ? std::optional(heldAs(traced->type)) : std::nullopt, dims);
}

}  // namespace netfold::torch
