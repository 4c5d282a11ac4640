#include "backends/common/home_store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// Directories go only while they are empty, and so do the ones that led to it.
void remove_placed(int home, std::string_view name) {
  for (bool is_leaf = true; name != "."; name = parent_path(name), is_leaf = false) {
    const Fd parent = open_without_links(home, std::string(parent_path(name)));
    const std::string last(base_name(name));
    const bool is_gone = ::unlinkat(parent.get(), last.c_str(), AT_REMOVEDIR) == 0 ||
                         (is_leaf && ::unlinkat(parent.get(), last.c_str(), 0) == 0);
    if (!is_gone) return;
  }
}

}  // namespace

HomeStore::HomeStore(const SandboxSpec& spec, std::string_view layout, const Strings& placed) {
  if (spec.home.store.empty() || spec.is_dry_run) return;
  const std::string home = join_path(spec.home.store, layout);
  const auto status = link_status_of(home);
  if (!status) {
    make_directories(home);
    replace_file(join_path(spec.home.store, "workspace"), spec.place.workspace);
  } else if ((status->st_mode & 0777) != 0700) {
    // The command owns it, and may have locked it.
    ::chmod(home.c_str(), 0700);
  }
  if (spec.run_as && ::chown(home.c_str(), spec.run_as->uid, spec.run_as->gid) != 0) {
    throw system_error(cat("give the private home to user ", spec.run_as->uid), errno,
                       "run sbx as that user");
  }
  path_ = real_path(home).value_or(home);
  // The lock is on the store, which no command can open.
  lock_ = Fd(::open(spec.home.store.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock_) throw system_error(cat("open ", spec.home.store), errno, "check its permissions, or remove it");
  remove_stale_placements(placed);
  retry([this] { return ::flock(lock_.get(), LOCK_SH); });
}

void HomeStore::place_copies(const Copies& copies, const std::optional<Identity>& owner) const {
  const std::string list_path = path_ + ".copies", before = read_file(list_path).value_or("");
  const Fd home = open_without_links(AT_FDCWD, path_);
  std::string after;
  with_files_of(owner, [&] {
    for (const auto& [name, content] : copies) {
      const std::string entry = cat(sha256_hex(content), name, '\0');
      after += entry;
      if (!mentions(before, entry) || !open_without_links(home.get(), name))
        place_file(home.get(), name, content);
    }
  });
  if (after != before) replace_file(list_path, after);
}

void HomeStore::remove_stale_placements(const Strings& placed) const {
  const std::string list_path = path_ + ".placed";
  const std::string before = read_file(list_path, 64 << 20).value_or("");
  std::string after;
  for (const std::string& name : placed) after += name + '\0';
  if (after == before) return;

  // To remove a mount point would pull the mount out from under a run that uses it.
  const bool is_alone = ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
  const Fd home = open_without_links(AT_FDCWD, path_);
  for (const std::string_view name : split(before, '\0')) {
    if (name.empty() || contains(placed, name)) continue;
    if (is_alone) {
      remove_placed(home.get(), name);
    } else {
      after += cat(name, '\0');
    }
  }
  if (after != before) replace_file(list_path, after);
}

}  // namespace sbx
