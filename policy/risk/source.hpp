#pragma once

#include "policy/risk/call.hpp"

namespace sbx::judging {

// Looks through inline Python, JavaScript, Perl, Ruby or PHP for the calls that plainly delete, read
// credentials, start commands or run fetched code. It does not parse, and can only raise the level.
void inspect_source(Call& call, const Word& code);

}  // namespace sbx::judging
