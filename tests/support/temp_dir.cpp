#include "tests/support/temp_dir.hpp"

#include <cerrno>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx::test {

TempDir::TempDir(const std::string& parent) {
  const char* preferred = std::getenv("TMPDIR");
  std::string pattern = join_path(!parent.empty() ? parent
                                  : preferred     ? preferred
                                                  : "/tmp",
                                  "sbx-test-XXXXXX");
  if (::mkdtemp(pattern.data()) == nullptr) throw system_error("make " + pattern, errno);
  path_ = real_path(pattern).value();
}

TempDir::~TempDir() { remove_tree(path_); }

std::string TempDir::operator/(std::string_view name) const { return join_path(path_, name); }

std::string TempDir::write(std::string_view name, std::string_view content) const {
  std::string file = *this / name;
  make_directories(std::string(parent_path(file)));
  replace_file(file, content, 0644);
  return file;
}

}  // namespace sbx::test
