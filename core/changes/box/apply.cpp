#include "core/changes/box/apply.hpp"

#include <fcntl.h>

#include "core/base/error.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {
namespace {

// To overwrite one of these would lose the host's commits.
bool holds_history(const std::string& path) {
  const std::size_t git = path.find("/.git/");
  if (git == std::string::npos) return false;
  const std::string_view name = base_name(path), within = std::string_view(path).substr(git);
  return mentions(within, "/refs/") || mentions(within, "/logs/") || mentions(within, "/reftable/") ||
         name == "HEAD" || name == "packed-refs";
}

class LayerApplier {
 public:
  LayerApplier(Layer& layer, const Guard& guard, const ApplyRequest& request, ApplyReport& report,
               std::string draft)
      : layer_(layer),
        guard_(guard),
        request_(request),
        report_(report),
        host_(layer.target(), true),
        draft_(std::move(draft)) {}

  void apply_all(const std::vector<Change>& changes) {
    std::vector<const Change*> chosen;
    for (const Change& change : changes) {
      if (is_chosen(change) && is_permitted(change)) chosen.push_back(&change);
    }
    // Deepest first, so that each directory is empty by its turn.
    for (auto change = chosen.rbegin(); change != chosen.rend(); ++change) {
      if (!(*change)->box) attempt(**change);
    }
    for (const Change* change : chosen) {
      if (change->box) attempt(*change);
    }
    layer_.save_baseline();
  }

 private:
  std::string whole(const Change& change) const { return join_path(layer_.target(), change.path); }

  bool is_chosen(const Change& change) const {
    const bool makes_directory = change.box.is_directory() && !change.host.is_directory();
    return request_.paths.empty() || std::ranges::any_of(request_.paths, [&](const std::string& named) {
             return is_within(whole(change), named) || (makes_directory && is_below(named, whole(change)));
           });
  }

  bool is_permitted(const Change& change) {
    const bool is_setting = guard_.is_git_config(whole(change)) && S_ISREG(change.box.mode);
    if (!is_setting && guard_.forbids(whole(change))) {
      report_.refused.emplace_back(whole(change), "it is protected");
    } else if (change.is_conflict && holds_history(whole(change))) {
      report_.refused.emplace_back(whole(change), parted_history(change));
    } else if (change.is_conflict && !request_.overrides_conflicts &&
               !(is_setting && layer_.original_of(change.path))) {
      report_.force_would_help = report_.force_would_help || !mentions(whole(change), "/.git/");
      report_.refused.emplace_back(whole(change), "it has changed on the host meanwhile");
    } else {
      return true;
    }
    return false;
  }

  std::string parted_history(const Change& change) {
    const std::string commit(trim(layer_.own().content(change.path, 65).value_or("")));
    const bool is_id =
        commit.size() >= 40 && commit.find_first_not_of("0123456789abcdef") == std::string::npos;
    return cat("the host's history has moved on too",
               is_id ? "; merge or cherry-pick the box's commit " + commit : "");
  }

  void attempt(const Change& change) {
    try {
      guard_.is_git_config(whole(change)) ? carry_settings(change) : bring_over(change);
      layer_.note_applied(change, host_);
      if (!guard_.is_git_config(whole(change))) layer_.release(change);
      report_.applied.push_back(whole(change));
    } catch (const Error& failure) {
      report_.refused.emplace_back(whole(change), failure.message());
    }
  }

  void carry_settings(const Change& change) {
    constexpr std::size_t largest = 16 << 20;
    const std::optional<std::string> original = layer_.original_of(change.path),
                                     before = original ? original : host_.content(change.path, largest),
                                     after = layer_.own().content(change.path, largest);
    if (!before || !after) throw system_error("read it", errno);
    report_.git_configs.emplace_back(whole(change), git::carry_over(whole(change), *before, *after));
    layer_.set_original(change.path, *after);
  }

  void bring_over(const Change& change) {
    const Fd parent = host_.directory(parent_in_tree(change.path), true);
    if (!parent && (errno == ELOOP || errno == ENOTDIR))
      throw Error("on the host, a link or a file is in place of its directory");
    if (!parent) throw system_error("enter its directory", errno);
    const std::string name(base_name(change.path));
    // Left by an apply that was cut short.
    ::unlinkat(parent.get(), draft_.c_str(), 0);
    if (!change.box || change.box.is_directory()) {
      if (!change.box || !change.host.is_directory()) clear(change, parent, name);
      if (!change.box) return;
      if (!change.host.is_directory() && !make_directory_in(parent.get(), name))
        throw system_error("make it", errno);
      return host_.set_mode_at_last(change.path, change.box.permissions());
    }
    try {
      copy_node(layer_.own(), change.path, change.box, parent.get(), draft_);
      change.host.is_directory() ? clear(change, parent, name) : check_unchanged(change);
      if (::renameat(parent.get(), draft_.c_str(), parent.get(), name.c_str()) != 0)
        throw system_error("replace it", errno);
      host_.forget_mode(change.path);
    } catch (const Error&) {
      ::unlinkat(parent.get(), draft_.c_str(), 0);
      throw;
    }
  }

  // A large apply takes long enough for somebody to edit a file. Our own work changes the ctime of hard
  // links.
  void check_unchanged(const Change& change) {
    const Node now = host_.node(change.path);
    if (now.inode != change.host.inode || (!now.is_directory() && now.modified != change.host.modified))
      throw Error("it has changed on the host meanwhile");
  }

  void clear(const Change& change, const Fd& parent, const std::string& name) {
    check_unchanged(change);
    if (!change.host) return;
    if (::unlinkat(parent.get(), name.c_str(), change.host.is_directory() ? AT_REMOVEDIR : 0) == 0)
      return host_.forget_mode(change.path);
    throw errno == ENOTEMPTY ? Error("on the host, it holds files that have not been deleted")
                             : system_error("delete it", errno);
  }

  Layer& layer_;
  const Guard& guard_;
  const ApplyRequest& request_;
  ApplyReport& report_;
  Tree host_;
  std::string draft_;
};

}  // namespace

bool Guard::hides(const std::string& path) const {
  const PathRule* rule = files_.rule_for(path);
  return rule != nullptr && rule->access == Access::deny;
}

bool Guard::forbids(const std::string& path) const {
  return !files_.may_change(path) || is_within_any(path, from_runs_);
}

bool Guard::is_gits_book_keeping(const std::string& path) const {
  const std::string_view name = base_name(path);
  return mentions(path, "/.git/") && !forbids(path) && name != "config" &&
         (!mentions(path, "/hooks/") || name.ends_with(".sample"));
}

bool Guard::is_git_config(const std::string& path) const {
  return std::ranges::find(files_.git_configs, path, &GitConfig::path) != files_.git_configs.end();
}

ApplyReport apply(Box& box, const Guard& guard, const ApplyRequest& request) {
  ApplyReport report;
  for (Layer& layer : box.layers()) {
    LayerApplier(layer, guard, request, report, ".sbx-apply-" + box.info().name).apply_all(layer.changes());
    // What an overlay keeps would hide the host's later changes from the box.
    if (layer.changes().empty()) layer.reset();
  }
  return report;
}

}  // namespace sbx::box
