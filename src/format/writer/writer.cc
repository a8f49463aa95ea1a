#include "format/writer/writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/checked.h"
#include "base/encoding.h"
#include "format/container.h"
#include "nfm_generated.h"

namespace netfold {
namespace {

using flatbuffers::Offset;

static_assert(static_cast<int>(nfm::Storage::Int4) == static_cast<int>(DType::Int4), "the two enums match");

template <class Number>
std::span<const uint8_t> bytesOf(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const uint8_t*>(numbers.data()), numbers.size() * sizeof(Number)};
}

/// The tensors' data, with equal bytes stored once.
class DataSection {
 public:
  /// Gives the offset.
  uint64_t add(const Buffer& bytes) {
    std::vector<size_t>& candidates = byChecksum_[format::checksum(bytes.bytes())];
    for (const size_t index : candidates) {
      const std::span<const uint8_t> known = blobs_[index].bytes.bytes();
      if (std::equal(known.begin(), known.end(), bytes.bytes().begin(), bytes.bytes().end()))
        return blobs_[index].offset;
    }
    candidates.push_back(blobs_.size());
    blobs_.push_back({bytes, size_});
    size_ = roundUp<uint64_t>(size_ + bytes.size(), format::kTensorAlignment);
    return blobs_.back().offset;
  }

  uint64_t size() const { return size_; }

  void addTo(format::Parts& parts) const {
    for (const Blob& blob : blobs_) parts.tensors[{blob.bytes.size(), blob.offset}] = blob.bytes;
  }

 private:
  struct Blob {
    Buffer bytes;
    uint64_t offset;
  };
  std::vector<Blob> blobs_;
  std::unordered_map<uint64_t, std::vector<size_t>> byChecksum_;
  uint64_t size_ = 0;
};

// The order in which a call's arguments are evaluated is unspecified, so whatever adds to the builder is a statement of
// its own: that keeps the bytes the same under every compiler.
class Writer {
 public:
  format::Parts write(const Model& model) {
    const auto methods = list(model.methods, [&](const Method& method) { return writeMethod(method); });
    const auto metadata = list(model.metadata, [&](const auto& entry) {
      const auto name = builder_.CreateString(entry.first);
      return nfm::CreateEntry(builder_, name, builder_.CreateString(entry.second));
    });
    const auto passes = texts(model.passes);
    const auto elementTypes = list(elementTypes_, [&](const StoredType& type) { return writeElementType(type); });
    const auto tensors = builder_.CreateVector(tensors_);
    // Not the default, so that the field is stored and can be set once the FlatBuffer's size is known.
    constexpr uint64_t kPendingOffset = 1;
    nfm::FinishModelBuffer(builder_, nfm::CreateModel(builder_, versionFor(model), kPendingOffset, data_.size(),
                                                      methods, elementTypes, tensors, metadata, passes));
    return assemble();
  }

 private:
  struct StoredType {
    ElementType type;
    int32_t scaleTensor = -1;
    int32_t zeroPointTensor = -1;
  };

  /// The oldest version whose readers get the model right.
  uint32_t versionFor(const Model& model) const {
    const bool hides =
        std::ranges::any_of(model.methods, [](const Method& method) { return method.hiddenCount() > 0; });
    const bool hasBlocks = std::ranges::any_of(elementTypes_, [](const StoredType& t) { return t.scaleTensor >= 0; });
    return hides || hasBlocks ? format::kVersion : format::kFirstVersion;
  }

  format::Parts assemble() {
    const size_t dataOffset = roundUp<size_t>(builder_.GetSize(), format::kDataAlignment);
    flatbuffers::GetMutableRoot<flatbuffers::Table>(builder_.GetBufferPointer())
        ->SetField<uint64_t>(nfm::Model::VT_DATA_OFFSET, dataOffset);
    format::Parts parts{Buffer::allocate(dataOffset)};
    std::copy_n(builder_.GetBufferPointer(), builder_.GetSize(), parts.head.mutableData());
    data_.addTo(parts);
    return parts;
  }

