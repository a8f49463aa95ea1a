#include "bindings/optimizer/convert.h"
#include "bindings/optimizer/quantization_report.h"
#include "measure/kernel_tuner.h"
#include "runtime/kernels/device.h"

namespace netfold::js {
namespace {

val startTuning(const Model& model, const val& feeds) {
  return guarded([&] { return own(std::make_unique<KernelTuner>(model, toSample(feeds))); });
}

/// Null once there is nothing left to do.
val stepTuner(KernelTuner& tuner) {
  return guarded([&]() -> val {
    if (tuner.isDone()) return val::null();
    const Progress progress = tuner.step();
    return Object().set("step", progress.stage).set("done", progress.done).set("total", progress.total);
  });
}

val fromChange(const KernelChange& change) {
  return fromLayer(change.op, change.sources)
      .set("from", change.from)
      .set("to", change.to)
      .set("timeRatio", change.timeRatio);
}

val finishTuning(KernelTuner& tuner) {
  return guarded([&]() -> val {
    Tuned tuned = tuner.takeResult();
    const val report = Object()
                           .set("instructions", kernels::instructionSet())
                           .set("kernels", toList(tuned.changes, fromChange))
                           .set("millisecondsBefore", tuned.millisecondsBefore)
                           .set("millisecondsAfter", tuned.millisecondsAfter);
    return Object().set("report", report).set("handle", fromModel(std::move(tuned.model)));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(tune) {
  emscripten::class_<KernelTuner>("KernelTuner");
  emscripten::function("startTuning", &startTuning);
  emscripten::function("stepTuner", &stepTuner);
  emscripten::function("finishTuning", &finishTuning);
}

}  // namespace netfold::js
