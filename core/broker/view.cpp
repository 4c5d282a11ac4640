#include "core/broker/view.hpp"

#include <fcntl.h>

#include "core/base/digest.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::broker {
namespace {

constexpr std::string_view git_lock = ".lock";

template <typename Paths>
bool has_key_below(const Paths& paths, const std::string& directory) {
  const auto next = paths.upper_bound(directory);
  return next != paths.end() && is_below(next->first, directory);
}

bool is_kernels(std::string_view path) {
  return is_within(path, "/proc") || (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

// Takes the first name off PATH.
std::string take_name(std::string& path) {
  path.erase(0, path.find_first_not_of('/'));
  std::string name = path.substr(0, path.find('/'));
  path.erase(0, name.size());
  return name;
}

bool has_name(std::string_view path) { return path.find_first_not_of('/') != std::string_view::npos; }

}  // namespace

View::View(RunState& run) : caches(run), run_(run), files_(run.plan.files) {
  for (const Link& link : files_.links) links_[link.path] = link.target;
  for (const StandInFile& file : files_.stand_ins) {
    const PathRule* rule = files_.rule_for(file.path);
    // The private home has its own.
    if (rule != nullptr && rule->access == Access::scratch && rule->path == run.spec.home.path) continue;
    const bool is_git_config = std::ranges::count(files_.git_configs, file.path, &GitConfig::path) > 0;
    stand_ins_[file.path] = {&file.content, cat(is_git_config ? git_configs_directory : "shown", '/',
                                                &file - files_.stand_ins.data())};
  }
}

bool View::leads_on(const std::string& path) const {
  return path == "/" || files_.has_rules_below(path) || has_key_below(links_, path) ||
         has_key_below(stand_ins_, path);
}

bool View::is_plainly_hosts(const std::string& path) const {
  const std::string normal = absolute_path(path, "/");
  const PathRule* rule = files_.rule_for(normal);
  const auto is_namesake = [&normal](const auto& file) { return base_name(file.first) == base_name(normal); };
  // The command has made no links there, but one in /etc, or of its name, often leads to a file that is
  // replaced.
  return is_kernels(normal) ||
         (rule != nullptr && rule->access == Access::read && rule->overlay == Overlay::none &&
          std::ranges::none_of(stand_ins_, is_namesake) && !path.starts_with("/etc/") &&
          !mentions(path, "/.."));
}

// One system call tells whether there is a link on the way.
bool View::is_direct(const std::string& path, bool follows) const {
  const PathRule* rule = files_.rule_for(path);
  if (!files_.shows(path) || rule->overlay != Overlay::none || is_kernels(path) ||
      stand_ins_.contains(path) || path.ends_with(git_lock) || caches.holds(path))
    return false;
  const Fd node = open_without_links(AT_FDCWD, path);
  struct stat status {};
  return node ? !follows || (::fstat(node.get(), &status) == 0 && !S_ISLNK(status.st_mode)) : errno == ENOENT;
}

void View::place_stand_in(Location& at, StandIn& file) {
  at.path = join_path(run_.plan.scratch, file.copy);
  if (std::exchange(file.is_made, true)) return;
  place_file(open_without_links(AT_FDCWD, run_.plan.scratch).get(), file.copy, *file.content);
  note_replaced(at, open_without_links(AT_FDCWD, at.path));
}

void View::place_private(Location& at, const std::string& top, const std::string& backing, bool is_last) {
  const bool is_way = leads_on(at.shown);
  const bool is_above_workspace =
      is_within(run_.spec.place.workspace, at.shown) && (at.shown != top || top == run_.spec.home.path);
  if (is_way && (!is_last || is_above_workspace)) return;
  at.path = backing + at.shown.substr(top.size());
  if (parent_path(at.shown) == top && top != run_.spec.home.path) at.private_entries.push_back(at.shown);
  // Under mounts, the directories that lead to one are there too.
  const std::string way(is_way ? at.shown : parent_path(at.shown));
  if (is_below(way, top) && leads_on(way) && made_ways_.insert(way).second)
    place_directory(open_without_links(AT_FDCWD, backing).get(), relative_to(way, top));
}

// Finds the host's path for the one that is shown.
void View::place(Location& at, bool is_last) {
  const std::string& shown = at.shown;
  at.path = shown;
  const std::string locked =
      shown.substr(0, shown.size() - (shown.ends_with(git_lock) ? git_lock.size() : 0));
  const PathRule* rule = files_.rule_for(shown);
  const auto backed_by = [rule](const auto& directories) -> const std::string* {
    const auto found = rule == nullptr ? directories.end() : directories.find(rule->path);
    return found == directories.end() ? nullptr : &found->second;
  };
  if (const auto file = stand_ins_.find(locked);
      file != stand_ins_.end() && (locked == shown || file->second.copy.starts_with(git_configs_directory))) {
    place_stand_in(at, file->second);
    at.path += at.shown.substr(locked.size());
  } else if (is_kernels(shown) || links_.contains(shown)) {
    return;
  } else if (const std::string* copies = backed_by(run_.plan.caches)) {
    at.path = *copies + at.shown.substr(rule->path.size());
  } else if (const std::string* backing = backed_by(run_.plan.private_directories)) {
    place_private(at, rule->path, *backing, is_last);
  } else {
    at.is_hidden = (rule == nullptr || rule->access == Access::scratch) && !leads_on(shown);
  }
  at.is_moved = at.is_moved || at.path != at.shown;
  caches.fetch(at.path);
}

// Goes to what AT shows. Gives its target if that is a link to follow.
std::optional<std::string> View::step(pid_t thread, Location& at, bool is_last, bool follows) {
  place(at, is_last);
  if (at.is_hidden) at.error = ENOENT;
  if (at.is_hidden || (is_last && !follows)) return std::nullopt;
  if (const auto link = links_.find(at.shown); link != links_.end()) return link->second;
  if (at.shown == "/proc/self") return cat(process_of(thread));
  if (at.shown == "/proc/thread-self") return cat(process_of(thread), "/task/", thread);
  // It may be on no disk.
  if (!is_last && !files_.shows(at.shown) && leads_on(at.shown)) return std::nullopt;
  const auto status = link_status_of(at.path);
  if (!status && (!is_last || errno != ENOENT)) at.error = errno;
  if (status && !S_ISLNK(status->st_mode) && !S_ISDIR(status->st_mode) && (!is_last || at.ends_in_slash))
    at.error = ENOTDIR;
  if (!status || !S_ISLNK(status->st_mode)) return std::nullopt;
  at.is_magic_link = is_last && is_below(parent_path(at.path), "/proc");
  const bool is_of_process = is_below(parent_path(at.path), "/proc");
  if (is_of_process && !run_.includes(std::atoi(at.path.c_str() + at.path.find('/', 1) + 1)))
    return at.error = EACCES, std::nullopt;
  std::optional<std::string> target = at.is_magic_link ? std::nullopt : read_link(at.path);
  if (!target && !at.is_magic_link) at.error = errno;
  return target;
}

Location View::locate(pid_t thread, const std::string& path, bool follows) {
  constexpr int most_links = 40;
  if (path == absolute_path(path, "/") && is_direct(path, follows))
    return {.shown = path, .path = path, .asked = path};
  Location at{.shown = "/", .path = "/", .asked = path};
  std::string rest = path;
  for (int links = 0; has_name(rest) && at.error == 0;) {
    const std::string name = take_name(rest);
    const bool is_last = !has_name(rest);
    at.ends_in_slash = is_last && !rest.empty();
    at.ends_in_dots = name == "." || name == "..";
    at.shown = absolute_path(name, at.shown);
    const std::optional<std::string> target = step(thread, at, is_last, follows);
    if (!target) continue;
    if (++links > most_links) at.error = ELOOP;
    at.path = at.shown = target->starts_with('/') ? "/" : parent_path(at.shown);
    rest.insert(0, *target);
  }
  // What it was headed for tells more than where it stopped.
  if (at.error != 0 && has_name(rest)) at.shown = absolute_path(cat('.', rest), at.shown);
  return at;
}

bool View::lead_kernel_to(pid_t thread, const Location& place) {
  for (const std::string& link : place.private_entries) {
    const std::string_view name = base_name(link);
    // Tools outside look for settings under such names in the directories above theirs.
    if (name.starts_with('.') || name == "node_modules") continue;
    if (!placed_.contains(link)) {
      if (link_status_of(link)) continue;
      place_link(open_without_links(AT_FDCWD, run_.plan.scratch).get(),
                 join_path(placed_links_directory, sha256_hex(link)), link);
      const std::string target =
          join_path(run_.plan.private_directories.find(parent_path(link))->second, name);
      if (::symlink(target.c_str(), link.c_str()) != 0) return false;
    }
    placed_[link].users.insert(thread);
    placed_[link].expiry = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  }
  return real_path(place.asked) == place.path;
}

void View::take_back_links(pid_t thread) {
  for (auto link = placed_.begin(); link != placed_.end();) {
    link->second.users.erase(thread);
    const bool is_used =
        !link->second.users.empty() && std::chrono::steady_clock::now() < link->second.expiry;
    if (!is_used && read_link(link->first)) ::unlink(link->first.c_str());
    link = is_used ? std::next(link) : placed_.erase(link);
  }
}

std::optional<Duration> View::time_to_look() const {
  if (placed_.empty()) return std::nullopt;
  return std::chrono::ceil<Duration>(placed_.begin()->second.expiry - std::chrono::steady_clock::now());
}

void View::note_replaced(const Location& place, const Fd& node) {
  const auto file = stand_ins_.find(place.shown);
  if (file == stand_ins_.end() || !file->second.copy.starts_with(git_configs_directory)) return;
  if (struct stat status{}; ::fstat(node.get(), &status) == 0 && S_ISREG(status.st_mode))
    file->second.latest = Fd(::open(path_through(node).c_str(), O_RDONLY | O_CLOEXEC));
}

std::vector<std::optional<std::string>> View::git_configs() const {
  std::vector<std::optional<std::string>> texts;
  for (const GitConfig& config : files_.git_configs) {
    const auto file = stand_ins_.find(config.path);
    texts.push_back(file == stand_ins_.end() ? std::nullopt : read_all(file->second.latest.get(), 16 << 20));
    if (texts.back() == config.shown) texts.back().reset();
  }
  return texts;
}

}  // namespace sbx::broker
