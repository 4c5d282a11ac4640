#include "policy/sandbox/special_files.hpp"

#include <dirent.h>
#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/model/credentials.hpp"
#include "core/redact/secret_names.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/environment.hpp"
#include "policy/sandbox/glob_walk.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

// A directory stands for the nodes in it.
void add_nodes(Strings& paths, const std::string& path) {
  if (!is_directory(path) || !is_below(path, "/dev")) return paths.push_back(path);
  for (const DirectoryEntry& entry : list_directory(path)) {
    if (entry.type == DT_CHR || entry.type == DT_BLK) paths.push_back(join_path(path, entry.name));
  }
}

Strings nodes_matching(const std::string& pattern) {
  Strings paths;
  const std::vector<GlobMatches> matches = expand_globs({pattern});
  for (const std::string& path : matches[0].paths) add_nodes(paths, path);
  return paths;
}

bool has_part_among(std::string_view path, std::span<const std::string_view> globs) {
  return std::ranges::any_of(split(path, '/'), [globs](std::string_view part) {
    return std::ranges::any_of(globs, [part](std::string_view glob) { return glob_matches(glob, part); });
  });
}

bool is_escaping_socket(const std::string& path, const Caller& caller) {
  const std::string real = real_path(path).value_or(path);
  const auto names_it = [&](std::string_view name) {
    const std::string value = caller.variable(name);
    const std::size_t start = std::min(value.find('/'), value.size());
    return real_path(value.substr(start, value.find(',') - start)) == real;
  };
  // Higher up, a directory's name is the user's own choice.
  const auto end_of = [](std::string_view whole) {
    return is_within(whole, "/run") ? whole : relative_to(whole, parent_path(parent_path(whole)));
  };
  return has_part_among(end_of(path), known::escaping_sockets) ||
         has_part_among(end_of(real), known::escaping_sockets) ||
         std::ranges::any_of(known::escaping_socket_variables, names_it);
}

bool is_escaping_device(const std::string& path) {
  const auto status = status_of(path);
  return status && (S_ISBLK(status->st_mode) ||
                    has_part_among(real_path(path).value_or(path), known::escaping_devices));
}

class Granter {
 public:
  Granter(const Extras& extras, SandboxSpec& spec) : extras_(extras), view_(extras.view), spec_(spec) {}

  SpecialFiles granted;

  void grant(const Setting<std::string>& setting, bool is_socket) {
    const Strings paths = nodes_matching(setting.value);
    if (paths.empty())
      complain(setting.origin, cat(shell_quote(setting.value), " matches nothing"), "check the spelling");
    for (const std::string& path : paths) grant_one(path, setting.origin, is_socket);
  }

  void grant_gpus(const Origin& origin, const Policy& policy) {
    const std::size_t before = granted.devices.size();
    for (const std::string_view pattern : known::gpu_devices) {
      for (const std::string& path : nodes_matching(std::string(pattern))) grant_one(path, origin, false);
    }
    if (granted.devices.size() == before)
      return complain(origin, "this machine shows no GPU",
                      "load its driver, as `nvidia-smi` does, or leave the option out");
    for (const std::string_view directory : known::gpu_libraries) extras_.offer(directory);
    for (const auto& [name, value] : spec_.host_environment) {
      if (tools::has_variable(known::gpu_variables, name) && !is_kept_out(name, policy) &&
          secrecy_of(name) == Secrecy::none)
        spec_.environment.try_emplace(name, value);
    }
  }

 private:
  // A policy file serves many machines; a flag was typed for this one.
  void complain(const Origin& origin, const std::string& problem, const std::string& cure) {
    const Error fault(cat(origin.describe(), ": ", problem), cure);
    if (origin.layer == Layer::flag) throw Error(fault);
    spec_.notices.push_back(fault.message());
  }

