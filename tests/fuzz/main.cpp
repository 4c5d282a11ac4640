#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "tests/fuzz/targets.hpp"

namespace {

const sbx::fuzz::Target& chosen_target() {
  const char* name = std::getenv("SBX_FUZZ_TARGET");
  for (const sbx::fuzz::Target& target : sbx::fuzz::targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("set SBX_FUZZ_TARGET to the name of a directory in tests/fuzz/corpus");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const sbx::fuzz::Target& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
