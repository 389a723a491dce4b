// Progress reporting and cancellation of long computations, through one callback.
#pragma once

#include <chrono>
#include <functional>
#include <string_view>
#include <utility>

namespace nearfield {

// Used only on the thread that called into the core.
class Progress {
 public:
  // Receives the name of the stage and its completed fraction. Throwing cancels the computation.
  using Hook = std::function<void(std::string_view stage, double fraction)>;

  explicit Progress(Hook hook = {}) : hook_(std::move(hook)) {}

  // `stage` must be a string literal. The first and last reports of a stage bypass the rate limit.
  void report(std::string_view stage, double fraction) {
    if (stage != stage_ || fraction >= 1) next_poll_time_ = {};
    stage_ = stage;
    fraction_ = fraction;
    poll();
  }

  // Calls the hook at most once per kInterval. parallel_for polls between chunks; long serial loops
  // must poll explicitly.
  void poll() {
    if (!hook_ || Clock::now() < next_poll_time_) return;
    hook_(stage_, fraction_);
    next_poll_time_ = Clock::now() + kInterval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  Hook hook_;
  std::string_view stage_;
  double fraction_ = 0;
  Clock::time_point next_poll_time_ = Clock::now() + kInterval;
};

}  // namespace nearfield
