#include "core/changes/path_watch.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <algorithm>
#include <cstring>

#include "core/base/escape.hpp"

namespace sbx {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_sweeps = 10ms, before_notices = 1s;
constexpr FileTime one_second = 1'000'000'000;

// Watching these would cost more than all the rest, and nobody keeps their secrets there.
bool is_in_bulk_directory(std::string_view path) {
  return std::ranges::any_of(split(path, '/'), [](std::string_view name) {
    return name == "node_modules" || name == ".git" || name == "site-packages";
  });
}

}  // namespace

PathWatch::PathWatch(const SandboxSpec& spec, ProtectedWrites& writes, bool has_config_copies,
                     Coverer coverer, Listener listener)
    : spec_(spec),
      writes_(writes),
      has_config_copies_(has_config_copies),
      coverer_(std::move(coverer)),
      listener_(std::move(listener)),
      next_sweep_(started_ + between_sweeps) {}

void PathWatch::add_way_to(std::string_view directory) {
  // A change in the same tick as the plan may seem older.
  while (spec_.files.shows(directory) &&
         near_.try_emplace(std::string(directory), spec_.guarded.planned - one_second / 50).second)
    directory = parent_path(directory);
}

void PathWatch::find_directories() {
  has_directories_ = true;
  for (const PathRule& rule : spec_.files.rules) {
    if (rule.access >= Access::protect) guarded_[rule.path] = rule.access;
  }
  for (const StandInFile& file : spec_.files.stand_ins) {
    if (file.hides_secrets && spec_.files.shows(file.path)) guarded_.try_emplace(file.path, Access::deny);
  }
  for (const auto& [path, access] : guarded_) add_way_to(parent_path(path));
  for (const GuardedPaths::Pattern& pattern : spec_.guarded.patterns) {
    std::string_view base = parent_path(pattern.text);
    while (has_wildcard(base)) base = parent_path(base);
    add_way_to(unescape_glob(base));
  }
  for (const std::string& directory : spec_.guarded.searched) {
    if (!near_.contains(directory) && !is_in_bulk_directory(directory) && spec_.files.shows(directory))
      far_.try_emplace(directory, spec_.guarded.planned - one_second / 50);
  }
}

void PathWatch::look() {
  if (!has_directories_) find_directories();
  if (inotify_) take_notices();
  if (!needs_sweeps_) return;
  ++sweeps_;
  sweep(near_);
  const Clock::time_point start = Clock::now();
  next_sweep_ = start + (inotify_ ? 20 * between_sweeps : between_sweeps);
  if (start < next_far_sweep_) return;
  sweep(far_);
  // In a large tree, a twentieth of the time at most.
  constexpr std::size_t few = 100;
  if (far_.size() > few) next_far_sweep_ = start + 20 * (Clock::now() - start);
}

std::optional<Duration> PathWatch::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({inotify_.get(), POLLIN, 0});
  return needs_sweeps_ ? std::optional(std::chrono::ceil<Duration>(next_sweep_ - Clock::now()))
                       : std::nullopt;
}

void PathWatch::work(std::span<const pollfd> waits) {
  if (waits[0].revents != 0) take_notices();
  if (!needs_sweeps_ || Clock::now() < next_sweep_) return;
  look();
  // To close an inotify instance takes as long as some hundred sweeps.
  constexpr int many_sweeps = 200;
  if (!inotify_ && (Clock::now() > started_ + before_notices || sweeps_ > many_sweeps)) begin_notices();
}

bool PathWatch::drain() {
  // It keeps the sandbox's mounts alive.
  coverer_ = nullptr;
  needs_sweeps_ = false;
  return true;
}

// Where the kernel has no more watches to give, the sweeps go on.
void PathWatch::begin_notices() {
  inotify_ = Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!inotify_) {
    started_ = Clock::now();
    sweeps_ = 0;
    return;
  }
  needs_sweeps_ = false;
  for (Directories* some : {&near_, &far_}) {
    for (const auto& [directory, listed] : *some) watch(directory);
    sweep(*some);
  }
}

void PathWatch::watch(const std::string& directory) {
  const int number = ::inotify_add_watch(inotify_.get(), directory.c_str(),
                                         IN_CREATE | IN_MOVE | IN_DELETE | IN_ONLYDIR | IN_DONT_FOLLOW);
  if (number >= 0) watched_[number] = directory;
  if (number < 0 && errno == ENOSPC) needs_sweeps_ = true;
}

void PathWatch::take_notices() {
  std::array<char, 16 << 10> buffer;
  for (ssize_t size = 0; (size = ::read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (std::size_t at = 0; at < static_cast<std::size_t>(size); at += sizeof event + event.len) {
      std::memcpy(&event, &buffer[at], sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) {
        sweep(near_);
        sweep(far_);
      }
      const auto directory = watched_.find(event.wd);
      if (directory == watched_.end()) continue;
      if ((event.mask & IN_IGNORED) != 0) watched_.erase(directory);
      if (event.len > 0)
        check(join_path(directory->second, &buffer[at + sizeof event]), (event.mask & IN_ISDIR) != 0);
    }
  }
}

void PathWatch::sweep(Directories& directories) {
  for (auto& [directory, listed] : directories) {
    const auto status = link_status_of(directory);
    if (!status || !S_ISDIR(status->st_mode) || file_time(status->st_ctim) < listed) continue;
    listed = last_tick();
    list(directory);
  }
}

void PathWatch::list(const std::string& directory) {
  for (auto one = guarded_.upper_bound(directory); one != guarded_.end() && one->first.starts_with(directory);
       ++one) {
    if (parent_path(one->first) == directory && !exists(one->first)) vanished_.insert(one->first);
  }
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const std::string path = join_path(directory, entry.name);
    // Those have their own turn, unless they are new to inotify.
    check(path, entry.type == DT_DIR && (inotify_ || (!near_.contains(path) && !far_.contains(path))));
  }
}

