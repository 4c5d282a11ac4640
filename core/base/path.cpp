#include "core/base/path.hpp"

#include <fnmatch.h>
#include <cstring>

#include "core/base/text.hpp"

namespace sbx {

std::string absolute_path(std::string_view path, std::string_view base) {
  const std::string whole = path.starts_with('/') ? std::string(path) : join_path(base, path);
  std::string normal;
  for (const std::string_view name : split(whole, '/')) {
    if (name == "..") {
      normal.resize(normal.empty() ? 0 : normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      normal.append("/").append(name);
    }
  }
  return normal.empty() ? "/" : normal;
}

std::string join_path(std::string_view directory, std::string_view name) {
  if (name.empty()) return std::string(directory);
  return cat(directory, directory.ends_with('/') ? "" : "/", name);
}

std::string_view parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_within(std::string_view path, std::string_view directory) {
  if (directory.empty() || !path.starts_with(directory)) return false;
  return path.size() == directory.size() || directory == "/" || path[directory.size()] == '/';
}

bool is_below(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && is_within(path, directory);
}

std::string_view relative_to(std::string_view path, std::string_view directory) {
  path.remove_prefix(directory.size());
  return path.starts_with('/') ? path.substr(1) : path;
}

bool TreeOrder::operator()(std::string_view a, std::string_view b) const {
  // Paths that are compared mostly start alike.
  constexpr std::size_t step = 8;
  while (a.size() >= step && b.size() >= step && std::memcmp(a.data(), b.data(), step) == 0) {
    a.remove_prefix(step);
    b.remove_prefix(step);
  }
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (in_b == b.end()) return false;
  if (in_a == a.end() || *in_a == '/') return true;
  return *in_b != '/' && static_cast<unsigned char>(*in_a) < static_cast<unsigned char>(*in_b);
}

bool has_wildcard(std::string_view pattern) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\') {
      ++i;
    } else if (pattern[i] == '*' || pattern[i] == '?' || pattern[i] == '[') {
      return true;
    }
  }
  return false;
}

std::string escape_glob(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (contains(std::string_view("*?[\\"), c)) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

std::string unescape_glob(std::string_view pattern) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    text += pattern[i];
  }
  return text;
}

bool pattern_covers(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> names = split(path.substr(1), '/');
  // Element N: whether the pattern so far can match the first N names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string_view part : split(pattern.substr(1), '/')) {
    if (part == "**") {
      std::fill(std::find(reached.begin(), reached.end(), true), reached.end(), true);
      continue;
    }
    for (std::size_t n = names.size(); n > 0; --n)
      reached[n] = reached[n - 1] && glob_matches(part, names[n - 1]);
    reached[0] = false;
  }
  return contains(reached, true);
}

Strings expand_braces(std::string_view pattern) {
  constexpr std::size_t most = 1024;
  // Of each brace that is open: where it stands, and where its commas do.
  std::vector<std::vector<std::size_t>> open;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '\\')
      ++at;
    else if (pattern[at] == '{')
      open.push_back({at});
    else if (pattern[at] == ',' && !open.empty())
      open.back().push_back(at);
    else if (pattern[at] == '}' && !open.empty()) {
      std::vector<std::size_t> bounds = std::move(open.back());
      open.pop_back();
      if (bounds.size() == 1) continue;
      bounds.push_back(at);
      Strings all;
      for (std::size_t i = 1; i < bounds.size(); ++i) {
        const std::string_view choice = pattern.substr(bounds[i - 1] + 1, bounds[i] - bounds[i - 1] - 1);
        const Strings some = expand_braces(cat(pattern.substr(0, bounds[0]), choice, pattern.substr(at + 1)));
        all.insert(all.end(), some.begin(), some.end());
        if (some.empty() || all.size() > most) return {};
      }
      return all;
    }
  }
  return {std::string(pattern)};
}

bool glob_matches(std::string_view pattern, std::string_view name) {
  if (pattern.find_first_of("*?[\\") == std::string_view::npos) return pattern == name;
  return ::fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace sbx
