#include "core/changes/undo/plan.hpp"

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/changes/undo/listing.hpp"

namespace sbx::undo {
namespace {

const Refusal changed_since{"it has changed since", true};

class UndoPlanner {
 public:
  UndoPlanner(const Recording& recording, const std::string& run, const UndoRequest& request,
              const Changes& begun)
      : store_(recording.store), changes_(recording.changes), run_(run), request_(request), begun_(begun) {}

  UndoPlan plan() {
    choose();
    std::size_t number = 0;
    for (const auto& [path, entry] : changes_.entries) {
      ++number;
      if (chosen_.contains(path)) consider(path, entry, number);
    }
    for (const auto& [path, entry] : begun_.entries) restore_unlocked(path, entry);
    guard_repositories();
    while (refuse_other_halves_of_moves()) continue;
    return std::move(plan_);
  }

 private:
  static bool is_moved_file(const Entry& entry) {
    return !entry.moved_to.empty() && S_ISREG(entry.before.node.mode);
  }

  // With both ends of each move, and the directories that what comes back needs.
  void choose() {
    std::map<box::Node::Identity, std::string> places;
    for (const auto& [path, entry] : changes_.entries) {
      if (S_ISREG(entry.after.node.mode) && !request_.paths.empty())
        places[entry.after.node.identity()] = path;
      if (is_chosen(path, request_.paths)) chosen_.insert(path);
    }
    for (std::size_t count = 0; std::exchange(count, chosen_.size()) != chosen_.size();) {
      for (const auto& [path, entry] : changes_.entries) {
        if (!entry.moved_to.empty() && (chosen_.contains(path) || chosen_.contains(entry.moved_to)))
          chosen_.insert({path, entry.moved_to});
        // One that was moved and then written counts as deleted, and created.
        const auto later = entry.before.node && !request_.paths.empty()
                               ? places.find(entry.before.node.identity())
                               : places.end();
        if (later != places.end() && (chosen_.contains(path) || chosen_.contains(later->second)))
          chosen_.insert({path, later->second});
      }
    }
    for (const std::string& path : Strings(chosen_.begin(), chosen_.end())) {
      if (!changes_.entries.at(path).before.node) continue;
      for (auto above = changes_.entries.find(parent_path(path));
           above != changes_.entries.end() && !above->second.after.node.is_directory() &&
           chosen_.insert(above->first).second;
           above = changes_.entries.find(parent_path(above->first)))
        continue;
    }
  }

  // In the nearest directory that holds both ends all along, and so is on their file system.
  std::string waiting_place_for(const std::string& from, const std::string& to, std::size_t number) const {
    const auto is_replaced = [this](std::string_view path) {
      const auto found = changes_.entries.find(path);
      return found != changes_.entries.end() &&
             !(found->second.before.node.is_directory() && found->second.after.node.is_directory());
    };
    std::string_view place = parent_path(from);
    for (std::string_view at = place; at != "/"; at = parent_path(at)) {
      if (!is_below(to, at) || is_replaced(at)) place = parent_path(at);
    }
    return join_path(place, cat(".sbx-undo-", run_, '-', number));
  }

  bool is_back(const std::string& path, const Entry& entry, const Version& now) {
    if (is_moved_file(entry)) {
      // Where it was moved, a later undo may have put a copy.
      Entry moved = changes_.entries.at(entry.moved_to);
      moved.after.node.mode = now.node.mode;
      return S_ISREG(now.node.mode) && (now.node.identity() == entry.before.node.identity() ||
                                        (now.node.identity() != entry.after.node.identity() &&
                                         is_as_left(moved, store_, host_, path, now)));
    }
    if (S_ISREG(entry.before.node.mode) && entry.content == Content::in_place)
      return now.node.mode == entry.before.node.mode;
    return is_as_kept(entry, store_, host_, path, now);
  }

  bool is_arrival(const Version& now) const {
    return S_ISREG(now.node.mode) && moved_.contains(now.node.identity());
  }

  void consider(const std::string& path, const Entry& entry, std::size_t number) {
    const Version now = host_.version_at(path);
    UndoPlan::Step step{entry, now.node};
    // A file that is to move away cannot stand for the one that it replaced, however alike they are.
    if (is_back(path, entry, now) && (is_moved_file(entry) || !is_arrival(now))) {
      if (now.node.mode == entry.before.node.mode) return;
      step.entry.moved_to.clear();
    } else if (is_moved_file(entry)) {
      step.waiting_place = waiting_place_for(path, entry.moved_to, number);
      step.source = host_.node(in_tree(step.waiting_place)) ? step.waiting_place : entry.moved_to;
    }
    const auto own = begun_.entries.find(path);
    const bool is_own_work = own != begun_.entries.end() && !own->second.authorship.is_shared;
    const bool is_conflict =
        !is_own_work && (entry.authorship.is_shared || !is_as_left(entry, store_, host_, path, now));
    const bool only_sets_mode =
        S_ISREG(entry.before.node.mode) && entry.content == Content::in_place && step.source.empty();
    if (entry.is_lost()) {
      plan_.refused[path] = {entry.content == Content::too_large ? "it was too large to keep (undo.max_size)"
                                                                 : "it could not be kept"};
    } else if (only_sets_mode && !S_ISREG(now.node.mode)) {
      plan_.refused[path] = {"only its mode was kept, and it is gone"};
    } else if (!step.source.empty() && !S_ISREG(host_.node(in_tree(step.source)).mode)) {
      plan_.refused[path] = {cat("it was moved to ", shell_quote(step.source), ", which is gone")};
    } else if (is_conflict && !request_.overrides_conflicts && request_.largest_kept != 0 &&
               room_for(now.node.size) > request_.largest_kept) {
      plan_.refused[path] = {
          "it has changed since, and is too large to keep, so --force would lose it for good"};
    } else if (is_conflict && !request_.overrides_conflicts) {
      plan_.refused[path] = entry.authorship.is_shared
                                ? Refusal{"something outside the run has changed it too", true}
                                : changed_since;
    } else {
      if (is_conflict && is_arrival(now))
        plan_.remarks.push_back(
            cat(shell_quote(path), " goes back to its old name with the changes made since"));
      plan_.steps.emplace(path, std::move(step));
    }
  }

