// What the spellings of convolutions and pools share. Pads are every spatial axis's start, then every one's end.
#pragma once

#include "onnx/export/graph_writer.h"
#include "ops/window.h"

namespace netfold::onnx::out {

/// The strides and the dilations.
Attributes stepAttributes(const ops::Window& window);
/// Empty if the pads depend on a dynamic size. The input is channels-last.
std::optional<Ints> fixedPads(const ops::Window& window, const TensorType& input, const Ints& kernel);

/// Whether `auto_pad` says the window's SAME padding. onnxruntime lacks it with dilations, and lets the pads fall below
/// zero where a kernel is under its stride.
bool canPadByItself(const ops::Window& window, const Ints& kernel);
Attributes::value_type autoPad(const ops::Window& window);
/// Adds the nodes that compute SAME pads from the sizes of a channels-first image.
std::string samePads(const std::string& image, const ops::Window& window, const Ints& kernel, GraphWriter& writer);
/// Pads the spatial axes of a channels-first image, with zeros unless there is a `value`.
std::string padImage(const std::string& image, const std::string& pads, size_t spatialRank, GraphWriter& writer,
                     const std::string& value = {});

}  // namespace netfold::onnx::out