  template <class Items, class Write>
  auto list(const Items& items, Write writeItem) -> Offset<flatbuffers::Vector<decltype(writeItem(*items.begin()))>> {
    std::vector<decltype(writeItem(*items.begin()))> written;
    written.reserve(items.size());
    for (const auto& item : items) written.push_back(writeItem(item));
    return builder_.CreateVector(written);
  }

  template <class Items, class Write>
  auto optionalList(const Items& items, Write writeItem) -> decltype(list(items, writeItem)) {
    if (items.empty()) return {};
    return list(items, writeItem);
  }

  Offset<flatbuffers::String> optionalText(const std::string& text) {
    return text.empty() ? Offset<flatbuffers::String>() : builder_.CreateSharedString(text);
  }

  Offset<flatbuffers::Vector<Offset<flatbuffers::String>>> texts(const std::vector<std::string>& items) {
    return optionalList(items, [&](const std::string& text) { return builder_.CreateSharedString(text); });
  }

  uint32_t indexOf(const ElementType& type) {
    const uint64_t key = type.isQuantized() ? format::checksum(bytesOf(type.quantization()->scales)) : 0;
    for (const uint32_t index : elementTypesByScales_[key]) {
      if (elementTypes_[index].type == type) return index;
    }
    const StoredType stored = withParameterTensors(type);
    elementTypesByScales_[key].push_back(static_cast<uint32_t>(elementTypes_.size()));
    elementTypes_.push_back(stored);
    return static_cast<uint32_t>(elementTypes_.size() - 1);
  }

  StoredType withParameterTensors(const ElementType& type) {
    StoredType stored{type};
    const Quantization* blocks = type.quantization();
    if (blocks == nullptr || blocks->blockSize == 0) return stored;
    const Shape shape{std::ssize(blocks->scales)};
    const DType precision = blocks->hasFloat16Scales() ? DType::Float16 : DType::Float32;
    stored.scaleTensor = static_cast<int32_t>(addTensor(fromFloats(precision, shape, blocks->scales)));
    if (blocks->zeroPoints.size() > 1) {
      const Ints zeroPoints(blocks->zeroPoints.begin(), blocks->zeroPoints.end());
      stored.zeroPointTensor = static_cast<int32_t>(addTensor(fromInts(type.storage(), shape, zeroPoints)));
    }
    return stored;
  }

  uint32_t addTensor(const Tensor& tensor) {
    const auto shape = builder_.CreateVector(tensor.shape().begin(), tensor.shape().rank());
    const uint32_t type = indexOf(tensor.type());
    tensors_.push_back(nfm::CreateTensor(builder_, type, shape, data_.add(tensor.buffer()), tensor.buffer().size()));
    return static_cast<uint32_t>(tensors_.size() - 1);
  }

  Offset<nfm::ElementType> writeElementType(const StoredType& stored) {
    const auto& [type, scaleTensor, zeroPointTensor] = stored;
    Offset<nfm::Quantization> parameters;
    if (const Quantization* quantization = type.quantization()) {
      const std::vector<int32_t>& all = quantization->zeroPoints;
      const size_t distinct = std::equal(all.begin() + 1, all.end(), all.begin()) ? 1 : all.size();
      const auto scales =
          builder_.CreateVector(quantization->scales.data(), scaleTensor < 0 ? quantization->scales.size() : 0);
      const auto zeroPoints = builder_.CreateVector(all.data(), zeroPointTensor < 0 ? distinct : 0);
      parameters = nfm::CreateQuantization(builder_, scales, zeroPoints, quantization->axis, quantization->blockSize,
                                           scaleTensor, zeroPointTensor);
    }
    return nfm::CreateElementType(builder_, static_cast<nfm::Storage>(type.storage()), parameters);
  }

