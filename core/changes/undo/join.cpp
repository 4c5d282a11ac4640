#include "core/changes/undo/join.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/changes/git/index.hpp"

namespace sbx::undo {
namespace {

// What one run has done to a path.
struct Turn {
  const Entry* entry;
  FileTime ended;

  bool overlaps(const Turn& other) const {
    return entry->noted <= other.ended && other.entry->noted <= ended;
  }
};

// In the order in which the runs first wrote it.
using Turns = std::vector<Turn>;

class Joiner {
 public:
  Joiner(const Store& store, std::map<std::string, Turns> turns) : store_(store), turns_(std::move(turns)) {
    for (auto& [path, of_path] : turns_) {
      std::ranges::stable_sort(of_path, {}, [](const Turn& turn) { return turn.entry->noted; });
      for (const Turn& turn : of_path) {
        if (turn.entry->content == Content::kept)
          kept_.try_emplace(turn.entry->before.node.identity(), turn.entry);
      }
    }
  }

  void fill(Changes& changes) {
    std::set<std::string> targets;
    for (const auto& [path, turns] : turns_)
      targets.insert(changes.entries.emplace(path, net_entry(path, turns)).first->second.moved_to);
    for (auto next = changes.entries.begin(); next != changes.entries.end();) {
      auto& [path, entry] = *next;
      const bool is_same = entry.moved_to.empty() && !targets.contains(path) && has_old_content(path, entry);
      if (is_same) entry.content = Content::in_place;
      next = is_same && entry.before.node.mode == entry.after.node.mode ? changes.entries.erase(next)
                                                                        : std::next(next);
    }
  }

 private:
  static constexpr std::size_t largest_compared = 64 << 20;

  static const Entry& last_of(const Turns& turns) {
    return *std::ranges::max(turns, {}, [](const Turn& turn) {
              return std::pair(turn.ended, turn.entry->noted);
            }).entry;
  }

  static void take_content(Entry& entry, const Entry& from) {
    entry.content = from.content;
    entry.kept = from.kept;
    entry.kept_at = from.kept_at;
    entry.kept_by = from.kept_by;
    entry.before.node.size = from.before.node.size;
  }

  Entry net_entry(const std::string& path, const Turns& turns) const {
    const Entry& last = last_of(turns);
    Entry entry = *turns.front().entry;
    entry.after = last.after;
    entry.packed_at = last.packed_at;
    entry.packed_by = last.packed_by;
    entry.folded_into = last.folded_into;
    entry.exec = turns.back().entry->exec;
    if (entry.repository.empty()) entry.repository = last.repository;
    if (entry.before.node && entry.content == Content::in_place) follow_content(path, entry);
    // One run has moved it, and another removed it before the first had ended.
    if (const auto kept = kept_.find(entry.before.node.identity());
        entry.is_lost() && kept != kept_.end() &&
        kept->second->before.node.modified == entry.before.node.modified)
      take_content(entry, *kept->second);
    entry.authorship = {.is_shared = includes_host(path, entry, turns)};
    return entry;
  }

  // A file that was only moved or given a mode is either still somewhere, or a later run has kept it.
  void follow_content(const std::string& path, Entry& entry) const {
    std::string place = path;
    for (const Entry* at = turns_.at(path).front().entry;;) {
      if (turns_.contains(at->moved_to)) place = at->moved_to;
      const Turns& there = turns_.at(place);
      const auto next = std::ranges::find_if(there, [at](const Turn& turn) {
        return turn.entry->kept_by != at->kept_by && turn.entry->before.node &&
               std::pair(turn.entry->noted, turn.entry->kept_by) > std::pair(at->noted, at->kept_by);
      });
      if (next == there.end()) break;
      at = next->entry;
      if (at->content == Content::in_place) continue;
      entry.moved_to.clear();
      return take_content(entry, *at);
    }
    const box::Node& arrived = last_of(turns_.at(place)).after.node;
    const bool is_there = arrived.type() == entry.before.node.type();
    entry.moved_to = is_there && place != path ? place : "";
    if (!is_there) entry.content = Content::gone;
    if (!is_there) return;
    entry.before.node.inode = arrived.inode;
    entry.before.node.born = arrived.born;
  }

