#include "policy/sandbox/glob_walk.hpp"

#include <dirent.h>
#include <unistd.h>
#include <algorithm>
#include <climits>
#include <map>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::string_view any_depth = "**";
// Leaves room for an entry's name, and for the directory in which a backend builds its root.
constexpr std::size_t deepest_path = PATH_MAX - 3 * NAME_MAX;

class GlobWalk {
 public:
  GlobWalk(const Strings& patterns, Strings* searched) : matches_(patterns.size()), searched_(searched) {
    Cursors start;
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      std::vector<std::string_view>& parts = parts_.emplace_back(split(patterns[i], '/'));
      std::erase(parts, "");
      while (!parts.empty() && parts.back() == any_depth) parts.pop_back();
      if (std::ranges::any_of(parts, has_wildcard)) {
        add(start, {i, 0});
      } else {
        const Strings names(parts.begin(), parts.end());
        matches_[i].paths.push_back(unescape_glob('/' + join(names, "/")));
      }
    }
    if (!start.empty()) walk("/", start);
  }

  std::vector<GlobMatches> matches() && { return std::move(matches_); }

 private:
  // How far one pattern has been matched.
  struct Cursor {
    std::size_t pattern;
    std::size_t part;
    bool operator==(const Cursor&) const = default;
  };
  using Cursors = std::vector<Cursor>;

  std::string_view part_at(Cursor cursor) const { return parts_[cursor.pattern][cursor.part]; }

  void add(Cursors& cursors, Cursor cursor) const {
    if (contains(cursors, cursor)) return;
    cursors.push_back(cursor);
    if (part_at(cursor) == any_depth) add(cursors, {cursor.pattern, cursor.part + 1});
  }

  std::vector<DirectoryEntry> entries_to_try(const std::string& directory, const Cursors& cursors) {
    const bool must_list =
        std::ranges::any_of(cursors, [this](Cursor c) { return has_wildcard(part_at(c)); });
    if (directory.size() > deepest_path ||
        (::access(directory.c_str(), must_list ? R_OK | X_OK : X_OK) != 0 && errno == EACCES)) {
      for (const Cursor cursor : cursors) matches_[cursor.pattern].unsearchable.push_back(directory);
      return {};
    }
    if (searched_ != nullptr) searched_->push_back(directory);
    if (must_list) return list_directory(directory);
    std::map<std::string, unsigned char> named;
    for (const Cursor cursor : cursors) {
      const std::string name = unescape_glob(part_at(cursor));
      if (const auto status = link_status_of(join_path(directory, name))) {
        named[name] = static_cast<unsigned char>(IFTODT(status->st_mode));
      }
    }
    std::vector<DirectoryEntry> entries;
    entries.reserve(named.size());
    for (const auto& [name, type] : named) entries.push_back({name, type});
    return entries;
  }

  void visit(const std::string& directory, const DirectoryEntry& entry, const Cursors& cursors) {
    const bool is_kernel_tree = directory == "/" && (entry.name == "proc" || entry.name == "sys");
    Cursors inside;
    std::vector<std::size_t> matched;
    for (const Cursor cursor : cursors) {
      if (part_at(cursor) == any_depth) {
        if (entry.type == DT_DIR && !is_kernel_tree) add(inside, cursor);
      } else if (glob_matches(part_at(cursor), entry.name)) {
        if (cursor.part + 1 == parts_[cursor.pattern].size()) {
          matched.push_back(cursor.pattern);
        } else if (entry.type == DT_DIR || entry.type == DT_LNK) {
          add(inside, {cursor.pattern, cursor.part + 1});
        }
      }
    }
    for (const std::size_t pattern : matched)
      matches_[pattern].paths.push_back(join_path(directory, entry.name));
    std::erase_if(inside, [&matched](Cursor cursor) { return contains(matched, cursor.pattern); });
    if (!inside.empty()) walk(join_path(directory, entry.name), inside);
  }

  void walk(const std::string& directory, const Cursors& cursors) {
    for (const DirectoryEntry& entry : entries_to_try(directory, cursors)) visit(directory, entry, cursors);
  }

  std::vector<std::vector<std::string_view>> parts_;
  std::vector<GlobMatches> matches_;
  Strings* searched_;
};

}  // namespace

std::vector<GlobMatches> expand_globs(const Strings& patterns, Strings* searched) {
  return GlobWalk(patterns, searched).matches();
}

}  // namespace sbx