bool PathWatch::could_hold_match(const std::string& directory) const {
  return !is_in_bulk_directory(directory) &&
         std::ranges::any_of(spec_.guarded.patterns, [&directory](const GuardedPaths::Pattern& pattern) {
           for (std::string_view way = parent_path(pattern.text); way != "/"; way = parent_path(way)) {
             if (has_wildcard(way) && pattern_covers(way, directory) &&
                 (mentions(way, "**") || !pattern_covers(way, parent_path(directory))))
               return true;
           }
           return false;
         });
}

void PathWatch::note(const FileWrite& write) {
  if (write.path.empty() || write.kind == FileWrite::Kind::remove) return;
  if (!has_directories_) find_directories();
  const bool is_guarded = spec_.guarded.pattern_for(write.path) != nullptr || guarded_.contains(write.path);
  if (is_guarded) look();
  // A directory that is moved brings its content along.
  if (write.is_rename() || (is_guarded && !exists(write.path))) made_[write.path] = precise_now();
  constexpr std::size_t most_remembered = 20'000;
  if (made_.size() > most_remembered) {
    look();
    std::erase_if(made_,
                  [recent = precise_now() - one_second](const auto& one) { return one.second < recent; });
  }
}

bool PathWatch::is_commands_own(const std::string& path, FileTime changed) const {
  for (std::string_view at = path; at != "/"; at = parent_path(at)) {
    if (const auto made = made_.find(at); made != made_.end() && made->second + one_second >= changed)
      return true;
  }
  return false;
}

void PathWatch::check(const std::string& path, bool may_be_directory) {
  const auto known = guarded_.find(path);
  const GuardedPaths::Pattern* pattern = known == guarded_.end() ? spec_.guarded.pattern_for(path) : nullptr;
  const auto status = known != guarded_.end() || pattern != nullptr ? link_status_of(path) : std::nullopt;
  if (!status && known != guarded_.end()) vanished_.insert(path);
  if (status) {
    // A change in place leaves the mount where it is.
    struct statx born {};
    ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &born);
    const std::pair identity{status->st_ino, file_time(born.stx_btime)};
    const FileTime changed = file_time(status->st_ctim);
    const bool is_unseen = std::exchange(seen_[path], identity) != identity;
    const bool is_back = vanished_.erase(path) > 0;
    if ((is_unseen || is_back) && known != guarded_.end() &&
        changed >= spec_.guarded.planned - one_second / 50 &&
        !(is_commands_own(path, changed) && writes_.is_suspect(path)))
      guard(path, known->second, is_back ? Arrival::back : Arrival::replaced);
    if (is_unseen && pattern != nullptr && !is_commands_own(path, changed) && !writes_.is_suspect(path))
      guard(real_path(path).value_or(path), pattern->denies ? Access::deny : Access::protect, Arrival::made);
  }
  if (!may_be_directory || !spec_.files.shows(path) || (!near_.contains(path) && !could_hold_match(path)))
    return;
  if (!near_.contains(path)) far_[path] = last_tick();
  const std::size_t count = watched_.size();
  if (inotify_) watch(path);
  if (!inotify_ || watched_.size() > count) list(path);
}

void PathWatch::guard(const std::string& path, Access access, Arrival arrival) {
  const FileView& files = spec_.files;
  const bool is_new = arrival == Arrival::made;
  if (!coverer_ || (is_new && (access == Access::deny ? !files.shows(path) : !files.is_writable(path))))
    return;
  const auto config = std::ranges::find(files.git_configs, path, &GitConfig::path);
  const auto stand_in = std::ranges::find(files.stand_ins, path, &StandInFile::path);
  MountStep step{access == Access::deny ? MountStep::Kind::mask : MountStep::Kind::read_only, path, "",
                 is_directory(path)};
  if (stand_in != files.stand_ins.end()) step = {MountStep::Kind::content, path, stand_in->content};
  // The host's new one may hold a token.
  if (config != files.git_configs.end())
    step = has_config_copies_ ? MountStep{MountStep::Kind::mounted_link, path,
                                          git_copy_path(config - files.git_configs.begin())}
                              : MountStep{MountStep::Kind::content, path, config->shown};
  const Cover cover = coverer_(step);
  if (cover == Cover::was_there) return;
  guarded_[path] = access;
  if (access == Access::protect) writes_.set_open(path, cover == Cover::impossible);
  FileAlert alert{cat(access == Access::deny ? "denied" : "protected", "-path-",
                      cover == Cover::made ? "covered" : "exposed"),
                  path};
  const bool is_secret = access == Access::deny || stand_in != files.stand_ins.end();
  if (cover == Cover::impossible && told_.insert(path).second) {
    alert.warning = cat(shell_quote(path), is_new ? " was made" : " was replaced",
                        " during the run, and this backend cannot ", is_secret ? "hide" : "protect",
                        " it now; start the command again, or use the native backend");
  }
  if (arrival == Arrival::back && access == Access::protect && !spec_.traces_writes() &&
      told_.insert(path).second)
    alert.warning =
        cat("the protected ", shell_quote(path), " was removed outside during the run, and is back; ",
            "the command could have made it, so look at it before anything outside uses it");
  listener_(alert);
}

}  // namespace sbx
