#include "backends/common/overlay_store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <set>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// A mount option holds only so many.
constexpr std::ptrdiff_t most_layers = 16;

// Closed if it is not to be had.
Fd lock_directory(const std::string& path, int how) {
  Fd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return retry([&] { return ::flock(directory.get(), how); }) == 0 ? std::move(directory) : Fd();
}

// On a directory that hides the lower layers' of its name.
constexpr const char* opaque_attribute = "user.overlay.opaque";

bool is_opaque(const std::string& directory) {
  char mark = 0;
  return ::lgetxattr(directory.c_str(), opaque_attribute, &mark, 1) == 1 && mark == 'y';
}

// A command has made both trees, but none can reach them now. No link is followed.
void merge_into(const std::string& lower, const std::string& upper) {
  for (const DirectoryEntry& entry : list_directory(upper)) {
    const std::string from = join_path(upper, entry.name), to = join_path(lower, entry.name);
    const auto moved = link_status_of(from), present = link_status_of(to);
    const bool is_tree = moved && S_ISDIR(moved->st_mode);
    if (is_tree) ::chmod(from.c_str(), 0700);
    if (is_tree && present && S_ISDIR(present->st_mode) && !is_opaque(from)) {
      ::chmod(to.c_str(), 0700);
      merge_into(to, from);
      ::rmdir(from.c_str());
    } else {
      // What it replaces, such as the mark of a deletion, has hidden the host's directory.
      if (is_tree && present) ::lsetxattr(from.c_str(), opaque_attribute, "y", 1, 0);
      if (!remove_tree(to) || ::rename(from.c_str(), to.c_str()) != 0)
        throw system_error(cat("move ", from), errno, "remove the private home that holds it");
    }
    if (is_tree) ::chmod(to.c_str(), moved->st_mode & 07777);
  }
}

}  // namespace

OverlayStore::OverlayStore(const SandboxSpec& spec, MountStep& step) {
  std::string store = cat(spec.home.store, "/overlays/", sha256_hex(step.source).substr(0, 24));
  make_directories(store);
  store = real_path(store).value_or(store);
  const Fd gate = lock_directory(store, LOCK_EX);
  if (!gate) throw system_error(cat("lock ", store), errno, "keep the state directory on a local disk");

  const std::string kept = store + "/kept";
  const auto slot = [&store](int number) { return cat(store, '/', number); };
  std::set<int> busy, finished;
  for (const DirectoryEntry& entry : list_directory(store)) {
    const int number = std::atoi(entry.name.c_str());
    if (entry.name == "kept") continue;
    const std::string upper = slot(number) + "/upper";
    if (!lock_directory(slot(number), LOCK_EX | LOCK_NB)) {
      busy.insert(number);
    } else if (::chmod(upper.c_str(), 0755) == 0 && !list_directory(upper).empty()) {
      finished.insert(number);
    }
  }
  for (const int number : busy.empty() ? std::exchange(finished, {}) : std::set<int>()) {
    make_directories(kept);
    merge_into(kept, slot(number) + "/upper");
  }

  // A higher number means a later run.
  int own = finished.empty() ? 0 : *finished.rbegin() + 1;
  while (busy.contains(own)) ++own;
  step.slot = slot(own);
  for (const char* part : {"/upper", "/work"}) make_directories(step.slot + part);
  slot_lock_ = lock_directory(step.slot, LOCK_EX | LOCK_NB);
  if (!slot_lock_) throw system_error(cat("lock ", step.slot), errno, "try again");
  if (spec.run_as) std::ignore = ::chown((step.slot + "/upper").c_str(), spec.run_as->uid, spec.run_as->gid);
  // A volatile overlay leaves a mark there that forbids the next mount.
  work_ = step.slot + "/work/work";
  remove_tree(work_);

  for (auto number = finished.rbegin(); number != finished.rend() && std::ssize(step.layers) < most_layers;
       ++number)
    step.layers.push_back(slot(*number) + "/upper");
  if (exists(kept)) step.layers.push_back(kept);
}

// The kernel has locked that directory, which would stop `rm -r` of the private home.
OverlayStore::~OverlayStore() {
  if (slot_lock_) remove_tree(work_);
}

}  // namespace sbx
