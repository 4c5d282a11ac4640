#include "core/net/inside_files.hpp"

#include <sys/utsname.h>
#include <set>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "core/sys/resolve.hpp"

namespace sbx::net {
namespace {

// "search ." keeps the machine's own domain from being tried after each refused name.
constexpr std::string_view resolver_settings =
    "nameserver 127.0.0.1\nsearch .\noptions timeout:15 attempts:1\n";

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

void direct_lookups_to_supervisor(SandboxSpec& spec) {
  spec.gateway.refuses_lookups = true;
  replace_inside(spec, "/etc/resolv.conf", std::string(resolver_settings));
}

void direct_lookups_to_gateway(SandboxSpec& spec) {
  replace_inside(spec, "/etc/resolv.conf", std::string(resolver_settings));
  replace_inside(spec, "/etc/nsswitch.conf", name_service_switch());
  replace_inside(spec, "/etc/hosts", hosts_table());
}

namespace {

constexpr std::size_t largest_bundle = 8 << 20;

constexpr const char* system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

// Each replaces its program's own roots.
constexpr const char* bundle_variables[] = {"SSL_CERT_FILE",  "CURL_CA_BUNDLE",    "REQUESTS_CA_BUNDLE",
                                            "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",
                                            "PIP_CERT",       "NIX_SSL_CERT_FILE"};
// Each adds to them.
constexpr const char* extra_variables[] = {"NODE_EXTRA_CA_CERTS", "DENO_CERT"};

std::string system_bundle() {
  const auto* found = std::ranges::find_if(system_bundles, [](const char* path) { return exists(path); });
  return found == std::end(system_bundles) ? "" : *found;
}

std::string bundle_named(const Environment& variables, std::string_view name, const std::string& otherwise) {
  const auto found = variables.find(name);
  return found != variables.end() && found->second.starts_with('/') ? found->second : otherwise;
}

// A variable must not be a way to read what the command cannot.
std::string read_if_shown(const std::string& path, const SandboxSpec& spec) {
  const std::optional<std::string> real = real_path(path);
  const auto status = real && spec.files.shows(*real) ? status_of(*real) : std::nullopt;
  const bool is_readable = status && (!spec.run_as || (status->st_mode & S_IROTH) != 0);
  return is_readable ? read_file(*real, largest_bundle).value_or("") + '\n' : "";
}

}  // namespace

std::string upstream_roots(const Setting<std::string>& ca_file, const Environment& callers) {
  std::string roots =
      read_file(bundle_named(callers, "SSL_CERT_FILE", system_bundle()), largest_bundle).value_or("");
  if (ca_file.value.empty()) return roots;
  const std::string what = cat("network.ca_file (", ca_file.origin.describe(), ") ", ca_file.value);
  const std::optional<std::string> more = read_file(ca_file.value, largest_bundle);
  if (!more) throw system_error("read " + what, errno, "check the path");
  const std::size_t first = more->find("-----BEGIN CERTIFICATE-----");
  if (first == std::string::npos)
    throw Error(what + " holds no certificate",
                "give it in PEM form, as `openssl x509 -inform der` writes it");
  return cat(more->substr(first), '\n', roots);
}

void trust_inside(SandboxSpec& spec, const std::string& authority) {
  const std::string system = system_bundle();
  if (!system.empty()) replace_inside(spec, system, read_if_shown(system, spec) + authority);
  std::map<std::string, std::string> copies;
  const auto extend = [&](const char* variable, const std::string& otherwise) {
    const std::string source = bundle_named(spec.environment, variable, otherwise);
    const auto [copy, is_new] = copies.try_emplace(source, cat("/.sbx/roots-", copies.size() + 1, ".pem"));
    if (is_new) spec.gateway.files.push_back({copy->second, read_if_shown(source, spec) + authority});
    spec.gateway.variables[variable] = copy->second;
  };
  for (const char* variable : bundle_variables)
    extend(variable, bundle_named(spec.environment, "SSL_CERT_FILE", system));
  for (const char* variable : extra_variables) extend(variable, "");
}

void replace_java_trust_store(SandboxSpec& spec, const std::string& store) {
  const std::string on_path = find_program("java", search_path_of(spec.environment), "/").value_or("");
  const std::string java = real_path(on_path).value_or("/");
  std::set<std::string> stores;
  for (const std::string& home :
       {bundle_named(spec.environment, "JAVA_HOME", "/"), std::string(parent_path(parent_path(java)))}) {
    const std::optional<std::string> file = real_path(join_path(home, "lib/security/cacerts"));
    if (file && spec.files.shows(*file) && stores.insert(*file).second) replace_inside(spec, *file, store);
  }
}

}  // namespace sbx::net