  Offset<nfm::Dim> writeDim(const Dim& dim) {
    if (dim.isStatic()) return nfm::CreateDim(builder_, dim.value());
    const std::optional<std::string> name = dim.symbolName();
    const auto stored = name ? builder_.CreateSharedString(*name) : Offset<flatbuffers::String>();
    return nfm::CreateDim(builder_, -1, stored, dim.occurrence());
  }

  Offset<nfm::TensorType> writeType(const TensorType& type) {
    Offset<flatbuffers::Vector<Offset<nfm::Dim>>> dims;
    if (type.dims) dims = list(*type.dims, [&](const Dim& dim) { return writeDim(dim); });
    return nfm::CreateTensorType(builder_, indexOf(type.element), dims);
  }

  Offset<nfm::Attribute> writeAttribute(const Attribute& attribute) {
    const auto name = builder_.CreateSharedString(attribute.name);
    const auto holding = [&]<class Table>(Offset<Table> value) {
      return nfm::CreateAttribute(builder_, name, nfm::AttributeValueTraits<Table>::enum_value, value.Union());
    };
    const AttributeValue* value = &attribute.value;
    if (const auto* integer = std::get_if<int64_t>(value)) return holding(nfm::CreateInt(builder_, *integer));
    if (const auto* number = std::get_if<float>(value)) {
      return holding(nfm::CreateFloat(builder_, std::bit_cast<uint32_t>(*number)));
    }
    if (const auto* text = std::get_if<std::string>(value)) {
      return holding(nfm::CreateText(builder_, builder_.CreateSharedString(*text)));
    }
    if (const auto* integers = std::get_if<Ints>(value)) return holding(nfm::CreateIntsDirect(builder_, integers));
    return holding(nfm::CreateFloatsDirect(builder_, &std::get<Floats>(*value)));
  }

  Offset<flatbuffers::Vector<Offset<nfm::Attribute>>> writeAttributes(const Attributes& attributes) {
    return optionalList(attributes, [&](const Attribute& attribute) { return writeAttribute(attribute); });
  }

  /// Gives each value of one graph its number, as it is written.
  class Numbering {
   public:
    void add(const Value* value) { numbers_.emplace(value, static_cast<uint32_t>(numbers_.size())); }
    uint32_t operator()(const Value* value) const {
      const auto found = numbers_.find(value);
      invariant(found != numbers_.end(), "a value is defined before it is used");
      return found->second;
    }

   private:
    std::unordered_map<const Value*, uint32_t> numbers_;
  };

  Offset<nfm::Node> writeNode(const Node& node, Numbering& numbering) {
    const auto op = builder_.CreateSharedString(node.op().name().data(), node.op().name().size());
    const auto attributes = writeAttributes(node.op().attributes());
    const auto operands = list(node.operands(), std::cref(numbering));
    const auto results = list(node.results(), [&](const Value* result) {
      numbering.add(result);
      return nfm::CreateResult(builder_, optionalText(result->name));
    });
    const auto encoding = node.encoding() ? static_cast<int32_t>(indexOf(*node.encoding())) : -1;
    const auto regions = optionalList(node.regions(), [&](const auto& region) { return writeGraph(*region, false); });
    const auto sources = texts(node.sources.names());
    const auto hints = writeAttributes(node.hints);
    return nfm::CreateNode(builder_, op, attributes, operands, results, encoding, regions, sources, hints);
  }

  Offset<nfm::Graph> writeGraph(const Graph& graph, bool isMethod) {
    Numbering numbering;
    const auto inputs = list(graph.inputs(), [&](const Value* input) {
      numbering.add(input);
      const auto name = optionalText(input->name);
      if (!isMethod) return nfm::CreateInput(builder_, name);
      const auto type = writeType(input->type());
      return nfm::CreateInput(builder_, name, type,
                              input->defaultValue ? static_cast<int32_t>(addTensor(*input->defaultValue)) : -1);
    });
    const auto constants = list(graph.constants(), [&](const Value* constant) {
      numbering.add(constant);
      const auto name = optionalText(constant->name);
      return nfm::CreateConstant(builder_, name, addTensor(*constant->constant()), constant->overridable);
    });
    const auto nodes = list(graph.nodes(), [&](const Node* node) { return writeNode(*node, numbering); });
    return nfm::CreateGraph(builder_, inputs, constants, nodes, list(graph.outputs(), std::cref(numbering)));
  }

