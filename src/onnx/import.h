#pragma once

#include "ir/model.h"

namespace netfold {

/// Files of external data, by the location that the model gives them.
using ExternalData = std::map<std::string, Buffer>;

/// Whether the bytes start as an ONNX model does.
bool isOnnx(std::span<const uint8_t> bytes);
/// The locations of the model's external data, each once. Throws if one would leave the model's folder.
std::vector<std::string> externalDataLocations(const Buffer& file);
/// Its constants view the files where they can. One error lists every missing operator.
/// A file that nothing else holds is rearranged, so that they always can.
Model importOnnx(Buffer file, const ExternalData& externalData = {});

}  // namespace netfold
