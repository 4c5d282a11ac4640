#include "policy/tools/tools.hpp"

#include <algorithm>

namespace sbx::net {
namespace {

constexpr HostSet known_sets[] = {
    {"@npm", "registry.npmjs.org registry.yarnpkg.com"},
    {"@pypi", "pypi.org files.pythonhosted.org"},
    {"@crates", "crates.io index.crates.io static.crates.io"},
    {"@go", "proxy.golang.org sum.golang.org"},
    {"@github", "github.com api.github.com codeload.github.com uploads.github.com *.githubusercontent.com"},
    {"@gitlab", "gitlab.com"},
    {"@rubygems", "rubygems.org index.rubygems.org"},
    {"@maven", "repo.maven.apache.org repo1.maven.org"},
};

}  // namespace

std::span<const HostSet> host_sets() { return known_sets; }

const HostSet* find_host_set(std::string_view name) {
  const HostSet* found = std::ranges::find(known_sets, name, &HostSet::name);
  return found == std::end(known_sets) ? nullptr : found;
}

}  // namespace sbx::net
