#pragma once

#include <string>
#include <string_view>

namespace sbx::test {

// A fresh directory, removed with all that is in it.
class TempDir {
 public:
  // Under $TMPDIR or /tmp where PARENT is empty.
  explicit TempDir(const std::string& parent = {});
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;
  // Makes the directories on the way, and gives the file's path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace sbx::test
