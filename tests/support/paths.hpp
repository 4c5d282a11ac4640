#pragma once

#include <string>

namespace sbx::test {

// This build's, unless $SBX_TEST_BINARY names another.
std::string sbx_binary();
std::string source_dir();

}  // namespace sbx::test
