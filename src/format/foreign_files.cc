#include "format/foreign_files.h"

#include <algorithm>
#include <array>
#include <string>

namespace netfold {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPyTorch =
    "a PyTorch checkpoint (.pt or .pth), which only Python can read. Load it there and export it to ONNX with "
    "torch.onnx.export(model, (example_input,), 'model.onnx')";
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
    {0, "\x80\x02", kPyTorch},
    {0, "\x80\x03", kPyTorch},
    {0, "\x80\x04\x95", kPyTorch},
    {0, "\x80\x05\x95", kPyTorch},
    {0, "\x89HDF\r\n", kKeras},
    {0, "version https://git-lfs",
     "a Git LFS pointer, a few lines that stand for the model. Run `git lfs pull`, or download the file itself"},
    {4, "\0\0\0\0{"sv,
     "a safetensors file, which holds weights but no graph. Export the model to ONNX with `optimum-cli export onnx`, "
     "or with torch.onnx.export"},
    {0, "GGUF", "a GGUF file, made for llama.cpp. Export the original model to ONNX with `optimum-cli export onnx`"},
    {4, "ORTM", "in onnxruntime's own .ort format. Use the ONNX model that it was made from"},
    {4, "ET12", "an ExecuTorch program (.pte). Export the original model to ONNX with torch.onnx.export"},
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

/// An archive is told by the names in its directory, which is at its end.
std::string_view describeZip(std::string_view file) {
  const std::string_view directory = file.substr(file.size() - std::min(file.size(), kTellingEnd));
  const auto lists = [&](std::string_view name) { return directory.find(name) != std::string_view::npos; };
  if (lists("archive_format") || lists("serialized_exported_program")) {
    return "a PyTorch exported program (.pt2), which only Python can read. Export it to ONNX there with "
           "torch.onnx.export(torch.export.load('model.pt2'), f='model.onnx')";
  }
  if (lists("data.pkl")) return kPyTorch;
  if (lists("model.weights.h5")) return kKeras;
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

std::optional<std::string_view> describeForeignFile(std::span<const uint8_t> bytes) {
  const std::string_view file = textOf(bytes);
  if (file.empty()) return "empty. The download or the copy probably failed";
  if (isZip(bytes)) return describeZip(file);
  for (const auto& [offset, magic, description] : kSignatures) {
    if (file.size() > offset && file.substr(offset).starts_with(magic)) return description;
  }
  return describeText(file);
}

}  // namespace netfold
