#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

namespace sbx {

// An owned file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

  // Keeps errno, which the caller may be about to report.
  void reset(int number = -1) noexcept {
    const int saved = errno;
    if (number_ >= 0) ::close(number_);
    number_ = number;
    errno = saved;
  }

 private:
  int number_ = -1;
};

// Repeats a system call that a signal interrupted.
template <typename Call>
auto retry(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

// False, with errno set, if not all could be written.
bool write_all(int fd, std::string_view bytes);

}  // namespace sbx
