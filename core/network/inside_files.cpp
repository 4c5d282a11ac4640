#include "core/network/inside_files.hpp"

#include <sys/utsname.h>

#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"

namespace sbx::net {
namespace {

std::string name_service_switch() {
  const std::string hosts_own = read_file("/etc/nsswitch.conf").value_or("");
  std::string text;
  for (const std::string_view line : split(hosts_own, '\n')) {
    if (!trim(line).starts_with("hosts:")) text.append(line).append(1, '\n');
  }
  return text + "hosts: files dns\n";
}

// The host's own entries would lead past the gateway, to addresses that no rule names.
std::string hosts_table() {
  utsname machine{};
  ::uname(&machine);
  return cat("127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.0.1 ", machine.nodename, '\n');
}

}  // namespace

void replace_inside(SandboxSpec& spec, const std::string& path, std::string content) {
  const ResolvedPath file = resolve(path);
  const PathRule* rule = spec.files.rule_for(file.path);
  if (!file.found() || !S_ISREG(file.mode) || (rule != nullptr && rule->access == Access::deny)) return;
  for (const Link& link : file.links) {
    if (spec.files.rule_for(link.path) == nullptr) spec.gateway.links.push_back(link);
  }
  spec.gateway.files.push_back({file.path, std::move(content)});
}

void direct_lookups_to_gateway(SandboxSpec& spec) {
  // "search ." keeps the machine's own domain from being tried after each refused name.
  replace_inside(spec, "/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\noptions timeout:15 attempts:1\n");
  replace_inside(spec, "/etc/nsswitch.conf", name_service_switch());
  replace_inside(spec, "/etc/hosts", hosts_table());
}

}  // namespace sbx::net
