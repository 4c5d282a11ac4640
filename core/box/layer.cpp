#include "core/box/layer.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <set>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/sys/files.hpp"

// overlayfs(5) marks a deleted name with a character device, a directory that was made anew as opaque, and a
// file that it has copied up with its origin.
namespace sbx::box {
namespace {

constexpr const char* opaque_mark = "user.overlay.opaque";
constexpr const char* origin_mark = "user.overlay.origin";
constexpr std::size_t largest_digested = 64 << 20;

bool is_whiteout(const Node& node) { return S_ISCHR(node.mode); }
bool can_be_copied(const Node& node) {
  return S_ISREG(node.mode) || S_ISLNK(node.mode) || S_ISFIFO(node.mode) || node.is_directory();
}

std::string digest_of(Tree& tree, const std::string& path) {
  const std::optional<std::string> content = tree.content(path, largest_digested);
  return content ? sha256_hex(*content) : "";
}

bool is_as_stamped(const Node& now, const Node& then) {
  return now.mode == then.mode && now.inode == then.inode && now.size == then.size &&
         now.changed == then.changed;
}

bool has_host_changed(const Base& base, const Change& change, Tree& host) {
  const Node& now = change.host;
  if (now.is_directory() && base.host.is_directory())
    return change.box.is_directory() && (now.mode | S_IRWXU) != (base.host.mode | S_IRWXU);
  // These two are also what an apply leaves that was cut short.
  if (now.is_directory() && change.box.is_directory()) return false;
  if (!now && base.host && base.host.is_directory() != change.box.is_directory()) return false;
  if (base.is_unknown) return true;
  if (is_as_stamped(now, base.host)) return false;
  return now.mode != base.host.mode || base.digest.empty() || base.digest != digest_of(host, change.path);
}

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

Baseline& Layer::baseline() {
  if (!baseline_) baseline_ = read_baseline(in_store("base"));
  return *baseline_;
}

void Layer::save_baseline() {
  if (!baseline().empty() || exists(in_store("base"))) write_baseline(in_store("base"), baseline());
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

void Layer::mark_start() const { replace_file(in_store("started"), cat(last_tick())); }

bool Layer::has_mark(const std::string& path, const char* name) {
  const Fd node = own().node(path).is_directory() ? own().directory(path) : own().open_to_read(path);
  char value = 'y';
  return node &&
         ::getxattr(name_of(node).c_str(), name, name == opaque_mark ? &value : nullptr,
                    name == opaque_mark ? 1 : 0) >= 0 &&
         value == 'y';
}

bool Layer::hides_host(const std::string& path, const Node& node) {
  return !node.is_directory() || has_mark(path, opaque_mark);
}

Layer::Candidates Layer::candidates(Tree& host, Strings* hidden_directories) {
  Candidates all;
  const bool is_overlay = !is_copy();
  Strings hiding;
  own().walk("", [&](const std::string& path, const Node& node) {
    all[path] = can_be_copied(node) ? node : Node();
    if (is_overlay && hides_host(path, node)) hiding.push_back(path);
    return true;
  });
  for (const std::string& path : hiding) {
    const bool covers_directory = host.node(path).is_directory();
    if (hidden_directories != nullptr && (covers_directory || !S_ISREG(all[path].mode)))
      hidden_directories->push_back(path);
    if (!covers_directory) continue;
    host.walk(path, [&](const std::string& below, const Node&) {
      all.try_emplace(below);
      return ::access(join_path(target_, below).c_str(), R_OK | X_OK) == 0;
    });
  }
  if (is_overlay) return all;
  for (const auto& [path, base] : baseline()) all.try_emplace(path);
  return all;
}

bool Layer::is_same(const std::string& path, const Node& ours, const Node& theirs, Tree& host) {
  if (ours.mode != theirs.mode) return false;
  return !ours || ours.is_directory() ||
         (ours.size == theirs.size && have_same_content(own(), host, path, ours));
}

Base Layer::first_base(const std::string& path, const Node& theirs, FileTime start, Tree& host) {
  if (is_copy()) return {};
  if (theirs) return {.host = theirs, .is_unknown = !theirs.is_directory() && theirs.changed >= start};
  const std::string parent = parent_in_tree(path);
  const bool may_be_gone =
      (parent.empty() ? file_time(status_of(target_).value().st_ctim) : host.node(parent).changed) >= start;
  return {.is_unknown = may_be_gone && has_mark(path, origin_mark)};
}

void Layer::settle_since(FileTime start) {
  Tree host(target_, false);
  Strings hidden_now;
  const Candidates all = candidates(host, &hidden_now);
  const std::string listed = read_file(in_store("hiding"), std::size_t{4} << 30).value_or("");
  const std::vector<std::string_view> hidden_list = split(listed, '\0');
  const std::set<std::string_view> hidden_before(hidden_list.begin(), hidden_list.end());
  const auto was_out_of_sight = [&hidden_before](const std::string& path) {
    std::string above = parent_in_tree(path);
    while (!above.empty() && !hidden_before.contains(above)) above = parent_in_tree(above);
    return !above.empty();
  };
  // Where an overlay has nothing, the host shows through again.
  std::erase_if(baseline(), [&all](const auto& entry) { return !all.contains(entry.first); });
  for (const auto& [path, ours] : all) {
    const auto known = baseline().find(path);
    if (known != baseline().end() && ours && known->second.box_unchanged_at == ours.changed) continue;
    const Node theirs = host.node(path);
    const bool is_new = known == baseline().end();
    Base& base = baseline()[path];
    if (is_new && !was_out_of_sight(path)) base = first_base(path, theirs, start, host);
    if (is_same(path, ours, theirs, host)) {
      base = {.host = theirs, .box_unchanged_at = ours.changed};
    } else if (ours && base.digest.empty() && theirs && !theirs.is_directory() &&
               is_as_stamped(theirs, base.host)) {
      base.digest = digest_of(host, path);
    }
  }
  save_baseline();
  if (!hidden_now.empty() || !listed.empty())
    replace_file(in_store("hiding"), join(hidden_now, {"\0", 1}) + '\0');
}

void Layer::settle() {
  const std::optional<std::string> start = read_file(in_store("started"));
  if (!start) return;
  if (is_directory(target_)) settle_since(std::atoll(start->c_str()));
  ::unlink(in_store("started").c_str());
}

std::vector<Change> Layer::changes() {
  std::vector<Change> changes;
  if (!is_directory(target_))
    throw Error(cat("the directory ", target_, " of this box is gone"), "put it back, or remove the box");
  settle();
  Tree host(target_, false);
  for (const auto& [path, ours] : candidates(host)) {
    const auto known = baseline().find(path);
    const Base base = known != baseline().end() ? known->second : Base();
    const bool is_untouched = !ours                 ? !base.host
                              : ours.is_directory() ? ours.mode == base.host.mode
                                                    : ours.changed == base.box_unchanged_at;
    if (is_untouched) continue;
    Change change{path, host.node(path), ours};
    if (is_same(path, ours, change.host, host)) continue;
    change.is_conflict = has_host_changed(base, change, host);
    changes.push_back(std::move(change));
  }
  return changes;
}

void Layer::note_applied(const Change& change, Tree& host) {
  baseline()[change.path] = {.host = host.node(change.path),
                             .box_unchanged_at = own().node(change.path).changed};
}

void Layer::release(const Change& applied) {
  if (is_copy() || !S_ISREG(applied.box.mode) || applied.host.is_directory()) return;
  const std::string parent = parent_in_tree(applied.path);
  for (std::string above = parent; !above.empty(); above = parent_in_tree(above)) {
    if (has_mark(above, opaque_mark)) return;
  }
  // A directory that is locked stays so: a kill would leave it with the wrong mode.
  if (::unlinkat(own().directory(parent).get(), std::string(base_name(applied.path)).c_str(), 0) != 0) return;
  own().forget_mode(applied.path);
  baseline().erase(applied.path);
}

std::optional<std::string> Layer::original_of(const std::string& path) const {
  return read_file(in_store("originals/" + sha256_hex(path)), largest_digested);
}

void Layer::set_original(const std::string& path, const std::string& text) const {
  make_directories(in_store("originals"));
  replace_file(in_store("originals/" + sha256_hex(path)), text);
}

Tree* Layer::tree_with(const std::string& path, Tree& host) {
  const Node ours = own().node(path);
  if (ours || is_copy()) return ours && !is_whiteout(ours) ? &own() : nullptr;
  for (std::string above = parent_in_tree(path); !above.empty(); above = parent_in_tree(above)) {
    if (const Node node = own().node(above); node && hides_host(above, node)) return nullptr;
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
  if (!make_directory_in(parent.get(), name) ||
      (was_deleted && ::setxattr(name_of(own().directory(directory)).c_str(), opaque_mark, "y", 1, 0) != 0))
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
