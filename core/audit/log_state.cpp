#include "core/audit/log_state.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/audit/log_writer.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/schema.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

void check_room_for(const std::string& path) {
  std::string directory(parent_path(path));
  while (!exists(directory) && directory != parent_path(directory))
    directory = std::string(parent_path(directory));
  struct statvfs disk {};
  if (::access(directory.c_str(), W_OK | X_OK) != 0 || ::statvfs(directory.c_str(), &disk) != 0) {
    throw log_access_error(path, errno);
  }
  const bool has_room = disk.f_blocks == 0 || (::geteuid() == 0 ? disk.f_bfree : disk.f_bavail) > 0;
  if (!has_room) throw log_access_error(path, ENOSPC);
}

}  // namespace

std::optional<std::string> network_disk_warning(const std::string& directory) {
  constexpr std::pair<std::uint32_t, std::string_view> kinds[] = {
      {NFS_SUPER_MAGIC, "NFS"}, {CIFS_SUPER_MAGIC, "SMB"}, {SMB2_SUPER_MAGIC, "SMB"},
      {AFS_FS_MAGIC, "AFS"},    {AFS_SUPER_MAGIC, "AFS"},  {CEPH_SUPER_MAGIC, "Ceph"},
      {V9FS_MAGIC, "9P"},       {0x0BD00BD0, "Lustre"},    {0x47504653, "GPFS"}};
  struct statfs disk {};
  if (::statfs(directory.c_str(), &disk) != 0) return std::nullopt;
  for (const auto& [magic, name] : kinds) {
    if (static_cast<std::uint32_t>(disk.f_type) != magic) continue;
    return cat("the audit log in ", directory, " is on ", name,
               ", where use from a second machine can damage it; ",
               "set SBX_STATE_DIR (or the system's audit.dir) to a directory on a local disk");
  }
  return std::nullopt;
}

LogState check_log(const std::string& directory) {
  LogState state{log_path(directory)};
  const bool is_there = log_exists(state.path);
  check_room_for(state.path);
  if (!is_there) return state;
  // A write that is called off at the last moment.
  LogWriter(directory, false).append_if({}, [&state](Database& database) {
    state.format = format_of(database);
    state.runs = RunIndex(database).count();
    // Counting the rows would read the whole file.
    state.events = database.number("SELECT (SELECT max(seq) FROM events)-(SELECT min(seq) FROM events)+1");
    return false;
  });
  state.size = size_of_log(state.path);
  return state;
}

}  // namespace sbx
