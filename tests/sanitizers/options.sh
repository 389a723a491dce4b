# Environment variables for a sanitized build. Any sanitizer report terminates the process.
# The interpreter never frees some of its memory, and tests expect oversized allocations to fail.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2
export UBSAN_OPTIONS=print_stacktrace=1
# ThreadSanitizer cannot observe the locks of uninstrumented libraries, and DuckDB holds more locks
# at once than its deadlock detector supports.
export TSAN_OPTIONS=halt_on_error=1:detect_deadlocks=0:ignore_noninstrumented_modules=1:die_after_fork=0:allocator_may_return_null=1
