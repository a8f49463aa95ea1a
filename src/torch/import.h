#pragma once

#include <optional>

#include "ir/model.h"

namespace netfold {

enum class TorchFormat : uint8_t { Exported, Script };

/// Sizes by the name of an input, or by "method.input". Each is spelled as a number, or is the name of a dynamic size.
using InputShapes = std::map<std::string, std::vector<std::string>>;

/// Empty for a zip archive that holds no PyTorch graph. Throws if the archive is damaged.
std::optional<TorchFormat> torchFormatOf(const Buffer& zip);
/// Constants view the file where they can. One error lists every missing operator. Only TorchScript takes shapes, and
/// throws ErrorCode::MissingData if it needs more of them.
Model importTorch(const Buffer& file, const InputShapes& shapes = {});
/// The inputs of a TorchScript model whose shapes neither the file nor `shapes` gives.
std::vector<std::string> inputsLackingShapes(const Buffer& file, const InputShapes& shapes);
/// For each mapping, the names of its operators with spaces between them.
std::vector<std::string> supportedTorchOperators();

}  // namespace netfold
