#include "core/observe/withheld.hpp"

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/sys/files.hpp"

namespace sbx {

std::optional<Notice> notice_of_withheld(const SandboxSpec& spec) {
  const std::string memory = spec.state_dir + "/withheld", before = read_file(memory).value_or("");
  const std::vector<std::string_view> known = split(before, '\0');
  std::string now;
  Strings fresh;
  for (const std::string& name : spec.withheld) {
    now += name + '\0';
    if (!contains(known, name)) fresh.push_back(shell_quote(name));
  }
  try {
    if (now != before) replace_file(memory, now);
  } catch (const Error& failure) {
    trace(failure.message());
  }
  if (fresh.empty()) return std::nullopt;
  return Notice{"withheld-variable",
                cat("the command does not get ", some_of(fresh, 12), "; -e ",
                    fresh.size() == 1 ? fresh[0] : "NAME", " passes it. This is said once")};
}

}  // namespace sbx
