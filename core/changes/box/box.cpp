#include "core/changes/box/box.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/changes/box/baseline.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {
namespace {

constexpr std::string_view box_format = "sbx box 1";

std::string boxes_in(const std::string& state_dir) {
  return join_path(real_path(state_dir).value_or(state_dir), "boxes");
}
std::string short_digest(std::string_view path) { return sha256_hex(path).substr(0, 16); }

std::optional<BoxInfo> read_info(const std::string& directory) {
  const Strings fields = read_list(join_path(directory, "about"));
  if (fields.size() < 4 || fields[0] != box_format) return std::nullopt;
  return BoxInfo{fields[1], fields[3], directory, parse_time(fields[2]).value_or(Time())};
}

}  // namespace

void check_box_name(std::string_view name) {
  const bool is_plain =
      to_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
  if (name.empty() || name.size() > 64 || !is_plain || name.starts_with('.') || name.starts_with('-'))
    throw Error(cat(shell_quote(name), " cannot name a box"),
                "use up to 64 letters, digits, dots, dashes and underscores");
}

std::vector<BoxInfo> list_boxes(const std::string& state_dir) {
  std::vector<BoxInfo> boxes;
  for (const DirectoryEntry& entry : list_directory(boxes_in(state_dir))) {
    std::optional<BoxInfo> info =
        entry.name.starts_with('.') ? std::nullopt : read_info(join_path(boxes_in(state_dir), entry.name));
    if (info) boxes.push_back(std::move(*info));
  }
  std::ranges::sort(boxes, {}, &BoxInfo::created);
  return boxes;
}

BoxInfo find_box(const std::string& state_dir, const std::string& name, const std::string& workspace) {
  std::vector<BoxInfo> named = list_boxes(state_dir);
  std::erase_if(named, [&name](const BoxInfo& info) { return info.name != name; });
  if (const auto own = std::ranges::find(named, workspace, &BoxInfo::workspace); own != named.end())
    return *own;
  if (named.size() == 1) return named[0];
  if (named.empty()) throw Error(cat("there is no box ", shell_quote(name)), "see `sbx box list`");
  throw Error(cat("several workspaces have a box ", name), "go to the one that you mean");
}

Box::Box(const std::string& state_dir, const std::string& name, const std::string& workspace) {
  check_box_name(name);
  make_directories(join_path(state_dir, "boxes"));
  info_ = {name, workspace, join_path(boxes_in(state_dir), cat(short_digest(workspace), '-', name)),
           current_time()};
  make_directories(info_.directory);
  open();
  is_new_ = !exists(join_path(info_.directory, "about"));
  if (is_new_)
    write_list(join_path(info_.directory, "about"),
               {std::string(box_format), name, format_time(info_.created), workspace});
  if (!is_new_ && !read_info(info_.directory))
    throw Error(cat("the box ", name, " is damaged, or from a later sbx"), "use another name");
}

Box::Box(BoxInfo existing) : info_(std::move(existing)) { open(); }

void Box::open() {
  lock_ = Fd(::open(info_.directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock_) throw system_error("open the box " + info_.name, errno);
  // The processes of a run that was killed take a moment to go.
  for (int tries = 0; ::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (tries == 30)
      throw Error(cat("the box ", info_.name, " is in use"), "wait for that run to end, or use another box");
    ::usleep(10'000);
  }
  const std::string layers = join_path(info_.directory, "layers");
  for (const DirectoryEntry& entry : list_directory(layers)) {
    if (exists(cat(layers, '/', entry.name, "/target"))) layers_.emplace_back(join_path(layers, entry.name));
  }
  layers_.sort([this](const Layer& a, const Layer& b) {
    return std::pair(a.target() != info_.workspace, a.target()) <
           std::pair(b.target() != info_.workspace, b.target());
  });
}

Layer& Box::layer_for(const std::string& target) {
  const auto found = std::ranges::find(layers_, target, &Layer::target);
  return found != layers_.end()
             ? *found
             : layers_.emplace_back(cat(info_.directory, "/layers/", short_digest(target)), target);
}

Layer* Box::layer_holding(std::string_view path) {
  const auto found =
      std::ranges::find_if(layers_, [path](const Layer& layer) { return is_below(path, layer.target()); });
  return found == layers_.end() ? nullptr : &*found;
}

bool Box::has_changes() {
  return std::ranges::any_of(layers_, [](Layer& layer) { return !layer.changes().empty(); });
}

Strings Box::guarded() const { return read_list(join_path(info_.directory, "guarded")); }

void Box::add_guarded(const Strings& paths) const {
  Strings all = guarded();
  const std::size_t before = all.size();
  all.insert(all.end(), paths.begin(), paths.end());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  if (all.size() != before) write_list(join_path(info_.directory, "guarded"), all);
}

void Box::reset() {
  for (Layer& layer : layers_) layer.reset();
  for (const char* name : {"guarded", "home"}) {
    if (!remove_tree(join_path(info_.directory, name)) && errno != ENOENT)
      throw system_error("reset the box " + info_.name, errno);
  }
}

void Box::remove() {
  layers_.clear();
  // So that no half of it is ever taken for a box.
  const std::string doomed = join_path(parent_path(info_.directory), cat(".removed-", random_hex(6)));
  if (::rename(info_.directory.c_str(), doomed.c_str()) != 0 || !remove_tree(doomed))
    throw system_error("remove the box " + info_.name, errno);
}

}  // namespace sbx::box
