#include <cstdlib>

#include "cli/dispatch.hpp"
#include "cli/signer.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/streams.hpp"

int main(int argc, char** argv) {
  sbx::reserve_standard_streams();
  sbx::remember_argument_area(argc, argv);
  if (argc > 0 && sbx::is_called_as_signer(argv[0])) return sbx::act_as_signer({argv, argv + argc});
  // All output is unbuffered and all files are closed, so tearing down libraries would only take time.
  std::_Exit(sbx::dispatch(sbx::Strings(argv + std::min(argc, 1), argv + argc)));
}
