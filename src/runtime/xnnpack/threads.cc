// The functions of pthreadpool's interface that XNNPACK calls, on our own pool.
#include "runtime/xnnpack/threads.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/checked.h"

namespace netfold::runtime::xnnpack {
namespace {

const ThreadPool& poolOf(pthreadpool_t pool) { return *reinterpret_cast<const ThreadPool*>(pool); }

/// One of the nested loops around a task.
struct Loop {
  size_t range;
  size_t step = 1;
};
constexpr size_t kMostLoops = 6;
using Indices = std::array<size_t, kMostLoops>;

/// Calls `visit` for each place of the loops. A thread takes many at a time, since most tasks are short.
void forEachPlace(const ThreadPool& pool, std::span<const Loop> loops, const void* task,
                  void (*visit)(const void* task, size_t thread, const Indices& place)) {
  constexpr size_t kPiecesPerThread = 16;
  size_t places = 1;
  for (const Loop& loop : loops) places *= divideRoundingUp(loop.range, loop.step);
  if (places == 0) return;
  const size_t pieces = pool.threads() == 1 ? 1 : kPiecesPerThread * pool.threads();
  pool.forRanges(places, divideRoundingUp(places, pieces), [&](size_t first, size_t count, size_t thread) {
    Indices place{};
    for (size_t i = loops.size(); i-- > 0;) {
      const size_t trips = divideRoundingUp(loops[i].range, loops[i].step);
      place[i] = first % trips * loops[i].step;
      first /= trips;
    }
    for (; count > 0; --count) {
      visit(task, thread, place);
      for (size_t i = loops.size(); i-- > 0;) {
        place[i] += loops[i].step;
        if (place[i] < loops[i].range) break;
        place[i] = 0;
      }
    }
  });
}

enum Passes : bool { kNoThread, kThread };

/// A task takes its context, perhaps the thread, an index for each loop, and the tile's size along the last loops.
template <Passes Thread = kNoThread, size_t Rank, class... Sizes>
void parallelize(pthreadpool_t pool, void (*task)(void*, Sizes...), void* context, const Loop (&loops)[Rank]) {
  constexpr size_t kTiled = sizeof...(Sizes) - Thread - Rank;
  const auto call = [&](size_t thread, const Indices& place) {
    std::array<size_t, sizeof...(Sizes)> arguments{thread};
    size_t* next = std::copy_n(place.data(), Rank, arguments.data() + Thread);
    for (size_t i = Rank - kTiled; i < Rank; ++i) *next++ = std::min(loops[i].step, loops[i].range - place[i]);
    std::apply([&](auto... each) { task(context, each...); }, arguments);
  };
  forEachPlace(poolOf(pool), loops, &call, [](const void* erased, size_t thread, const Indices& place) {
    (*static_cast<decltype(&call)>(erased))(thread, place);
  });
}

}  // namespace

pthreadpool_t asPthreadpool(const ThreadPool& pool) {
  return reinterpret_cast<pthreadpool_t>(const_cast<ThreadPool*>(&pool));
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

size_t pthreadpool_get_threads_count(pthreadpool_t pool) { return poolOf(pool).threads(); }

void pthreadpool_parallelize_1d(pthreadpool_t pool, pthreadpool_task_1d_t task, void* context, size_t i, uint32_t) {
  parallelize(pool, task, context, {{i}});
}

void pthreadpool_parallelize_1d_with_thread(pthreadpool_t pool, pthreadpool_task_1d_with_thread_t task, void* context,
                                            size_t i, uint32_t) {
  parallelize<kThread>(pool, task, context, {{i}});
}

void pthreadpool_parallelize_1d_tile_1d(pthreadpool_t pool, pthreadpool_task_1d_tile_1d_t task, void* context, size_t i,
                                        size_t tileI, uint32_t) {
  parallelize(pool, task, context, {{i, tileI}});
}

void pthreadpool_parallelize_2d(pthreadpool_t pool, pthreadpool_task_2d_t task, void* context, size_t i, size_t j,
                                uint32_t) {
  parallelize(pool, task, context, {{i}, {j}});
}

void pthreadpool_parallelize_2d_with_thread(pthreadpool_t pool, pthreadpool_task_2d_with_thread_t task, void* context,
                                            size_t i, size_t j, uint32_t) {
  parallelize<kThread>(pool, task, context, {{i}, {j}});
}

void pthreadpool_parallelize_2d_tile_1d(pthreadpool_t pool, pthreadpool_task_2d_tile_1d_t task, void* context, size_t i,
                                        size_t j, size_t tileJ, uint32_t) {
  parallelize(pool, task, context, {{i}, {j, tileJ}});
}

void pthreadpool_parallelize_2d_tile_2d(pthreadpool_t pool, pthreadpool_task_2d_tile_2d_t task, void* context, size_t i,
                                        size_t j, size_t tileI, size_t tileJ, uint32_t) {
  parallelize(pool, task, context, {{i, tileI}, {j, tileJ}});
}

void pthreadpool_parallelize_3d(pthreadpool_t pool, pthreadpool_task_3d_t task, void* context, size_t i, size_t j,
                                size_t k, uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k}});
}

void pthreadpool_parallelize_3d_tile_1d(pthreadpool_t pool, pthreadpool_task_3d_tile_1d_t task, void* context, size_t i,
                                        size_t j, size_t k, size_t tileK, uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k, tileK}});
}

void pthreadpool_parallelize_3d_tile_1d_with_thread(pthreadpool_t pool, pthreadpool_task_3d_tile_1d_with_thread_t task,
                                                    void* context, size_t i, size_t j, size_t k, size_t tileK,
                                                    uint32_t) {
  parallelize<kThread>(pool, task, context, {{i}, {j}, {k, tileK}});
}

void pthreadpool_parallelize_3d_tile_2d(pthreadpool_t pool, pthreadpool_task_3d_tile_2d_t task, void* context, size_t i,
                                        size_t j, size_t k, size_t tileJ, size_t tileK, uint32_t) {
  parallelize(pool, task, context, {{i}, {j, tileJ}, {k, tileK}});
}

void pthreadpool_parallelize_4d(pthreadpool_t pool, pthreadpool_task_4d_t task, void* context, size_t i, size_t j,
                                size_t k, size_t l, uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k}, {l}});
}

void pthreadpool_parallelize_4d_tile_2d(pthreadpool_t pool, pthreadpool_task_4d_tile_2d_t task, void* context, size_t i,
                                        size_t j, size_t k, size_t l, size_t tileK, size_t tileL, uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k, tileK}, {l, tileL}});
}

void pthreadpool_parallelize_5d(pthreadpool_t pool, pthreadpool_task_5d_t task, void* context, size_t i, size_t j,
                                size_t k, size_t l, size_t m, uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k}, {l}, {m}});
}

void pthreadpool_parallelize_5d_tile_2d(pthreadpool_t pool, pthreadpool_task_5d_tile_2d_t task, void* context, size_t i,
                                        size_t j, size_t k, size_t l, size_t m, size_t tileL, size_t tileM, uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k}, {l, tileL}, {m, tileM}});
}

void pthreadpool_parallelize_6d_tile_2d(pthreadpool_t pool, pthreadpool_task_6d_tile_2d_t task, void* context, size_t i,
                                        size_t j, size_t k, size_t l, size_t m, size_t n, size_t tileM, size_t tileN,
                                        uint32_t) {
  parallelize(pool, task, context, {{i}, {j}, {k}, {l}, {m, tileM}, {n, tileN}});
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace netfold::runtime::xnnpack
