#include <doctest/doctest.h>
#include <fcntl.h>

#include <future>

#include "core/base/error.hpp"
#include "core/sys/files.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

TEST_CASE("a child gets only the descriptors that are kept for it") {
  const Fd before = memory_file(""), kept = memory_file(""), after = memory_file(""),
           output = memory_file("");
  const pid_t child = spawn({{-1, output.get(), 2}, {kept.get()}}, [&] {
    for (const int fd : {before.get(), kept.get(), after.get()})
      write_all(1, ::fcntl(fd, F_GETFD) < 0 ? "closed " : "open ");
  });
  CHECK(await_child(child) == 0);
  ::lseek(output.get(), 0, SEEK_SET);
  CHECK(read_all(output.get(), 99) == "closed open closed ");
}

TEST_CASE("nothing is forked while a thread is running") {
  std::promise<void> end;
  auto thread = std::async(std::launch::async, [&end] { end.get_future().wait(); });
  CHECK_THROWS_WITH_AS(spawn({}, [] {}), "cannot start a process while a thread is running", Error);
  end.set_value();
  thread.get();
  // It is listed until the kernel has finished with it.
  while (list_directory("/proc/self/task").size() > 1) continue;
}

}  // namespace

}  // namespace sbx
