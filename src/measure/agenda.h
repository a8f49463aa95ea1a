#pragma once

#include <deque>
#include <functional>
#include <string_view>

namespace netfold {

struct Progress {
  std::string_view stage;
  size_t done = 0;
  size_t total = 0;

  void fields(auto& field) {
    field("step", stage);
    field("done", done);
    field("total", total);
  }
};

/// Long work as a queue of short tasks, so that its caller can show progress and stop between them.
class Agenda {
 public:
  void add(std::string_view stage, std::function<void()> task) { tasks_.push_back({stage, std::move(task)}); }
  bool isEmpty() const { return tasks_.empty(); }

  /// Runs the first task, which may add more.
  Progress runNext() {
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task.run();
    done_ = task.stage == stage_ ? done_ + 1 : 1;
    stage_ = task.stage;
    size_t left = 0;
    while (left < tasks_.size() && tasks_[left].stage == stage_) ++left;
    return {stage_, done_, done_ + left};
  }

 private:
  struct Task {
    std::string_view stage;
    std::function<void()> run;
  };

  std::deque<Task> tasks_;
  std::string_view stage_;
  size_t done_ = 0;
};

}  // namespace netfold