  Offset<nfm::Method> writeMethod(const Method& method) {
    // Rewrites may leave types vaguer than a fresh inference, which is what importing the file will give.
    const std::unique_ptr<Graph> fresh = method.graph->clone();
    fresh->inferTypes();
    invariant(method.outputNames.size() == fresh->outputs().size(), "a method names all its outputs");

    const auto name = builder_.CreateSharedString(method.name);
    const auto graph = writeGraph(*method.graph, true);
    size_t index = 0;
    const auto outputs = list(method.outputNames, [&](const std::string& outputName) {
      const auto type = writeType(fresh->outputs()[index++]->type());
      return nfm::CreateOutput(builder_, builder_.CreateSharedString(outputName), type);
    });
    const auto state = optionalList(method.state, [&](const StatePair& pair) {
      const auto input = builder_.CreateSharedString(pair.input);
      return nfm::CreateStatePair(builder_, input, builder_.CreateSharedString(pair.output), pair.hidden);
    });
    return nfm::CreateMethod(builder_, name, graph, outputs, state);
  }

  flatbuffers::FlatBufferBuilder builder_;
  DataSection data_;
  std::vector<Offset<nfm::Tensor>> tensors_;
  std::vector<StoredType> elementTypes_;
  std::unordered_map<uint64_t, std::vector<uint32_t>> elementTypesByScales_;
};

}  // namespace

NfmFile::NfmFile(const Model& model) : parts_(Writer().write(model)) {}

uint64_t NfmFile::size() const {
  return parts_.head.size() + nfm::GetModel(parts_.head.data())->data_size() + format::kChecksumSize;
}

std::deque<Buffer> NfmFile::pieces() const {
  static constexpr std::array<uint8_t, format::kTensorAlignment> kZeros{};
  std::multimap<uint64_t, Buffer> byOffset;
  for (const auto& [place, bytes] : parts_.tensors) byOffset.emplace(place.second, bytes);
  std::deque<Buffer> pieces{parts_.head};
  for (const auto& [offset, bytes] : byOffset) {
    const size_t padding = roundUp(bytes.size(), kZeros.size()) - bytes.size();
    pieces.push_back(bytes);
    if (padding > 0) pieces.push_back(Buffer::borrow(std::span(kZeros).first(padding)));
  }
  return pieces;
}

uint64_t NfmFile::checksum() const {
  format::Checksum checksum;
  for (const Buffer& piece : pieces()) checksum.add(piece.bytes());
  return checksum.value();
}

std::deque<Buffer> NfmFile::takePieces() && {
  std::deque<Buffer> all = pieces();
  all.push_back(Buffer::copyOf(std::bit_cast<std::array<uint8_t, format::kChecksumSize>>(checksum())));
  parts_ = {};
  return all;
}

format::File NfmFile::contents() const { return format::read(parts_); }

format::File NfmFile::roundTrip() && {
  format::Receiver receiver(size(), format::Receiver::Allocation::OnArrival);
  for (Buffer& piece : std::move(*this).takePieces()) receiver.take(std::exchange(piece, {}).bytes());
  return format::read(receiver.finish());
}

Buffer writeNfm(const Model& model) {
  NfmFile file(model);
  Buffer whole = Buffer::allocateUnwritten(checkedCast<size_t>(file.size()));
  uint8_t* end = whole.mutableData();
  for (const Buffer& piece : std::move(file).takePieces()) end = std::ranges::copy(piece.bytes(), end).out;
  return whole;
}

}  // namespace netfold
