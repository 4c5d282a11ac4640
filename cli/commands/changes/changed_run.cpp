#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_story.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/commands/changes/chosen_changes.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/changes/undo/listing.hpp"

namespace sbx {
namespace {

std::string run_undone_by(const Json& record) {
  const std::string prefix = cat(undoes_tag, '=');
  for (const std::string& tag :
       text_field(record, "via") == "undo" ? table_field(record, "tags") : Strings()) {
    if (tag.starts_with(prefix)) return tag.substr(prefix.size());
  }
  return {};
}

// The run and the paths that `[RUN] [PATH...]` means.
class ChangedRun final : public ChosenChanges {
 public:
  explicit ChangedRun(const Strings& operands);

  std::string why_empty() const override;
  std::vector<FileChange> list() override;
  Author author_of(const FileChange& change) override { return {change.exec, programs_[change.exec]}; }
  void check_ended() const override;
  std::optional<std::string> unfinished_undo() const override;

 private:
  void open(const std::string& run);
  bool has_change_at(const std::string& path) const;
  std::string nearest_with_changes() const;

  Json record_;
  std::map<std::int64_t, std::string> programs_;
};

ChangedRun::ChangedRun(const Strings& operands) : ChosenChanges(operands) {
  const std::string first = operands.empty() ? "last" : operands[0];
  const auto is_found = [this](const RunFilter& filter) {
    bool has_one = false;
    log.each_run(filter, [&has_one](const Json&) { has_one = true; });
    return has_one;
  };
  // A short word such as "a" is a file, though it may be the start of an id too.
  constexpr std::size_t shortest_id = 6;
  const bool is_id = first.size() >= shortest_id &&
                     first.find_first_not_of("0123456789abcdef") == std::string::npos && !exists(first);
  const bool names_run = first == "last" || is_id || is_found({.names = {first}, .limit = 1});
  if (names_run && !operands.empty()) paths.erase(paths.begin());
  open(resolve_run(log, names_run ? first : "last", caller));
  // An undo that has not done all of its job stands for the run that it undoes.
  const std::string undone = names_run && first != "last" ? "" : run_undone_by(record_);
  const auto is_changed = [this](const std::string& path) { return has_change_at(path); };
  if (!undone.empty() && (has_failed(record_) || !std::ranges::all_of(paths, is_changed))) open(undone);

  if (!recording && !number_field(record_, "changes") && text_field(record_, "outcome") != "lost" &&
      !is_unfinished(record_))
    throw Error(cat(names_run ? "" : cat("no run has the name ", shell_quote(first), ", and "), title,
                    " has not recorded its changes"),
                "give `sbx run` --undoable, or set audit.changes" + nearest_with_changes());
  const auto unchanged = std::ranges::find_if_not(paths, is_changed);
  if (unchanged != paths.end())
    throw Error(cat(title, " has not changed ", shell_quote(*unchanged),
                    names_run || unchanged != paths.begin() ? "" : ", and no run has that name"),
                how_to_find(*unchanged));
}

void ChangedRun::open(const std::string& run) {
  constexpr std::size_t longest = 40;
  recording.reset();
  record_ = log.run(id = run);
  const std::string command = command_of_run(record_);
  title = cat("run ", short_id(id), " (", to_utf8(command.substr(0, longest)),
              command.size() > longest ? "...)" : ")");
  words = {short_id(id)};
  session = text_field(record_, "session");
  enter(text_field(record_, "workspace"));
  recording = undo::open_recording(settings_for(id));
  has_expired = !recording && number_field(record_, "changes").value_or(0) > 0;
  shortfalls.clear();
  if (recording && recording->changes.is_incomplete)
    shortfalls.emplace_back("a process of that run could not be read");
}

std::vector<FileChange> ChangedRun::list() {
  RunStory story(log, record_);
  programs_ = std::move(story.programs);
  if (recording) return undo::list_changes(recording->changes, paths);
  std::erase_if(story.changes, [this](const FileChange& one) { return !undo::is_chosen(one.path, paths); });
  return std::move(story.changes);
}

void ChangedRun::check_ended() const {
  if (!is_unfinished(record_)) return;
  throw Error(title + " has not ended",
              cat("wait for it, or end it with `sbx ",
                  is_sessions_own(record_) ? "session end " + session : "kill " + short_id(id), '`'));
}

bool ChangedRun::has_change_at(const std::string& path) const {
  if (!recording)
    return std::ranges::any_of(RunStory(log, record_).changes, [&path](const FileChange& one) {
      return is_within(one.path, path) || one.from == path || (one.count != 0 && is_within(path, one.path));
    });
  return has_kept_change_at(path);
}

std::string ChangedRun::nearest_with_changes() const {
  std::string cure;
  log.each_run({.workspaces = {workspace}, .files = {"/**"}, .limit = 1}, [&cure](const Json& run) {
    cure = ". The newest run here that has changed anything is " + short_id(text_field(run, "id"));
  });
  return cure;
}

std::string ChangedRun::why_empty() const {
  if (number_field(record_, "changes").value_or(0) == 0)
    return cat(title, number_field(record_, "changes") ? " has changed nothing" : " has recorded no change",
               nearest_with_changes());
  return cat("what ", title,
             " has replaced is no longer kept; undo.max_age and undo.max_size say how long it is");
}

std::optional<std::string> ChangedRun::unfinished_undo() const {
  std::optional<std::string> found;
  log.each_run({.tags = {cat(undoes_tag, '=', id)}, .limit = 1}, [&](const Json& run) {
    if (run_undone_by(run) == id && has_failed(run)) found = text_field(run, "id");
  });
  return found;
}

}  // namespace

std::unique_ptr<ChosenChanges> changes_of_run(const Strings& operands) {
  return std::make_unique<ChangedRun>(operands);
}

}  // namespace sbx
