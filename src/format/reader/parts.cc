#include "format/reader/parts.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/checked.h"
#include "base/limits.h"
#include "format/foreign_files.h"
#include "nfm_generated.h"

namespace netfold {
namespace {

constexpr size_t kIdentifierEnd = 2 * sizeof(uint32_t);

}  // namespace

bool isNfm(std::span<const uint8_t> bytes) {
  return bytes.size() >= kIdentifierEnd && nfm::ModelBufferHasIdentifier(bytes.data());
}

namespace format {
namespace {

[[noreturn]] void failUnconverted(std::string_view kind, std::string_view extension) {
  fail(ErrorCode::UnknownFormat, "this is ", kind,
       " model, and a session runs a .nfm; convert it with \"npx netfold optimize model.", extension,
       R"( -o model.nfm", or with load(), optimize() and save() from "netfold")");
}

void checkIdentifier(std::span<const uint8_t> file) {
  constexpr uint8_t kOnnxIrVersionKey = 0x08;
  if (isNfm(file)) return;
  if (file.size() >= kIdentifierEnd && flatbuffers::BufferHasIdentifier(file.data(), "TFL3")) {
    failUnconverted("a TFLite", "tflite");
  }
  if (const auto description = describeForeignFile(file)) {
    fail(ErrorCode::UnknownFormat, "this is not a .nfm file: it is ", *description);
  }
  if (file.front() == kOnnxIrVersionKey) failUnconverted("an ONNX", "onnx");
  fail(ErrorCode::UnknownFormat, "this is not a .nfm file; `netfold optimize` makes one");
}

bool holdsFlatBuffer(std::span<const uint8_t> start) {
  flatbuffers::Verifier::Options options;
  // Deep enough for too much nesting to get its own message.
  options.max_depth = 4 * kMaxNesting + 16;
  // Tables that are shared cannot make the work grow faster than the file.
  options.max_tables = static_cast<flatbuffers::uoffset_t>(start.size() / sizeof(uint32_t));
  flatbuffers::Verifier verifier(start.data(), std::min<size_t>(start.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                                 options);
  return nfm::VerifyModelBuffer(verifier);
}

[[noreturn]] void failStructure() { failDamaged("its structure is broken or cut short"); }

bool liesWithin(uint64_t offset, uint64_t size, uint64_t whole) { return offset <= whole && size <= whole - offset; }

bool dataLiesWithin(const nfm::Model& model, uint64_t fileSize) {
  return liesWithin(model.data_offset(), model.data_size(), fileSize - kChecksumSize);
}

/// Gives each tensor an empty place, and tells whether all lie within the data.
bool listTensors(const nfm::Model& model, Parts& parts) {
  if (model.tensors() == nullptr) return true;
  return std::all_of(model.tensors()->begin(), model.tensors()->end(), [&](const nfm::Tensor* tensor) {
    parts.tensors[{tensor->size(), tensor->offset()}];
    return liesWithin(tensor->offset(), tensor->size(), model.data_size());
  });
}

bool matchesChecksum(std::span<const uint8_t> bytes, uint64_t checksum) {
  return std::memcmp(bytes.data(), &checksum, kChecksumSize) == 0;
}

/// `end` is the file's last bytes, and `checksum` is of those before.
void verify(Parts& parts, uint64_t fileSize, std::span<const uint8_t> end, uint64_t checksum) {
  const nfm::Model& model = *nfm::GetModel(parts.head.data());
  if (!dataLiesWithin(model, fileSize)) {
    failDamaged("it is cut short, at ", fileSize, " of ", model.data_offset() + model.data_size() + kChecksumSize,
                " bytes");
  }
  if (!matchesChecksum(end, checksum)) failDamaged("its checksum does not match");
  if (model.version() > kVersion) {
    fail(ErrorCode::NewerFormat, "the file has format version ", model.version(), ", and this release reads up to ",
         kVersion, kUpdateAdvice);
  }
  if (!listTensors(model, parts)) failDamaged("a tensor lies outside its data");
}

}  // namespace

Parts split(const Buffer& file) {
  if (reinterpret_cast<uintptr_t>(file.data()) % alignof(uint64_t) != 0) return split(Buffer::copyOf(file.bytes()));
  checkIdentifier(file.bytes());
  if (!holdsFlatBuffer(file.bytes())) failStructure();
  Parts parts{file};
  verify(parts, file.size(), file.bytes().last(kChecksumSize),
         checksum(file.bytes().first(file.size() - kChecksumSize)));
  const uint64_t dataOffset = nfm::GetModel(file.data())->data_offset();
  for (auto& [place, bytes] : parts.tensors) bytes = file.slice(dataOffset + place.second, place.first);
  return parts;
}

void Receiver::take(std::span<const uint8_t> piece) {
  // In steps, so that little more than the FlatBuffer is held twice.
  constexpr size_t kStep = 16 << 10;
  hashAllButTheEnd(piece);
  while (parts_.head.size() == 0 && !piece.empty()) {
    const std::span step = piece.first(std::min(piece.size(), kStep));
    piece = piece.subspan(step.size());
    start_.insert(start_.end(), step.begin(), step.end());
    size_ += step.size();
    if (!isNfm(start_)) {
      refuseOnceRecognized();
    } else if (size_ >= nextTry_) {
      tryHead();
    }
  }
  size_ += piece.size();
  place(piece);
}

bool Receiver::isWhole() const {
  return parts_.head.size() > 0 && dataLiesWithin(*nfm::GetModel(parts_.head.data()), size_) &&
         matchesChecksum(end_, checksum_.value());
}

Parts Receiver::finish() {
  if (parts_.head.size() == 0) tryHead();
  if (parts_.head.size() == 0) failStructure();
  invariant(size_ <= mostBytes_, "a file is no longer than was said");
  verify(parts_, size_, end_, checksum_.value());
  return std::move(parts_);
}

void Receiver::hashAllButTheEnd(std::span<const uint8_t> piece) {
  const std::span last = piece.last(std::min(piece.size(), kChecksumSize));
  end_.insert(end_.end(), last.begin(), last.end());
  const size_t passed = end_.size() - std::min(end_.size(), kChecksumSize);
  checksum_.add(std::span(end_).first(passed));
  checksum_.add(piece.first(piece.size() - last.size()));
  end_.erase(end_.begin(), end_.begin() + static_cast<ptrdiff_t>(passed));
}

void Receiver::refuseOnceRecognized() {
  if (start_.size() < kTellingStart) return;
  if (!isZip(start_)) checkIdentifier(start_);
  if (start_.size() > 2 * kTellingEnd) start_.erase(start_.begin() + kTellingStart, start_.end() - kTellingEnd);
}

void Receiver::tryHead() {
  checkIdentifier(start_);
  nextTry_ = 2 * size_;
  if (!holdsFlatBuffer(start_)) return;
  parts_.head = Buffer::copyOf(std::exchange(start_, {}));
  awaitTensors();
  place(parts_.head.bytes());
}

void Receiver::Target::allocate() const {
  const auto size = checkedCast<size_t>(end - start);
  // Packed weights are a little larger, and should fit in the place of these.
  if (bytes->data() == nullptr) *bytes = Buffer::allocateUnwritten(size, size / 64);
}

/// Allocating at once goes from the largest down, as the runtime packs and frees them. That leaves one hole in the
/// heap, which the smaller packed weights fill.
void Receiver::awaitTensors() {
  const nfm::Model& model = *nfm::GetModel(parts_.head.data());
  if (!dataLiesWithin(model, mostBytes_) || model.version() > kVersion || !listTensors(model, parts_)) return;
  for (auto& [place, bytes] : parts_.tensors) {
    const uint64_t start = model.data_offset() + place.second;
    const Target target{start, start + place.first, &bytes};
    if (allocation_ == Allocation::AtOnce) target.allocate();
    awaited_.emplace(start, target);
  }
}

void Receiver::place(std::span<const uint8_t> piece) {
  while (!awaited_.empty() && awaited_.begin()->first < size_) {
    begun_.emplace_back(awaited_.begin()->second).allocate();
    awaited_.erase(awaited_.begin());
  }
  const uint64_t pieceStart = size_ - piece.size();
  for (const Target& target : begun_) {
    const uint64_t first = std::max(target.start, pieceStart);
    const auto count = static_cast<size_t>(std::min(target.end, size_) - first);
    std::copy_n(piece.data() + (first - pieceStart), count, target.bytes->mutableData() + (first - target.start));
  }
  std::erase_if(begun_, [&](const Target& target) { return target.end <= size_; });
}

}  // namespace format
}  // namespace netfold
