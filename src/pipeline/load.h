#pragma once

#include "onnx/import.h"
#include "torch/import.h"

namespace netfold {

enum class Format : uint8_t { Nfm, Tflite, Onnx, Pt2, TorchScript };
std::span<const std::string_view> namesOf(Format);

/// Told by content. For anything else, the error says what the file is and what to do.
Format formatOf(const Buffer& file);
/// The files that must be given to `loadModel` with this one.
std::vector<std::string> externalDataNeededBy(const Buffer& file);
/// Takes the least memory if nothing else holds the file. The shapes are for TorchScript.
Model loadModel(Buffer file, const ExternalData& externalData = {}, const InputShapes& shapes = {});

}  // namespace netfold
