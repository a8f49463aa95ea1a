// The random operators. The step counts its draws within a run, so that each trip of a loop gets new numbers.
#include "ops/random.h"

#include "base/encoding.h"
#include "runtime/steps/layout.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

class RandomStep final : public Step {
 public:
  RandomStep(const Node& node, const Engine& engine) : op_(node.op), run_(engine.run) {}

  Workspace reshape(Views, Views results) override {
    WorkspaceLayout layout;
    if (results[0].type.isEncoded()) layout.add<float>(results[0].count());
    return layout.size();
  }

  void run(Views, Views results, uint8_t* workspace) override {
    if (lastRun_ != run_.serial) repeats_ = 0;
    lastRun_ = run_.serial;
    const TensorView& result = results[0];
    float* numbers = result.type.isEncoded() ? arrayAt<float>(workspace, 0) : result.data<float>();
    ops::draw(op_, {run_.sinceRewind, repeats_++}, {numbers, result.count()});
    if (result.type.isEncoded()) encode(numbers, result);
  }

 private:
  Op op_;
  const CurrentRun& run_;
  uint32_t lastRun_ = 0;
  uint32_t repeats_ = 0;
};

}  // namespace

StepPointer makeRandomStep(const Node& node, Engine& engine) { return std::make_unique<RandomStep>(node, engine); }

}  // namespace netfold::runtime
