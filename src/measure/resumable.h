// Long work, written as a coroutine that pauses often, so that its caller can show progress or give it up.
//
//   Resumable<Result> work() {
//     const Part part = co_await otherWork();
//     for (size_t i = 0; i < count; ++i) {
//       ...
//       co_yield {Stage::Rank, count - i - 1};
//     }
//     co_return result;
//   }
//
// An exception leaves `step` directly, so no coroutine can catch one from the work that it awaits. Destroying the
// Resumable frees the locals of them all.
#pragma once

#include <coroutine>
#include <memory>
#include <optional>
#include <span>

#include "base/error.h"

namespace netfold {

enum class Stage : uint8_t { Correct, Rank, Search, Tune, Finish };

inline std::span<const std::string_view> namesOf(Stage) {
  static constexpr std::string_view kNames[] = {"correct", "rank", "search", "tune", "finish"};
  return kNames;
}

struct Progress {
  Stage stage;
  size_t done = 0;
  size_t total = 0;

  void fields(auto& field) {
    field("step", stage);
    field("done", done);
    field("total", total);
  }
};

/// What a coroutine yields.
struct Pause {
  Stage stage;
  /// How many more steps of this stage it knows of.
  size_t stepsLeft = 0;
};

/// The part of a coroutine's promise that does not depend on its result.
struct CoroutineState {
  std::coroutine_handle<> handle;
  CoroutineState* awaited = nullptr;
  Pause pause;

  /// Nothing if it ends first. This is a loop because, without tail calls, handing over from one coroutine to the next
  /// would grow the stack.
  std::optional<Pause> runToPause() {
    while (!handle.done()) {
      if (const std::optional<Pause> inner = awaited != nullptr ? awaited->runToPause() : std::nullopt) return inner;
      awaited = nullptr;
      handle.resume();
      if (awaited == nullptr && !handle.done()) return pause;
    }
    return std::nullopt;
  }
};

// NOLINTBEGIN(readability-identifier-naming): The language dictates these names.
template <class Result>
class [[nodiscard]] Resumable {
 public:
  struct promise_type : CoroutineState {
    std::optional<Result> result;

    Resumable get_return_object() {
      handle = std::coroutine_handle<promise_type>::from_promise(*this);
      return Resumable(this);
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(Pause given) {
      pause = given;
      return {};
    }
    void return_value(Result value) { result.emplace(std::move(value)); }
    void unhandled_exception() { throw; }
  };

  bool await_ready() const { return false; }
  void await_suspend(auto waiting) { waiting.promise().awaited = promise_.get(); }
  Result await_resume() { return takeResult(); }
  // NOLINTEND(readability-identifier-naming)

  /// Runs up to the next pause, or to the end.
  Progress step() {
    const Pause pause = promise_->runToPause().value_or(Pause{progress_.stage});
    const size_t done = pause.stage == progress_.stage ? progress_.done + 1 : 1;
    return progress_ = {pause.stage, done, done + pause.stepsLeft};
  }
  bool isDone() const { return promise_->handle.done(); }
  Result takeResult() {
    invariant(promise_->result.has_value(), "the work is done");
    return std::move(*promise_->result);
  }

 private:
  struct Destroy {
    void operator()(promise_type* promise) const { promise->handle.destroy(); }
  };

  explicit Resumable(promise_type* promise) : promise_(promise) {}

  std::unique_ptr<promise_type, Destroy> promise_;
  Progress progress_{};
};

}  // namespace netfold
