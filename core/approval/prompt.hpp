#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sbx {

// Asks on the controlling terminal, never on stdin. Anything but "y" or "yes" is a no, as is a signal or a
// hang-up. Gives nothing where there is no terminal, or sbx is in its background.
std::optional<bool> ask_yes_or_no(std::string_view question);

// The same, but gives the answer in lower case, which is empty for a signal or a hang-up.
std::optional<std::string> ask_for_word(std::string_view question);

}  // namespace sbx
