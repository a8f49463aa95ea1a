// Which TFLite operators are read, and by what.
#pragma once

#include "tflite/call.h"

namespace netfold::tflite {

enum OperatorKind : uint8_t {
  kBuiltin,
  /// A builtin whose kernel in LiteRT works on bytes as they are stored, even where its result declares another scale.
  kIgnoresScales,
  kCustom,
};

struct Translation {
  /// As in the schema or, for a custom operator, in the file.
  std::string_view name;
  void (*translate)(Call& call);
  OperatorKind kind = kBuiltin;
};
using Translations = std::span<const Translation>;

// Each stands in the file of its name.
Translations controlFlowTranslations();
Translations convolutionTranslations();
Translations detectionTranslations();
Translations elementwiseTranslations();
Translations indexingTranslations();
Translations layerTranslations();
Translations shapeTranslations();
Translations slicingTranslations();
Translations spectralTranslations();
Translations variableTranslations();

std::vector<const Translation*> allTranslations();
/// Null if there is none.
const Translation* findTranslation(const schema::OperatorCode& code);
/// The operator's name, fit for a message.
std::string describe(const schema::OperatorCode& code);
/// Throws one ErrorCode::UnsupportedOperator that lists every operator without a translation.
void checkOperators(const File& file);

/// For an operator that is one of ours with the same operands.
template <const auto& Kind>
void direct(Call& call) {
  call.finish(Kind(), call.inputs());
}

}  // namespace netfold::tflite
