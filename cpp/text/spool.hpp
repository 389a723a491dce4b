// An array of indices in a temporary file, so that a corpus need not fit in memory.
#pragma once

#include <string>

#include "base/array.hpp"

namespace nearfield::text {

// The file is unlinked, so the destructor frees it. I/O failures throw std::system_error.
class Spool {
 public:
  explicit Spool(std::string directory);
  Spool(const Spool&) = delete;
  ~Spool();

  const std::string& directory() const { return directory_; }
  size_t size() const { return size_; }

  void append(std::span<const Index> items) { write(size_, items); }
  // `offset` must be at most size().
  void write(size_t offset, std::span<const Index> items);
  void truncate(size_t size) { size_ = size; }

  // Concurrent reads are safe.
  void read(size_t offset, std::span<Index> items) const;

 private:
  [[noreturn]] void throw_io_error() const;

  std::string directory_;
  int descriptor_;
  size_t size_ = 0;
};

}  // namespace nearfield::text
