#include "policy/config/unknown_key.hpp"

#include "core/base/escape.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {
namespace {

// A workspace's file may be a link to anything, and a line of base64 parses as a key.
bool looks_like_a_key(std::string_view name) {
  return name.size() <= 24 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-.") == std::string_view::npos;
}

Strings keys_ending_in(std::string_view name) {
  Strings found;
  for (const Key& key : all_keys()) {
    if (key.name.substr(key.name.rfind('.') + 1) == name) found.emplace_back(key.name);
  }
  return found;
}

}  // namespace

Strings names_under(std::string_view section) {
  Strings names;
  for (const Key& key : all_keys()) {
    if (!key.name.starts_with(section)) continue;
    const std::string_view rest = key.name.substr(section.size());
    const std::string_view name = rest.substr(0, rest.find('.'));
    if (!contains(names, name)) names.emplace_back(name);
  }
  return names;
}

Error unknown_key(std::string_view section, std::string_view name, const Strings& known,
                  const Origin& origin) {
  const std::optional<std::string> nearest = nearest_spelling(name, known);
  const std::string problem =
      nearest || looks_like_a_key(name) ? cat("unknown key ", section, printable(name)) : "unknown key";
  if (nearest) return error_at(origin, problem, cat("did you mean ", section, *nearest, '?'));
  if (const Strings elsewhere = keys_ending_in(name); !elsewhere.empty()) {
    const bool at_top = !mentions(elsewhere[0], ".");
    return error_at(
        origin, problem,
        at_top ? "move it above the first [section]" : cat("did you mean ", join(elsewhere, " or "), '?'));
  }
  return error_at(origin, problem, cat("the keys here are ", join(known, ", ")));
}

}  // namespace sbx::config
