#include "policy/config/paths.hpp"

#include <dirent.h>

#include <climits>
#include <span>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {
namespace {

using Components = std::span<const std::string_view>;

// A path as written: the directory that it starts at, and what follows.
struct Anchored {
  std::string_view base;
  std::string_view rest;
};

Anchored anchor(std::string_view text, const Origin& origin, const Context& context) {
  if (text.size() >= PATH_MAX) throw error_at(origin, "the path is too long", "shorten it");
  if (text.starts_with('/')) return {"/", text.substr(1)};
  const std::string_view first = text.substr(0, text.find('/'));
  const std::string_view rest = text.substr(first.size());
  const Place& place = context.place;
  if (first == "~" || first == "$HOME" || first == "${HOME}") return {context.caller.home, rest};
  if (first == "$WORKSPACE" || first == "${WORKSPACE}") return {place.workspace, rest};
  return {origin.layer == Layer::flag || place.workspace.empty() ? place.directory : place.workspace, text};
}

std::string joined(std::string_view base, std::string_view rest) {
  return absolute_path(cat(base, '/', rest), "/");
}

bool holds_variable(std::string_view text) {
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const char next = text[i + 1];
    if (text[i] == '$' && (next == '{' || (next >= 'A' && next <= 'Z'))) return true;
    if (text[i] == '\\') ++i;
  }
  return false;
}

// Left as it is, "$XDG_DATA_HOME/keys" would be a rule that quietly matches nothing.
void check_is_expanded(const Anchored& path, const Origin& origin) {
  const bool names_user = path.rest.starts_with('~') && mentions(path.rest, "/");
  if ((!names_user && !holds_variable(path.rest)) || exists(joined(path.base, path.rest))) return;
  throw error_at(origin, "only a leading ~, $HOME or $WORKSPACE is expanded in a path",
                 "write the path out, or put a backslash before a literal $ or ~");
}

// The pattern in which as much of the path as exists is literal.
std::string literal_pattern(const Anchored& path) {
  std::string head(path.base);
  for (const std::string_view name : split(path.rest, '/')) {
    std::string next = joined(head, name);
    if (next != head && !exists(next))
      return joined(escape_glob(head), path.rest.substr(name.data() - path.rest.data()));
    head = std::move(next);
  }
  return escape_glob(head);
}

std::vector<std::string_view> components_of(std::string_view path) { return split(path.substr(1), '/'); }

bool any_match_below(const std::string& directory, Components left,
                     const std::function<bool(const std::string&)>& test) {
  if (left.empty()) return exists(directory) && test(directory);
  const Components rest = left.subspan(1);
  if (!has_wildcard(left[0]))
    return any_match_below(join_path(directory, unescape_glob(left[0])), rest, test);
  const bool any_depth = left[0] == "**";
  if (any_depth && any_match_below(directory, rest, test)) return true;
  return std::ranges::any_of(list_directory(directory), [&](const DirectoryEntry& entry) {
    const bool descends = any_depth && entry.type == DT_DIR;
    return glob_matches(left[0], entry.name) &&
           any_match_below(join_path(directory, entry.name), descends ? left : rest, test);
  });
}

Strings patterns_without_braces(std::string_view text, bool restricts, const Origin& origin,
                                const Context& context) {
  Anchored path = anchor(text, origin, context);
  // "At any depth" means the whole project, wherever in it the flag was typed.
  if (restricts && text.starts_with("**/") && is_within(path.base, context.place.workspace))
    path.base = context.place.workspace;
  if (path.base.empty()) return {};
  check_is_expanded(path, origin);
  const std::string glob = joined(escape_glob(path.base), path.rest);
  if (escape_glob(path.rest) == path.rest) return {glob};
  const std::string literal = literal_pattern(path);
  return restricts && literal != glob ? Strings{literal, glob} : Strings{literal};
}

}  // namespace

Strings path_patterns(std::string_view text, bool restricts, const Origin& origin, const Context& context) {
  Strings patterns = patterns_without_braces(text, restricts, origin, context);
  const Strings choices = expand_braces(text);
  if (choices.empty())
    throw error_at(origin, "the braces stand for more than 1,024 paths", "use wildcards instead");
  if (choices.size() == 1) return patterns;
  const bool is_literal = !patterns.empty() && exists(unescape_glob(patterns[0]));
  patterns.resize(is_literal ? 1 : 0);
  for (const std::string& choice : is_literal && !restricts ? Strings() : choices) {
    if (choice.empty()) continue;
    std::ranges::move(patterns_without_braces(choice, restricts, origin, context),
                      std::back_inserter(patterns));
  }
  return patterns;
}

std::string plain_path(std::string_view text, const Origin& origin, const Context& context) {
  const Anchored path = anchor(text, origin, context);
  if (path.base.empty()) return {};
  check_is_expanded(path, origin);
  return joined(path.base, path.rest);
}

bool any_match(std::string_view pattern, const std::function<bool(const std::string&)>& test) {
  return has_wildcard(pattern) ? any_match_below("/", components_of(pattern), test)
                               : test(unescape_glob(pattern));
}

std::string resolve_links(const std::string& path) {
  std::string head = path;
  while (head != "/" && !exists(head)) head.resize(parent_path(head).size());
  const std::optional<std::string> real = real_path(head);
  return real ? join_path(*real, relative_to(path, head)) : std::string();
}

std::string resolve_pattern(std::string_view pattern, const std::function<bool(const std::string&)>& follow) {
  std::string head = "/";
  for (const std::string_view part : components_of(pattern)) {
    if (has_wildcard(part)) return join_path(escape_glob(head), pattern.substr(part.data() - pattern.data()));
    head = join_path(head, unescape_glob(part));
    if (read_link(head) && follow(head)) head = real_path(head).value_or(head);
  }
  return escape_glob(head);
}

}  // namespace sbx::config
