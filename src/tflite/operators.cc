#include "tflite/operators.h"

#include <algorithm>
#include <set>

namespace netfold::tflite {
namespace {

/// Codes began as bytes. Files now hold both forms, and the byte stops at 127.
schema::BuiltinOperator builtinOf(const schema::OperatorCode& code) {
  return std::max(code.code(), static_cast<schema::BuiltinOperator>(code.short_code()));
}

bool isCustom(const schema::OperatorCode& code) { return builtinOf(code) == schema::BuiltinOperator::CUSTOM; }

std::string nameOf(const schema::OperatorCode& code) {
  return isCustom(code) ? textOf(code.custom_code()) : EnumNameBuiltinOperator(builtinOf(code));
}

std::string_view adviceFor(const schema::OperatorCode& code) {
  const std::string name = nameOf(code);
  if (name.starts_with("Flex")) return "Flex operators are TensorFlow's own: convert with TFLITE_BUILTINS alone";
  if (name == "edgetpu-custom-op")
    return "this file was compiled for the Edge TPU: use the model from before that step";
  return {};
}

}  // namespace

std::vector<const Translation*> allTranslations() {
  std::vector<const Translation*> all;
  for (const Translations group :
       {controlFlowTranslations(), convolutionTranslations(), detectionTranslations(), elementwiseTranslations(),
        indexingTranslations(), layerTranslations(), shapeTranslations(), slicingTranslations(), spectralTranslations(),
        variableTranslations()}) {
    for (const Translation& translation : group) all.push_back(&translation);
  }
  return all;
}

const Translation* findTranslation(const schema::OperatorCode& code) {
  static const std::vector<const Translation*> kAll = allTranslations();
  const std::string name = nameOf(code);
  const auto found = std::find_if(kAll.begin(), kAll.end(), [&](const Translation* translation) {
    return translation->name == name && (translation->kind == kCustom) == isCustom(code);
  });
  return found == kAll.end() ? nullptr : *found;
}

std::string describe(const schema::OperatorCode& code) {
  const std::string name = nameOf(code);
  if (isCustom(code)) return concat(quote(name), " (custom)");
  return name.empty() ? concat("builtin number ", static_cast<int>(builtinOf(code))) : name;
}

void checkOperators(const File& file) {
  std::set<std::string> missing;
  std::set<std::string_view> advice;
  for (const schema::Subgraph* subgraph : entriesOf(file.model().subgraphs())) {
    // Such a subgraph holds a self-test for LiteRT's benchmark, and no method reaches it.
    if (textOf(subgraph->name()).starts_with("VALIDATION:")) continue;
    for (const schema::Operator* op : entriesOf(subgraph->operators())) {
      const schema::OperatorCode& code = file.codeOf(*op);
      if (findTranslation(code) != nullptr) continue;
      missing.insert(describe(code));
      advice.insert(adviceFor(code));
    }
  }
  if (missing.empty()) return;
  advice.erase("");
  if (advice.empty()) advice.insert("convert the model without them, or export it to ONNX");
  fail(ErrorCode::UnsupportedOperator, "this TFLite model needs operators that netfold lacks: ", join(missing), "; ",
       join(advice, "; "));
}

}  // namespace netfold::tflite
