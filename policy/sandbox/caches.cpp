#include "policy/sandbox/caches.hpp"

#include <unistd.h>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/environment.hpp"
#include "policy/sandbox/settings.hpp"
#include "policy/settings/clean_settings.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

using tools::Tool;

Strings names_around(const Place& place) {
  Strings names;
  if (place.workspace.empty()) return names;
  std::string directory = is_within(place.directory, place.workspace) ? place.directory : place.workspace;
  for (;; directory = parent_path(directory)) {
    for (DirectoryEntry& entry : list_directory(directory)) names.push_back(std::move(entry.name));
    if (directory == place.workspace) return names;
  }
}

bool has_marker(const Strings& names, std::string_view markers) {
  return std::ranges::any_of(split(markers, ' '), [&names](std::string_view marker) {
    const std::size_t star = marker.find('*');
    if (star == std::string_view::npos) return contains(names, marker);
    return std::ranges::any_of(names, [&](const std::string& name) {
      return name.starts_with(marker.substr(0, star)) && name.ends_with(marker.substr(star + 1));
    });
  });
}

class CacheView {
 public:
  CacheView(const Extras& extras, SandboxSpec& spec) : extras_(extras), view_(extras.view), spec_(spec) {}

  // A tool cannot download into a directory that is hidden or read-only, so it is sent to its usual one
  // instead.
  void forget_unwritable_locations(const Policy& policy) {
    std::erase_if(spec_.environment, [&](const auto& variable) {
      const auto& [name, value] = variable;
      return value.starts_with('/') && is_location(name) && !is_within(value, spec_.environment.at("HOME")) &&
             !view_.grants_any(view_.resolve(value).path) && !is_asked_for(name, policy);
    });
  }

  void overlay(std::string_view name) {
    std::optional<ResolvedPath> cache = find(name);
    if (!cache) return;
    // A link such as ~/.cache must stay a directory of the private home.
    cache->links.clear();
    if (!extras_.offer(*cache)) return;
    view_.offer_overlay(*cache, Overlay::kept);
    overlaid_[name] = cache->path;
    if (const std::string inside = place_inside(name, spec_, view_); inside != cache->path)
      view_.add_links({{inside, cache->path}});
  }

  // Go's cache of downloads has the layout of a proxy.
  void lend_go_modules(const Environment& callers) {
    const std::optional<ResolvedPath> cache = find("go/pkg/mod/cache/download");
    if (!cache || cache->path.find_first_of(",| %#?") != std::string::npos || !extras_.offer(*cache)) return;
    std::string settings = read_file(extras_.home.locate(".config/go/env").value_or("")).value_or("");
    if (const auto own = callers.find("GOPROXY"); own != callers.end())
      settings += "\nGOPROXY=" + own->second;
    const Redactor redactor(callers, {});
    settings = SettingsCleaner(redactor).clean("env", settings).value_or("");
    std::string further = "https://proxy.golang.org,direct";
    for (const std::string_view line : split(settings, '\n')) {
      if (line.starts_with("GOPROXY=")) further = line.substr(line.find('=') + 1);
    }
    spec_.environment.try_emplace("GOPROXY", cat("file://", cache->path, ',', further));
    spec_.environment.try_emplace("GOMODCACHE", join_path(spec_.environment.at("HOME"), ".cache/go-modules"));
  }

  // Finding that it cannot link from home into the project, pnpm would make a store there.
  std::map<std::string_view, std::string> pnpm_settings() const {
    constexpr std::string_view name = ".local/share/pnpm/store";
    std::string store = overlaid_.contains(name) ? overlaid_.at(name) : place_inside(name, spec_, view_);
    if (view_.grants_write(store)) return {};
    if (!overlaid_.contains(name) && view_.covers(store))
      store = join_path(spec_.home.path, ".cache/pnpm-store");
    return {{".config/pnpm/rc", cat("store-dir=", store, '\n')},
            {".config/pnpm/config.yaml", cat("storeDir: ", toml_string(store), '\n')}};
  }

  bool is_overlaid(std::string_view name) const { return overlaid_.contains(name); }

 private:
  // The files of another owner could not be copied up.
  std::optional<ResolvedPath> find(std::string_view name) const {
    const std::optional<std::string> path = spec_.run_as ? std::nullopt : extras_.home.locate(name);
    const auto status = path ? status_of(*path) : std::nullopt;
    if (!status || !S_ISDIR(status->st_mode) || status->st_uid != ::geteuid()) return std::nullopt;
    ResolvedPath cache = view_.resolve(*path);
    if (view_.grants_any(cache.path) || view_.is_denied(cache.path) || view_.passes_writable_link(cache))
      return std::nullopt;
    return cache;
  }

  const Extras& extras_;
  ViewBuilder& view_;
  SandboxSpec& spec_;
  std::map<std::string_view, std::string> overlaid_;
};

}  // namespace

std::map<std::string_view, std::string> add_caches(const Extras& extras, SandboxSpec& spec,
                                                   const Policy& policy, bool may_overlay) {
  const Caches wanted = policy.filesystem.caches.value;
  CacheView caches(extras, spec);
  // Offline and without overlays, a cache that can be read is better than an empty one.
  if ((may_overlay && wanted != Caches::none) || policy.network.mode.value != NetworkMode::off)
    caches.forget_unwritable_locations(policy);

  const Strings names = names_around(spec.place);
  const ExecCall command{.path = spec.argv.front(), .argv = spec.argv};
  bool uses_pnpm = false;
  for (const Tool& tool : tools::known_tools()) {
    if (tool.download_caches.empty() && tool.build_caches.empty()) continue;
    if (!has_marker(names, tool.markers) && !has_marker(names, tool.cache_markers) &&
        !is_any_of(command, tool.commands))
      continue;
    uses_pnpm = uses_pnpm || tool.name == "pnpm";
    if (wanted == Caches::none) continue;
    if (!may_overlay) {
      if (tool.name == "go") caches.lend_go_modules(spec.host_environment);
      continue;
    }
    for (const std::string_view name : split(tool.download_caches, ' ')) caches.overlay(name);
    for (const std::string_view name : split(wanted == Caches::all ? tool.build_caches : "", ' '))
      caches.overlay(name);
  }
  // It would warn that it cannot link.
  if (caches.is_overlaid(".cache/uv")) spec.environment.try_emplace("UV_LINK_MODE", "copy");
  return uses_pnpm ? caches.pnpm_settings() : std::map<std::string_view, std::string>();
}

}  // namespace sbx
