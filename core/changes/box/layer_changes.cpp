// How a layer differs from the host, and which side has changed.
#include <set>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/changes/box/baseline.hpp"
#include "core/changes/box/layer.hpp"
#include "core/changes/box/tree.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {
namespace {

constexpr std::size_t largest_digested = 64 << 20;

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

}  // namespace

Baseline& Layer::baseline() {
  if (!baseline_) baseline_ = read_baseline(in_store("base"));
  return *baseline_;
}

void Layer::save_baseline() {
  if (!baseline().empty() || exists(in_store("base"))) write_baseline(in_store("base"), baseline());
}

void Layer::mark_start() const { replace_file(in_store("started"), cat(next_file_time())); }

Layer::Candidates Layer::candidates(Tree& host, Strings* hidden_directories) {
  Candidates all;
  const bool is_overlay = !is_copy();
  Strings hiding;
  own().walk("", [&](const std::string& path, const Node& node) {
    all[path] = can_be_copied(node) ? node : Node();
    if (is_overlay && hides_host(own(), path, node)) hiding.push_back(path);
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
  return {.is_unknown = may_be_gone && was_copied_up(own(), path)};
}

void Layer::settle_since(FileTime start) {
  Tree host(target_, false);
  Strings hidden_now;
  const Candidates all = candidates(host, &hidden_now);
  const Strings listed = read_list(in_store("hiding"));
  const std::set<std::string_view> hidden_before(listed.begin(), listed.end());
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
  if (!hidden_now.empty() || !listed.empty()) write_list(in_store("hiding"), hidden_now);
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
  if (lies_in_opaque(own(), applied.path)) return;
  const std::string parent = parent_in_tree(applied.path);
  // A directory that is locked stays so: a kill would leave it with the wrong mode.
  if (::unlinkat(own().directory(parent).get(), std::string(base_name(applied.path)).c_str(), 0) != 0) return;
  own().forget_mode(applied.path);
  baseline().erase(applied.path);
}

}  // namespace sbx::box
