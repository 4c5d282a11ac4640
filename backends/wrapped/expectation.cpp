#include "backends/wrapped/expectation.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "core/base/path.hpp"
#include "core/model/backend.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

using Expected = Expectation::Kind;

bool is_on_read_only_mount(const std::string& path) {
  struct statvfs mount {};
  return ::statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

bool is_mount_point(const std::string& path) {
  struct statx status {};
  return ::statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// Empty if it is met.
std::string_view fault_of(const Expectation& expected) {
  const auto& [kind, device, inode] = expected.facts;
  const auto status = status_of(expected.path);
  const bool is_hosts = status && status->st_dev == device && status->st_ino == inode;
  if (kind == Expected::hidden || kind == Expected::own_namespace) return is_hosts ? "hidden" : "";
  // What the command's user cannot reach it cannot change either.
  if (!is_hosts) return !status && errno == EACCES && kind != Expected::writable ? "" : "shown";
  if (kind == Expected::mount_point) return is_mount_point(expected.path) ? "" : "held in place";
  if (is_on_read_only_mount(expected.path) == (kind == Expected::read_only)) return "";
  return kind == Expected::read_only ? "made read-only" : "made writable";
}

}  // namespace

void expect(std::vector<Expectation>& list, Expected kind, const std::string& path) {
  const Fd file = kind == Expected::own_namespace ? Fd(::open(path.c_str(), O_PATH | O_CLOEXEC))
                                                  : open_without_links(AT_FDCWD, path);
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return;
  if (kind == Expected::writable && is_on_read_only_mount(path)) kind = Expected::read_only;
  list.push_back({path, {kind, status.st_dev, status.st_ino}});
}

std::vector<Expectation> expectations_of(const SandboxSpec& spec) {
  std::vector<Expectation> list;
  for (const char* name : {"mnt", "pid", "ipc"})
    expect(list, Expected::own_namespace, cat("/proc/self/ns/", name));
  if (spec.network.mode.value != NetworkMode::open)
    expect(list, Expected::own_namespace, "/proc/self/ns/net");
  for (const PathRule& rule : spec.files.rules) {
    // Each network namespace has a /sys of its own.
    if (is_within(rule.path, "/sys")) continue;
    const bool is_shown = spec.files.shows(rule.path);
    // A directory that is hidden entry by entry is itself still the host's.
    if (!is_shown && spec.files.has_rules_below(rule.path)) continue;
    expect(list,
           !is_shown                      ? Expected::hidden
           : rule.access == Access::write ? Expected::writable
                                          : Expected::read_only,
           rule.path);
  }
  for (const PathRule& pin : spec.files.pinned) {
    if (pin.is_directory) expect(list, Expected::mount_point, pin.path);
  }
  return list;
}

void check_expectations(const std::vector<Expectation>& list) {
  for (const Expectation& expected : list) {
    const std::string_view fault = fault_of(expected);
    if (fault.empty()) continue;
    if (expected.facts.kind == Expected::own_namespace) {
      throw Unavailable(cat("the helper has made no ", base_name(expected.path), " namespace"),
                        "run sbx outside any other sandbox or container");
    }
    throw Error(cat("the helper has not ", fault, ' ', expected.path, ", as it was told to"),
                "use another backend");
  }
}

void seal_hidden_files(const std::vector<Expectation>& list) {
  for (const auto& [path, facts] : list) {
    const auto status = facts.kind == Expected::hidden ? link_status_of(path) : std::nullopt;
    if (!status || !S_ISREG(status->st_mode)) continue;
    // A device cannot be opened on such a mount.
    if (::mount("/dev/null", path.c_str(), nullptr, MS_BIND, nullptr) != 0 ||
        ::mount(nullptr, path.c_str(), nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NODEV, nullptr) != 0)
      throw system_error(cat("hide ", path), errno, "use another backend");
  }
}

}  // namespace sbx
