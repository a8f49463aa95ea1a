#include "runtime/session.h"

#include "bindings/js.h"
#include "runtime/kernels/device.h"

namespace netfold::js {
namespace {

val fromPorts(const std::vector<Port>& ports) {
  return toList(ports, [](const Port& port) { return fromPort(port.name, port.type, port.optional); });
}

/// A session, and the memory into which its feeds are copied.
class BoundSession {
 public:
  BoundSession(format::File file, const SessionOptions& options) : session_(std::move(file), options) {}

  val info() const {
    return guarded([&] {
      return Object()
          .set("inputs", fromPorts(session_.inputs()))
          .set("outputs", fromPorts(session_.outputs()))
          .set("methods", session_.methods())
          .set("metadata", fromEntries(session_.metadata()));
    });
  }

  val memory() const {
    return guarded([&] {
      MemoryUse use = session_.memory();
      for (const Buffer& staged : storage_) use.activations += staged.size();
      return toJs(Object().set("weights", use.weights).set("activations", use.activations));
    });
  }

  val run(const val& feeds) {
    return guarded([&] { return toList(session_.run(stage(feeds)), fromTensor); });
  }

  val profile(const val& feeds, int runs) {
    return guarded([&] {
      return toList(session_.profile(stage(feeds), runs), [](const StepProfile& step) {
        return Object()
            .set("op", step.op)
            .set("kernel", step.kernel)
            .set("sources", step.sources)
            .set("milliseconds", step.milliseconds)
            .set("multiplyAdds", step.multiplyAdds);
      });
    });
  }

 private:
  /// Reuses the memory of the run before.
  std::span<const Feed> stage(const val& feeds) {
    feeds_.resize(lengthOf(feeds));
    if (storage_.size() < feeds_.size()) storage_.resize(feeds_.size());
    for (size_t i = 0; i < feeds_.size(); ++i) {
      const val feed = feeds[i];
      TensorView tensor = toEmptyView(feed);
      if (storage_[i].data() == nullptr || storage_[i].size() < tensor.byteSize()) {
        storage_[i] = {};
        storage_[i] = Buffer::allocate(tensor.byteSize());
      }
      tensor.bytes = storage_[i].mutableData();
      copyBytes(feed["bytes"], storage_[i].mutableData());
      feeds_[i] = {feed["name"].as<std::string>(), tensor};
    }
    return feeds_;
  }

  Session session_;
  std::vector<Feed> feeds_;
  std::vector<Buffer> storage_;
};

/// A file on its way in.
class BoundReceiver {
 public:
  explicit BoundReceiver(double mostBytes) : receiver_(static_cast<uint64_t>(mostBytes)) {}

  val take(const val& bytes) {
    return guarded([&] {
      std::array<uint8_t, 32 << 10> staged;
      for (size_t done = 0, size = lengthOf(bytes); done < size; done += staged.size()) {
        const size_t count = std::min(staged.size(), size - done);
        copyBytes(bytes.call<val>("subarray", toJs(done), toJs(done + count)), staged.data());
        receiver_.take(std::span(staged).first(count));
      }
      return toJs(receiver_.isWhole());
    });
  }

  val createSession(const std::string& method, int threads) {
    return guarded([&] {
      format::File file = format::read(receiver_.finish());
      return own(std::make_unique<BoundSession>(std::move(file), SessionOptions{.method = method, .threads = threads}));
    });
  }

 private:
  format::Receiver receiver_;
};

val createReceiver(double mostBytes) {
  return guarded([&] { return own(std::make_unique<BoundReceiver>(mostBytes)); });
}

val measurePeak() {
  return guarded([] {
    const kernels::Peak peak = kernels::measurePeak();
    return toJs(Object().set("float", peak.floats).set("int8", peak.integers));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(session) {
  emscripten::class_<BoundSession>("Session")
      .function("info", &BoundSession::info)
      .function("memory", &BoundSession::memory)
      .function("run", &BoundSession::run)
      .function("profile", &BoundSession::profile);
  emscripten::class_<BoundReceiver>("Receiver")
      .function("take", &BoundReceiver::take)
      .function("createSession", &BoundReceiver::createSession);
  emscripten::function("createReceiver", &createReceiver);
  emscripten::function("measurePeak", &measurePeak);
}

}  // namespace netfold::js
