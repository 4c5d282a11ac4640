#pragma once

#include "core/model/policy.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

namespace sbx {

// The one way in which something is shown because a tool may need it: read-only, never home or a credential,
// within the ceiling's bound on reading, and giving way to every rule.
class Extras {
 public:
  Extras(ViewBuilder& its_view, const HomePaths& its_home, const FilesystemPolicy& policy)
      : view(its_view), home(its_home), readable_(policy.readable) {}

  bool is_within_ceiling(std::string_view path) const;
  // False if TARGET may not be shown.
  bool offer(const ResolvedPath& target) const;
  bool offer(std::string_view path) const { return offer(view.resolve(path)); }
  // Only a file that holds certificates, and no key.
  void offer_certificates(std::string_view path) const;

  ViewBuilder& view;
  const HomePaths& home;

 private:
  const std::optional<Strings>& readable_;
};

// Whether to show it would show home, credentials or a directory that the sandbox has of its own.
bool is_off_limits(const std::string& path, const HomePaths& home);

}  // namespace sbx
