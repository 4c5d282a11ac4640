#include <cstdlib>

#include "cli/dispatch.hpp"
#include "core/sys/spawn.hpp"
#include "core/sys/streams.hpp"

int main(int argc, char** argv) {
  sbx::reserve_standard_streams();
  sbx::remember_argument_area(argc, argv);
  // All output is unbuffered and all files are closed, so tearing down libraries would only take time.
  std::_Exit(sbx::dispatch(sbx::Strings(argv + std::min(argc, 1), argv + argc)));
}
