#include "base/parallel.hpp"

#include <chrono>
#include <stdexcept>
#include <system_error>

namespace nearfield {

Context::Context(size_t thread_count, Progress::Hook hook)
    : progress(std::move(hook)), thread_count_(std::max<size_t>(thread_count, 1)) {}

Context::~Context() {
  stopping_ = true;
  notify_waiters(work_available_);
  for (std::thread& worker : workers_) worker.join();
}

void Context::run(size_t task_count, Task task, const void* closure) {
  while (workers_.size() + 1 < std::min(thread_count_, task_count)) {
    try {
      workers_.emplace_back(&Context::run_worker_loop, this, workers_.size() + 1);
    } catch (const std::system_error&) {
      // Thread creation failed. Results do not depend on the thread count, so continue with fewer.
      thread_count_ = workers_.size() + 1;
    }
  }
  task_ = task;
  closure_ = closure;
  task_count_ = task_count;
  next_task_ = 0;
  failed_ = false;
  if (task_count <= 1 || workers_.empty()) {
    run_tasks(0);
  } else {
    ++generation_;
    notify_waiters(work_available_);
    run_tasks(0);
    // Wait only for the workers that entered this loop, so a descheduled one causes no delay.
    ++generation_;
    wait_until(workers_idle_, [&] { return active_worker_count_ == 0; });
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Context::checkpoint(size_t worker) {
  if (worker == 0) progress.poll();
  // The caller never receives this exception, because run_tasks stores only the first one.
  if (failed_) throw std::runtime_error("canceled");
}

void Context::run_worker_loop(size_t worker) {
  size_t last_generation = 0;
  while (true) {
    size_t generation = 0;
    wait_until(work_available_, [&] {
      generation = generation_;
      return stopping_ || (generation % 2 == 1 && generation != last_generation);
    });
    if (stopping_) return;
    last_generation = generation;
    ++active_worker_count_;
    if (generation_ == generation) run_tasks(worker);
    if (--active_worker_count_ == 0) notify_waiters(workers_idle_);
  }
}

void Context::run_tasks(size_t worker) {
  try {
    for (size_t index; (index = next_task_++) < task_count_;) {
      task_(closure_, index, worker);
      if (worker == 0) progress.poll();
    }
  } catch (...) {
    next_task_ = task_count_;
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
    failed_ = true;
  }
}

// An optimizer starts a loop every few dozen microseconds, which is less than the latency of waking
// a blocked thread. So spin with yield() for 500 us before blocking on the condition variable.
template <class Predicate>
void Context::wait_until(std::condition_variable& condition_variable, Predicate predicate) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point spin_deadline = Clock::now() + std::chrono::microseconds(500);
  while (!predicate()) {
    if (Clock::now() > spin_deadline) {
      std::unique_lock lock(mutex_);
      condition_variable.wait(lock, predicate);
      return;
    }
    std::this_thread::yield();
  }
}

// Locking first prevents a lost wakeup between a waiter's predicate check and its wait.
void Context::notify_waiters(std::condition_variable& condition_variable) {
  mutex_.lock();
  mutex_.unlock();
  condition_variable.notify_all();
}

}  // namespace nearfield
