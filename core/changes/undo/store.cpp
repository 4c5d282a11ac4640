#include "core/changes/undo/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <algorithm>
#include <charconv>
#include <tuple>

#include <limits>
#include "core/base/error.hpp"
#include "core/base/time.hpp"

namespace sbx::undo {
namespace {

constexpr std::int64_t store_format = 1;

template <typename NodeType>
auto numbers_of_node(NodeType& node) {
  return std::tie(node.mode, node.inode, node.size, node.changed, node.modified, node.born, node.device,
                  node.links, node.owner, node.group);
}

// This is the stored order.
template <typename EntryType>
auto numbers_of(EntryType& entry) {
  auto& authorship = entry.authorship;
  return std::tuple_cat(numbers_of_node(entry.before.node), numbers_of_node(entry.after.node),
                        std::tie(entry.content, entry.kept, entry.kept_at, entry.packed_at, entry.exec,
                                 entry.is_written, entry.is_idle, entry.is_shareable, authorship.is_settled,
                                 authorship.is_shared, authorship.changed, authorship.fingerprint));
}

auto all_numbers_of(const Entry& entry) { return std::tuple_cat(numbers_of(entry), std::tie(entry.noted)); }

template <typename Numbers>
std::string record_of(const Numbers& numbers, const std::string& path, const Entry& entry) {
  std::string text;
  std::apply([&text](const auto&... number) { ((text += cat(static_cast<std::int64_t>(number), ' ')), ...); },
             numbers);
  return cat(text, path, '\0', entry.before.link, '\0', entry.after.link, '\0', entry.moved_to, '\0',
             entry.folded_into, '\0', entry.repository, '\0');
}

// Leaves the path in LINE.
template <typename Numbers>
bool take_numbers(std::string_view& line, Numbers numbers) {
  const auto take = [&line]<typename Number>(Number& number) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), value);
    if (error != std::errc() || end == line.data() + line.size()) return false;
    line.remove_prefix(end + 1 - line.data());
    number = static_cast<Number>(value);
    return true;
  };
  return std::apply([&take](auto&... number) { return (take(number) && ...); }, numbers);
}

// An older store lacks the last number.
bool take_entry(std::string_view& line, Entry& entry) {
  return take_numbers(line, numbers_of(entry)) &&
         (line.starts_with('/') || take_numbers(line, std::tie(entry.noted))) && line.starts_with('/');
}

std::string header_of(const Changes& changes) {
  return record_of(std::tuple(store_format, changes.quiet_until, changes.is_incomplete), "", {});
}

std::string text_of(const Changes& changes) {
  std::string text = header_of(changes);
  for (const auto& [path, entry] : changes.entries) text += record_of(all_numbers_of(entry), path, entry);
  return text;
}

std::string new_store_name(const std::string& run) {
  return cat(current_time().time_since_epoch().count(), '-', run);
}

Bytes room_taken_by(const std::string& directory) {
  Bytes size = room_for(1);
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (const auto status = link_status_of(join_path(directory, entry.name)))
      size += room_for(status->st_size);
  }
  return size;
}

}  // namespace

StoreName::StoreName(std::string_view path) {
  const std::vector<std::string_view> parts = split(base_name(path), '-');
  const auto number = [&parts](std::size_t at) {
    std::int64_t value = 0;
    std::from_chars(parts[at].data(), parts[at].data() + parts[at].size(), value);
    return value;
  };
  if (parts.size() < 2) return;
  made = Time(Duration(number(0)));
  run = parts[1];
  if (parts.size() > 2) size = number(2);
}

Store Store::create(const std::string& state_dir, const std::string& run, const Changes& header) {
  const std::string path = cat(state_dir, "/undo/", new_store_name(run));
  make_directories(path);
  std::optional<Store> store = at(path);
  // Whoever makes room may hold the lock for a moment.
  if (!store || retry([&] { return ::flock(store->directory(), LOCK_EX); }) != 0 ||
      !store->append_header(header))
    throw system_error("write to " + path, errno);
  return std::move(*store);
}

