#pragma once

#include <map>
#include <optional>
#include <string>

#include <vector>
#include "core/base/time.hpp"
#include "core/changes/authorship.hpp"
#include "core/changes/box/tree.hpp"
#include "core/model/policy.hpp"

namespace sbx::undo {

struct Version {
  box::Node node;
  std::string link;  // the target of a symbolic one
};

// Where the content is that a file had before the run.
enum class Content {
  in_place,  // still in its inode, which may have been moved
  kept,
  too_large,
  gone,  // it could not be read or stored; or it was no regular file, and was removed
};

// What a run has done to one path.
struct Entry {
  Version before, after;
  Content content = Content::in_place;
  std::int64_t kept = 0;        // the number of the file that has it
  std::int64_t kept_at = -1;    // or else where it is among the small ones
  std::int64_t packed_at = -1;  // where the content that the run left is in the pack, if it is
  std::int64_t exec = 0;
  FileTime noted = 0;  // when BEFORE was taken, which orders the entries of runs that overlap
  std::size_t kept_by = 0, packed_by = 0;  // in a joined store: the parts that have the two contents
  bool is_written = false;                 // rather than only given a mode or another name
  bool is_idle = false;       // it was found to be as before, so what happens to it next is the host's doing
  bool is_shareable = false;  // neither version holds a secret that the run knew
  Authorship authorship;
  std::string repository;  // git's directory, if it lies in one
  std::string moved_to;
  std::string folded_into;  // for what git ignores or keeps for itself: the path under which it is summed up

  bool is_lost() const { return S_ISREG(before.node.mode) && content >= Content::too_large; }
};

struct Changes {
  std::map<std::string, Entry, TreeOrder> entries;  // by absolute path
  FileTime quiet_until = 0;    // up to then, nobody else has used the repositories that the run has written
  bool is_incomplete = false;  // some process could not be read
};

// What one run has changed and replaced. It is undo/MILLISECONDS-RUN in the state directory, with -BYTES
// added once it is finished, and holds:
//
//   journal   while it is being recorded: an entry is added again at each change, before the call goes on
//   changes   afterwards: the same format, with just the entries that differ
//   small     the small files that it replaced, end to end: an inode for each would take most of the time
//   1, 2, ... the other files that it replaced
//   pack      the files that it left, end to end, for patches and to tell later work
//
// An entry is a line of numbers and five strings, each ended by a zero byte. One without a path is the
// header.
class Store {
 public:
  // Locked. Throws.
  static Store create(const std::string& state_dir, const std::string& run, const Changes& header);
  static std::optional<Store> find(const std::string& state_dir, const std::string& run);
  // Oldest first.
  static Strings all_paths(const std::string& state_dir);
  static std::optional<Store> at(const std::string& path);
  // One that only gives contents, each from the part that its entry names.
  static Store join(std::vector<Store> parts);

  // False while it is being recorded or undone.
  bool try_lock() const;
  bool is_finished() const;
  // The end of time while it is not.
  FileTime finished_at() const;
  const std::string& path() const { return path_; }
  int directory() const { return directory_.get(); }

  // Throws if it is damaged.
  Changes read() const;
  // False, with errno set, if it cannot.
  bool append(const std::string& path, const Entry& entry);
  bool append_header(const Changes& changes);
  // Shows how long a run that is killed has lived.
  void touch() const;
  FileTime last_touched() const;
  // Drops the files that no entry needs. Throws, and stays unfinished, if it cannot be written.
  void finish(const Changes& changes);
  // Makes a finished one RUN's, to go on from CHANGES.
  void reopen(const std::string& run, const Changes& changes);
  void remove() const;

  // Gives where it is, or nothing.
  std::optional<std::int64_t> keep_small(std::string_view content);
  // Each gives nothing if it is not there. The first is what the run left, and the others what it replaced.
  std::optional<std::string> packed(const Entry& entry) const;
  std::optional<std::string> kept_content(const Entry& entry, std::size_t most) const;
  Fd open_kept(const Entry& entry) const { return part(entry.kept_by).open_kept(entry.kept); }
  Fd open_kept(std::int64_t number) const;
  bool write_kept(const Entry& entry, int to) const;

 private:
  Store(std::string path, Fd directory) : path_(std::move(path)), directory_(std::move(directory)) {}
  const Store& part(std::size_t number) const { return parts_.empty() ? *this : parts_[number]; }
  bool append_text(std::string_view text);
  std::optional<std::string> read_part(Fd& file, const char* name, std::int64_t at, std::int64_t size) const;
  void rename(const std::string& name);

  std::string path_;
  Fd directory_, journal_, small_writer_;
  mutable Fd pack_, small_;
  std::vector<Store> parts_;
};

// What the name of a store says.
struct StoreName {
  explicit StoreName(std::string_view path);

  Time made;
  std::string run;
  std::optional<Bytes> size;
};

// As the disk counts it.
inline Bytes room_for(std::int64_t size) { return static_cast<Bytes>(size + 4095) / 4096 * 4096; }

// Removes the stores that are too old, and then the oldest until NEEDED more bytes fit. Gives how many the
// rest take. Those in use stay.
Bytes make_room(const std::string& state_dir, const UndoPolicy& limits, Bytes needed = 0);

}  // namespace sbx::undo
