#include "core/broker/file_rights.hpp"

#include <fcntl.h>

#include "core/sys/beneath.hpp"
#include "core/sys/landlock.hpp"

namespace sbx::broker {

FileRights::FileRights(const RunState& run) : run_(run), files_(run.plan.files) {
  for (const auto& [path, rights] : run.plan.rights) rights_[path] |= rights;
  std::vector<int> streams = run.spec.streams.extra;
  streams.insert(streams.end(), run.spec.streams.standard.begin(), run.spec.streams.standard.end());
  for (const int stream : streams) {
    if (struct stat status{}; ::fstat(stream, &status) == 0)
      streams_[id_of(status)] |= landlock::rights_of_stream(stream);
  }
  for (const std::string& path : run.plan.guarded) {
    denied_.insert(path);
    remember(path, denied_ids_);
    denies_directories_ = denies_directories_ || is_directory(path);
  }
  for (const PathRule& pin : denied_.empty() ? std::vector<PathRule>() : files_.pinned) {
    if (pin.access == Access::deny) remember(pin.path, pinned_ids_);
  }
}

void FileRights::remember(const std::string& path, std::set<FileId>& ids) {
  constexpr std::size_t most_held = 500;
  Fd node = held_.size() < most_held ? open_without_links(AT_FDCWD, path) : Fd();
  if (struct stat status{}; ::fstat(node.get(), &status) == 0) {
    ids.insert(id_of(status));
    held_.push_back(std::move(node));
  }
}

std::uint64_t FileRights::rights_at(std::string_view path) const {
  std::uint64_t rights = 0;
  for (;; path = parent_path(path)) {
    if (const auto found = rights_.find(path); found != rights_.end()) rights |= found->second;
    if (path.size() <= 1) return rights;
  }
}

// What matched when the run was planned has a rule, or was spared on purpose.
bool FileRights::has_come_to_match(const std::string& path) const {
  constexpr FileTime longest_tick = 10'000'000;
  const GuardedPaths::Pattern* pattern = run_.spec.guarded.pattern_for(path);
  const auto status = pattern != nullptr && pattern->denies ? link_status_of(path) : std::nullopt;
  return status && file_time(status->st_ctim) >= run_.spec.guarded.planned - longest_tick &&
         !made_.contains(id_of(*status));
}

bool FileRights::is_denied(const std::string& path, const std::optional<struct stat>& status) const {
  const PathRule* rule = files_.rule_for(path);
  if ((rule != nullptr && rule->access == Access::deny) || denied_.contains(path)) return true;
  if (!run_.plan.guards_files || rule == nullptr) return false;
  if (denied_.contains(rule->path) || (status && denied_ids_.contains(id_of(*status)))) return true;
  for (std::string at = path; at.size() > rule->path.size(); at = parent_path(at)) {
    const auto above = denies_directories_ && at != path ? link_status_of(at) : std::nullopt;
    if (has_come_to_match(at) || (above && denied_ids_.contains(id_of(*above)))) return true;
  }
  return false;
}

bool FileRights::may_open(const std::string& path, const struct stat& status, std::uint64_t rights) const {
  const auto stream = streams_.find(id_of(status));
  if (stream != streams_.end() && (rights & ~stream->second) == 0) return true;
  // Pipes and files in memory are in no directory.
  if (!path.starts_with('/') || path.starts_with("/memfd:")) return true;
  return (rights & ~rights_at(path)) == 0 && !is_denied(path, status);
}

int FileRights::objection_to_entry(const std::string& path, bool moves_content) const {
  const std::string directory(parent_path(path));
  const std::optional<struct stat> status = link_status_of(path);
  if ((rights_at(directory) & landlock::make_dir) == 0) return EACCES;
  // As for a mount point.
  if (is_denied(path, status)) return status ? EBUSY : EACCES;
  const auto next = denied_.upper_bound(path);
  const bool holds_denied =
      (next != denied_.end() && is_below(*next, path)) || (status && pinned_ids_.contains(id_of(*status)));
  return moves_content && holds_denied ? EBUSY : 0;
}

// Landlock keeps the command from all that needs the right to trace, but would not keep the supervisor.
bool FileRights::may_inspect(const std::string& path) const {
  constexpr std::string_view public_files[] = {"cgroup", "cmdline", "comm",   "limits",
                                               "stat",   "statm",   "status", "task"};
  if (!is_below(path, "/proc")) return true;
  const pid_t pid = std::atoi(path.c_str() + path.find('/', 1) + 1);
  return pid == 0 || parent_path(path) == "/proc" || contains(public_files, base_name(path)) ||
         run_.includes(pid);
}

void FileRights::note_made(const std::string& path) {
  const auto status = run_.plan.guards_files && run_.spec.guarded.pattern_for(path) != nullptr
                          ? link_status_of(path)
                          : std::nullopt;
  if (status) made_.insert(id_of(*status));
}

}  // namespace sbx::broker
