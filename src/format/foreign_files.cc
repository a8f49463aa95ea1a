#include "format/foreign_files.h"

#include <algorithm>
#include <array>
#include <string>

namespace netfold {
namespace {

using namespace std::string_view_literals;

#define EXPORT_LINE "torch.export.save(torch.export.export(model.eval(), (example_input,)), 'model.pt2')"

constexpr std::string_view kStateDict =
    "a PyTorch checkpoint, which holds weights but no graph. In Python, build the model and export it with "
    "`model.load_state_dict(torch.load('model.pt')); " EXPORT_LINE "`";
constexpr std::string_view kPickledModule =
    "a pickled PyTorch module, which names Python classes but holds no graph. If you trust it, export it in Python "
    "with `model = torch.load('model.pt', weights_only=False); " EXPORT_LINE "`";
constexpr std::string_view kKeras =
    "a Keras model, which only Python can read. Load it there and export it to ONNX with "
    "model.export('model.onnx', format='onnx'), or with tf2onnx";
constexpr std::string_view kImage = "an image, not a model. Give the model first, and images as its calibration data";

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\x89HDF\r\n", kKeras},
    {0, "version https://git-lfs",
     "a Git LFS pointer, a few lines that stand for the model. Run `git lfs pull`, or download the file itself"},
    {4, "\0\0\0\0{"sv,
     "a safetensors file, which holds weights but no graph. In Python, build the model and export it with "
     "`import safetensors.torch; safetensors.torch.load_model(model, 'model.safetensors'); " EXPORT_LINE "`"},
    {0, "GGUF", "a GGUF file, made for llama.cpp. Export the original model to ONNX with `optimum-cli export onnx`"},
    {4, "ORTM", "in onnxruntime's own .ort format. Use the ONNX model that it was made from"},
    {4, "ET12", "an ExecuTorch program (.pte). Export the original model with `" EXPORT_LINE "`"},
    {0, "\x1f\x8b", "a gzip archive. Unpack it, and give the model inside"},
    {257, "ustar\0"sv, "a tar archive. Unpack it, and give the model inside"},
    {0, "\x93NUMPY", "a NumPy array, not a model. Give the model first, and arrays as its calibration data"},
    {0, "\x89PNG", kImage},
    {0, "\xff\xd8\xff", kImage},
    {0, "GIF8", kImage},
    {8, "WEBPVP8", kImage},
});

std::string_view textOf(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// An archive is told by the names of its first entries, and by those in its directory, which is at its end.
bool lists(std::string_view file, std::initializer_list<std::string_view> names) {
  const std::string_view directory = file.substr(file.size() - std::min(file.size(), kTellingEnd));
  return std::ranges::any_of(names, [&](std::string_view name) {
    return file.substr(0, kTellingStart).find(name) != file.npos || directory.find(name) != file.npos;
  });
}

/// A pickle names the class of each module in it.
std::string_view describePickle(std::string_view file) {
  return file.substr(0, kTellingEnd).find("ctorch.nn.modules.") == file.npos ? kStateDict : kPickledModule;
}

std::string_view describeZip(std::string_view file) {
  if (lists(file, {"archive_format", "serialized_exported_program", "constants.pkl"})) {
    return "a PyTorch model. Convert it with `netfold optimize`";
  }
  if (lists(file, {"data.pkl"})) return describePickle(file);
  if (lists(file, {"model.weights.h5"})) return kKeras;
  return "a zip archive. Unpack it, and give the model inside";
}

std::optional<std::string_view> describeText(std::string_view file) {
  if (file.starts_with("\xef\xbb\xbf")) file.remove_prefix(3);
  file.remove_prefix(std::min(file.size(), file.find_first_not_of(" \t\r\n")));
  std::string start(file.substr(0, 1024));
  // A protobuf can start with what reads as a line break and a bracket, but soon has bytes that text has not.
  if (std::any_of(start.begin(), start.end(), [](char c) { return c >= 0 && c < '\t'; })) return std::nullopt;
  for (char& c : start) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto holds = [&](std::string_view text) { return start.find(text) != std::string::npos; };
  if (start.starts_with('<')) {
    if (holds("<net ")) return "an OpenVINO model. Use the ONNX model that it was made from";
    return "an HTML or XML page, not a model. The download probably gave an error page or a preview: check the "
           "address, and use the link to the raw file";
  }
  if (!start.starts_with('{')) return std::nullopt;
  if (holds("modeltopology") || holds("graph-model") || holds("layers-model")) {
    return "a TensorFlow.js model. Convert it to ONNX with `python -m tf2onnx.convert --tfjs model.json`";
  }
  return "JSON text, not a model. It may be the model's settings, or a server's error message";
}

}  // namespace

bool isZip(std::span<const uint8_t> start) {
  return textOf(start).starts_with("PK\x03\x04") || textOf(start).starts_with("PK\x05\x06");
}

bool mayBeTorchArchive(std::span<const uint8_t> bytes) {
  return isZip(bytes) && lists(textOf(bytes), {"archive_format", "serialized_exported_program", "data.pkl", "/data/0",
                                               "/data/weights/"});
}

std::optional<std::string_view> describeForeignFile(std::span<const uint8_t> bytes) {
  const std::string_view file = textOf(bytes);
  if (file.empty()) return "empty. The download or the copy probably failed";
  if (isZip(bytes)) return describeZip(file);
  for (const std::string_view protocol : {"\x80\x02", "\x80\x03", "\x80\x04\x95", "\x80\x05\x95"}) {
    if (file.starts_with(protocol)) return describePickle(file);
  }
  for (const auto& [offset, magic, description] : kSignatures) {
    if (file.size() > offset && file.substr(offset).starts_with(magic)) return description;
  }
  return describeText(file);
}

}  // namespace netfold
