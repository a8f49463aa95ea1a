#include "runtime/thread_pool.h"

#include <emscripten/em_js.h>
#include <emscripten/threading.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <vector>

#include "base/checked.h"

// web/lib/wasm/threads.ts sets it, since Node 20 has no `navigator` to ask.
EM_JS(size_t, countCores, (), { return Module.cores || 1; });

namespace netfold::runtime {
namespace {

/// What one thread writes often has a line of the cache to itself.
constexpr size_t kCacheLine = 64;

/// Whether the word changed within a few tenths of a millisecond. That outlasts the gaps between the steps of a run,
/// where waking a thread would cost more than its help saves.
bool changesSoon(const std::atomic<uint32_t>& word, uint32_t value) {
  constexpr int kSpins = 1 << 18;
  for (int i = 0; i < kSpins; ++i) {
    if (word != value) return true;
  }
  return false;
}

/// The items of a job that nobody has claimed. Its owner takes them in order, and others from the far end, so that each
/// thread mostly reads what it wrote in the step before.
class alignas(kCacheLine) Share {
 public:
  void assign(uint32_t first, uint32_t end) { range_ = {first, end}; }

  std::optional<size_t> claim(bool isOwner) {
    for (Range left = range_; left.first < left.end;) {
      const Range rest = isOwner ? Range{left.first + 1, left.end} : Range{left.first, left.end - 1};
      if (range_.compare_exchange_weak(left, rest)) return isOwner ? left.first : rest.end;
    }
    return std::nullopt;
  }

 private:
  struct alignas(uint64_t) Range {
    uint32_t first;
    uint32_t end;
  };
  std::atomic<Range> range_{};
};

}  // namespace

/// Nobody waits for a thread, only for items that were claimed. So a worker that has no core holds up at most one item.
class ThreadPool::Workers {
 public:
  struct Job {
    void (*call)(void* context, size_t thread, size_t item);
    void* context;
  };

  explicit Workers(size_t wanted) : shares_(std::min(wanted + 1, countCores())) {
    threads_.reserve(wanted);
    const auto start = [](void* workers) -> void* {
      static_cast<Workers*>(workers)->serve();
      return nullptr;
    };
    for (pthread_t thread{}; count() < wanted && pthread_create(&thread, nullptr, start, this) == 0;) {
      threads_.push_back(thread);
    }
  }

  ~Workers() {
    isEnding_ = true;
    announce(static_cast<int>(count()));
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  }

  size_t count() const { return threads_.size(); }
  bool canHelp() const { return count() > 0 && shares_.size() > 1; }

  void run(Job job, size_t items) {
    job_ = job;
    unfinished_ = items;
    const auto boundary = [&](uint64_t share) {
      return static_cast<uint32_t>(divideRoundingUp<uint64_t>(items * share, shares_.size()));
    };
    for (size_t i = 0; i < shares_.size(); ++i) shares_[i].assign(boundary(i), boundary(i + 1));
    announce(static_cast<int>(std::min(items, shares_.size())) - 1 - awake_);
    work(0, 0);
    for (uint32_t left = unfinished_; left > 0; left = unfinished_) {
      if (changesSoon(unfinished_, left)) continue;
      // A worker may be waiting for this very core. Only a page's main thread cannot sleep, and spins on.
      callerSleeps_ = true;
      emscripten_futex_wait(&unfinished_, left, INFINITY);
      callerSleeps_ = false;
    }
  }

 private:
  /// Tells the workers that are awake, and wakes so many more.
  void announce(int more) {
    ++serial_;
    if (more > 0) awake_ += emscripten_futex_wake(&serial_, more);
  }

  void serve() {
    const size_t thread = ++started_;
    const size_t ownShare = 1 + (thread - 1) % std::max<size_t>(shares_.size() - 1, 1);
    ++awake_;
    for (uint32_t seen = serial_; !isEnding_; seen = serial_) {
      const bool hasCore = awake_ < std::ssize(shares_);
      if (hasCore) work(thread, ownShare);
      if (hasCore && changesSoon(serial_, seen)) continue;
      --awake_;
      // Whoever wakes a worker counts it, since it may be long before that worker runs.
      if (emscripten_futex_wait(&serial_, seen, INFINITY) != 0) ++awake_;
    }
  }

  /// The job is read only once an item is claimed, and it cannot end until that item is counted as finished.
  void work(size_t thread, size_t ownShare) {
    uint32_t finished = 0;
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(ownShare + i) % shares_.size()];
      for (; const std::optional<size_t> item = share.claim(i == 0); ++finished) job_.call(job_.context, thread, *item);
    }
    const bool wasLast = finished > 0 && unfinished_.fetch_sub(finished) == finished;
    if (wasLast && callerSleeps_) emscripten_futex_wake(&unfinished_, 1);
  }

  /// One for each thread that can have a core.
  std::vector<Share> shares_;
  std::vector<pthread_t> threads_;
  std::atomic<size_t> started_ = 0;
  std::atomic<bool> isEnding_ = false;

  /// Changes with each job.
  alignas(kCacheLine) std::atomic<uint32_t> serial_ = 0;
  Job job_{};
  std::atomic<int> awake_ = 0;

  alignas(kCacheLine) std::atomic<uint32_t> unfinished_ = 0;
  std::atomic<bool> callerSleeps_ = false;
};

ThreadPool::ThreadPool(size_t threads)
    : workers_(threads > 1 ? std::make_unique<Workers>(threads - 1) : nullptr),
      threads_(workers_ && workers_->canHelp() ? workers_->count() + 1 : 1) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::dispatch(size_t count, const void* context, void (*call)(void*, size_t, size_t)) const {
  const Workers::Job job{call, const_cast<void*>(context)};
  if (threads_ > 1 && count > 1) return workers_->run(job, count);
  for (size_t item = 0; item < count; ++item) call(job.context, 0, item);
}

}  // namespace netfold::runtime
