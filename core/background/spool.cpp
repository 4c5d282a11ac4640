#include "core/background/spool.hpp"

#include <fcntl.h>

#include <set>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::string_view spool_prefix = "output.";
constexpr Bytes size_of_part = 8 << 20;

std::string part_at(const std::string& directory, Bytes start) {
  return cat(directory, '/', spool_prefix, start);
}

}  // namespace

void SpoolWriter::append(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!file_ || end_ - start_ >= size_of_part) {
    if (!older_.empty()) ::unlink(older_.c_str());
    older_ = end_ > 0 ? part_at(directory_, start_) : "";
    start_ = end_;
    file_.reset(::open(part_at(directory_, start_).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  }
  if (!write_all(file_.get(), bytes)) file_.reset();
  end_ += bytes.size();
}

SpoolPiece read_spool(const std::string& directory, Bytes offset) {
  std::set<Bytes> starts;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (entry.name.starts_with(spool_prefix))
      starts.insert(std::strtoull(&entry.name[spool_prefix.size()], nullptr, 10));
  }
  for (const Bytes start : starts) {
    SpoolPiece piece{std::string(1 << 20, '\0'), std::max(offset, start)};
    const Fd file(::open(part_at(directory, start).c_str(), O_RDONLY | O_CLOEXEC));
    const ssize_t size =
        ::pread(file.get(), piece.bytes.data(), piece.bytes.size(), static_cast<off_t>(piece.offset - start));
    if (size <= 0) continue;
    piece.bytes.resize(size);
    return piece;
  }
  return {"", offset};
}

}  // namespace sbx