std::optional<Store> Store::at(const std::string& path) {
  const std::string real = real_path(path).value_or(path);
  Fd directory(::open(real.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return directory ? std::optional(Store(real, std::move(directory))) : std::nullopt;
}

Store Store::join(std::vector<Store> parts) {
  Store joined({}, {});
  joined.parts_ = std::move(parts);
  return joined;
}

Strings Store::all_paths(const std::string& state_dir) {
  Strings paths;
  for (const DirectoryEntry& entry : list_directory(state_dir + "/undo"))
    paths.push_back(cat(state_dir, "/undo/", entry.name));
  std::ranges::sort(paths);
  return paths;
}

std::optional<Store> Store::find(const std::string& state_dir, const std::string& run) {
  for (const std::string& path : all_paths(state_dir)) {
    if (StoreName(path).run == run) return at(path);
  }
  return std::nullopt;
}

bool Store::try_lock() const { return ::flock(directory(), LOCK_EX | LOCK_NB) == 0; }

bool Store::is_finished() const { return ::faccessat(directory(), "changes", F_OK, 0) == 0; }

FileTime Store::finished_at() const {
  struct stat status {};
  return ::fstatat(directory(), "changes", &status, 0) == 0 ? file_time(status.st_mtim)
                                                            : std::numeric_limits<FileTime>::max();
}

Changes Store::read() const {
  const Fd file(::openat(directory(), is_finished() ? "changes" : "journal", O_RDONLY | O_CLOEXEC));
  const std::optional<std::string> text = file ? read_all(file.get(), std::size_t{4} << 30) : "";
  if (!text) throw system_error("read " + path_, errno);
  const std::vector<std::string_view> fields = split(*text, '\0');
  Changes changes;
  // A kill or a full disk may have cut the last one short.
  for (std::size_t at = 0; at + 6 < fields.size(); at += 6) {
    std::string_view line = fields[at];
    Entry entry{.before = {.link = std::string(fields[at + 1])},
                .after = {.link = std::string(fields[at + 2])},
                .repository = std::string(fields[at + 5]),
                .moved_to = std::string(fields[at + 3]),
                .folded_into = std::string(fields[at + 4])};
    std::int64_t format = store_format;
    const bool is_header = !mentions(line, "/");
    const bool is_whole =
        is_header ? take_numbers(line, std::tie(format, changes.quiet_until, changes.is_incomplete))
                  : take_entry(line, entry);
    if (!is_whole || format != store_format)
      throw Error(path_ + " is damaged, or from a newer version of sbx",
                  "upgrade sbx, or drop it with `sbx clean`");
    if (!is_header) changes.entries.insert_or_assign(std::string(line), std::move(entry));
  }
  return changes;
}

bool Store::append_text(std::string_view text) {
  if (!journal_)
    journal_ = Fd(::openat(directory(), "journal", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const ssize_t size = ::write(journal_.get(), text.data(), text.size());
  if (size == std::ssize(text)) return true;
  // A part of a record would spoil all that follow.
  if (size > 0) std::ignore = ::ftruncate(journal_.get(), ::lseek(journal_.get(), 0, SEEK_CUR) - size);
  if (size >= 0) errno = ENOSPC;
  return false;
}

bool Store::append(const std::string& path, const Entry& entry) {
  return append_text(record_of(all_numbers_of(entry), path, entry));
}

bool Store::append_header(const Changes& changes) { return append_text(header_of(changes)); }

void Store::touch() const { ::futimens(journal_.get(), nullptr); }

FileTime Store::last_touched() const {
  struct stat status {};
  ::fstatat(directory(), "journal", &status, 0);
  return file_time(status.st_mtim);
}

void Store::rename(const std::string& name) {
  const std::string path = join_path(parent_path(path_), name);
  if (::rename(path_.c_str(), path.c_str()) != 0) throw system_error("rename " + path_, errno);
  path_ = path;
}

void Store::finish(const Changes& changes) {
  const std::string text = text_of(changes);
  replace_file(path_ + "/changes", text);
  std::map<std::string, std::int64_t> needed{{"changes", text.size()}, {"pack", 0}};
  for (const auto& [path, entry] : changes.entries) {
    if (entry.content == Content::kept && entry.kept_at < 0) needed[cat(entry.kept)] = entry.before.node.size;
    if (struct stat small{};
        entry.content == Content::kept && entry.kept_at >= 0 && !needed.contains("small"))
      needed["small"] = ::fstatat(directory(), "small", &small, 0) == 0 ? small.st_size : 0;
    if (entry.packed_at >= 0) needed["pack"] += entry.after.node.size;
  }
  Bytes size = room_for(1);
  for (const DirectoryEntry& file : list_directory(path_)) {
    const auto found = needed.find(file.name);
    found != needed.end() ? void(size += room_for(found->second))
                          : void(::unlinkat(directory(), file.name.c_str(), 0));
  }
  journal_.reset();
  const StoreName name(path_);
  rename(cat(name.made.time_since_epoch().count(), '-', name.run, '-', size));
}

void Store::reopen(const std::string& run, const Changes& changes) {
  replace_file(path_ + "/journal", text_of(changes));
  ::unlinkat(directory(), "changes", 0);
  rename(new_store_name(run));
}

void Store::remove() const {
  // First, so that what a kill leaves is not taken for whole.
  for (const char* name : {"journal", "changes"}) ::unlinkat(directory(), name, 0);
  remove_tree(path_);
}

std::optional<std::int64_t> Store::keep_small(std::string_view content) {
  if (!small_writer_)
    small_writer_ = Fd(::openat(directory(), "small", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const off_t end = ::lseek(small_writer_.get(), 0, SEEK_END);
  return end >= 0 && write_all(small_writer_.get(), content) ? std::optional(end) : std::nullopt;
}

std::optional<std::string> Store::read_part(Fd& file, const char* name, std::int64_t at,
                                            std::int64_t size) const {
  if (at < 0) return std::nullopt;
  if (!file) file = Fd(::openat(directory(), name, O_RDONLY | O_CLOEXEC));
  std::string content(size, '\0');
  errno = ENODATA;
  return ::pread(file.get(), content.data(), content.size(), at) == size ? std::optional(std::move(content))
                                                                         : std::nullopt;
}

std::optional<std::string> Store::packed(const Entry& entry) const {
  const Store& holder = part(entry.packed_by);
  return holder.read_part(holder.pack_, "pack", entry.packed_at, entry.after.node.size);
}

std::optional<std::string> Store::kept_content(const Entry& entry, std::size_t most) const {
  if (entry.content != Content::kept) return std::nullopt;
  const Store& holder = part(entry.kept_by);
  return entry.kept_at >= 0 ? holder.read_part(holder.small_, "small", entry.kept_at, entry.before.node.size)
                            : read_all(open_kept(entry).get(), most);
}

Fd Store::open_kept(std::int64_t number) const {
  Fd file(::openat(directory(), cat(number).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  // One that was linked has its old mode.
  return file || errno != EACCES ? std::move(file) : box::Tree(path_, true).open_to_read(cat(number));
}

bool Store::write_kept(const Entry& entry, int to) const {
  if (entry.kept_at < 0) return copy_bytes(open_kept(entry).get(), to);
  const std::optional<std::string> content = kept_content(entry, 0);
  return content && write_all(to, *content);
}

Bytes make_room(const std::string& state_dir, const UndoPolicy& limits, Bytes needed) {
  std::vector<std::pair<std::string, Bytes>> stores;
  Bytes total = 0;
  for (std::string& path : Store::all_paths(state_dir)) {
    std::optional<Bytes> size = StoreName(path).size;
    // One that is being recorded makes its own room.
    if (const auto store = size ? std::nullopt : Store::at(path); store && store->try_lock())
      size = room_taken_by(path);
    if (!size) continue;
    total += *size;
    stores.emplace_back(std::move(path), *size);
  }
  for (const auto& [path, size] : stores) {
    const bool is_old =
        limits.max_age.value.count() != 0 && StoreName(path).made + limits.max_age.value < current_time();
    if (!is_old && (limits.max_size.value == 0 || total + needed <= limits.max_size.value)) continue;
    if (const std::optional<Store> store = Store::at(path); store && store->try_lock()) {
      store->remove();
      total -= size;
    }
  }
  return total;
}

}  // namespace sbx::undo
