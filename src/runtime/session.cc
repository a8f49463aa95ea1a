#include "runtime/session.h"

#include <algorithm>
#include <utility>

#include "runtime/executor.h"
#include "runtime/feeds.h"
#include "runtime/loaded_file.h"

namespace netfold {
namespace {

/// With a copy of each tensor, so that they can be freed one by one.
format::File readApart(Buffer file) {
  format::Receiver receiver(file.size());
  receiver.take(std::exchange(file, {}).bytes());
  return format::read(receiver.finish());
}

/// The file cannot spell a size that is an expression, but inference finds it again.
TensorType describeOutput(const TensorType& declared, TensorType inferred) {
  if (!inferred.dims) inferred.dims = declared.dims;
  if (!inferred.dims || !declared.hasRank(inferred.dims->size())) return inferred;
  for (size_t axis = 0; axis < inferred.dims->size(); ++axis) {
    if ((*inferred.dims)[axis].isUnknown()) (*inferred.dims)[axis] = (*declared.dims)[axis];
  }
  return inferred;
}

}  // namespace

class Session::Impl {
 public:
  Impl(std::shared_ptr<LoadedFile> loaded, LoadedFile::Method& method)
      : file(std::move(loaded)),
        engine(file->engine()),
        feeds(method.declared.graph.inputs),
        executor(method.graph, engine),
        outputCopies(method.graph.outputs.size()) {
    for (const format::Output& output : method.declared.outputs) {
      outputs.push_back({output.name, describeOutput(output.type, method.graph.outputs[outputs.size()]->type)});
    }
  }

  runtime::Views run(std::span<const Feed> fed, bool isProfiled);

  std::shared_ptr<LoadedFile> file;
  runtime::Engine& engine;
  runtime::FeedBinder feeds;
  runtime::Executor executor;
  std::vector<Port> outputs;
  uint32_t runsSinceRewind = 0;
  std::vector<PortPair> pairsInPlace;
  std::vector<TensorView> results;
  std::vector<runtime::GrowingBuffer> outputCopies;
};

Session::Session(Buffer file, const SessionOptions& options) : Session(readApart(std::move(file)), options) {}

Session::Session(format::File file, const SessionOptions& options)
    : Session(std::make_shared<LoadedFile>(std::move(file), std::span(&options.method, 1), options), options) {}

Session::Session(std::shared_ptr<LoadedFile> file, const SessionOptions& options) {
  LoadedFile::Method& method = file->method(options.method);
  impl_ = std::make_unique<Impl>(std::move(file), method);
  if (const auto inputs = impl_->feeds.staticInputs()) impl_->executor.prepare(*inputs);
}

Session::~Session() = default;

const std::vector<Port>& Session::inputs() const { return impl_->feeds.ports(); }
const std::vector<Port>& Session::outputs() const { return impl_->outputs; }
const std::map<std::string, std::string>& Session::metadata() const { return impl_->file->metadata(); }
const std::vector<std::string>& Session::methods() const { return impl_->file->methodNames(); }
std::optional<double> Session::workLeft() const { return impl_->engine.workLeft; }

MemoryUse Session::memory() const {
  size_t activations = impl_->executor.bufferBytes() + impl_->feeds.bufferBytes() + impl_->engine.workspace.size();
  for (const runtime::GrowingBuffer& copy : impl_->outputCopies) activations += copy.size();
  return {impl_->engine.weights.bytes(), activations};
}

std::vector<PortPair> Session::keepCache(std::vector<size_t> growingInputs, std::span<const PortPair> pairs,
                                         int64_t capacity) {
  return impl_->pairsInPlace = impl_->executor.keepCache(std::move(growingInputs), pairs, capacity);
}

void Session::rewindDraws() { impl_->runsSinceRewind = 0; }

std::span<const TensorView> Session::run(std::span<const Feed> feeds) { return impl_->run(feeds, false); }

runtime::Views Session::Impl::run(std::span<const Feed> fed, bool isProfiled) {
  engine.run = {engine.run.serial + 1, runsSinceRewind++, isProfiled};
  try {
    const runtime::Views given = executor.run(feeds.bind(fed));
    results.assign(given.begin(), given.end());
  } catch (const Error& error) {
    // The model passed loading, so shapes that do not fit come from the feeds.
    if (error.code() == ErrorCode::InvalidModel) throw error.withCode(ErrorCode::InvalidInput);
    throw;
  }
  // An output must survive being fed back, which overwrites the inputs one by one.
  for (size_t i = 0; i < results.size(); ++i) {
    TensorView& result = results[i];
    if (std::ranges::count(pairsInPlace, i, &PortPair::output) > 0 || !feeds.holds(result)) continue;
    uint8_t* copy = outputCopies[i].reserve(result.byteSize());
    std::copy_n(result.data<const uint8_t>(), result.byteSize(), copy);
    result.bytes = copy;
  }
  return results;
}

std::vector<StepProfile> Session::profile(std::span<const Feed> feeds, int runs) {
  if (runs < 1) fail(ErrorCode::InvalidArgument, "a profile needs at least one run, not ", runs);
  run(feeds);
  std::vector<StepProfile> steps;
  // A profile that failed may have left totals behind.
  impl_->executor.takeProfile(steps);
  steps.clear();
  for (int i = 0; i < runs; ++i) impl_->run(feeds, true);
  impl_->executor.takeProfile(steps);
  for (StepProfile& step : steps) {
    step.milliseconds /= runs;
    step.multiplyAdds /= runs;
  }
  return steps;
}

}  // namespace netfold
