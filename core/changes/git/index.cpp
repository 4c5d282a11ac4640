#include "core/changes/git/index.hpp"

#include <boost/uuid/detail/sha1.hpp>

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/text.hpp"

namespace sbx::git {
namespace {

constexpr std::size_t stat_size = 40, mtime_at = 8, mtime_nanoseconds_at = 12, size_at = 36;
constexpr std::uint16_t has_extended_flags = 0x4000, skip_work_tree = 0x4000;
// No count of nanoseconds has this bit in its first byte.
constexpr char spoiled = '\x80';

std::uint32_t number_at(std::string_view bytes, std::size_t at, std::size_t size = 4) {
  std::uint32_t number = 0;
  for (const char byte : bytes.substr(std::min(at, bytes.size()), size))
    number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

void append_number(std::string& bytes, std::uint32_t number, std::size_t size = 4) {
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
}

// Version 4 starts a path with how much to cut off the one before.
std::size_t take_varint(std::string_view& rest) {
  std::size_t value = 0;
  for (bool has_more = true; has_more && !rest.empty(); rest.remove_prefix(1)) {
    has_more = (rest[0] & 0x80) != 0;
    value = value << 7 | (rest[0] & 0x7f);
    value += has_more ? 1 : 0;
  }
  return value;
}

std::string varint(std::size_t value) {
  std::string bytes(1, static_cast<char>(value & 0x7f));
  while ((value >>= 7) != 0) bytes.insert(bytes.begin(), static_cast<char>(0x80 | (--value & 0x7f)));
  return bytes;
}

std::string checksum_of(std::string_view bytes, std::size_t hash_size) {
  if (hash_size != 20) return sha256(bytes);
  boost::uuids::detail::sha1 hash;
  hash.process_bytes(bytes.data(), bytes.size());
  boost::uuids::detail::sha1::digest_type digest;
  hash.get_digest(digest);
  std::string sum;
  for (const auto part : digest) append_number(sum, part, sizeof part);
  return sum;
}

bool take_entry(std::string_view& rest, Index& index) {
  const std::size_t flags_at = stat_size + index.hash_size, start = rest.size();
  IndexEntry entry{.flags = static_cast<std::uint16_t>(number_at(rest, flags_at, 2))};
  const std::size_t path_at = flags_at + ((entry.flags & has_extended_flags) != 0 ? 4 : 2);
  if (rest.size() <= path_at) return false;
  entry.stat_data = rest.substr(0, stat_size);
  entry.hash = rest.substr(stat_size, index.hash_size);
  if ((entry.flags & has_extended_flags) != 0)
    entry.extended_flags = static_cast<std::uint16_t>(number_at(rest, flags_at + 2, 2));
  rest.remove_prefix(path_at);
  if (index.version == 4) {
    const std::string_view previous = index.entries.empty() ? std::string_view() : index.entries.back().path;
    const std::size_t cut = take_varint(rest);
    if (cut > previous.size() && !index.entries.empty()) return false;
    entry.path = previous.substr(0, previous.size() - std::min(cut, previous.size()));
  }
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos || entry.path.size() + end > 4096) return false;
  entry.path += rest.substr(0, end);
  const std::size_t padding = index.version == 4 ? 1 : 8 - (start - rest.size() + end) % 8;
  if (end + padding > rest.size()) return false;
  rest.remove_prefix(end + padding);
  index.entries.push_back(std::move(entry));
  return true;
}

}  // namespace

bool IndexEntry::describes(const struct stat& file) const {
  return number_at(stat_data, mtime_at) == static_cast<std::uint32_t>(file.st_mtim.tv_sec) &&
         number_at(stat_data, mtime_nanoseconds_at) == file.st_mtim.tv_nsec &&
         number_at(stat_data, size_at) == static_cast<std::uint32_t>(file.st_size);
}

bool IndexEntry::skips_work_tree() const { return (extended_flags & skip_work_tree) != 0; }

// Before it replaces a file, git compares its time in spite of the flag.
void IndexEntry::set_aside() {
  extended_flags |= skip_work_tree;
  if ((stat_data[mtime_nanoseconds_at] & spoiled) != 0) return;
  stat_data[mtime_nanoseconds_at] ^= spoiled;
  stat_data[mtime_at + 3] ^= 1;
}

void IndexEntry::take_back() {
  extended_flags &= ~skip_work_tree;
  if ((stat_data[mtime_nanoseconds_at] & spoiled) == 0) return;
  stat_data[mtime_nanoseconds_at] ^= spoiled;
  stat_data[mtime_at + 3] ^= 1;
}

std::optional<Index> parse_index(std::string_view bytes, std::size_t hash_size) {
  constexpr std::size_t header_size = 12, most_entries = 2'000'000;
  Index index{number_at(bytes, 4), hash_size};
  const std::size_t count = number_at(bytes, 8);
  if (bytes.size() < header_size + hash_size || !bytes.starts_with("DIRC") || index.version < 2 ||
      index.version > 4 || count > most_entries)
    return std::nullopt;
  std::string_view rest = bytes.substr(header_size, bytes.size() - header_size - hash_size);
  for (std::size_t path_bytes = 0; index.entries.size() < count;
       path_bytes += index.entries.back().path.size()) {
    // In version 4 a short entry can stand for a long path.
    if (path_bytes > 8 * bytes.size() || !take_entry(rest, index)) return std::nullopt;
  }
  while (!rest.empty()) {
    const std::size_t size = std::size_t{8} + number_at(rest, 4);
    if (size > rest.size() || rest.starts_with("link")) return std::nullopt;
    if (!rest.starts_with("EOIE") && !rest.starts_with("IEOT")) index.extensions += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  return index;
}

std::string staged_in(std::string_view bytes) {
  constexpr std::size_t mode_at = 24;
  std::optional<Index> index = parse_index(bytes, 20);
  if (!index) index = parse_index(bytes, 32);
  if (!index) return std::string(bytes);
  std::string staged;
  for (const IndexEntry& entry : index->entries)
    staged += cat(entry.hash, entry.stat_data.substr(mode_at, 4), entry.flags, ' ', entry.extended_flags, ' ',
                  entry.path, '\0');
  return staged;
}

std::string format_index(const Index& index) {
  const bool is_extended = std::ranges::any_of(index.entries, &IndexEntry::extended_flags);
  std::string bytes = "DIRC";
  append_number(bytes, index.version == 4 ? 4 : is_extended ? 3 : 2);
  append_number(bytes, static_cast<std::uint32_t>(index.entries.size()));
  std::string_view previous;
  for (const IndexEntry& entry : index.entries) {
    const std::size_t start = bytes.size();
    bytes += entry.stat_data + entry.hash;
    append_number(
        bytes, (entry.flags & ~has_extended_flags) | (entry.extended_flags != 0 ? has_extended_flags : 0), 2);
    if (entry.extended_flags != 0) append_number(bytes, entry.extended_flags, 2);
    const std::size_t shared =
        index.version == 4 ? std::ranges::mismatch(previous, entry.path).in1 - previous.begin() : 0;
    if (index.version == 4) bytes += varint(previous.size() - shared);
    bytes.append(entry.path, shared);
    bytes.append(index.version == 4 ? 1 : 8 - (bytes.size() - start) % 8, '\0');
    previous = entry.path;
  }
  bytes += index.extensions;
  return bytes + checksum_of(bytes, index.hash_size);
}

}  // namespace sbx::git
