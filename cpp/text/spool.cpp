#include "text/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace nearfield::text {
namespace {

// Repeats pread or pwrite until all of `bytes` is transferred. Returns false on failure.
template <class Transfer, class Byte>
bool transfer_all(Transfer transfer, int descriptor, std::span<Byte> bytes, size_t offset) {
  while (!bytes.empty()) {
    const ssize_t byte_count =
        transfer(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (byte_count < 0 && errno == EINTR) continue;
    if (byte_count <= 0) return false;
    bytes = bytes.subspan(byte_count);
    offset += byte_count;
  }
  return true;
}

}  // namespace

Spool::Spool(std::string directory) : directory_(std::move(directory)) {
  std::string path = directory_ + "/nearfield-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw_io_error();
  unlink(path.c_str());
}

Spool::~Spool() { close(descriptor_); }

void Spool::write(size_t offset, std::span<const Index> items) {
  if (!transfer_all(pwrite, descriptor_, std::as_bytes(items), offset * sizeof(Index))) {
    throw_io_error();
  }
  size_ = std::max(size_, offset + items.size());
}

void Spool::read(size_t offset, std::span<Index> items) const {
  if (!transfer_all(pread, descriptor_, std::as_writable_bytes(items), offset * sizeof(Index))) {
    throw_io_error();
  }
}

void Spool::throw_io_error() const {
  const int error_code = errno;
  throw std::system_error(
      error_code, std::generic_category(),
      "cannot store the corpus in " + directory_ + " (TMPDIR sets the directory)");
}

}  // namespace nearfield::text