  // To a run, the writes of one that overlaps it look like the host's.
  bool includes_host(const std::string& path, const Entry& net, const Turns& turns) const {
    bool is_shared = false;
    const Turn* latest = nullptr;  // to end, of those so far
    for (auto turn = turns.begin(); turn != turns.end(); ++turn) {
      const bool follows = latest != nullptr && !latest->overlaps(*turn);
      if (follows && !finds_as_left(path, *latest->entry, *turn->entry)) is_shared = true;
      // Once all has been undone, nothing of the host's is left to lose.
      if (follows && is_shared && find_the_same(net, *turn->entry)) is_shared = false;
      const bool is_alone =
          (latest == nullptr || follows) && (turn + 1 == turns.end() || !turn->overlaps(turn[1]));
      if (is_alone && turn->entry->authorship.is_shared) is_shared = true;
      if (latest == nullptr || turn->ended >= latest->ended) latest = &*turn;
    }
    return is_shared;
  }

  bool find_the_same(const Entry& one, const Entry& other) const {
    if (one.before.node.mode != other.before.node.mode || one.before.link != other.before.link) return false;
    if (!S_ISREG(one.before.node.mode)) return true;
    const std::optional<std::string> content = store_.kept_content(one, largest_compared);
    return content && content == store_.kept_content(other, largest_compared);
  }

  bool finds_as_left(const std::string& path, const Entry& earlier, const Entry& later) const {
    const box::Node &left = earlier.after.node, &found = later.before.node;
    if (left.mode != found.mode || earlier.after.link != later.before.link) return false;
    if (!S_ISREG(left.mode)) return true;
    const std::optional<std::string> packed = store_.packed(earlier),
                                     kept =
                                         packed ? store_.kept_content(later, largest_compared) : std::nullopt;
    if (!packed || !kept) return left.size == found.size && left.modified == found.modified;
    return is_git_index(path, later) ? git::staged_in(*packed) == git::staged_in(*kept) : packed == kept;
  }

  bool has_old_content(const std::string& path, const Entry& entry) {
    const box::Node &before = entry.before.node, &after = entry.after.node;
    if (before.type() != after.type() || entry.before.link != entry.after.link) return false;
    if (!S_ISREG(before.mode) || entry.content == Content::in_place) return true;
    if (before.size != after.size) return false;
    if (const std::optional<std::string> packed = store_.packed(entry))
      return packed == store_.kept_content(entry, largest_compared);
    const Version now = host_.version_at(path);
    return is_as_left(entry, store_, host_, path, now) && is_as_kept(entry, store_, host_, path, now);
  }

  const Store& store_;
  std::map<std::string, Turns> turns_;
  std::map<box::Node::Identity, const Entry*> kept_;
  HostTree host_;
};

}  // namespace

Recording join_recordings(std::vector<Recording> recordings) {
  std::vector<Store> stores;
  std::map<std::string, Turns> turns;
  Changes changes{.quiet_until = std::numeric_limits<FileTime>::max()};
  for (Recording& recording : recordings) {
    const FileTime ended = recording.store.finished_at();
    for (auto& [path, entry] : recording.changes.entries) {
      entry.kept_by = entry.packed_by = stores.size();
      turns[path].push_back({&entry, ended});
      // A commit that someone has made between two runs may need the objects of the first.
      if (!entry.repository.empty())
        changes.quiet_until = std::min(changes.quiet_until, recording.changes.quiet_until);
    }
    changes.is_incomplete = changes.is_incomplete || recording.changes.is_incomplete;
    stores.push_back(std::move(recording.store));
  }
  Recording joined{Store::join(std::move(stores)), std::move(changes),
                   std::ranges::all_of(recordings, &Recording::is_locked)};
  Joiner(joined.store, std::move(turns)).fill(joined.changes);
  return joined;
}

}  // namespace sbx::undo
