#include "pipeline/export.h"

#include "base/error.h"
#include "onnx/export/channels_first.h"
#include "onnx/export/narrow_types.h"
#include "onnx/export/recurrent.h"
#include "onnx/export/state.h"
#include "onnx/export/writer.h"
#include "passes/passes.h"
#include "rewrite/pass_manager.h"

namespace netfold {

Buffer exportOnnx(const Model& model, std::string_view method) {
  if (method.empty() && model.methods.size() > 1) {
    std::vector<std::string> names;
    for (const Method& candidate : model.methods) names.push_back(quote(candidate.name));
    fail(ErrorCode::InvalidArgument, "an ONNX file holds one method; say which of ", join(names), " to export");
  }
  const Method& chosen = model.method(method);
  Model single;
  single.methods.push_back(chosen.clone());
  onnx::out::exposeHiddenState(single.methods[0]);
  onnx::out::loopWhatLstmLacks(*single.methods[0].graph);
  onnx::out::widenNarrowTypes(*single.methods[0].graph);
  onnx::out::wrapChannelsFirst(*single.methods[0].graph);
  runPasses(single, std::vector{layoutPass()});
  return onnx::out::writeOnnx(single.methods[0], model.metadata);
}

}  // namespace netfold
