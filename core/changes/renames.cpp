#include "core/changes/renames.hpp"

#include "core/changes/box/tree.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {
namespace {

constexpr std::size_t most_renames = 5;

// Empty unless its directory is the host's too.
std::string entry_on_host(const FileAccess& access) {
  const std::string path = absolute_path(access.path, "/");
  const std::optional<std::string> directory = real_path(std::string(parent_path(path)));
  return directory ? join_path(*directory, base_name(path)) : "";
}

bool is_directory_itself(const std::string& path) {
  const auto status = link_status_of(path);
  return status && S_ISDIR(status->st_mode);
}

bool was_made_anew(const HeldDirectory& held, const std::string& path) {
  box::Tree upper(held.upper, false);
  const std::string within(relative_to(path, held.path));
  return box::is_opaque(upper, within) || box::lies_in_opaque(upper, within);
}

}  // namespace

void RenameWatch::observe(const FileAccess& access) {
  if (spec_.held.empty() || !access.is_of_rename) return;
  if (access.use == FileUse::remove) {
    removal_ = access;
  } else {
    note_rename(removal_, access);
  }
}

void RenameWatch::note_rename(const FileAccess& from, const FileAccess& to) {
  const std::string path = entry_on_host(from);
  if (refused_.size() == most_renames || !is_directory_itself(path) ||
      !is_directory_itself(cat("/proc/", from.pid, "/root", path)))
    return;
  // These would fail without an overlay too.
  if (!spec_.files.is_writable(path) || spec_.files.has_rules_below(path)) return;
  for (const HeldDirectory& held : spec_.held) {
    if (!held.upper.empty() && is_below(path, held.path) &&
        is_below(absolute_path(to.path, "/"), held.path) && !was_made_anew(held, path))
      refused_.emplace(path, program_of(from.pid));
  }
}

std::vector<Denial> RenameWatch::denials() const {
  std::vector<Denial> all;
  for (const auto& [path, program] : refused_) {
    Denial denial{"write", path};
    if (!program.empty()) denial.programs.push_back(program);
    denial.reason = "a directory of the host, which the overlay of a box or review cannot rename (EXDEV)";
    denial.other_cure = "move it with mv, which then copies it, or rename it outside the box";
    all.push_back(std::move(denial));
  }
  return all;
}

}  // namespace sbx
