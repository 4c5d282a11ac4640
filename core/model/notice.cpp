#include "core/model/notice.hpp"

#include "core/base/path.hpp"

namespace sbx {

bool is_any_of(const ExecCall& call, std::string_view commands) {
  return mentions(commands, base_name(call.path)) &&
         std::ranges::any_of(split(commands, ','), [&call](std::string_view command) {
           const std::vector<std::string_view> words = split(command, ' ');
           return base_name(call.path) == words[0] &&
                  std::all_of(words.begin() + 1, words.end(),
                              [&call](std::string_view word) { return contains(call.argv, word); });
         });
}

const ExecCall* find_exec(const ExecTrail& trail, std::string_view commands) {
  if (commands.empty()) return nullptr;
  const auto found =
      std::ranges::find_if(trail, [commands](const ExecCall& call) { return is_any_of(call, commands); });
  return found == trail.end() ? nullptr : &*found;
}

std::string some_of(Strings names, std::size_t most_shown) {
  const std::size_t more = names.size() - std::min(names.size(), most_shown);
  names.resize(names.size() - more);
  return cat(join(names, ", "), more > 0 ? cat(" and ", more, " more") : "");
}

}  // namespace sbx
