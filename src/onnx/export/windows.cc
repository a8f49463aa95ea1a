#include "onnx/export/windows.h"

namespace netfold::onnx::out {

Attributes stepAttributes(const ops::Window& window) {
  Attributes attributes;
  if (!window.strides.empty()) attributes.push_back({"strides", window.strides});
  if (!window.dilations.empty()) attributes.push_back({"dilations", window.dilations});
  return attributes;
}

std::optional<Ints> fixedPads(const ops::Window& window, const TensorType& input, const Ints& kernel) {
  Ints pads(2 * kernel.size());
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const bool isFixed = window.padding == ops::Padding::Explicit || window.stride(axis) == 1 || kernel[axis] == 1;
    const Dim size = isFixed ? 1 : input.dims ? (*input.dims)[axis + 1] : Dim::unknown();
    if (!size.isStatic()) return std::nullopt;
    const auto [start, end] = window.padsFor(axis, size.value(), kernel[axis]);
    pads[axis] = start;
    pads[axis + kernel.size()] = end;
  }
  return pads;
}

bool canPadByItself(const ops::Window& window, const Ints& kernel) {
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (window.dilation(axis) != 1 || kernel[axis] < window.stride(axis)) return false;
  }
  return true;
}

Attributes::value_type autoPad(const ops::Window& window) {
  return {"auto_pad", window.padding == ops::Padding::SameUpper ? "SAME_UPPER" : "SAME_LOWER"};
}

std::string samePads(const std::string& image, const ops::Window& window, const Ints& kernel, GraphWriter& writer) {
  Ints strides;
  Ints reaches;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    strides.push_back(window.stride(axis));
    reaches.push_back((kernel[axis] - 1) * window.dilation(axis));
  }
  const auto with = [&](const char* op, const std::string& list, const Ints& numbers) {
    return writer.add(op, {list, writer.ints(numbers)});
  };
  // The last window starts so many pixels before the last one, and what it reaches beyond that is padding.
  const std::string sizes = writer.add("Shape", {image}, {{"start", int64_t{2}}});
  const std::string inside = with("Mod", with("Sub", sizes, {1}), strides);
  const std::string total = with("Max", writer.add("Sub", {writer.ints(reaches), inside}), {0});
  Names halves{with("Div", total, {2})};
  halves.push_back(writer.add("Sub", {total, halves[0]}));
  if (window.padding == ops::Padding::SameLower) std::swap(halves[0], halves[1]);
  return writer.add("Concat", halves, {{"axis", int64_t{0}}});
}

std::string padImage(const std::string& image, const std::string& pads, size_t spatialRank, GraphWriter& writer,
                     const std::string& value) {
  Ints axes;
  while (axes.size() < spatialRank) axes.push_back(std::ssize(axes) + 2);
  return writer.add("Pad", {image, pads, value, writer.ints(axes)});
}

}  // namespace netfold::onnx::out
