#include "core/changes/box/layer.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/changes/box/tree.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {
namespace {

constexpr std::size_t largest_original = 64 << 20;

void make_like(const std::string& path, const std::string& model) {
  const auto status = status_of(model);
  if (!status || ::mkdir(path.c_str(), 0700) != 0)
    throw system_error("make " + path, errno, "check the state directory");
  if (::geteuid() == 0) std::ignore = ::chown(path.c_str(), status->st_uid, status->st_gid);
  ::chmod(path.c_str(), status->st_mode | S_IRWXU);
}

}  // namespace

Layer::Layer(std::string store, std::string target) : store_(std::move(store)), target_(std::move(target)) {
  if (target_.empty()) {
    target_ = read_file(in_store("target")).value_or("");
    if (!target_.starts_with('/')) throw Error(store_ + " is damaged", "remove the box");
    return;
  }
  make_directories(store_);
  replace_file(in_store("target"), target_);
}

bool Layer::is_copy() const { return exists(in_store("copy")); }

Tree& Layer::own() {
  if (!own_ && !is_copy() && !exists(in_store("upper"))) make_like(in_store("upper"), target_);
  if (!own_) own_ = std::make_unique<Tree>(in_store(is_copy() ? "copy" : "upper"), true);
  return *own_;
}

HeldDirectory Layer::hold(const FileView& files) {
  if (!is_copy()) {
    const bool is_new = !exists(in_store("upper"));
    // Without attributes of its own, an overlay mounts but cannot replace a directory.
    if (!is_directory(target_) || (is_new && ::setxattr(store_.c_str(), "user.sbx", "", 0, 0) != 0))
      turn_into_copy(files);
  }
  const std::string root = own().root();
  own_.reset();
  if (is_copy()) return {.path = target_, .copy = root};
  // A volatile overlay leaves a mark there that bars the next.
  remove_tree(in_store("work"));
  make_directories(in_store("work"));
  return {target_, root, in_store("work")};
}

void Layer::turn_into_copy(const FileView& files) {
  if (is_copy()) return;
  if (exists(in_store("upper")) && !changes().empty())
    throw Error("the box's changes are in an overlay, which cannot be mounted here",
                "use the native backend, or apply or reset the box");
  reset();
  const std::string draft = in_store("draft");
  if (!is_directory(target_)) {
    Tree around{std::string(parent_path(target_)), false};
    const std::string name(base_name(target_));
    return copy_node(around, name, around.node(name), Tree(store_, false).directory("").get(), "copy");
  }
  make_like(draft, target_);
  {
    Tree host(target_, false), copy(draft, true);
    host.walk("", [&](const std::string& path, const Node& node) {
      const std::string whole = join_path(target_, path), name(base_name(path));
      if (!can_be_copied(node)) return false;
      // What the command may not see is only a place for its mask.
      const bool is_shown = files.shows(whole) && (S_ISLNK(node.mode) || ::access(whole.c_str(), R_OK) == 0);
      const Fd parent = copy.directory(parent_in_tree(path), true);
      if (node.is_directory()) {
        if (!make_directory_in(parent.get(), name)) throw system_error("copy " + whole, errno);
        copy.set_mode_at_last(path, node.permissions());
      } else if (is_shown) {
        copy_node(host, path, node, parent.get(), name);
      } else {
        ::mknodat(parent.get(), name.c_str(), S_IFREG, 0);
      }
      baseline()[path] = {.host = node,
                          .box_unchanged_at = node.is_directory() ? 0 : copy.node(path).changed};
      return is_shown || files.has_rules_below(whole);
    });
  }
  save_baseline();
  // A file that changes within the tick in which it was copied would keep its stamp.
  for (const FileTime copied = precise_now(); last_tick() <= copied;) ::usleep(500);
  if (::rename(draft.c_str(), in_store("copy").c_str()) != 0)
    throw system_error("finish the copy of " + target_, errno);
}

void Layer::reset() {
  own_.reset();
  baseline_ = Baseline();
  // In one step, since half of a copy would be a box in which the other half is deleted.
  remove_tree(in_store("draft"));
  ::rename(in_store(is_copy() ? "copy" : "upper").c_str(), in_store("draft").c_str());
  for (const char* name : {"base", "hiding", "originals", "started", "work", "draft"}) {
    if (!remove_tree(in_store(name)) && errno != ENOENT)
      throw system_error("remove " + in_store(name), errno);
  }
}

std::optional<std::string> Layer::original_of(const std::string& path) const {
  return read_file(in_store("originals/" + sha256_hex(path)), largest_original);
}

void Layer::set_original(const std::string& path, const std::string& text) const {
  make_directories(in_store("originals"));
  replace_file(in_store("originals/" + sha256_hex(path)), text);
}

Tree* Layer::tree_with(const std::string& path, Tree& host) {
  const Node ours = own().node(path);
  if (ours || is_copy()) return ours && !is_whiteout(ours) ? &own() : nullptr;
  for (std::string above = parent_in_tree(path); !above.empty(); above = parent_in_tree(above)) {
    if (const Node node = own().node(above); node && hides_host(own(), above, node)) return nullptr;
  }
  return &host;
}

void Layer::make_way_to(const std::string& path, Tree& host) {
  const std::string directory = parent_in_tree(path);
  if (directory.empty()) return;
  make_way_to(directory, host);
  Tree* tree = tree_with(directory, host);
  const Node seen = tree != nullptr ? tree->node(directory) : Node();
  if (seen && !seen.is_directory())
    throw Error(cat(directory, " is not a directory"), "sbx follows no links in a box");
  if (tree == &own()) return;
  const Fd parent = own().directory(parent_in_tree(directory), true);
  const std::string name(base_name(directory));
  const bool was_deleted = ::unlinkat(parent.get(), name.c_str(), 0) == 0;
  if (!make_directory_in(parent.get(), name) || (was_deleted && !make_opaque(own(), directory)))
    throw system_error("make " + directory, errno);
  own().set_mode_at_last(directory, seen ? seen.permissions() : 0755);
}

void Layer::put(const std::string& path, const std::function<bool(int)>& fill) {
  settle();
  Tree host(target_, false);
  make_way_to(path, host);
  Tree* tree = tree_with(path, host);
  const Node seen = tree != nullptr ? tree->node(path) : Node();
  if (seen && !S_ISREG(seen.mode))
    throw Error(cat(path, " is not a regular file"), "sbx follows no links in a box");
  const std::string draft = in_store("put"), name(base_name(path));
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const Fd parent = own().directory(parent_in_tree(path), true);
  if (!file || !fill(file.get()) || ::fchmod(file.get(), seen ? seen.permissions() & 0777 : 0644) != 0)
    throw system_error("write " + path, errno);
  replace_file(in_store("started"), cat(precise_now()));
  if (::renameat(AT_FDCWD, draft.c_str(), parent.get(), name.c_str()) != 0)
    throw system_error("write " + path, errno);
  own().forget_mode(path);
  hand_over(parent.get(), name);
  settle();
}

}  // namespace sbx::box
