#include "core/sys/process_traits.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <algorithm>
#include <cstring>
#include <span>

namespace sbx {
namespace {

std::span<char> argument_area;

}  // namespace

void run_beside_this_process(pid_t child) {
  cpu_set_t allowed;
  const int here = ::sched_getcpu();
  if (here < 0 || ::sched_getaffinity(child, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(here, &others);
  if (::sched_setaffinity(child, sizeof others, &others) == 0)
    ::sched_setaffinity(child, sizeof allowed, &allowed);
}

void remember_argument_area(int argc, char** argv) {
  if (argc > 0) argument_area = {argv[0], argv[argc - 1] + std::strlen(argv[argc - 1])};
}

void hide_in_command_line(std::string_view text) {
  const std::string_view line(argument_area.data(), argument_area.size());
  for (std::size_t at = line.find(text); at != std::string_view::npos; at = line.find(text, at + 1))
    std::fill_n(&argument_area[at], text.size(), '*');
}

void set_process_title(const char* title) {
  ::prctl(PR_SET_NAME, title);
  std::ranges::fill(argument_area, '\0');
  std::copy_n(title, std::min(std::strlen(title), argument_area.size()), argument_area.begin());
}

}  // namespace sbx