  void grant_one(const std::string& path, const Origin& origin, bool is_socket) {
    const ResolvedPath file = view_.resolve(path);
    const std::string shown = shell_quote(path);
    if (!file.found())
      return complain(origin, shown + " does not exist",
                      is_socket ? "start its server first" : "check the spelling");
    if (is_socket && !S_ISSOCK(file.mode))
      return complain(origin, shown + " is not a socket", "name the socket itself");
    if (!is_socket && ((!S_ISCHR(file.mode) && !S_ISBLK(file.mode)) || !is_below(file.path, "/dev")))
      return complain(origin, shown + " is not a device in /dev", "use --read or --write for other files");
    if (extras_.home.is_sbx_own(file.path) || base_name(parent_path(file.path)).starts_with("sbx-"))
      return complain(origin, shown + " is sbx's own", "no command may reach that");
    if (view_.passes_writable_link(file))
      return complain(origin, cat(shown, " leads through a link that a command could have made"),
                      cat("name ", shell_quote(file.path), " itself if you mean it"));
    if (view_.is_denied(file.path, false))
      return complain(origin, cat("a deny rule covers ", shown), "drop one of the two");
    if (parent_path(file.path) == "/dev" && contains(basic_devices, base_name(file.path))) return;
    if (is_within(file.path, "/dev/pts") || base_name(file.path) == "ptmx")
      return complain(origin, "the sandbox has terminals of its own", "leave it out");
    view_.grants_any(file.path) && !view_.is_denied(file.path) ? view_.add_links(file.links)
                                                               : view_.grant(file, Access::read, origin);
    // Clients still spell /run in the old way.
    if (is_within(file.path, "/run")) view_.add_links(view_.resolve("/var/run").links);
    (is_socket ? granted.sockets : granted.devices).push_back(file.path);
    (is_socket ? spec_.socket_request : spec_.device_request) =
        Setting<std::string>{cat("the grant of ", file.path), origin};
  }

  const Extras& extras_;
  ViewBuilder& view_;
  SandboxSpec& spec_;
};

}  // namespace

void SpecialFiles::add_to(FileView& files) const {
  const auto is_shown = [&files](const std::string& path) { return files.shows(path); };
  std::ranges::copy_if(sockets, std::back_inserter(files.sockets), is_shown);
  std::ranges::copy_if(devices, std::back_inserter(files.devices), is_shown);
}

SpecialFiles grant_special_files(const Extras& extras, SandboxSpec& spec, const Policy& policy) {
  Granter granter(extras, spec);
  for (const Setting<std::string>& socket : policy.sandbox.sockets) granter.grant(socket, true);
  for (const Setting<std::string>& device : policy.sandbox.devices) granter.grant(device, false);
  if (policy.sandbox.gpu.value) granter.grant_gpus(policy.sandbox.gpu.origin, policy);
  return std::move(granter.granted);
}

void judge_special_files(Verdict& verdict, const Policy& policy, const Caller& caller) {
  const auto raise = [&](const char* rule, const std::string& path) {
    const Finding& finding = verdict.findings.emplace_back(
        Finding{rule, Risk::high, cat(shell_quote(path), " is as good as leaving the sandbox"), path});
    verdict.risk = std::max(verdict.risk, Risk::high);
    const Setting<Decision>& action = policy.risk.action_for(Risk::high);
    if (action.value <= verdict.decision) return;
    verdict.decision = action.value;
    verdict.ruling = {rule, finding.reason, "risk.high", action.origin};
  };
  for (const Setting<std::string>& setting : policy.sandbox.sockets) {
    for (const std::string& path : nodes_matching(setting.value)) {
      if (is_escaping_socket(path, caller)) raise("sandbox.socket", path);
    }
  }
  for (const Setting<std::string>& setting : policy.sandbox.devices) {
    for (const std::string& path : nodes_matching(setting.value)) {
      if (is_escaping_device(path)) raise("sandbox.device", path);
    }
  }
}

}  // namespace sbx
