#pragma once

#include <string>

namespace sbx::test {

std::string sbx_binary();
std::string source_dir();

}  // namespace sbx::test
