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

// A bit for each of its bytes, some of which share one.
std::uint64_t bytes_in(std::string_view text) {
  std::uint64_t bits = 0;
  for (const unsigned char byte : text) bits |= std::uint64_t{1} << (byte % 61);
  return bits;
}

// One name of a pattern. Each file meets every pattern, so nearly all must be turned away without fnmatch.
struct GlobPart {
  explicit GlobPart(std::string_view written) : text(written) {
    for (const std::string_view run : split(text.substr(0, text.find_first_of("[\\?")), '*')) {
      needed_bytes |= bytes_in(run);
      if (run.size() > needed_text.size()) needed_text = run;
    }
  }

  bool matches(std::string_view name, std::uint64_t its_bytes) const {
    return (needed_bytes & ~its_bytes) == 0 && mentions(name, needed_text) && glob_matches(text, name);
  }

  std::string_view text, needed_text;
  std::uint64_t needed_bytes = 0;
};

class GlobWalk {
 public:
  GlobWalk(const Strings& patterns, Strings* searched) : matches_(patterns.size()), searched_(searched) {
    Cursors start;
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      std::vector<std::string_view> parts = split(patterns[i], '/');
      std::erase(parts, "");
      while (!parts.empty() && parts.back() == any_depth) parts.pop_back();
      parts_.emplace_back(parts.begin(), parts.end());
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
    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of the generated comparison for a pointer.
    auto operator<=>(const Cursor&) const = default;
  };
  using Cursors = std::vector<Cursor>;

  std::string_view part_at(Cursor cursor) const { return parts_[cursor.pattern][cursor.part].text; }

  void add(Cursors& cursors, Cursor cursor) const {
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

  static void drop_repeats(Cursors& cursors) {
    std::ranges::sort(cursors);
    cursors.erase(std::unique(cursors.begin(), cursors.end()), cursors.end());
  }

  // ENTRY has met the cursors in HITS, and those in BELOW go into every directory.
  void visit(const std::string& directory, const DirectoryEntry& entry, const Cursors& hits,
             const Cursors& below) {
    const std::string path = join_path(directory, entry.name);
    Cursors inside = entry.type == DT_DIR && path != "/proc" && path != "/sys" ? below : Cursors();
    std::vector<std::size_t> matched;
    for (const Cursor cursor : hits) {
      if (cursor.part + 1 == parts_[cursor.pattern].size()) {
        matched.push_back(cursor.pattern);
      } else if (entry.type == DT_DIR || entry.type == DT_LNK) {
        add(inside, {cursor.pattern, cursor.part + 1});
      }
    }
    for (const std::size_t pattern : matched) matches_[pattern].paths.push_back(path);
    std::erase_if(inside, [&matched](Cursor cursor) { return contains(matched, cursor.pattern); });
    if (!hits.empty()) drop_repeats(inside);
    if (!inside.empty()) walk(path, inside);
  }

  void walk(const std::string& directory, const Cursors& cursors) {
    Cursors below, hits;
    std::vector<std::pair<const GlobPart*, Cursor>> names;
    for (const Cursor cursor : cursors) {
      part_at(cursor) == any_depth ? add(below, cursor)
                                   : void(names.emplace_back(&parts_[cursor.pattern][cursor.part], cursor));
    }
    if (std::ranges::adjacent_find(below, std::greater_equal()) != below.end()) drop_repeats(below);
    for (const DirectoryEntry& entry : entries_to_try(directory, cursors)) {
      const std::uint64_t its_bytes = bytes_in(entry.name);
      hits.clear();
      for (const auto& [part, cursor] : names) {
        if (part->matches(entry.name, its_bytes)) hits.push_back(cursor);
      }
      if (!hits.empty() || entry.type == DT_DIR) visit(directory, entry, hits, below);
    }
  }

  std::vector<std::vector<GlobPart>> parts_;
  std::vector<GlobMatches> matches_;
  Strings* searched_;
};

}  // namespace

std::vector<GlobMatches> expand_globs(const Strings& patterns, Strings* searched) {
  return GlobWalk(patterns, searched).matches();
}

}  // namespace sbx
