#include "format/reader/reader.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/checked.h"
#include "base/encoding.h"
#include "nfm_generated.h"
#include "ops/control_flow.h"
#include "ops/registry.h"

namespace netfold::format {
namespace {

std::string textOf(const flatbuffers::String* text) { return text == nullptr ? std::string() : text->str(); }

/// An absent list is an empty one.
template <class Item, class Convert>
auto convertAll(const flatbuffers::Vector<Item>* items, Convert convert) {
  std::vector<decltype(convert(items->Get(0)))> converted;
  if (items == nullptr) return converted;
  converted.reserve(items->size());
  for (const auto item : *items) converted.push_back(convert(item));
  return converted;
}

/// Copies bytes, as the verifier does not vouch for the alignment of 64-bit elements.
template <class Number>
std::vector<Number> numbersOf(const flatbuffers::Vector<Number>* stored) {
  std::vector<Number> numbers(stored == nullptr ? 0 : stored->size());
  if (!numbers.empty()) std::memcpy(numbers.data(), stored->Data(), numbers.size() * sizeof(Number));
  return numbers;
}

template <class Item>
const Item& lookUp(const std::vector<Item>& table, int64_t index, const char* kind) {
  if (index < 0 || index >= std::ssize(table)) failDamaged("it refers to ", kind, " ", index, " of ", table.size());
  return table[static_cast<size_t>(index)];
}

DType storageOf(const nfm::ElementType& stored) {
  if (stored.storage() > nfm::Storage::MAX) {
    fail(ErrorCode::NewerFormat, "the file has an unknown element type", kUpdateAdvice);
  }
  return static_cast<DType>(stored.storage());
}

Tensor readTensor(const Parts& parts, const nfm::Tensor& stored, const ElementType& type) {
  return {type, Shape(numbersOf(stored.shape())), parts.tensors.at({stored.size(), stored.offset()})};
}

/// The scales or the zero points of a type.
Tensor readParameters(const Parts& parts, const nfm::Model& model, int32_t index) {
  if (index < 0 || model.tensors() == nullptr || static_cast<uint32_t>(index) >= model.tensors()->size()) {
    failDamaged("a type refers to tensor ", index, ", which is not there");
  }
  const nfm::Tensor& stored = *model.tensors()->Get(static_cast<uint32_t>(index));
  const auto& types = *model.element_types();
  if (stored.element_type() >= types.size() || types.Get(stored.element_type())->quantization() != nullptr) {
    failDamaged("the parameters of a type are not plain numbers");
  }
  return readTensor(parts, stored, storageOf(*types.Get(stored.element_type())));
}

ElementType readElementType(const Parts& parts, const nfm::Model& model, const nfm::ElementType& stored) {
  const DType storage = storageOf(stored);
  const nfm::Quantization* parameters = stored.quantization();
  if (parameters == nullptr) return storage;
  Quantization quantization{numbersOf(parameters->scales()), numbersOf(parameters->zero_points()), parameters->axis(),
                            parameters->block_size()};
  if (parameters->scale_tensor() != -1) {
    quantization.scales = toFloats(readParameters(parts, model, parameters->scale_tensor()));
  }
  if (parameters->zero_point_tensor() != -1) {
    const Ints zeroPoints = toInts(readParameters(parts, model, parameters->zero_point_tensor()));
    quantization.zeroPoints.assign(zeroPoints.begin(), zeroPoints.end());
  }
  if (quantization.zeroPoints.size() == 1 && quantization.blockSize == 0) {
    const int32_t shared = quantization.zeroPoints[0];
    quantization.zeroPoints.assign(quantization.scales.size(), shared);
  }
  return {storage, std::move(quantization)};
}

Dim readDim(const nfm::Dim* stored) {
  if (stored->size() >= 0) return stored->size();
  return stored->name() == nullptr ? Dim::unknown() : Dim::symbol(stored->name()->string_view(), stored->occurrence());
}

AttributeValue readAttributeValue(const nfm::Attribute& stored) {
  if (const auto* integer = stored.value_as_Int()) return integer->value();
  if (const auto* number = stored.value_as_Float()) return std::bit_cast<float>(number->bits());
  if (const auto* text = stored.value_as_Text()) return textOf(text->value());
  if (const auto* integers = stored.value_as_Ints()) return numbersOf(integers->values());
  if (const auto* numbers = stored.value_as_Floats()) return numbersOf(numbers->values());
  fail(ErrorCode::InvalidModel, "the attribute ", quote(textOf(stored.name())), " has an unknown kind of value");
}

Op readOp(const nfm::Node& stored) {
  try {
    const Attributes attributes = convertAll(stored.attributes(), [](const nfm::Attribute* attribute) {
      return Attribute{textOf(attribute->name()), readAttributeValue(*attribute)};
    });
    return {*ops::find(stored.op()->string_view()), attributes};
  } catch (const Error& error) {
    // The checksum held, so this is what the writer meant.
    fail(ErrorCode::NewerFormat, error.what(), kUpdateAdvice);
  }
}

Attributes readHints(const nfm::Node& stored) {
  Attributes hints;
  if (stored.hints() == nullptr) return hints;
  for (const nfm::Attribute* hint : *stored.hints()) {
    if (const auto* text = hint->value_as_Text()) hints.push_back({textOf(hint->name()), textOf(text->value())});
  }
  return hints;
}

void collectUnknownOperators(const nfm::Graph& graph, int depth, std::vector<std::string>& unknown) {
  if (depth > kMaxNesting) fail(ErrorCode::LimitExceeded, "regions are nested more than ", kMaxNesting, " deep");
  if (graph.nodes() == nullptr) return;
  for (const nfm::Node* node : *graph.nodes()) {
    if (ops::find(node->op()->string_view()) == nullptr) {
      const std::string name = quote(node->op()->string_view());
      if (std::find(unknown.begin(), unknown.end(), name) == unknown.end()) unknown.push_back(name);
    }
    if (node->regions() == nullptr) continue;
    for (const nfm::Graph* region : *node->regions()) collectUnknownOperators(*region, depth + 1, unknown);
  }
}

bool hasFittingRegions(const Node& node) {
  const size_t operands = node.operands.size();
  const size_t results = node.resultNames.size();
  const auto allHave = [&](size_t count, size_t inputs, size_t outputs) {
    return node.regions.size() == count && std::all_of(node.regions.begin(), node.regions.end(), [&](const Graph& g) {
             return g.inputs.size() == inputs && g.outputs.size() == outputs;
           });
  };
  if (node.op.is(ops::If)) return allHave(2, operands - 1, results);
  if (!node.op.is(ops::Loop)) return node.regions.empty();
  const int64_t carried = node.op.attrs(ops::Loop).carried;
  return carried >= 0 && carried <= static_cast<int64_t>(std::min(operands - 2, results)) &&
         allHave(1, operands, results + 1);
}

template <class Items>
void checkDistinctNames(const Items& items, const char* kind) {
  std::map<std::string, std::string> seen;
  for (const auto& item : items) {
    if (!seen.try_emplace(item.name).second) failDamaged("two ", kind, " are named ", quote(item.name));
  }
}

class Reader {
 public:
  Reader(const Parts& parts, const nfm::Model& model) {
    elementTypes_ = convertAll(model.element_types(),
                               [&](const nfm::ElementType* stored) { return readElementType(parts, model, *stored); });
    tensors_ = convertAll(model.tensors(), [&](const nfm::Tensor* stored) {
      return readTensor(parts, *stored, elementType(stored->element_type()));
    });
  }

