#include "quant/transform/lowering.h"

#include "passes/fuse_quantized.h"
#include "quant/transform/conversions.h"
#include "rewrite/pass_manager.h"

namespace netfold::quant {
namespace {

void fuse(Model& model) {
  Pass pass = fuseQuantizedPass();
  pass.needs.clear();
  runPasses(model, {&pass, 1});
}

}  // namespace

void Lowering::storeWeights(ModelCopy& copy, const Plan& plan) const {
  for (const Layer& layer : network_.layers()) {
    const Precision precision = plan[network_.indexOf(layer)];
    weights_.store(layer, precision, *copy.of(layer.node));
    if (precision == Precision::Dynamic) markDynamic(copy, layer);
  }
}

Model Lowering::buildVariant(const Plan& plan) const {
  ModelCopy copy(network_.model());
  copy.tap(network_.heads());
  storeWeights(copy, plan);
  if (scheme_ != nullptr) {
    insertQuantize(copy, network_, *scheme_, planner_, plan);
    roundInterface(copy, network_, *scheme_, options_);
    fuse(copy.model);
  }
  return std::move(copy.model);
}

Model Lowering::buildFinal(const Plan& plan, PassLog& log) const {
  ModelCopy copy(network_.model());
  const auto run = [&](std::string_view step, const auto& transform) {
    if (!log.includes(step)) return true;
    transform();
    notePass(copy.model, step);
    return log.record(step, copy.model);
  };
  const auto changeInterface = [&] {
    if (scheme_ != nullptr) roundInterface(copy, network_, *scheme_, options_);
    exposeQuantized(copy, network_, options_);
    if (options_.inputs == InputForm::Pixels) takePixels(copy.graph(), options_.normalization);
  };
  if (run(kQuantizeWeights, [&] { storeWeights(copy, plan); }) &&
      run(kInsertQuantize, [&] { insertQuantize(copy, network_, *scheme_, planner_, plan); }) &&
      run(kQuantizeInterface, changeInterface)) {
    run(kFuseQuantized, [&] { fuse(copy.model); });
  }
  for (const Method& method : copy.model.methods) method.graph->collectGarbage();
  return std::move(copy.model);
}

}  // namespace netfold::quant
