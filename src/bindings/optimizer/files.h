// Loading and saving. Files cross in pieces, so that neither side holds a second copy.
#pragma once

#include "base/error.h"
#include "bindings/js.h"
#include "format/foreign_files.h"
#include "format/writer/writer.h"
#include "pipeline/encoder_decoder.h"
#include "pipeline/export.h"
#include "pipeline/load.h"

namespace netfold::js {

struct IncomingFile {
  /// Of the length that was announced.
  Buffer room;
  size_t filled = 0;
  /// What came after that was full.
  std::vector<Buffer> beyond;

  /// Puts the file together, if it was not as long as announced.
  const Buffer& whole() {
    if (filled == room.size() && beyond.empty()) return room;
    beyond.insert(beyond.begin(), room.slice(0, filled));
    filled = 0;
    for (const Buffer& piece : beyond) filled += piece.size();
    room = Buffer::allocateUnwritten(filled);
    uint8_t* end = room.mutableData();
    for (const Buffer& piece : std::exchange(beyond, {})) end = std::ranges::copy(piece.bytes(), end).out;
    return room;
  }
};

inline auto createFile(size_t length) { return std::make_unique<IncomingFile>(Buffer::allocateUnwritten(length)); }

inline void appendToFile(IncomingFile& file, Bytes piece) {
  if (!file.beyond.empty() || piece.size() > file.room.size() - file.filled)
    return file.beyond.push_back(piece.toBuffer());
  piece.copyTo(file.room.mutableData() + file.filled);
  file.filled += piece.size();
}

struct FileContents {
  Format format;
  std::vector<std::string> externalData;
  /// A view of the heap, which is lost when that grows.
  Bytes view;

  void fields(auto& field) {
    field("format", format);
    field("externalData", externalData);
    field("view", view);
  }
};

inline FileContents contentsOf(IncomingFile& file) {
  const Buffer& bytes = file.whole();
  return {
      formatOf(bytes), externalDataNeededBy(bytes), {val(emscripten::typed_memory_view(bytes.size(), bytes.data()))}};
}

inline Model load(IncomingFile& file, std::vector<std::pair<std::string, IncomingFile*>> externalFiles,
                  InputShapes shapes) {
  ExternalData data;
  for (const auto& [location, external] : externalFiles) data[location] = external->whole();
  Buffer bytes = file.whole();
  // JavaScript goes on to read a TFLite file's metadata. An ONNX file is handed over, and so needs no aligned copies.
  if (formatOf(bytes) == Format::Onnx) file = {};
  return loadModel(std::move(bytes), data, shapes);
}

inline std::vector<std::string> shapelessInputs(IncomingFile& file, InputShapes shapes) {
  const Buffer& bytes = file.whole();
  return isZip(bytes.bytes()) ? inputsLackingShapes(bytes, shapes) : std::vector<std::string>();
}

inline Model withDecoders(const Model& encoder, std::vector<Model*> decoders, std::map<std::string, Ints> shapes) {
  return joinEncoderAndDecoder(encoder, decoders, shapes);
}

/// What is left to read of a file. It shares the model's weights.
struct OutgoingFile {
  std::deque<Buffer> pieces;
};

struct Saved {
  uint64_t size;
  std::unique_ptr<OutgoingFile> handle;

  void fields(auto& field) {
    field("size", size);
    field("handle", handle);
  }
};

/// `method` is for ONNX.
inline Saved save(const Model& model, Format format, std::string method) {
  if (format == Format::Onnx) {
    const Buffer file = exportOnnx(model, method);
    return {file.size(), std::make_unique<OutgoingFile>(std::deque{file})};
  }
  NfmFile file(model);
  const uint64_t size = file.size();
  if (size > INT32_MAX) {
    fail(ErrorCode::LimitExceeded, "the .nfm file would have ", size,
         " bytes, above the limit of 2 GB; quantize the model");
  }
  return {size, std::make_unique<OutgoingFile>(std::move(file).takePieces())};
}

/// Fills the array with the file's next bytes.
inline void readSaved(OutgoingFile& file, Bytes into) {
  for (size_t done = 0, size = into.size(); done < size;) {
    invariant(!file.pieces.empty(), "no more is read than was saved");
    Buffer& piece = file.pieces.front();
    const size_t count = std::min(piece.size(), size - done);
    into.array.call<void>("set", emscripten::typed_memory_view(count, piece.data()), done);
    done += count;
    piece = piece.slice(count, piece.size() - count);
    if (piece.size() == 0) file.pieces.pop_front();
  }
}

}  // namespace netfold::js
