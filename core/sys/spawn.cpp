#include "core/sys/spawn.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace sbx {
namespace {

std::span<char> argument_area;

}  // namespace

void remember_argument_area(int argc, char** argv) {
  if (argc > 0) argument_area = {argv[0], argv[argc - 1] + std::strlen(argv[argc - 1])};
}

void set_process_title(const char* title) {
  ::prctl(PR_SET_NAME, title);
  std::ranges::fill(argument_area, '\0');
  std::copy_n(title, std::min(std::strlen(title), argument_area.size()), argument_area.begin());
}

}  // namespace sbx
