#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/output/print.hpp"
#include "core/approval/grants.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/changes/undo/store.hpp"
#include "core/jobs/job.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

struct Leftover {
  std::string kind, path, subject;
};

std::vector<Leftover> find_leftovers(const std::string& state_dir, Duration oldest_kept) {
  std::vector<Leftover> found;
  const std::string homes = join_path(state_dir, "homes"), boxes = join_path(state_dir, "boxes");
  for (const DirectoryEntry& entry : list_directory(homes)) {
    const std::string store = join_path(homes, entry.name),
                      workspace = read_file(store + "/workspace").value_or("");
    if (!workspace.empty() && !exists(workspace) && errno == ENOENT)
      found.push_back({"home", store, workspace});
  }
  for (const Job& job : Job::all(state_dir)) {
    if (!job.is_alive() && job.last_change() + oldest_kept <= current_time())
      found.push_back({"log", job.directory(), job.id()});
  }
  for (const std::string& store : undo::Store::all_paths(state_dir)) {
    if (const undo::StoreName name(store); name.made + oldest_kept <= current_time())
      found.push_back({"undo", store, name.run});
  }
  for (const DirectoryEntry& entry : list_directory(boxes)) {
    if (entry.name.starts_with(".removed-"))
      found.push_back({"box", join_path(boxes, entry.name), "a removal that was cut short"});
  }
  return found;
}

Command::Work prepare_clean(const Arguments& arguments) {
  return [arguments, oldest_kept = duration_from(arguments, "older-than").value_or(std::chrono::days(7))] {
    const std::string state_dir = current_caller().state_dir;
    const bool removes = !arguments.has("dry-run");
    int result = exit_code::yes;
    if (removes) Approvals(state_dir).sweep();
    for (const auto& [kind, path, subject] : find_leftovers(state_dir, oldest_kept)) {
      const Fd lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) continue;
      if (removes && !remove_tree(path)) {
        warn(system_error("remove " + path, errno).message());
        result = exit_code::no;
        continue;
      }
      Json object{{"kind", kind}, {"removed", removes}};
      set_text(object, "path", path);
      set_text(object, "of", subject);
      print(arguments.has("json")
                ? to_json_line(object) + '\n'
                : cat(removes ? "removed" : "would remove", " the ", kind, " of ", printable(subject), '\n'));
    }
    return result;
  };
}

std::vector<Option> clean_options() {
  return {{"older-than", "TIME", "the age from which logs and kept files go (default: 7d)"},
          {"dry-run", "", "only say what would go"},
          json_option};
}

}  // namespace

const Command clean_command{.name = "clean",
                            .summary = "remove old homes, output and files kept for undo",
                            .options = clean_options,
                            .prepare = prepare_clean};

}  // namespace sbx
