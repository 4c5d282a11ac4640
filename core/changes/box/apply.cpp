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
        draft_(std::move(draft)) {
    host_.observer = request.observer;
  }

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
    host_.announce(FileWrite::Kind::content, change.path);
    report_.git_configs.emplace_back(whole(change), git::carry_over(whole(change), *before, *after));
    layer_.set_original(change.path, *after);
  }

  void bring_over(const Change& change) {
    replace_node(host_, change.path, change.host, change.box, draft_,
                 [&](int directory, const std::string& name) {
                   copy_node(layer_.own(), change.path, change.box, directory, name);
                 });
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