  Method readMethod(const nfm::Method& stored) {
    Method method{textOf(stored.name()), readGraph(*stored.graph(), true)};
    method.outputs = convertAll(stored.outputs(), [&](const nfm::Output* output) {
      return Output{textOf(output->name()), readType(*output->type())};
    });
    method.state = convertAll(stored.state(), [](const nfm::StatePair* pair) {
      return StatePair{textOf(pair->input()), textOf(pair->output()), pair->hidden()};
    });
    if (method.outputs.size() != method.graph.outputs.size()) failDamaged("a method does not name all its outputs");
    checkDistinctNames(method.graph.inputs, "inputs");
    checkDistinctNames(method.outputs, "outputs");
    return method;
  }

 private:
  const ElementType& elementType(int64_t index) const { return lookUp(elementTypes_, index, "element type"); }
  const Tensor& tensor(int64_t index) const { return lookUp(tensors_, index, "tensor"); }

  TensorType readType(const nfm::TensorType& stored) const {
    TensorType type{elementType(stored.element_type())};
    if (stored.dims() == nullptr) return type;
    checkRank(stored.dims()->size());
    type.dims = convertAll(stored.dims(), readDim);
    return type;
  }

  Input readInput(const nfm::Input& stored, bool needsType) const {
    Input input{textOf(stored.name())};
    if (!needsType) return input;
    if (stored.type() == nullptr) failDamaged("the input ", quote(input.name), " has no type");
    input.type = readType(*stored.type());
    if (stored.default_value() != -1) input.defaultValue = tensor(stored.default_value());
    return input;
  }

