#include "runtime/session.h"

#include <algorithm>
#include <utility>

#include "runtime/feeds.h"
#include "runtime/loader.h"

namespace netfold {
namespace {

std::vector<std::string> methodNamesOf(const format::File& file) {
  std::vector<std::string> names;
  names.reserve(file.methods.size());
  for (const format::Method& method : file.methods) names.push_back(method.name);
  return names;
}

/// Frees the others, whose hold on the weights would keep those in memory.
format::Method takeMethod(format::File& file, const std::string& name) {
  std::vector<std::string> names;
  for (format::Method& method : std::exchange(file.methods, {})) {
    if (name.empty() || method.name == name) return std::move(method);
    names.push_back(quote(method.name));
  }
  fail(ErrorCode::InvalidArgument, "the model has no method ", quote(name), "; its methods: ", join(names));
}

/// With a copy of each tensor, so that they can be freed one by one.
format::File readApart(Buffer file) {
  format::Receiver receiver(file.size());
  receiver.take(std::exchange(file, {}).bytes());
  return format::read(receiver.finish());
}

size_t checkedThreads(int threads) {
  constexpr int kMaxThreads = 256;
  if (threads < 1 || threads > kMaxThreads) {
    fail(ErrorCode::InvalidArgument, "threads must be from 1 to ", kMaxThreads, ", not ", threads);
  }
  return static_cast<size_t>(threads);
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
  Impl(format::Method method, const SessionOptions& options)
      : engine{runtime::ThreadPool(checkedThreads(options.threads)), options.referenceOnly, options.withoutKernels,
               options.maxWork},
        feeds(method.graph.inputs),
        outputCopies(method.outputs.size()) {
    runtime::LoadedGraph loaded = runtime::loadMethod(method.graph, engine);
    program = std::move(loaded.program);
    for (size_t i = 0; i < loaded.outputs.size(); ++i) {
      outputs.push_back({method.outputs[i].name, describeOutput(method.outputs[i].type, loaded.outputs[i])});
    }
  }

  runtime::Engine engine;
  runtime::FeedBinder feeds;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> methods;
  std::vector<Port> outputs;
  std::unique_ptr<runtime::Program> program;
  std::vector<TensorView> results;
  std::vector<runtime::Block> outputCopies;
};

Session::Session(Buffer file, const SessionOptions& options) : Session(readApart(std::move(file)), options) {}

Session::Session(format::File file, const SessionOptions& options) {
  std::vector<std::string> methods = methodNamesOf(file);
  impl_ = std::make_unique<Impl>(takeMethod(file, options.method), options);
  impl_->methods = std::move(methods);
  impl_->metadata = std::move(file.metadata);
  // Last, so that the arena can take the place of the source weights.
  if (const auto inputs = impl_->feeds.staticInputs()) impl_->program->prepare(*inputs);
}

Session::~Session() = default;

const std::vector<Port>& Session::inputs() const { return impl_->feeds.ports(); }
const std::vector<Port>& Session::outputs() const { return impl_->outputs; }
const std::map<std::string, std::string>& Session::metadata() const { return impl_->metadata; }
const std::vector<std::string>& Session::methods() const { return impl_->methods; }
int Session::threads() const { return static_cast<int>(impl_->engine.pool.threads()); }

std::optional<double> Session::workLeft() const { return impl_->engine.workLeft; }

MemoryUse Session::memory() const {
  size_t activations = impl_->program->bufferBytes() + impl_->feeds.bufferBytes() + impl_->engine.workspace.size();
  for (const runtime::Block& copy : impl_->outputCopies) activations += copy.size();
  return {impl_->engine.weightBytes, activations};
}

void Session::rewindDraws() { impl_->engine.runs.beforeRewind = impl_->engine.runs.started; }

std::span<const TensorView> Session::run(std::span<const Feed> feeds) {
  ++impl_->engine.runs.started;
  try {
    const runtime::Views results = impl_->program->run(impl_->feeds.bind(feeds));
    impl_->results.assign(results.begin(), results.end());
  } catch (const Error& error) {
    // The model passed loading, so shapes that do not fit come from the feeds.
    if (error.code() == ErrorCode::InvalidModel) throw error.withCode(ErrorCode::InvalidInput);
    throw;
  }
  // An output must survive being fed back, which overwrites the inputs one by one.
  for (size_t i = 0; i < impl_->results.size(); ++i) {
    TensorView& result = impl_->results[i];
    if (!impl_->feeds.holds(result)) continue;
    uint8_t* copy = impl_->outputCopies[i].reserve(result.byteSize());
    std::copy_n(result.data<const uint8_t>(), result.byteSize(), copy);
    result.bytes = copy;
  }
  return impl_->results;
}

std::vector<StepProfile> Session::profile(std::span<const Feed> feeds, int runs) {
  if (runs < 1) fail(ErrorCode::InvalidArgument, "a profile needs at least one run, not ", runs);
  run(feeds);
  std::vector<StepProfile> steps;
  const auto finish = [&] {
    impl_->engine.profiling = false;
    impl_->program->takeProfile(steps);
  };
  impl_->engine.profiling = true;
  try {
    for (int i = 0; i < runs; ++i) run(feeds);
  } catch (...) {
    finish();
    throw;
  }
  finish();
  for (StepProfile& step : steps) {
    step.milliseconds /= runs;
    step.multiplyAdds /= runs;
  }
  return steps;
}

}  // namespace netfold
