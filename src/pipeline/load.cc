#include "pipeline/load.h"

#include "base/error.h"
#include "format/foreign_files.h"
#include "format/reader/reader.h"
#include "format/writer/importer.h"
#include "ir/verifier.h"
#include "pipeline/detach.h"
#include "tflite/import.h"

namespace netfold {

std::span<const std::string_view> namesOf(Format) {
  static constexpr std::string_view kNames[] = {"nfm", "tflite", "onnx", "pt2", "torchscript"};
  return kNames;
}

Format formatOf(const Buffer& file) {
  if (isNfm(file.bytes())) return Format::Nfm;
  if (isTflite(file.bytes())) return Format::Tflite;
  if (const auto format = mayBeTorchArchive(file.bytes()) ? torchFormatOf(file) : std::nullopt) {
    return format == TorchFormat::Exported ? Format::Pt2 : Format::TorchScript;
  }
  // Protobuf has no signature, so those that have one are ruled out first.
  if (const auto description = describeForeignFile(file.bytes())) {
    fail(ErrorCode::UnknownFormat, "this file is ", *description);
  }
  if (isOnnx(file.bytes())) return Format::Onnx;
  fail(ErrorCode::UnknownFormat,
       "this file is not an ONNX, TFLite, PyTorch or .nfm model. Export the model to one of those");
}

namespace {

Model importAny(Buffer file, const ExternalData& externalData, const InputShapes& shapes) {
  switch (formatOf(file)) {
    case Format::Nfm: return importNfm(file);
    case Format::Tflite: return importTflite(file);
    case Format::Pt2:
    case Format::TorchScript: return importTorch(file, shapes);
    case Format::Onnx: break;
  }
  return importOnnx(std::move(file), externalData);
}

}  // namespace

std::vector<std::string> externalDataNeededBy(const Buffer& file) {
  return formatOf(file) == Format::Onnx ? externalDataLocations(file) : std::vector<std::string>();
}

Model loadModel(Buffer file, const ExternalData& externalData, const InputShapes& shapes) {
  std::vector<Buffer> files{Buffer::borrow(file.bytes())};
  for (const auto& [location, data] : externalData) files.push_back(data);
  Model model = importAny(std::move(file), externalData, shapes);
  verify(model);
  detachFromFiles(model, files);
  return model;
}

}  // namespace netfold
