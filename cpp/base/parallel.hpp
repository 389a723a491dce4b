// Deterministic parallel loops and reductions.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/array.hpp"
#include "base/progress.hpp"

namespace nearfield {

// The worker threads and the progress hook of one call into the core. Workers start when a loop
// first needs them and are joined by the destructor. There is no global pool, so forks and
// concurrent calls are safe.
class Context {
 public:
  explicit Context(size_t thread_count, Progress::Hook hook = {});
  ~Context();

  size_t threads() const { return thread_count_; }

  // Calls task(closure, index, worker) for each index in [0, task_count). Prefer parallel_for.
  using Task = void (*)(const void* closure, size_t index, size_t worker);
  void run(size_t task_count, Task task, const void* closure);

  // Throws if the loop was interrupted or another chunk threw. Long chunks call it periodically.
  void checkpoint(size_t worker);

  Progress progress;

 private:
  void run_worker_loop(size_t worker);
  void run_tasks(size_t worker);
  template <class Predicate>
  void wait_until(std::condition_variable& condition_variable, Predicate predicate);
  void notify_waiters(std::condition_variable& condition_variable);

  size_t thread_count_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable work_available_, workers_idle_;

  // The current loop. Set only while generation_ is even and active_worker_count_ is 0.
  Task task_ = nullptr;
  const void* closure_ = nullptr;
  size_t task_count_ = 0;
  std::exception_ptr error_;

  alignas(64) std::atomic<size_t> next_task_{0};
  alignas(64) std::atomic<size_t> generation_{0};  // odd while workers may enter a loop
  std::atomic<size_t> active_worker_count_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> stopping_{false};
};

struct Chunk {
  size_t begin, end;
  size_t index;   // of the chunk in the loop; use it to order reductions
  size_t worker;  // in [0, Context::threads()); use it to select scratch memory, never results
};

// Runs body(Chunk) over [0, item_count) in chunks of `grain` items, whose bounds do not depend on
// the thread count. The first exception stops the loop and is rethrown. Loops must not nest on one
// Context. Interrupts are polled between chunks, so a chunk that can take 0.1 s must call
// Context::checkpoint.
template <class Body>
void parallel_for(Context& context, size_t item_count, size_t grain, const Body& body) {
  const auto run_chunk = [&](size_t index, size_t worker) {
    body(Chunk{index * grain, std::min(item_count, (index + 1) * grain), index, worker});
  };
  context.run(
      ceil_div(item_count, grain),
      [](const void* closure, size_t index, size_t worker) {
        (*static_cast<decltype(&run_chunk)>(closure))(index, worker);
      },
      &run_chunk);
}

// Returns a single-threaded Context for loops nested in `chunk`. It propagates the interrupts of
// `context`.
inline Context make_nested_context(Context& context, Chunk chunk) {
  return Context(1,
                 [&context, chunk](std::string_view, double) { context.checkpoint(chunk.worker); });
}

// Returns the sum of body(Chunk), added in chunk order so that the result is bitwise reproducible.
template <class Body>
auto parallel_sum(Context& context, size_t item_count, size_t grain, const Body& body) {
  using Value = decltype(body(Chunk{}));
  std::vector<Value> partial_sums(ceil_div(item_count, grain));
  parallel_for(context, item_count, grain,
               [&](Chunk chunk) { partial_sums[chunk.index] = body(chunk); });
  Value total{};
  for (const Value& partial_sum : partial_sums) total += partial_sum;
  return total;
}

// Returns the grain size at which a chunk has about 65,000 units of work.
constexpr size_t compute_grain(size_t work_per_item) {
  return 1 + (size_t{1} << 16) / (work_per_item + 1);
}

// Per-worker scratch memory, which each worker constructs on first use.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Context& context) : slots_(context.threads()) {}

  template <class... Arguments>
  T& get(Chunk chunk, Arguments&&... arguments) {
    std::optional<T>& slot = slots_[chunk.worker].value;
    if (!slot) slot.emplace(std::forward<Arguments>(arguments)...);
    return *slot;
  }

 private:
  struct alignas(128) Slot {
    std::optional<T> value;
  };
  std::vector<Slot> slots_;
};

}  // namespace nearfield
