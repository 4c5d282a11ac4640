#pragma once

#include "core/base/text.hpp"
#include "core/changes/git/config.hpp"

// Taking a command's changes to git's config over to the real one.
namespace sbx::git {

// Tracking branches, remotes, submodules' URLs, sparse and partial checkouts and the like, in forms that make
// git run no program.
bool is_plain(const ConfigEntry& entry);
// That, or what `git init` and `git clone` write.
bool is_harmless(const ConfigEntry& entry);

// Whether that holds for all of the file at PATH, if there is one.
bool has_only_plain_settings(const std::string& path);

struct Merge {
  std::string text;
  Strings carried, dropped;  // keys
  Config added;
};

// CURRENT, with the plain changes from BEFORE to AFTER. All else in it stays as it is written, and so does a
// key that has changed there too. No text of AFTER is copied: its entries are written anew.
Merge merge_plain_changes(std::string_view before, std::string_view after, std::string_view current,
                          bool may_enable_worktree_configs = false);

// The same with the file at PATH as the current one, under git's lock. Throws if that cannot be done.
Merge carry_over(const std::string& path, std::string_view before, std::string_view after);

}  // namespace sbx::git
