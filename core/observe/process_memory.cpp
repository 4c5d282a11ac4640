#include "core/observe/process_memory.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include "core/base/text.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

std::optional<std::string> ProcessMemory::string_at(std::uint64_t address, std::size_t longest) {
  std::string text;
  while (text.size() <= longest) {
    const std::string_view bytes = from(address + text.size(), strings_);
    if (bytes.empty()) break;
    const std::size_t end = bytes.find('\0');
    text += bytes.substr(0, end);
    if (end != std::string_view::npos) return text;
  }
  return std::nullopt;
}

std::string ProcessMemory::bytes_at(std::uint64_t address, std::size_t size) {
  std::string bytes;
  for (std::string_view more;
       bytes.size() < size && !(more = from(address + bytes.size(), pointers_)).empty();)
    bytes += more.substr(0, size - bytes.size());
  return bytes;
}

std::uint64_t ProcessMemory::pointer_at(std::uint64_t address, std::size_t size) {
  return size == sizeof(std::uint32_t) ? value_at<std::uint32_t>(address).value_or(0)
                                       : value_at<std::uint64_t>(address).value_or(0);
}

// The bytes from ADDRESS to the end of its block.
std::string_view ProcessMemory::from(std::uint64_t address, Block& block) {
  const std::uint64_t start = address - address % block_size;
  if (block.start != start) {
    block.start.reset();
    if (read_block(start, block.bytes.data()) != static_cast<ssize_t>(block_size)) return {};
    block.start = start;
  }
  return std::string_view(block.bytes.data(), block_size).substr(address - start);
}

ssize_t ProcessMemory::read_block(std::uint64_t start, char* into) {
  const iovec ours{into, block_size};
  const iovec theirs{reinterpret_cast<void*>(start), block_size};  // NOLINT(performance-no-int-to-ptr)
  const ssize_t size = ::process_vm_readv(pid_, &ours, 1, &theirs, 1, 0);
  if (size >= 0 || (errno != EPERM && errno != ENOSYS)) return size;
  // Docker's filter refused that call before version 23, and it does not heed a borrowed identity.
  const Fd memory(::open(cat("/proc/", pid_, "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  is_forbidden_ = is_forbidden_ || (!memory && (errno == EACCES || errno == EPERM));
  return ::pread(memory.get(), into, block_size, static_cast<off_t>(start));
}

}  // namespace sbx
