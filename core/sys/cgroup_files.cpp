#include "core/sys/cgroup_files.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "core/base/text.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx::cgroup {

std::string read(int directory, const char* file) {
  const Fd opened(::openat(directory, file, O_RDONLY | O_CLOEXEC));
  return opened ? std::string(trim(read_all(opened.get(), 1 << 20).value_or(""))) : "";
}

bool write(int directory, const char* file, std::string_view value) {
  const Fd opened(::openat(directory, file, O_WRONLY | O_CLOEXEC));
  return opened && write_all(opened.get(), value);
}

std::uint64_t count(int directory, const char* file, std::string_view key) {
  const std::string text = '\n' + read(directory, file);
  const std::string label = cat('\n', key, ' ');
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoull(text.c_str() + at + label.size(), nullptr, 10);
}

}  // namespace sbx::cgroup
