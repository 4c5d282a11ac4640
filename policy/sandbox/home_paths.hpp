#pragma once

#include <set>
#include <span>
#include <string>

#include "core/base/text.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// What is where in the caller's real home.
class HomePaths {
 public:
  explicit HomePaths(const Caller& caller);

  // Home with its links resolved.
  const std::string& real() const { return real_; }
  // The paths of those NAMES whose first part is in home: one listing saves a look-up for each of the rest.
  Strings candidates(std::span<const std::string_view> names) const;

  // Where a tool looks for NAME, if one of VARIABLES has moved it.
  static std::optional<std::string> moved(std::string_view name, const Environment& variables);
  // Where the caller's tools look for NAME. Nothing if it is plainly not there.
  std::optional<std::string> locate(std::string_view name) const;
  Strings entries() const { return {entries_.begin(), entries_.end()}; }
  // Where credentials really are: a dotfile manager may have put a link in their place.
  const Strings& credentials() const { return credentials_; }
  bool is_credential(std::string_view path) const;
  // Whether to show PATH would show home or credentials.
  bool is_sensitive(std::string_view path) const;
  // Whether PATH lies in sbx's state or configuration.
  bool is_sbx_own(std::string_view path) const;

 private:
  std::string real_;
  std::set<std::string, std::less<>> entries_;
  Strings credentials_;
  Strings sbx_own_;
  Environment locations_;  // the caller's variables that move something
};

// Whether that variable moves a tool's files.
bool is_location(std::string_view variable);

}  // namespace sbx
