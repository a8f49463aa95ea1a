#pragma once

#include "ops/clamp.h"
#include "tflite/subgraph.h"

namespace netfold::tflite {

/// One TFLite operator, and the means to say it in the IR.
class Call : public Emitter {
 public:
  /// If the operator `ignoresScales`, its byte inputs are seen in the type of its output.
  Call(Subgraph& subgraph, const schema::Operator& source, bool ignoresScales)
      : Emitter(subgraph.graph(), subgraph.known()),
        subgraph_(subgraph),
        source_(source),
        ignoresScales_(ignoresScales) {}

  Subgraph& subgraph() const { return subgraph_; }
  const schema::Operator& source() const { return source_; }
  /// With every field at its default if the operator has none of this kind.
  template <class Options>
  const Options& options() const {
    const bool isGiven = source_.options_type() == schema::OptionsTraits<Options>::enum_value;
    return *static_cast<const Options*>(isGiven && source_.options() != nullptr ? source_.options() : emptyTable());
  }
  std::span<const uint8_t> customOptions() const { return subgraph_.progress().file.customOptionsOf(source_); }

  size_t inputCount() const { return lengthOf(source_.inputs()); }
  bool has(size_t input) const { return input < inputCount() && inputIndex(input) >= 0; }
  /// Of the input's tensor, in the subgraph.
  int32_t inputIndex(size_t input) const { return entryOf(source_.inputs(), input, "input"); }
  bool isComplex(size_t input) const;
  /// Throws for a complex one.
  Value* input(size_t index);
  Values inputs();
  /// The integers that a quantized input stores, or any other as it is.
  Value* storedInput(size_t index);
  /// With its two parts along an added last axis.
  Value* complexInput(size_t index);
  /// As int64, of the same shape.
  Value* wideInput(size_t index);
  /// As an int64 list.
  Value* listInput(size_t index);
  /// Throws ErrorCode::UnsupportedFeature, naming `what`, unless the input is known while importing.
  Ints knownInts(size_t index, std::string_view what);
  int64_t knownInt(size_t index, std::string_view what);

  size_t outputCount() const { return lengthOf(source_.outputs()); }
  int32_t outputIndex(size_t output) const { return entryOf(source_.outputs(), output, "output"); }
  ElementType outputType(size_t output = 0) const { return subgraph_.typeOf(outputIndex(output)); }
  bool givesComplex() const { return subgraph_.tensor(outputIndex(0)).type() == schema::TensorType::COMPLEX64; }
  /// Converts the value to the output's type if it has another.
  void setOutput(Value* value, size_t output = 0);
  void setOutputs(const Values& values);
  /// Adds the node that gives the outputs, in their encoding.
  void finish(Op op, const Values& operands);
  /// The same for an operator that has no clamp of its own.
  void finish(Op op, const Values& operands, const ops::Clamp& clamp);

  /// The result keeps the encoding of operand 0.
  Value* move(const Op& op, const Values& operands) override;
  /// A constant stays one, with its name and its encoding.
  Value* permute(Value* value, const Ints& perm) override;
  /// A size of 0 means 0, as in TFLite.
  Value* reshapeTo(Value* value, Value* shape);
  /// The nearest scalar of the type that operators see in `value`.
  Value* nearestLike(const Value* value, float number);

 private:
  static const void* emptyTable();

  Subgraph& subgraph_;
  const schema::Operator& source_;
  bool ignoresScales_;
};

inline int64_t staticSize(const Value* value, int64_t axis) {
  return staticSizeOf(value, axis, concat("the size of axis ", axis));
}
void expectRank(const Value* value, size_t rank, std::string_view what);
ops::Clamp clampOf(schema::Activation activation);

}  // namespace netfold::tflite
