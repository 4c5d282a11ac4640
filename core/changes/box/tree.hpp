#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/model/events.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {

// What a path is, as far as lstat(2) tells.
struct Node {
  mode_t mode = 0;  // none where there is nothing
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  FileTime changed = 0, modified = 0;
  FileTime born = 0;  // where the file system knows
  std::uint64_t device = 0;
  std::uint32_t links = 0, owner = 0, group = 0;

  // The number of an inode is given out again at once.
  using Identity = std::tuple<std::uint64_t, std::uint64_t, FileTime>;
  Identity identity() const { return {device, inode, born}; }
  explicit operator bool() const { return mode != 0; }
  mode_t type() const { return mode & S_IFMT; }
  mode_t permissions() const { return mode & 07777; }
  bool is_directory() const { return S_ISDIR(mode); }
};

// A directory tree that a command has written. Paths are relative to its root, and no link is ever followed.
class Tree {
 public:
  // A tree that it MAY_UNLOCK gets its owner's rights added where they are missing, for as long as this
  // lives.
  Tree(std::string root, bool may_unlock);
  Tree(const Tree&) = delete;
  ~Tree();

  Node node(const std::string& path);
  // Each of these gives nothing, with errno set, if it cannot.
  Fd directory(const std::string& path, bool to_write = false);
  Fd open_to_read(const std::string& path);
  std::optional<std::string> link_target(const std::string& path);
  // Of a file, or a link's target.
  std::optional<std::string> content(const std::string& path, std::size_t most);

  // All below PATH, each directory before its entries. VISIT says whether to enter one. Throws if it cannot.
  void walk(const std::string& path, const std::function<bool(const std::string&, const Node&)>& visit);
  // Takes effect when the tree is let go, since the mode may lock a directory.
  void set_mode_at_last(const std::string& path, mode_t permissions);
  void forget_mode(const std::string& path) { modes_.erase(path); }

  const std::string& root() const { return root_; }

  // Told of each change before it is made. It may throw, to stop one that is not just of a mode.
  std::function<void(const FileWrite&)> observer;
  void announce(FileWrite::Kind kind, const std::string& path, const std::string& source = {}) const;

 private:
  Fd enter(const Fd& parent, const std::string& path, mode_t needed);
  void unlock(const Fd& node, const std::string& path, mode_t needed);

  std::string root_;
  bool may_unlock_;
  std::map<std::string, mode_t, TreeOrder> modes_;  // to put in place at the end
};

// "" for a path of one component.
std::string parent_in_tree(const std::string& path);
std::string path_in_tree(const std::string& parent, std::string_view name);
// A name under /proc for an O_PATH descriptor, which most calls do not take.
std::string name_of(const Fd& node);

bool have_same_bytes(const Fd& first, const Fd& second);
bool have_same_content(Tree& one, Tree& other, const std::string& path, const Node& node);
// What root makes in another user's DIRECTORY is that user's.
void hand_over(int directory, const std::string& name);
// Private to that owner.
bool make_directory_in(int directory, const std::string& name);
inline bool can_be_copied(const Node& node) {
  return S_ISREG(node.mode) || S_ISLNK(node.mode) || S_ISFIFO(node.mode) || node.is_directory();
}
// Makes NAME in DIRECTORY a copy of the file, link or FIFO at PATH. Throws.
void copy_node(Tree& from, const std::string& path, const Node& node, int directory, const std::string& name);

// Makes PATH, where HOST was seen to have OLD, what WANTED says, in one step if neither is a directory. MAKE
// creates the file or link, as DRAFT in the same directory. Throws, and leaves no draft.
using MakeNode = std::function<void(int directory, const std::string& name)>;
void replace_node(Tree& host, const std::string& path, const Node& old, const Node& wanted,
                  const std::string& draft, const MakeNode& make);

// The marks that overlayfs leaves in its upper directory.

// Stands for a name that was deleted.
inline bool is_whiteout(const Node& node) { return S_ISCHR(node.mode); }

// A directory that was made anew, so that nothing of the host's shows in it.
bool is_opaque(Tree& upper, const std::string& path);
bool lies_in_opaque(Tree& upper, const std::string& path);
bool make_opaque(Tree& upper, const std::string& path);

// Whether nothing of the host's shows at PATH, where UPPER has NODE.
bool hides_host(Tree& upper, const std::string& path, const Node& node);
bool was_copied_up(Tree& upper, const std::string& path);

}  // namespace sbx::box
