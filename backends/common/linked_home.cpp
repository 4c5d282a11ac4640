#include "backends/common/linked_home.hpp"

#include <fcntl.h>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

using HomeEntry = LinkedHome::HomeEntry;

std::vector<HomeEntry> plan_home_entries(const SandboxSpec& spec) {
  const FileView& files = spec.files;
  std::vector<HomeEntry> all;
  const auto add = [&](const std::string& path, bool is_link, const std::string& content) {
    if (is_below(path, spec.home.path))
      all.push_back({std::string(relative_to(path, spec.home.path)), is_link, content});
  };
  for (const StandInFile& file : files.stand_ins) add(file.path, false, file.content);
  for (const PathRule& rule : files.rules) {
    // A cache gets a directory of copies instead.
    if (files.shows(rule.path) && !files.shows(parent_path(rule.path)) && rule.overlay != Overlay::kept)
      add(rule.path, true, rule.path);
  }
  // One to a cache is sbx's own, and not on the host.
  for (const Link& link : files.links) {
    const PathRule* target = files.rule_for(link.target);
    add(link.path, true, target != nullptr && target->overlay == Overlay::kept ? link.target : link.path);
  }
  std::ranges::stable_sort(all, TreeOrder(), &HomeEntry::name);

  std::vector<HomeEntry> entries;
  for (HomeEntry& one : all) {
    if (entries.empty() || !is_within(one.name, entries.back().name)) entries.push_back(std::move(one));
  }
  return entries;
}

// Points HOME, and variables that name hidden places in the real home, at the private one.
void move_home(Environment& environment, const SandboxSpec& spec, const std::string& home) {
  const std::string spelled = environment["HOME"];
  for (auto& [name, value] : environment) {
    if (mentions(value, ":") || !value.starts_with('/') || !is_within(value, spelled)) continue;
    const std::string name_in_home(relative_to(value, spelled));
    if (!spec.files.shows(join_path(spec.home.path, name_in_home))) value = join_path(home, name_in_home);
  }
}

}  // namespace

LinkedHome::LinkedHome(const SandboxSpec& spec, Launch& launch, bool may_be_kept)
    : spec_(spec),
      entries_(plan_home_entries(spec)),
      scratch_(cat(real_path(spec.host_temp_dir).value_or("/tmp"), "/sbx-", random_hex(6))) {
  Strings names;
  for (const HomeEntry& one : entries_) names.push_back(one.name);
  // Another user could not reach a home that is kept in root's state directory.
  if (may_be_kept && !spec.run_as) kept_.emplace(spec, "linked", names);
  path_ = kept_ && *kept_ ? kept_->path() : join_path(scratch_, "home");
  move_home(launch.environment, spec, path_);
  if (spec.starts_in_home) launch.environment["PWD"] = launch.directory = path_;
  for (const StandInFile& file : spec.files.stand_ins) {
    if (!file.variable.empty()) launch.environment[file.variable] = join_path(scratch_, file.variable);
  }
}

void LinkedHome::make() const {
  if (::mkdir(scratch_.c_str(), 0700) != 0) {
    throw system_error(cat("make ", scratch_), errno, "set TMPDIR to a directory that you may write");
  }
  make_directories(path_);
  const Fd home = open_without_links(AT_FDCWD, path_);
  if (!home) throw system_error(cat("open the private home ", path_), errno, "remove it");
  const bool is_kept = kept_ && !kept_->path().empty();
  HomeStore::Copies copies;
  for (const HomeEntry& one : entries_) {
    if (one.is_link) {
      place_link(home.get(), one.name, one.content);
    } else if (is_kept) {
      copies[one.name] = one.content;
    } else {
      place_file(home.get(), one.name, one.content);
    }
  }
  if (is_kept) kept_->place_copies(copies);
  for (const StandInFile& file : spec_.files.stand_ins) {
    if (!file.variable.empty()) replace_file(join_path(scratch_, file.variable), file.content);
  }
}

void LinkedHome::remove_scratch() const { remove_tree(scratch_); }

Strings replaced_files(const FileView& files) {
  Strings paths;
  for (const StandInFile& file : files.stand_ins) {
    const auto original = files.shows(file.path) ? read_file(file.path, 64 << 20) : "";
    if (!original || !file.content.starts_with(*original)) paths.push_back(file.path);
  }
  return paths;
}

void add_gap_of_account(GapList& gaps, const SandboxSpec& spec) {
  const auto is_passwd = [](const StandInFile& file) { return base_name(file.path) == "passwd"; };
  if (std::ranges::any_of(spec.files.stand_ins, is_passwd)) gaps.add("account");
}

}  // namespace sbx
