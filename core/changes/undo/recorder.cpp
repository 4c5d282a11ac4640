#include "core/changes/undo/recorder.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/model/notice.hpp"
#include "core/sys/signals.hpp"

namespace sbx::undo {
namespace {

constexpr Duration between_touches{500};

// The command and the log need the disk more.
bool disk_has_room(int directory, std::int64_t size) {
  constexpr Bytes small = 1 << 20, most_spare = 256 << 20;
  struct statvfs disk {};
  if (static_cast<Bytes>(size) < small || ::fstatvfs(directory, &disk) != 0 || disk.f_blocks == 0)
    return true;
  return disk.f_bavail * disk.f_frsize >
         static_cast<Bytes>(size) + std::min<Bytes>(most_spare, disk.f_blocks * disk.f_frsize / 20);
}

}  // namespace

Recorder::Recorder(RecorderSettings settings)
    : settings_(std::move(settings)),
      changes_{.quiet_until = last_tick()},
      folding_(settings_.workspace, settings_.home, changes_),
      settler_([this](const std::string& path) { note_settled(path); }) {}

Store& Recorder::store() {
  if (!store_) store_ = Store::create(settings_.state_dir, settings_.run, changes_);
  return *store_;
}

void Recorder::go_on_from(Recording earlier) {
  changes_ = std::move(earlier.changes);
  // What is there now is what must be kept, should it be replaced.
  std::erase_if(changes_.entries, [](const Item& item) { return item.second.authorship.is_shared; });
  for (Item& item : changes_.entries) {
    Entry& entry = item.second;
    entry.packed_at = -1;
    if (entry.before.node) origins_[entry.before.node.identity()].push_back(&item);
    if (entry.content == Content::kept) used_ += room_for(entry.before.node.size);
    last_number_ = std::max(last_number_, entry.kept);
  }
  earlier.store.reopen(settings_.run, changes_);
  store_ = std::move(earlier.store);
}

void Recorder::save(const Item& item) {
  try {
    if (!store().append(item.first, item.second)) throw system_error("write to " + store().path(), errno);
  } catch (const Error& failure) {
    failure_ = failure.what();
  }
}

std::optional<std::string> Recorder::note(const FileWrite& write) {
  failure_.reset();
  if (write.kind == FileWrite::Kind::unknown) {
    if (!std::exchange(changes_.is_incomplete, true) && store_) store_->append_header(changes_);
    return std::nullopt;
  }
  if (!is_covered(write.path) && !is_covered(write.source)) return std::nullopt;
  current_ = &write;
  try {
    HostTree host;
    take(write, host);
  } catch (const Error& failure) {
    failure_ = failure.what();
  }
  if (failure_ && first_failure_.empty()) first_failure_ = *failure_;
  return failure_;
}

void Recorder::take(const FileWrite& write, HostTree& host) {
  using enum FileWrite::Kind;
  const std::string& path = write.path;
  // An earlier call for this path may not have been carried out yet.
  const bool is_known = changes_.entries.contains(path);
  const Version now =
      is_covered(path) && !(is_known && write.kind == create) ? host.version_at(path) : Version();
  if (write.kind == link && is_covered(write.source)) {
    if (const Version source = host.version_at(write.source); source.node) touch(write.source, source, false);
  }
  const bool needs_old = write.kind == mode || write.kind == remove;
  const bool needs_none = write.kind == create || write.kind == link || write.kind == move_new;
  const bool must_fail =
      now.node ? needs_none || (write.kind == content && now.node.is_directory()) : needs_old;
  if (must_fail && !is_known) return;
  touch(path, now, write.kind != mode);
  if (write.kind == content) keep(path, now.node, Keep::by_copy, host);
  if (write.kind == remove || write.kind == move) keep(path, now.node, Keep::by_link, host);
  if (!write.is_rename() || write.source.empty()) return;
  carry(write.source, path, host);
  if (write.kind == exchange) carry(path, write.source, host);
}

void Recorder::touch(const std::string& path, const Version& now, bool is_written) {
  if (!is_covered(path)) return;
  auto [item, is_new] = changes_.entries.try_emplace(path);
  Entry& entry = item->second;
  if (is_new) entry.before = now;
  if (std::exchange(entry.is_idle, false) && entry.authorship.includes_host(path)) {
    start_afresh(*item);
    is_new = true;
  }
  if (is_new && entry.before.node) {
    std::vector<Item*>& names = origins_[entry.before.node.identity()];
    // By another of its names, the run may have changed it already.
    if (const Entry* first = names.empty() ? nullptr : &names[0]->second;
        first != nullptr && first->before.node.links > 1)
      entry = {
          .before = first->before, .content = first->content, .kept = first->kept, .kept_at = first->kept_at};
    names.push_back(&*item);
  }
  if (is_new) entry.noted = precise_now();
  const bool needs_saving = is_new || entry.authorship.is_settled || (is_written && !entry.is_written);
  entry.is_written = entry.is_written || is_written;
  // Who sets the mode of a file has not made it.
  if ((is_written || is_new) && current_->exec != 0) entry.exec = current_->exec;
  // Nobody edits what a build has made, and watching it would slow the build.
  if (current_->thread != 0 && !folding_.is_bulk(path))
    settler_.note(path, entry.authorship, current_->thread);
  if (needs_saving) save(*item);
}

// The host has changed what the run had left as it was.
void Recorder::start_afresh(Item& item) {
  if (const auto names = origins_.find(item.second.before.node.identity()); names != origins_.end()) {
    std::erase(names->second, &item);
    if (names->second.empty()) origins_.erase(names);
  }
  item.second = {.before = HostTree().version_at(item.first)};
}

void Recorder::note_settled(const std::string& path) {
  Entry& entry = changes_.entries.at(path);
  HostTree host;
  const Version now = host.version_at(path);
  const box::Node& before = entry.before.node;
  const bool is_same_node = now.node.identity() == before.identity() && now.node.mode == before.mode;
  entry.repository = folding_.repository_of(path, false);
  const bool is_quick = entry.kept_at >= 0 || is_git_index(path, entry);
  const bool has_old_bytes = entry.content == Content::in_place ? is_same_node
                             : is_quick ? (is_same_node || !origins_.contains(now.node.identity())) &&
                                              is_as_kept(entry, *store_, host, path, now)
                                        : is_same_node && now.node.changed == before.changed;
  entry.is_idle = has_old_bytes && !entry.authorship.is_shared;
  store_->append(path, entry);
}

void Recorder::carry(const std::string& from, const std::string& to, HostTree& host) {
  const auto move_one = [&](const std::string& old_path) {
    const std::string new_path = to + old_path.substr(from.size());
    const Version version = host.version_at(old_path);
    if (version.node) touch(old_path, version);
    if (is_covered(new_path) && !changes_.entries.contains(new_path)) {
      touch(new_path, host.version_at(new_path));
    } else {
      // Where it goes, nothing is recorded.
      is_covered(new_path) ? touch(new_path, {}) : keep(old_path, version.node, Keep::by_copy, host);
    }
    if (meanwhile) meanwhile();
    return version.node.is_directory();
  };
  if (!move_one(from)) return;
  host.walk(in_tree(from), [&](const std::string& below, const box::Node&) { return move_one('/' + below); });
}

void Recorder::keep(const std::string& path, const box::Node& node, Keep how, HostTree& host) {
  const auto origin = origins_.find(node.identity());
  if (!node || origin == origins_.end()) return;
  if (const auto shared = linked_.find(node.identity()); shared != linked_.end() && how == Keep::by_copy) {
    unshare(shared->second, node.size);
    linked_.erase(shared);
  }
  if (origin->second[0]->second.content != Content::in_place) return;
  const std::int64_t number = ++last_number_;
  Content content = Content::gone;
  std::optional<std::int64_t> kept_at;
  try {
    if (S_ISREG(node.mode) && !reserve(node.size)) {
      content = Content::too_large;
    } else if (S_ISREG(node.mode) && (kept_at = keep_if_small(path, node, host))) {
      content = Content::kept;
    } else if (S_ISREG(node.mode)) {
      const bool is_linked =
          how == Keep::by_link && node.links == 1 &&
          ::linkat(host.directory(box::parent_in_tree(in_tree(path))).get(),
                   std::string(base_name(path)).c_str(), store().directory(), cat(number).c_str(), 0) == 0;
      is_linked ? void(linked_[node.identity()] = number)
                : copy_to_store(host.open_to_read(in_tree(path)), node.size, number);
      content = Content::kept;
    }
  } catch (const Error& failure) {
    failure_ = failure.what();
  }
  for (Item* item : origin->second) {
    Entry& entry = item->second;
    entry.content = content;
    entry.kept = number;
    entry.kept_at = kept_at.value_or(-1);
    entry.is_written = true;
    // The host may have written it since it was first noted.
    entry.before.node.size = node.size;
    entry.before.node.modified = node.modified;
    save(*item);
  }
}

std::optional<std::int64_t> Recorder::keep_if_small(const std::string& path, const box::Node& node,
                                                    HostTree& host) {
  constexpr std::int64_t largest = 32 << 10;
  const std::optional<std::string> content =
      node.size <= largest ? host.content(in_tree(path), largest) : std::nullopt;
  return content && std::ssize(*content) == node.size ? store().keep_small(*content) : std::nullopt;
}

bool Recorder::reserve(std::int64_t size) {
  const Bytes most = settings_.limits.max_size.value, wanted = used_ + room_for(size);
  if (most != 0 && wanted > most) return false;
  if (most != 0 && (!used_by_others_ || (*used_by_others_ > 0 && *used_by_others_ + wanted > most)))
    used_by_others_ = make_room(settings_.state_dir, settings_.limits, wanted);
  used_ = wanted;
  return true;
}

void Recorder::copy_to_store(const Fd& source, std::int64_t size, std::int64_t number) {
  if (!source) throw system_error("read a file before it was replaced", errno);
  const FileSizeErrors as_errors;
  const int directory = store().directory();
  const std::string name = cat(number), draft = name + ".new";
  errno = ENOSPC;
  const Fd copy(disk_has_room(directory, size)
                    ? ::openat(directory, draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                    : -1);
  if (copy && copy_bytes(source.get(), copy.get(), meanwhile) &&
      ::renameat(directory, draft.c_str(), directory, name.c_str()) == 0)
    return;
  const int reason = errno;
  ::unlinkat(directory, draft.c_str(), 0);
  throw system_error("write to " + store().path(), reason);
}

// The call that was to remove the file has failed, so the link to it is no longer enough.
void Recorder::unshare(std::int64_t number, std::int64_t size) {
  try {
    copy_to_store(store().open_kept(number), size, number);
  } catch (const Error& failure) {
    failure_ = failure.what();
    for (Item& item : changes_.entries) {
      if (item.second.kept != number || item.second.content != Content::kept) continue;
      item.second.content = Content::gone;
      save(item);
    }
  }
}

std::optional<Duration> Recorder::add_waits(std::vector<pollfd>& waits) {
  if (!store_) return std::nullopt;
  return std::min(settler_.add_waits(waits).value_or(between_touches), between_touches);
}

void Recorder::work(std::span<const pollfd> waits) {
  if (!store_) return;
  settler_.work(waits);
  if (const auto now = std::chrono::steady_clock::now(); now >= next_touch_) {
    store_->touch();
    next_touch_ = now + between_touches / 2;
  }
}

void Recorder::pack_results() {
  constexpr std::int64_t largest_file = 4 << 20, most_bytes = 32 << 20, largest_index = 64 << 20;
  const FileSizeErrors as_errors;
  const Fd pack(::openat(store_->directory(), "pack", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const Bytes most = settings_.limits.max_size.value;
  HostTree host;
  std::int64_t end = 0;
  for (auto& [path, entry] : changes_.entries) {
    const std::int64_t size = entry.after.node.size;
    const bool is_wanted = is_git_index(path, entry) ? size <= largest_index
                                                     : entry.folded_into.empty() && size <= largest_file &&
                                                           end + size <= most_bytes;
    if (!S_ISREG(entry.after.node.mode) || !is_wanted || (most != 0 && used_ + room_for(end + size) > most))
      continue;
    const std::optional<std::string> content = host.content(in_tree(path), size);
    if (!content || std::ssize(*content) != size) continue;
    if (!write_all(pack.get(), *content)) return void(std::ignore = ::ftruncate(pack.get(), end));
    entry.packed_at = std::exchange(end, end + size);
  }
}

// Whoever makes a report later no longer knows the run's secrets.
void Recorder::mark_shareable() {
  constexpr std::size_t largest = 4 << 20;
  for (auto& [path, entry] : changes_.entries) {
    const auto is_clean = [this](const std::optional<std::string>& text) {
      return text && !holds_secret(*text);
    };
    const bool has_same_bytes = entry.content == Content::in_place && entry.before.node;
    entry.is_shareable =
        entry.folded_into.empty() &&
        is_clean(cat(path, ' ', entry.moved_to, ' ', entry.before.link, ' ', entry.after.link)) &&
        (!S_ISREG(entry.before.node.mode) || has_same_bytes ||
         is_clean(store_->kept_content(entry, largest))) &&
        (!S_ISREG(entry.after.node.mode) || is_clean(store_->packed(entry)));
  }
}

void Recorder::conclude(std::optional<FileTime> deadline) {
  // The run may have changed the patterns.
  compare_with_host(changes_, *store_, Folding(settings_.workspace, settings_.home, changes_), deadline);
  if (changes_.entries.empty()) return store_->remove();
  for (const auto& [path, entry] : changes_.entries) {
    struct stat kept {};
    if (entry.content == Content::kept && entry.kept_at < 0 &&
        ::fstatat(store_->directory(), cat(entry.kept).c_str(), &kept, 0) == 0 && kept.st_nlink > 1)
      unshare(entry.kept, kept.st_size);
  }
  pack_results();
  if (holds_secret) mark_shareable();
  const FileSizeErrors as_errors;
  store_->finish(changes_);
  make_room(settings_.state_dir, settings_.limits);
}

void Recorder::stop_watching() {
  meanwhile = nullptr;
  for (auto& [path, entry] : changes_.entries)
    entry.authorship = {.is_shared = entry.authorship.includes_host(path)};
}

const Changes& Recorder::finish() {
  try {
    if (!changes_.entries.empty()) {
      store();
      conclude(std::nullopt);
    }
  } catch (const Error& failure) {
    if (first_failure_.empty()) first_failure_ = failure.what();
    // There is no telling what has changed.
    if (!store_) changes_ = {.is_incomplete = true};
  }
  store_.reset();
  return changes_;
}

void Recorder::finish_killed(Store& killed) {
  changes_ = killed.read();
  const FileTime deadline = killed.last_touched() + std::chrono::nanoseconds(2 * between_touches).count();
  store_ = std::move(killed);
  try {
    conclude(deadline);
  } catch (const Error& failure) {
    trace(failure.message());
  }
  killed = std::move(*store_);
}

Strings Recorder::shortfalls() const {
  Strings large, gone, lines;
  for (const auto& [path, entry] : changes_.entries) {
    if (!entry.is_lost()) continue;
    const bool is_near = !settings_.workspace.empty() && is_below(path, settings_.workspace);
    (entry.content == Content::too_large ? large : gone)
        .push_back(shell_quote(is_near ? relative_to(path, settings_.workspace) : path));
  }
  if (!large.empty())
    lines.push_back(cat("too large to keep, so `sbx undo` cannot bring back ", some_of(large),
                        "; raise undo.max_size, which is ", format_size(settings_.limits.max_size.value)));
  if (!gone.empty() || !first_failure_.empty())
    lines.push_back(cat("`sbx undo` ",
                        gone.empty() ? "may miss some of the changes" : "cannot bring back " + some_of(gone),
                        first_failure_.empty() ? "" : ": ", first_failure_));
  if (changes_.is_incomplete && first_failure_.empty())
    lines.emplace_back(
        "a process here could not be read, so what it has changed is not recorded, and cannot be undone");
  return lines;
}

void note_later_work(Recording& recording) {
  HostTree host;
  for (auto& [path, entry] : recording.changes.entries)
    entry.authorship.is_shared =
        entry.authorship.is_shared || !is_as_left(entry, recording.store, host, path, host.version_at(path));
}

std::optional<Recording> open_recording(const RecorderSettings& settings) {
  make_room(settings.state_dir, settings.limits);
  std::optional<Store> store = Store::find(settings.state_dir, settings.run);
  return store ? std::optional(open_recording(settings, std::move(*store))) : std::nullopt;
}

Recording open_recording(const RecorderSettings& settings, Store store) {
  Recording found{std::move(store)};
  found.is_locked = found.store.try_lock();
  if (!found.store.is_finished() && found.is_locked) {
    Recorder recorder(settings);
    recorder.finish_killed(found.store);
    found.changes = recorder.changes();
    return found;
  }
  found.changes = found.store.read();
  if (!found.store.is_finished())
    compare_with_host(found.changes, found.store, Folding(settings.workspace, settings.home, found.changes),
                      std::nullopt);
  return found;
}

}  // namespace sbx::undo
