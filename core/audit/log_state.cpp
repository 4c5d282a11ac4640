#include "core/audit/log_state.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include "core/audit/log_writer.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/schema.hpp"
#include "core/base/path.hpp"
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
