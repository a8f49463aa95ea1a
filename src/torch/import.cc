#include "torch/import.h"

#include "torch/aten/table.h"
#include "torch/exported/program.h"
#include "torch/script/module.h"

namespace netfold {
namespace {

std::optional<TorchFormat> formatIn(const torch::Archive& archive) {
  if (torch::isExportedProgram(archive)) return TorchFormat::Exported;
  return torch::isScriptModule(archive) ? std::optional(TorchFormat::Script) : std::nullopt;
}

}  // namespace

std::optional<TorchFormat> torchFormatOf(const Buffer& zip) { return formatIn(torch::Archive(zip)); }

Model importTorch(const Buffer& file, const InputShapes& shapes) {
  torch::Archive archive(file);
  if (archive.has("byteorder") && archive.text("byteorder") == "big") {
    frontend::refuse("the file was saved on a big-endian machine");
  }
  torch::Import import;
  Model model = formatIn(archive) == TorchFormat::Exported ? importProgram(archive, import)
                                                           : importModule(archive, import, shapes);
  model.warnings.assign(import.warnings.begin(), import.warnings.end());
  for (const Method& method : model.methods) method.graph->collectGarbage();
  return model;
}

std::vector<std::string> inputsLackingShapes(const Buffer& file, const InputShapes& shapes) {
  torch::Archive archive(file);
  torch::Import import;
  return formatIn(archive) == TorchFormat::Script ? shapelessInputs(archive, import, shapes)
                                                  : std::vector<std::string>();
}

std::vector<std::string> supportedTorchOperators() {
  const std::set<std::string_view> names = torch::mappingNames();
  return {names.begin(), names.end()};
}

}  // namespace netfold
