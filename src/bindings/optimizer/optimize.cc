#include "pipeline/optimize.h"

#include "bindings/optimizer/convert.h"

namespace netfold::js {
namespace {

OptimizeOptions toOptions(const val& given) {
  OptimizeOptions options{
      .skip = toStrings(given["skip"]),
      .keep = toStrings(given["keep"]),
      .rules = toStrings(given["rules"]),
      .printBefore = toStrings(given["printBefore"]),
      .printAfter = toStrings(given["printAfter"]),
      .verify = given["verify"].as<bool>(),
  };
  for (const val& entry : toItems(given["shapes"])) {
    Ints& shape = options.shapes[toString(entry[0])];
    for (const val& size : toItems(entry[1])) shape.push_back(static_cast<int64_t>(size.as<double>()));
  }
  for (const val& feeds : toItems(given["verifyInputs"])) options.verifyInputs.push_back(toSample(feeds));
  return options;
}

val fromPrinted(const PrintedIr& ir) {
  return Object()
      .set("pass", ir.pass)
      .set("when", std::string_view(ir.after ? "after" : "before"))
      .set("text", ir.text);
}

val fromVerification(const Verification& verification) {
  Object result;
  result.set("samples", verification.samples).set("decibels", verification.decibels);
  if (!verification.notRunBecause.empty()) result.set("notRunBecause", verification.notRunBecause);
  return result;
}

val optimizeModel(const Model& model, const val& given, const val& onProgress) {
  return guarded([&] {
    OptimizeOptions options = toOptions(given);
    options.onProgress = progressTo(onProgress);
    Optimized optimized = optimize(model, options);

    Object report;
    report.set("passes", fromReport(optimized.report));
    if (!optimized.printed.empty()) report.set("printed", toList(optimized.printed, fromPrinted));
    if (optimized.verification) report.set("verification", fromVerification(*optimized.verification));
    return toJs(Object().set("report", report).set("handle", fromModel(std::move(optimized.model))));
  });
}

val passes() {
  return guarded([] {
    return toList(listPasses(), [](const Pass& pass) {
      return Object()
          .set("name", pass.name)
          .set("description", pass.description)
          .set("needs", pass.needs)
          .set("toFixedPoint", pass.toFixedPoint);
    });
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(optimize) {
  emscripten::function("optimize", &optimizeModel);
  emscripten::function("listPasses", &passes);
}

}  // namespace netfold::js
