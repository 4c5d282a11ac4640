#include "tests/support/paths.hpp"

namespace sbx::test {

std::string sbx_binary() { return SBX_BINARY; }
std::string source_dir() { return SBX_SOURCE_DIR; }

}  // namespace sbx::test