  static std::vector<ValueId> readValueIds(const flatbuffers::Vector<uint32_t>* stored, size_t defined) {
    std::vector<ValueId> ids = numbersOf(stored);
    for (const ValueId id : ids) {
      if (id >= defined) failDamaged("value ", id, " is used where only ", defined, " are defined");
    }
    return ids;
  }

  Node readNode(const nfm::Node& stored, size_t defined) {
    if (++nodeCount_ > kMaxNodes) fail(ErrorCode::LimitExceeded, "the model has more than ", kMaxNodes, " nodes");
    Node node{readOp(stored), readValueIds(stored.operands(), defined)};
    node.resultNames = convertAll(stored.results(), [](const nfm::Result* result) { return textOf(result->name()); });
    if (stored.encoding() != -1) node.encoding = elementType(stored.encoding());
    node.regions = convertAll(stored.regions(), [&](const nfm::Graph* region) { return readGraph(*region, false); });
    node.sources = convertAll(stored.sources(), textOf);
    node.hints = readHints(stored);

    const Arity arity = node.op.def().operands;
    if (node.operands.size() < arity.min || node.operands.size() > arity.max || node.resultNames.size() > kMaxResults ||
        !hasFittingRegions(node)) {
      failDamaged("a ", node.op.name(), " node has the wrong number of operands, results or regions");
    }
    return node;
  }

  Graph readGraph(const nfm::Graph& stored, bool isMethod) {
    Graph graph;
    graph.inputs = convertAll(stored.inputs(), [&](const nfm::Input* input) { return readInput(*input, isMethod); });
    graph.constants = convertAll(stored.constants(), [&](const nfm::Constant* constant) {
      return Constant{textOf(constant->name()), tensor(constant->tensor()), constant->overridable()};
    });
    size_t defined = graph.inputs.size() + graph.constants.size();
    graph.nodes = convertAll(stored.nodes(), [&](const nfm::Node* storedNode) {
      Node node = readNode(*storedNode, defined);
      defined += node.resultNames.size();
      return node;
    });
    graph.outputs = readValueIds(stored.outputs(), defined);
    return graph;
  }

  std::vector<ElementType> elementTypes_;
  std::vector<Tensor> tensors_;
  size_t nodeCount_ = 0;
};

}  // namespace

File read(const Parts& parts) {
  const nfm::Model& model = *nfm::GetModel(parts.head.data());
  std::vector<std::string> unknown;
  for (const nfm::Method* method : *model.methods()) collectUnknownOperators(*method->graph(), 0, unknown);
  if (!unknown.empty()) {
    fail(ErrorCode::NewerFormat, "the file uses operators that this release lacks: ", join(unknown), kUpdateAdvice);
  }

  Reader reader(parts, model);
  File contents;
  contents.methods = convertAll(model.methods(), [&](const nfm::Method* method) { return reader.readMethod(*method); });
  if (contents.methods.empty()) failDamaged("it has no method");
  checkDistinctNames(contents.methods, "methods");
  if (model.metadata() != nullptr) {
    for (const nfm::Entry* entry : *model.metadata()) contents.metadata[textOf(entry->name())] = textOf(entry->value());
  }
  contents.passes = convertAll(model.passes(), textOf);
  return contents;
}

}  // namespace netfold::format
