#include "core/base/path.hpp"

#include <fnmatch.h>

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

bool glob_matches(std::string_view pattern, std::string_view name) {
  if (pattern.find_first_of("*?[\\") == std::string_view::npos) return pattern == name;
  return ::fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace sbx
