// Loading and saving.
#pragma once

#include "base/checked.h"
#include "bindings/js.h"
#include "format/writer/writer.h"
#include "pipeline/export.h"
#include "pipeline/load.h"

namespace netfold::js {

inline auto copyFile(Buffer bytes) { return std::make_unique<Buffer>(bytes); }

inline auto externalDataOf(const Buffer& file) { return externalDataNeededBy(file); }

inline Model load(const Buffer& file, std::vector<std::pair<std::string, Buffer*>> externalFiles) {
  ExternalData data;
  for (const auto& [location, bytes] : externalFiles) data[location] = *bytes;
  return loadModel(file, data);
}

/// Piece by piece into JavaScript's memory, since the heap would never give back the room for a whole file.
inline Bytes saveNfm(const Model& model) {
  const NfmFile file(model);
  Bytes bytes{val::global("Uint8Array").new_(checkedCast<size_t>(file.size()))};
  size_t written = 0;
  file.write([&](std::span<const uint8_t> piece) {
    bytes.array.call<void>("set", emscripten::typed_memory_view(piece.size(), piece.data()), written);
    written += piece.size();
  });
  return bytes;
}

inline Buffer saveOnnx(const Model& model, std::string method) { return exportOnnx(model, method); }

}  // namespace netfold::js
