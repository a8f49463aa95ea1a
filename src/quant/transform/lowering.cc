#include "quant/transform/lowering.h"

#include "passes/passes.h"
#include "quant/transform/conversions.h"
#include "rewrite/pass_manager.h"

namespace netfold::quant {
namespace {

void fuse(Model& model) {
  Pass pass = fuseQuantizedPass();
  pass.needs.clear();
  runPasses(model, {&pass, 1});
}

void storeAllWeights(const Lowering& lowering, ModelCopy& copy, const Plan& plan) {
  for (const Layer& layer : lowering.network.layers()) lowering.storeWeights(copy, layer, plan);
}

}  // namespace

WeightForm Lowering::formOf(const Layer& layer, const Plan& plan) const {
  const Precision precision = plan[network.indexOf(layer)];
  const bool hasIntegerBias = precision == Precision::Int8 && layer.kind == Layer::Kind::Weighted;
  return {precision, planner.fitsLanes(layer, planner.readsSevenBits(layer, plan)),
          hasIntegerBias ? &planner.typeOf(layer.activations[0], plan) : nullptr};
}

void Lowering::storeWeights(ModelCopy& copy, const Layer& layer, const Plan& plan) const {
  const WeightForm form = formOf(layer, plan);
  weights.store(layer, form, *copy.of(layer.node));
  if (form.precision == Precision::Dynamic || form.precision == Precision::Int4) {
    markDynamic(copy, layer, planner.readsSevenBits(layer, plan));
  }
}

Model Lowering::buildVariant(const Plan& plan) const {
  ModelCopy copy(network.model());
  copy.tap(network.heads());
  storeAllWeights(*this, copy, plan);
  if (scheme != nullptr) {
    insertQuantize(copy, network, planner, plan);
    roundInterface(copy, network, *scheme, planner, plan, options);
    fuse(copy.model);
  }
  return std::move(copy.model);
}

Model Lowering::buildFinal(const Plan& plan, PassLog& log) const {
  ModelCopy copy(network.model());
  const auto run = [&](std::string_view pass, const auto& transform) {
    if (!log.includes(pass)) return true;
    transform();
    notePass(copy.model, pass);
    return log.record(pass, copy.model);
  };
  const auto changeInterface = [&] {
    if (scheme != nullptr) roundInterface(copy, network, *scheme, planner, plan, options);
    exposeQuantized(copy, network, options);
    if (options.inputs == InputForm::Pixels) takePixels(copy.graph(), options.normalization);
  };
  if (run(kQuantizeWeights, [&] { storeAllWeights(*this, copy, plan); }) &&
      run(kInsertQuantize, [&] { insertQuantize(copy, network, planner, plan); }) &&
      run(kQuantizeInterface, changeInterface)) {
    run(kFuseQuantized, [&] { fuse(copy.model); });
  }
  for (const Method& method : copy.model.methods) method.graph->collectGarbage();
  return std::move(copy.model);
}

}  // namespace netfold::quant