  // The earlier undo was killed while it had this opened up.
  void restore_unlocked(const std::string& path, const Entry& entry) {
    if (!changes_.entries.contains(path) && entry.before.node && entry.content == Content::in_place &&
        entry.moved_to.empty() && !entry.authorship.is_shared)
      plan_.steps.emplace(path, UndoPlan::Step{entry, host_.node(in_tree(path))});
  }

  bool has_been_used_since(const std::string& repository) {
    return has_been_used(host_, repository, changes_.quiet_until, [this](const std::string& path) {
      return changes_.entries.contains(path) || begun_.entries.contains(path) ||
             base_name(path).starts_with(".sbx-undo-");
    });
  }

  // Git's files only make sense together, and a later commit or branch may need the run's objects.
  void guard_repositories() {
    std::map<std::string, std::optional<Refusal>> repositories;
    for (const auto& [path, step] : plan_.steps) {
      if (!step.entry.repository.empty()) repositories.try_emplace(step.entry.repository);
    }
    for (const auto& [path, refusal] : plan_.refused) {
      const std::string& repository = changes_.entries.at(path).repository;
      if (repository.empty() || (!refusal.force_would_help && request_.overrides_conflicts)) continue;
      repositories[repository] =
          Refusal{cat("git's files stay as they are, for the sake of ",
                      shell_quote(relative_to(path, parent_path(repository))), ": ", refusal.reason),
                  true};
    }
    for (auto& [repository, refusal] : repositories) {
      const auto made = changes_.entries.find(repository);
      const bool is_new = made != changes_.entries.end() && !made->second.before.node;
      const bool is_partial = !is_chosen(repository, request_.paths);
      const bool is_used =
          is_partial || (request_.overrides_conflicts ? !is_new && has_conflicts_or_use(repository)
                                                      : has_been_used_since(repository));
      if (is_new && is_used && !is_partial && !refusal)
        refusal = {"the repository has been used since", true};
      const auto stays = [&, &directory = repository, &whole = refusal](const auto& step) {
        return is_within(step.first, directory) &&
               (whole || (is_used && !step.second.entry.before.node && is_git_object(step.first, directory)));
      };
      if (std::erase_if(plan_.steps, stays) > 0 && !refusal)
        plan_.remarks.push_back(cat("the run's objects stay in ", shell_quote(repository),
                                    ", where they may be needed; git gc drops those that are not"));
      if (!refusal) continue;
      std::erase_if(plan_.refused,
                    [&directory = repository](const auto& one) { return is_within(one.first, directory); });
      plan_.refused[repository] = *refusal;
    }
  }

  bool has_conflicts_or_use(const std::string& repository) {
    return has_been_used_since(repository) || std::ranges::any_of(plan_.steps, [&](const auto& step) {
             return is_within(step.first, repository) &&
                    !is_as_left(step.second.entry, store_, host_, step.first, host_.version_at(step.first));
           });
  }

  // True if it has refused any.
  bool refuse_other_halves_of_moves() {
    bool has_refused = false;
    for (const auto& [path, entry] : changes_.entries) {
      if (!is_moved_file(entry)) continue;
      const auto back = plan_.steps.find(path);
      if (back != plan_.steps.end() && back->second.source == entry.moved_to &&
          !plan_.steps.contains(entry.moved_to) && !plan_.refused.contains(entry.moved_to)) {
        plan_.steps.erase(back);
        plan_.refused[path] = {
            cat("it was moved to ", shell_quote(entry.moved_to), ", where another file is now")};
        has_refused = true;
      }
      for (const auto& [one, other] : {std::pair{path, entry.moved_to}, {entry.moved_to, path}}) {
        const auto refusal = plan_.refused.find(one);
        const auto step = plan_.steps.find(other);
        if (refusal == plan_.refused.end() || step == plan_.steps.end() ||
            (other == path && step->second.source != one))
          continue;
        plan_.steps.erase(step);
        plan_.refused[other] = {cat("it goes with ", shell_quote(one)), refusal->second.force_would_help};
        has_refused = true;
      }
    }
    return has_refused;
  }

  std::set<box::Node::Identity> moved_files() const {
    std::set<box::Node::Identity> moved;
    for (const auto& [path, entry] : changes_.entries) {
      if (is_moved_file(entry)) moved.insert(entry.before.node.identity());
    }
    return moved;
  }

  const Store& store_;
  const Changes& changes_;
  const std::string& run_;
  const UndoRequest& request_;
  const Changes& begun_;
  const std::set<box::Node::Identity> moved_ = moved_files();
  HostTree host_;
  std::set<std::string> chosen_;
  UndoPlan plan_;
};

}  // namespace

UndoPlan plan_undo(const Recording& recording, const std::string& run, const UndoRequest& request,
                   const Changes& begun) {
  return UndoPlanner(recording, run, request, begun).plan();
}

}  // namespace sbx::undo
