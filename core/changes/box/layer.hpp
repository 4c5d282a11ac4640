#pragma once

#include <memory>

#include "core/changes/box/baseline.hpp"
#include "core/model/sandbox_spec.hpp"

namespace sbx::box {

struct Change {
  std::string path;  // within the layer
  Node host, box;
  bool is_conflict = false;  // the host's has changed too

  // "added", "deleted" or "modified"
  std::string_view kind() const { return !box ? "deleted" : !host ? "added" : "modified"; }
};

// A box's version of one directory of the host. Its store holds:
//
//   target          the host's path
//   upper/, work/   for an overlay, which has only what has changed
//   copy            or else all of it
//   base            the Baseline
//   hiding          a stored list of the directories whose entries on the host it has not seen since
//   originals/      for each config of git's that it has changed, the text that it started from
//   started         when a run began whose changes are not yet in the baseline
class Layer {
 public:
  // Makes the store if TARGET is given.
  explicit Layer(std::string store, std::string target = {});

  const std::string& target() const { return target_; }
  bool is_copy() const;

  // Readies it for a run. FILES says what a copy must leave out.
  HeldDirectory hold(const FileView& files);
  // Throws if its overlay has changes.
  void turn_into_copy(const FileView& files);
  void mark_start() const;
  // Brings the baseline up to date after a run, even one that was killed.
  void settle();
  // Forgets all changes.
  void reset();

  // Each directory comes before what is in it.
  std::vector<Change> changes();
  void note_applied(const Change& change, Tree& host);
  // Lets the host's file show through again, where an overlay can.
  void release(const Change& applied);
  void save_baseline();

  std::optional<std::string> original_of(const std::string& path) const;
  void set_original(const std::string& path, const std::string& text) const;

  // Where the box's own files are.
  Tree& own();
  // The tree in which the box sees PATH, or null if it has been deleted.
  Tree* tree_with(const std::string& path, Tree& host);
  // FILL writes the content. Throws.
  void put(const std::string& path, const std::function<bool(int)>& fill);

 private:
  using Candidates = std::map<std::string, Node, TreeOrder>;

  std::string in_store(std::string_view name) const { return join_path(store_, name); }
  Baseline& baseline();
  Candidates candidates(Tree& host, Strings* hidden_directories = nullptr);
  bool is_same(const std::string& path, const Node& ours, const Node& theirs, Tree& host);
  void settle_since(FileTime start);
  Base first_base(const std::string& path, const Node& theirs, FileTime start, Tree& host);
  void make_way_to(const std::string& path, Tree& host);

  std::string store_, target_;
  std::unique_ptr<Tree> own_;
  std::optional<Baseline> baseline_;
};

}  // namespace sbx::box
