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
  for (size_t i = 0; i < plan.size(); ++i) lowering.storeWeights(copy, lowering.network.layers()[i], plan[i]);
}

}  // namespace

void Lowering::storeWeights(ModelCopy& copy, const Layer& layer, Precision precision) const {
  weights.store(layer, precision, *copy.of(layer.node));
  if (precision == Precision::Dynamic || precision == Precision::Int4) markDynamic(copy, layer);
}

Model Lowering::buildVariant(const Plan& plan) const {
  ModelCopy copy(network.model());
  copy.tap(network.heads());
  storeAllWeights(*this, copy, plan);
  if (scheme != nullptr) {
    insertQuantize(copy, network, *scheme, planner, plan);
    roundInterface(copy, network, *scheme, options);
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
    if (scheme != nullptr) roundInterface(copy, network, *scheme, options);
    exposeQuantized(copy, network, options);
    if (options.inputs == InputForm::Pixels) takePixels(copy.graph(), options.normalization);
  };
  if (run(kQuantizeWeights, [&] { storeAllWeights(*this, copy, plan); }) &&
      run(kInsertQuantize, [&] { insertQuantize(copy, network, *scheme, planner, plan); }) &&
      run(kQuantizeInterface, changeInterface)) {
    run(kFuseQuantized, [&] { fuse(copy.model); });
  }
  for (const Method& method : copy.model.methods) method.graph->collectGarbage();
  return std::move(copy.model);
}

}  // namespace netfold::quant
