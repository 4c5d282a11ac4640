#include "core/changes/inspector.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/repository.hpp"
#include "core/model/notice.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view look_first = "; look at it before anything outside uses it";

bool leads_to_writable_place(const git::ConfigEntry& entry, const FileView& files,
                             std::string_view work_tree) {
  const std::string url = replace_all(entry.value.value_or(""), "file://", "");
  if (entry.section != "remote" || (entry.name != "url" && entry.name != "pushurl") ||
      url.find(':') < url.find('/'))
    return false;
  const std::string path = real_path(absolute_path(url, work_tree)).value_or("");
  return files.is_writable(path) &&
         !git::ways_to_run_programs(git::git_dir_behind(path + "/.git").value_or(path)).empty();
}

}  // namespace

std::vector<FileAlert> alerts_for(const git::Merge& merge, const std::string& path, const FileView& files) {
  std::vector<FileAlert> alerts;
  if (!merge.carried.empty()) alerts.push_back({"git-config-carried", path, merge.carried});
  for (const git::ConfigEntry& entry : merge.added) {
    if (leads_to_writable_place(entry, files, parent_path(parent_path(path))))
      alerts[0].warning = cat(entry.key(), " now leads to ", shell_quote(*entry.value),
                              ", whose hooks or settings git will obey", look_first);
  }
  if (!merge.dropped.empty()) {
    alerts.push_back({"git-config-dropped", path, merge.dropped,
                      cat("git's config is protected, so sbx dropped the changes to ", some_of(merge.dropped),
                          "; --write ", shell_quote(path), " lifts that")});
  }
  return alerts;
}

std::vector<FileAlert> alerts_for_repositories(const std::string& workspace, FileTime since,
                                               std::chrono::microseconds budget) {
  constexpr std::size_t most_warnings = 10;
  const std::optional<git::Repository> own = git::find_repository(workspace);
  std::vector<FileAlert> alerts;
  for (git::RiskyRepository& one : git::find_risky_repositories(
           workspace, own ? own->common_dir : join_path(workspace, ".git"), since, budget)) {
    const std::string causes = one.causes.empty() ? "" : cat(", in which git obeys ", some_of(one.causes));
    const std::string warning = cat("the command ", one.is_new_repository ? "made" : "changed",
                                    " the repository ", shell_quote(one.path), causes, look_first);
    alerts.push_back({one.is_new_repository ? "repository-created" : "repository-changed", one.path,
                      std::move(one.causes),
                      alerts.size() < most_warnings    ? warning
                      : alerts.size() == most_warnings ? "there are more; `sbx audit show last` lists them"
                                                       : ""});
  }
  return alerts;
}

void ChangeInspector::note_exec(const ExecCall& call) {
  has_started_others_ = call.id > 1;
  const bool is_git = !call.argv.empty() && base_name(call.argv[0]) == "git";
  may_have_made_repository_ =
      may_have_made_repository_ || std::ranges::any_of(call.argv, [is_git](const std::string& word) {
        const std::size_t at = word.find(".git");
        const bool names_one =
            at != std::string::npos &&
            (at + 4 == word.size() || std::isalpha(static_cast<unsigned char>(word[at + 4])) == 0);
        return names_one || (is_git && contains(std::array{"init", "clone", "config"}, word));
      });
}

bool ChangeInspector::has_changed(const std::string& path) const {
  const auto status = link_status_of(path);
  const bool is_directory = status && S_ISDIR(status->st_mode);
  // A directory that has lost an entry shows that only by its time.
  if (!status || file_time(status->st_ctim) >= started_)
    return is_directory || !is_left_alike || !is_left_alike(path);
  return std::ranges::any_of(
      is_directory ? list_directory(path) : std::vector<DirectoryEntry>(),
      [&](const DirectoryEntry& entry) { return has_changed(join_path(path, entry.name)); });
}

// A mount on a file is lost when the host replaces that file, so git's config is looked at under every
// backend.
void ChangeInspector::look_at_protected(std::vector<FileAlert>& alerts, bool has_gaps) const {
  for (const GitConfig& config : spec_.files.git_configs) {
    const std::string now = read_file(config.path, 16 << 20).value_or("");
    const Strings keys = now == config.text
                             ? Strings()
                             : git::merge_plain_changes(config.text, now, config.text, has_gaps).dropped;
    if (!keys.empty())
      alerts.push_back(
          {"protected-path-changed", config.path, keys,
           cat(some_of(keys), " in ", shell_quote(config.path), " changed during the run", look_first)});
  }
  for (const PathRule& rule : spec_.files.rules) {
    const auto& configs = spec_.files.git_configs;
    if (has_gaps && rule.access == Access::protect &&
        std::ranges::find(configs, rule.path, &GitConfig::path) == configs.end() &&
        std::ranges::count(alerts, rule.path, &FileAlert::path) == 0 && has_changed(rule.path))
      alerts.push_back(
          {"protected-path-changed",
           rule.path,
           {},
           cat("the protected ", shell_quote(rule.path), " changed during the run", look_first)});
  }
}

std::vector<FileAlert> ChangeInspector::inspect(const Completion& completion, bool has_gaps, bool is_confined,
                                                std::vector<FileAlert> alerts) const {
  for (const std::string& path : spec_.files.absent_protected) {
    // Git makes that one for a sparse checkout.
    if (exists(path) && !contains(spec_.made_before, path) &&
        !(base_name(path) == "config.worktree" && git::has_only_plain_settings(path)))
      alerts.push_back(
          {"protected-path-created",
           path,
           {},
           cat(shell_quote(path), ", which would have been protected, was made during the run", look_first)});
  }
  if (!is_confined) return alerts;
  look_at_protected(alerts, has_gaps);
  for (std::size_t i = 0; i < completion.git_configs.size(); ++i) {
    const GitConfig& config = spec_.files.git_configs.at(i);
    if (!completion.git_configs[i]) continue;
    try {
      std::ranges::move(alerts_for(git::carry_over(config.path, config.shown, *completion.git_configs[i]),
                                   config.path, spec_.files),
                        std::back_inserter(alerts));
    } catch (const Error& failure) {
      alerts.push_back({"git-config-dropped",
                        config.path,
                        {},
                        "the changes to git's config are lost: " + failure.message()});
    }
  }
  if (!spec_.files.is_writable(spec_.place.workspace)) return alerts;
  // To search a large workspace whole would cost more than most commands.
  const auto wall = completion.end.usage ? std::chrono::microseconds(completion.end.usage->wall) : 0us;
  const auto budget =
      may_have_made_repository_ ? 2s : wall / 100 + (has_started_others_ || wall > 10ms ? 1ms : 0ms);
  std::ranges::move(alerts_for_repositories(spec_.place.workspace, started_, budget),
                    std::back_inserter(alerts));
  return alerts;
}

}  // namespace sbx
