#include "policy/sandbox/view_builder.hpp"

#include <sys/stat.h>

namespace sbx {

ViewBuilder::Node& ViewBuilder::node_for(const ResolvedPath& target) {
  Node& node = nodes_[target.path];
  node.is_directory = S_ISDIR(target.mode);
  return node;
}

void ViewBuilder::add_scratch(const std::string& path) { nodes_[path].is_scratch = true; }

void ViewBuilder::add_links(const std::vector<Link>& links) {
  for (const Link& link : links) links_.emplace(link.path, link.target);
}

void ViewBuilder::grant(const ResolvedPath& target, Access access, const Origin& origin) {
  if (!target.found()) return;
  node_for(target).grants.push_back({access, origin});
  add_links(target.links);
}

void ViewBuilder::grant_overlay(const ResolvedPath& target, const Origin& origin) {
  Node& node = node_for(target);
  node.grants = {{Access::read, origin}};
  node.overlay = Overlay::kept;
  node.overlays_origin = origin;
  add_links(target.links);
}

void ViewBuilder::restrict(const ResolvedPath& target, Access access, const Origin& origin,
                           Firmness firmness) {
  for (const Link& link : target.links) guarded_links_.push_back({link.path, access, origin});
  if (target.state != ResolvedPath::State::missing) {
    node_for(target).restrictions.push_back({access, origin, firmness});
  } else {
    absent_.push_back(
        {target.path, firmness == Firmness::absolute ? Access::protect : access, false, origin});
  }
}

void ViewBuilder::offer(const ResolvedPath& target) {
  const bool is_plain = S_ISDIR(target.mode) || S_ISREG(target.mode);
  if (!target.found() || !is_plain || passes_writable_link(target)) return;
  node_for(target).is_offered = true;
  add_links(target.links);
}

void ViewBuilder::offer_stand_in(StandInFile file) { stand_ins_.push_back(std::move(file)); }

void ViewBuilder::offer_overlay(const ResolvedPath& target, Overlay overlay) {
  if (Node& node = node_for(target); node.overlay == Overlay::none) node.overlay = overlay;
}

bool ViewBuilder::covers(std::string_view path) const {
  for (;; path = parent_path(path)) {
    if (const auto found = nodes_.find(path); found != nodes_.end()) {
      if (found->second.is_offered || !found->second.grants.empty()) return true;
      if (found->second.is_scratch) return false;
    }
    if (path.size() <= 1) return false;
  }
}

void ViewBuilder::withdraw_offers_within(std::string_view directory) {
  for (auto& [path, node] : nodes_) node.is_offered = node.is_offered && !is_within(path, directory);
  std::erase_if(links_, [directory](const auto& link) { return is_within(link.first, directory); });
  std::erase_if(stand_ins_, [&](const StandInFile& file) {
    return is_within(file.path, directory) && !grants_any(file.path);
  });
}

std::optional<Access> ViewBuilder::granted_access(std::string_view path) const {
  for (;; path = parent_path(path)) {
    if (const auto found = nodes_.find(path); found != nodes_.end()) {
      std::optional<Access> widest;
      for (const Grant& grant : found->second.grants)
        widest = std::max(widest.value_or(grant.access), grant.access);
      if (widest || found->second.is_scratch) return widest;
    }
    if (path.size() <= 1) return std::nullopt;
  }
}

bool ViewBuilder::grants_write(std::string_view path) const { return granted_access(path) == Access::write; }

bool ViewBuilder::grants_any(std::string_view path) const { return granted_access(path).has_value(); }

bool ViewBuilder::passes_writable_link(const ResolvedPath& target) const {
  return std::ranges::any_of(target.links, [this](const Link& link) { return grants_write(link.path); });
}

// The severest restriction on PATH or above it that MATCHES, which is told whether it is on PATH itself.
template <typename Predicate>
const ViewBuilder::Restriction* ViewBuilder::find_restriction(std::string_view path,
                                                              Predicate matches) const {
  const Restriction* severest = nullptr;
  for (std::string_view at = path;; at = parent_path(at)) {
    if (const auto found = nodes_.find(at); found != nodes_.end()) {
      for (const Restriction& restriction : found->second.restrictions) {
        const bool is_severer = severest == nullptr || restriction.access > severest->access;
        if (is_severer && matches(restriction, at == path)) severest = &restriction;
      }
    }
    if (at.size() <= 1) return severest;
  }
}

bool ViewBuilder::is_denied(std::string_view path, bool by_default) const {
  return find_restriction(path, [by_default](const Restriction& one, bool) {
           return one.access == Access::deny && (by_default || one.firmness != Firmness::liftable);
         }) != nullptr;
}

std::optional<ViewBuilder::Grant> ViewBuilder::surviving_grant(const std::string& path, const Node& node,
                                                               Strings& notices) const {
  std::optional<Grant> widest;
  for (Grant grant : node.grants) {
    const Restriction* against = find_restriction(path, [&grant](const Restriction& one, bool on_same_path) {
      if (one.firmness != Firmness::layered) return one.firmness == Firmness::absolute;
      const bool is_ceiling =
          one.origin.layer == Layer::system_file && grant.origin.layer != Layer::system_file;
      return on_same_path || is_ceiling || grant.origin.layer > one.origin.layer;
    });
    if (against != nullptr && (against->access == Access::deny || grant.access == Access::write)) {
      if (grant.origin.is_request()) {
        const std::string reason =
            against->firmness == Firmness::absolute
                ? "no command may reach sbx's own files or secrets, and a socket takes --socket"
                : cat("a ", name_of(against->access), " rule (", against->origin.describe(), ") covers it");
        notices.push_back(cat(grant.origin.describe(), " does not open ", path, ": ", reason));
      }
      if (against->access == Access::deny) continue;
      grant = {Access::read, against->origin};
    }
    if (!widest || grant.access > widest->access) widest = grant;
  }
  return widest;
}

std::optional<ViewBuilder::Grant> ViewBuilder::settle(const std::string& path, const Node& node,
                                                      const PathRule* above, Strings& notices) const {
  const bool shown_above =
      above != nullptr && above->access != Access::scratch && above->access != Access::deny;
  const bool writable_above = above != nullptr && above->access == Access::write;

  if (std::optional<Grant> grant = surviving_grant(path, node, notices)) {
    if (grant->access == Access::read && writable_above) grant->access = Access::protect;
    const bool changes_nothing = shown_above && writable_above == (grant->access == Access::write);
    return changes_nothing ? std::nullopt : grant;
  }
  if (node.is_scratch) {
    // A backend that has no private one must then not offer the host's.
    const Restriction* denial =
        find_restriction(path, [](const Restriction& one, bool) { return one.access == Access::deny; });
    return Grant{Access::scratch, denial != nullptr ? denial->origin : Origin{}};
  }

  const Restriction* own =
      find_restriction(path, [](const Restriction&, bool on_same_path) { return on_same_path; });
  if (own != nullptr && (own->access == Access::deny ? shown_above : writable_above)) {
    // A backend that cannot enforce it must learn that it was asked for.
    const auto requested = std::ranges::find_if(node.restrictions, [own](const Restriction& one) {
      return one.access == own->access && one.origin.is_request();
    });
    return Grant{own->access, requested != node.restrictions.end() ? requested->origin : own->origin};
  }
  if (node.is_offered && !shown_above && !is_denied(path)) return Grant{Access::read, {}};
  return std::nullopt;
}

// An overlay needs a rule of its own, even where it is shown anyway.
std::optional<PathRule> ViewBuilder::rule_of(const std::string& path, const Node& node,
                                             const std::optional<Grant>& settled, const PathRule* above) {
  if (!settled && (node.overlay == Overlay::none || above == nullptr || above->overlay != Overlay::none))
    return std::nullopt;
  PathRule rule{path, settled ? settled->access : above->access, node.is_directory,
                settled ? settled->origin : above->origin};
  if (node.overlay != Overlay::none && (rule.access == Access::read || rule.access == Access::protect)) {
    rule.overlay = node.overlay;
    if (node.overlays_origin.layer != Layer::built_in) rule.origin = node.overlays_origin;
  }
  return settled || rule.overlay != Overlay::none ? std::optional(rule) : std::nullopt;
}

// Were a directory on the way moved, the rule would miss its file in the next run, and git would find
// other hooks in this one.
void ViewBuilder::pin_ways(FileView& view) const {
  std::map<std::string, PathRule, TreeOrder> pinned;
  const auto pin_from = [&](std::string_view path, bool is_directory, Access access, const Origin& origin) {
    for (; view.is_writable(path) && view.rule_for(path)->path != path; path = parent_path(path)) {
      if (!pinned.emplace(path, PathRule{std::string(path), access, is_directory, origin}).second) return;
      is_directory = true;
    }
  };
  for (const PathRule& rule : view.rules) {
    if (rule.access >= Access::protect) pin_from(parent_path(rule.path), true, rule.access, rule.origin);
  }
  for (const Guarded& link : guarded_links_) pin_from(link.path, false, link.access, link.origin);
  for (auto& [path, rule] : pinned) view.pinned.push_back(std::move(rule));
}

SettingList ViewBuilder::restrictions() const {
  SettingList asked;
  for (const auto& [path, node] : nodes_) {
    for (const Restriction& one : node.restrictions) {
      if (one.origin.layer != Layer::built_in)
        asked.push_back({cat("the ", name_of(one.access), " rule for ", path), one.origin});
    }
  }
  return asked;
}

Strings ViewBuilder::out_of_reach() const {
  Strings paths;
  for (const auto& [path, node] : nodes_) {
    if (std::ranges::find(node.restrictions, Firmness::absolute, &Restriction::firmness) !=
        node.restrictions.end())
      paths.push_back(path);
  }
  return paths;
}

FileView ViewBuilder::build(Strings& notices) const {
  FileView view;
  for (const auto& [path, node] : nodes_) {
    const PathRule* above = view.rule_above(path);
    if (auto rule = rule_of(path, node, settle(path, node, above, notices), above))
      view.rules.push_back(std::move(*rule));
  }
  for (const auto& [path, target] : links_) {
    const PathRule* rule = view.rule_for(path);
    if (!view.shows(path) && (rule == nullptr || rule->path != path)) view.links.push_back({path, target});
  }
  for (const StandInFile& file : stand_ins_) {
    const auto node = nodes_.find(file.path);
    const bool granted_itself = node != nodes_.end() && !node->second.grants.empty();
    const PathRule* rule = view.rule_for(file.path);
    // Where a credential is simply not there, its cleaned copy can be.
    const bool is_masked = rule != nullptr && rule->access == Access::deny;
    if (!granted_itself && !is_masked && !is_denied(file.path, false)) view.stand_ins.push_back(file);
  }
  for (const PathRule& rule : absent_) {
    if (rule.access == Access::protect && view.is_writable(rule.path) &&
        !contains(view.absent_protected, rule.path))
      view.absent_protected.push_back(rule.path);
  }
  for (const GitConfig& config : git_configs_) {
    const PathRule* rule = view.rule_for(config.path);
    const auto is_asked_for = [](const Restriction& one, bool) {
      return one.origin.layer != Layer::built_in;
    };
    if (rule != nullptr && rule->path == config.path && rule->access == Access::protect &&
        find_restriction(config.path, is_asked_for) == nullptr)
      view.git_configs.push_back(config);
  }
  pin_ways(view);
  return view;
}

}  // namespace sbx
