#include "backends/container/mounts.hpp"

#include <unistd.h>

#include <tuple>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/inside/scratch.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::container {
namespace {

using Kind = MountStep::Kind;

// Both engines read --mount as a line of CSV.
std::string field(std::string_view key, const std::string& path) {
  if (!is_utf8(path) || mentions(path, "\r")) {
    throw Error(cat("a container engine cannot be given the path ", shell_quote(path)),
                "rename it, or use another backend");
  }
  return cat('"', key, '=', replace_all(path, "\"", "\"\""), '"');
}

bool comes_with_engine(const MountStep& step) {
  return step.kind == Kind::host && parent_path(step.target) == "/dev" &&
         contains(basic_devices, base_name(step.target));
}

}  // namespace

void Mounts::bind(const std::string& source, const std::string& target, bool is_writable) {
  if (target == "/")
    throw Error("a container cannot show the host's root",
                "name the directories in it, or use another backend");
  options_[target] = {"--mount", cat("type=bind,", field("src", source), ',', field("dst", target),
                                     is_writable ? "" : ",readonly")};
}

std::string Mounts::make(const MountStep& step, std::string_view content, mode_t mode) {
  std::string path = cat(directory_, '/', ++files_made_);
  step.is_directory ? make_directories(path) : replace_file(path, content);
  if (::chmod(path.c_str(), mode) != 0) throw system_error(cat("set the mode of ", path), errno);
  return path;
}

// The engine could not in a mask, which is read-only by then, and would leave them root's in a scratch
// directory.
void Mounts::make_mount_point(const MountStep& step) const {
  const auto holds = [&step](const auto& mask) { return is_below(step.target, mask.first); };
  const auto mask = std::find_if(grounds_.rbegin(), grounds_.rend(), holds);
  if (mask == grounds_.rend() || step.ground != MountStep::Ground::fresh) return;
  const std::string path = join_path(mask->second, relative_to(step.target, mask->first));
  make_directories(step.is_directory && step.kind != Kind::link ? path : std::string(parent_path(path)));
  for (std::string_view way = parent_path(path); way != mask->second; way = parent_path(way))
    ::chmod(std::string(way).c_str(), 0755);
  if (step.kind == Kind::link) {
    std::ignore = ::symlink(step.source.c_str(), path.c_str());
  } else if (!step.is_directory) {
    replace_file(path, "");
  }
}

void Mounts::add_scratch(const MountStep& step) {
  const auto lies_inside = [&step](const Link& link) { return is_below(link.path, step.target); };
  if (spec_.files.has_rules_below(step.target) || std::ranges::any_of(spec_.files.links, lies_inside)) {
    bind(grounds_[step.target] = make(step, "", 01777), step.target, true);
    on_disk.push_back(step.target);
  } else {
    options_[step.target] = {
        "--tmpfs", cat(step.target, ":rw,exec,nosuid,nodev,mode=1777,size=", scratch_bound(spec_.limits))};
    in_memory.push_back(step.target);
  }
}

void Mounts::add(const MountStep& step) {
  make_mount_point(step);
  switch (step.kind) {
    case Kind::home:
      if (is_within(step.source, directory_)) on_disk.push_back(step.target);
      [[fallthrough]];
    case Kind::host:
      if (!comes_with_engine(step)) bind(step.source, step.target, step.is_writable);
      break;
    case Kind::scratch:
      add_scratch(step);
      break;
    case Kind::pin:
      if (step.is_directory) bind(step.target, step.target, true);
      break;
    case Kind::mask:
      bind(make(step, "", step.is_directory ? 0111 : 0), step.target);
      break;
    case Kind::open_mask:
      bind(grounds_[step.target] = make(step, "", 0311), step.target);
      break;
    case Kind::content:
      bind(make(step, step.source, 0644), step.target);
      break;
    // The engine sees to /proc and /dev, and cannot make links.
    default:
      break;
  }
}

void Mounts::add_submounts() {
  const FileView& files = spec_.files;
  for (const std::string& point : mount_points()) {
    const PathRule* rule = files.rule_for(point);
    const bool is_read_only = files.shows(point) && rule->access != Access::write;
    if (is_read_only && !options_.contains(point) && exists(point)) bind(point, point);
  }
}

bool can_place(const Link& link, const FileView& files) { return files.rule_above(link.path) != nullptr; }

Strings Mounts::options() const {
  Strings all;
  for (const auto& [target, words] : options_) all.insert(all.end(), words.begin(), words.end());
  return all;
}

}  // namespace sbx::container
