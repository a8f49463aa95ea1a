// Loading, describing and saving.
#include "base/checked.h"
#include "bindings/optimizer/convert.h"
#include "format/writer/writer.h"
#include "ir/text/printer.h"
#include "pipeline/export.h"
#include "pipeline/load.h"

namespace netfold::js {
namespace {

val copyFile(const val& bytes) {
  return guarded([&] { return own(std::make_unique<Buffer>(toBuffer(bytes))); });
}

val externalDataOf(const Buffer& file) {
  return guarded([&] { return toJs(externalDataNeededBy(file)); });
}

val load(const Buffer& file, const val& externalFiles) {
  return guarded([&] {
    ExternalData data;
    for (const val& entry : toItems(externalFiles)) data[toString(entry[0])] = entry[1].as<Buffer>();
    return fromModel(loadModel(file, data));
  });
}

val infoOf(const Model& model) {
  return guarded([&] {
    return Object()
        .set("inputs", inputPortsOf(model.method()))
        .set("outputs", outputPortsOf(model.method()))
        .set("metadata", fromEntries(model.metadata))
        .set("methods", toList(model.methods, [](const Method& method) { return toJs(method.name); }))
        .set("passes", model.passes)
        .set("warnings", model.warnings);
  });
}

val withMetadata(const Model& model, const val& entries) {
  return guarded([&] {
    Model copy = model.clone();
    for (const val& entry : toItems(entries)) copy.metadata[toString(entry[0])] = toString(entry[1]);
    return fromModel(std::move(copy));
  });
}

val toText(const Model& model, size_t maxElements) {
  return guarded([&] { return toJs(print(model, {.maxElements = maxElements})); });
}

val saveNfm(const Model& model) {
  // Piece by piece into JavaScript's memory, since the heap would never give back the room for a whole file.
  return guarded([&] {
    const NfmFile file(model);
    val bytes = val::global("Uint8Array").new_(toJs(checkedCast<size_t>(file.size())));
    size_t written = 0;
    file.write([&](std::span<const uint8_t> piece) {
      bytes.call<void>("set", emscripten::typed_memory_view(piece.size(), piece.data()), toJs(written));
      written += piece.size();
    });
    return bytes;
  });
}

val saveOnnx(const Model& model, const std::string& method) {
  return guarded([&] { return fromBytes(exportOnnx(model, method).bytes()); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(model) {
  emscripten::class_<Buffer>("File");
  emscripten::class_<Model>("Model");
  emscripten::function("copyFile", &copyFile);
  emscripten::function("externalDataOf", &externalDataOf);
  emscripten::function("load", &load);
  emscripten::function("infoOf", &infoOf);
  emscripten::function("withMetadata", &withMetadata);
  emscripten::function("toText", &toText);
  emscripten::function("saveNfm", &saveNfm);
  emscripten::function("saveOnnx", &saveOnnx);
}

}  // namespace netfold::js
