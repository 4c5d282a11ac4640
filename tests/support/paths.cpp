#include "tests/support/paths.hpp"

#include <cstdlib>

namespace sbx::test {

std::string sbx_binary() {
  const char* other = std::getenv("SBX_TEST_BINARY");
  return other != nullptr ? other : SBX_BINARY;
}
std::string source_dir() { return SBX_SOURCE_DIR; }

}  // namespace sbx::test
