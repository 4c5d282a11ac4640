#include "cli/gateway_program.hpp"

// A section of its own keeps it from coming between the constants that every run reads.
asm(R"(
  .pushsection .gateway, "a"
  sbx_gateway_start: .incbin "generated/gateway"
  sbx_gateway_end:
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] const char sbx_gateway_start[], sbx_gateway_end[];

namespace sbx {

std::string_view gateway_program() { return {sbx_gateway_start, sbx_gateway_end}; }

}  // namespace sbx
