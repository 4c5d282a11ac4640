#include "core/model/sandbox_spec.hpp"

#include "core/base/path.hpp"

namespace sbx {

std::string_view name_of(Access access) {
  constexpr std::array<std::string_view, 5> names{"private", "read", "write", "protect", "deny"};
  return names[static_cast<std::size_t>(access)];
}

const PathRule* FileView::rule_for(std::string_view path) const {
  const auto found = std::partition_point(
      rules.begin(), rules.end(), [path](const PathRule& rule) { return TreeOrder()(rule.path, path); });
  return found != rules.end() && found->path == path ? &*found : rule_above(path);
}

const PathRule* FileView::rule_above(std::string_view path) const {
  return path.size() > 1 && path.starts_with('/') ? rule_for(parent_path(path)) : nullptr;
}

void FileView::show(PathRule rule) {
  rules.insert(std::ranges::lower_bound(rules, rule.path, TreeOrder(), &PathRule::path), std::move(rule));
}

bool FileView::has_rules_below(std::string_view path) const {
  const auto next = std::partition_point(
      rules.begin(), rules.end(), [path](const PathRule& rule) { return !TreeOrder()(path, rule.path); });
  return next != rules.end() && is_below(next->path, path);
}

bool FileView::shows(std::string_view path) const {
  const PathRule* rule = rule_for(path);
  return rule != nullptr && rule->access != Access::scratch && rule->access != Access::deny;
}

bool FileView::is_writable(std::string_view path) const {
  const PathRule* rule = rule_for(path);
  return rule != nullptr && rule->access == Access::write;
}

bool FileView::may_change(std::string_view path) const {
  const auto is_pinned_link = [path](const PathRule& pin) { return !pin.is_directory && pin.path == path; };
  return is_writable(path) && !is_within_any(path, absent_protected) &&
         std::ranges::none_of(pinned, is_pinned_link);
}

}  // namespace sbx
