#pragma once

#include "core/base/text.hpp"

namespace sbx {

// Whether sbx was started by the link that takes the place of git's signing program in a sandbox.
bool is_called_as_signer(std::string_view name);
// Has the agent beside that link sign, and leaves all else to the real program. Gives the exit status.
int act_as_signer(Strings argv);

}  // namespace sbx
