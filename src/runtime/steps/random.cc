// The random operators. Theirs is the one step with a memory: it counts its draws, so that each is new.
#include "ops/random.h"

#include "base/encoding.h"
#include "runtime/steps/layout.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

class RandomStep final : public Step {
 public:
  explicit RandomStep(const NodeInfo& node) : op_(node.op), runs_(node.engine.runs) {}

  std::string kernel() const override { return "random"; }

  Workspace reshape(Views, Views results) override {
    WorkspaceLayout layout;
    if (results[0].type.isEncoded()) layout.add<float>(results[0].count());
    return layout.size();
  }

  void run(Views, Views results, uint8_t* workspace) override {
    if (lastRun_ != runs_.started) repeats_ = 0;
    lastRun_ = runs_.started;
    const TensorView& result = results[0];
    float* numbers = result.type.isEncoded() ? arrayAt<float>(workspace, 0) : result.data<float>();
    ops::draw(op_, {runs_.sinceRewind(), repeats_++}, {numbers, result.count()});
    if (result.type.isEncoded()) encode(numbers, result);
  }

 private:
  Op op_;
  const RunCount& runs_;
  uint32_t lastRun_ = 0;
  uint32_t repeats_ = 0;
};

}  // namespace

StepPointer makeRandomStep(const NodeInfo& node) { return std::make_unique<RandomStep>(node); }

}  // namespace netfold::runtime
