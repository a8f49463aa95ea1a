#include "onnx/import/old_opsets.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "onnx/import/wide_types.h"
#include "ops/binary.h"

namespace netfold::onnx::importer {
namespace {

void setInteger(Context& c, std::string_view name, int64_t value) {
  c.setAttribute({.name = name, .type = AttributeType::Int, .integer = value});
}

void setDefault(Context& c, std::string_view name, float value) {
  c.setAttribute({.name = name, .type = AttributeType::Float, .real = c.real(name, value)});
}

/// Makes the second input's axes line up with the first's from `axis` on, where today they line up at the end.
void alignFrom(Context& c, int64_t axis) {
  Value* second = c.input(1);
  if (hasCount(second, 1)) return c.setInput(1, c.toScalar(second));
  const size_t rank = rankOf(c.input(0));
  const size_t end = resolveAxis(axis, rank) + rankOf(second);
  if (end > rank) failInvalid("its second input does not fit within its first from axis ", axis, " on");
  c.setInput(1, c.unsqueeze(second, countingUp(rankOf(second), rankOf(second) + rank - end)));
}

void upgradeBroadcast(Context& c) {
  if (c.flag("broadcast") && c.has("axis")) alignFrom(c, c.integer("axis"));
  c.ignore({"axis"});
}

void upgradeCast(Context& c) {
  // The names stand in the order of the types' numbers.
  const Names types{"UNDEFINED", "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",
                    "INT64",     "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
  const auto to = c.attributes().find("to");
  if (to == c.attributes().end() || to->second->type != AttributeType::String) return;
  setInteger(c, "to", static_cast<int64_t>(c.indexOfChoice("to", types)));
}

void upgradeLpPool(Context& c) {
  const float p = c.real("p", 2);
  if (p != std::floor(p) || std::abs(p) > 0x1p24F) refuse("p = ", p, " is not supported, only a whole number");
  setInteger(c, "p", static_cast<int64_t>(p));
}

/// The first Tile repeated along one axis, and took both numbers in the type of its data.
void upgradeTile(Context& c) {
  const size_t rank = rankOf(c.input(0));
  const size_t axis = resolveAxis(static_cast<int64_t>(toFloats(c.constantInput(2, "the axis")).at(0)), rank);
  Value* tiles = c.reshape(c.indexInput(1), {1});
  c.setInput(1, c.joined({c.ints(Ints(axis, 1)), tiles, c.ints(Ints(rank - axis - 1, 1))}));
}

void upgradeUpsample(Context& c) {
  const auto scale = [&](std::string_view name) { return c.required(name, AttributeType::Float).real; };
  c.setAttribute(
      {.name = "scales", .type = AttributeType::Floats, .reals = {1, 1, scale("height_scale"), scale("width_scale")}});
}

}  // namespace

void upgradeNode(Context& c) {
  if (!c.node().domain.empty()) return;
  const std::string_view type = c.node().opType;
  // A hint for computing in place, and two switches that the number of outputs repeats.
  c.ignore({"consumed_inputs", "is_test", "output_sequence"});
  if (isOneOf(type, {"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Less", "Greater", "Gemm"})) {
    upgradeBroadcast(c);
  } else if (type == "PRelu" && c.input(1)->type().hasRank(1) && rankOf(c.input(0)) > 1) {
    alignFrom(c, 1);
  } else if (type == "Cast") {
    upgradeCast(c);
  } else if (type == "Concat" && c.opset() < 4) {
    setInteger(c, "axis", c.integer("axis", 1));
  } else if (isOneOf(type, {"LpPool", "GlobalLpPool"}) && c.opset() < 2) {
    upgradeLpPool(c);
  } else if (type == "Pad" && c.has("paddings")) {
    c.setAttribute({.name = "pads", .type = AttributeType::Ints, .integers = c.integers("paddings")});
  } else if (type == "Reshape" && c.opset() < 5 && c.inputCount() == 1) {
    c.setInput(1, c.ints(c.integers("shape")));
  } else if (type == "Selu" && c.opset() < 6) {
    setDefault(c, "alpha", 1.6732F);
    setDefault(c, "gamma", 1.0507F);
  } else if (type == "Tile" && c.inputCount() == 3) {
    upgradeTile(c);
  } else if (type == "Upsample" && !c.has("scales")) {
    upgradeUpsample(c);
  }
}

}  // namespace netfold::onnx::importer
