#include "policy/config/load.hpp"

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "policy/config/command_patterns.hpp"
#include "policy/config/inside_agent.hpp"
#include "policy/config/layers.hpp"
#include "policy/config/sources.hpp"

namespace sbx {
namespace {

using config::FileLayer;
using config::Statements;
using config::Value;

struct Sources {
  std::optional<FileLayer> user, workspace, named, system;
  Statements flags;
};

Sources read_sources(const PolicyRequest& request, const config::Context& context) {
  const auto read = [&](Layer layer) {
    return read_layer(layer, layer_path(layer, request, context), context);
  };
  Sources sources{.flags = read_flags(request, context)};
  sources.system = read(Layer::system_file);
  sources.user = read(Layer::user_file);
  sources.workspace = read(Layer::workspace_file);
  sources.named = read(Layer::named_file);
  return sources;
}

// The last that is named by a layer which may replace it.
Value chosen_profile(const Sources& sources) {
  Value profile{.text = "default"};
  for (const auto* layer : {&sources.user, &sources.workspace, &sources.named}) {
    if (*layer && (*layer)->file.trusted) profile = profile_in((*layer)->statements).value_or(profile);
  }
  return profile_in(sources.flags).value_or(profile);
}

// Trust decides whether the workspace's file may name the profile, and the profile whether trust counts.
Value settle_trust_and_profile(Sources& sources, const Caller& caller) {
  if (!sources.workspace) return chosen_profile(sources);
  PolicyFile& file = sources.workspace->file;
  file.trusted = false;
  const bool system_ignores_trust =
      sources.system && profile_in(sources.system->statements).value_or(Value{}).text == "untrusted";
  file.trusted =
      !system_ignores_trust && chosen_profile(sources).text != "untrusted" && is_trusted(caller, file);
  Value profile = chosen_profile(sources);
  if (profile.text == "untrusted") file.trusted = false;
  sources.workspace->trust_is_ignored = system_ignores_trust || profile.text == "untrusted";
  return profile;
}

void check_patterns_can_be_kept(const Policy& policy) {
  for (const SettingList* patterns : {&policy.commands.deny, &policy.commands.ask}) {
    if (policy.audit.execs.value || patterns->empty()) continue;
    throw Error(cat("audit.execs = false (", policy.audit.execs.origin.describe(),
                    ") would let nested programs past the pattern ", toml_string(patterns->front().value),
                    " (", patterns->front().origin.describe(), ')'),
                "drop one of the two");
  }
}

// Only a gateway keeps them, and an open network has none. A later layer may choose that.
void check_request_rules_can_be_kept(Policy& policy) {
  const NetworkPolicy& network = policy.network;
  if (network.mode.value != NetworkMode::open || (network.http.empty() && network.push.empty())) return;
  const std::string open = cat("an open network (", network.mode.origin.describe(), ')');
  for (const SettingList* rules : {&network.http, &network.push}) {
    if (rules->empty() || rules->back().origin.layer < network.mode.origin.layer) continue;
    throw Error(cat("the rule for requests (", rules->back().origin.describe(), ") cannot be kept on ", open),
                "use --net record, which allows every other public host");
  }
  policy.notices.push_back(
      cat("the policy's rules for requests do not bind on ", open, "; they do with --net record"));
}

void note_ports_that_stay(Policy& policy) {
  for (const auto& [port, origin] :
       policy.network.mode.value == NetworkMode::open ? policy.network.publish : SettingList()) {
    if (contains(port, ':'))
      policy.notices.push_back(cat("on an open network a server keeps its own port, so ", port, " (",
                                   origin.describe(), ") has no effect; it has with --net record"));
  }
}

// Lengths come first, so that no two policies give the same text.
std::string digest_of(const Policy& policy) {
  std::string text;
  for (const config::Key& key : config::all_keys()) {
    text += key.name;
    for (const Value& value : key.access.fetch(policy)) {
      text +=
          cat(' ', value.number, ' ', value.name.size(), ':', value.name, value.text.size(), ':', value.text);
    }
    text += '\n';
  }
  for (const RiskRule& rule : policy.risk.rules) text += rule.only_raises ? '+' : '=';
  return sha256_hex(text);
}

}  // namespace

Policy load_policy(const PolicyRequest& request, const Caller& caller, const Place& place) {
  const config::Context context{caller, place};
  Sources sources = read_sources(request, context);
  const Value profile = settle_trust_and_profile(sources, caller);
  const config::Ceiling ceiling(sources.system ? sources.system->statements : Statements(), context);

  config::LayerStack stack(profile, ceiling, context);
  stack.add_defaults(read_defaults(request, context));
  if (sources.user) stack.add_file(*sources.user);
  // Whoever names the workspace's file gets all of it, and once.
  if (sources.workspace && !(sources.named && sources.named->file.sha256 == sources.workspace->file.sha256)) {
    stack.add_file(*sources.workspace);
  }
  if (sources.named) stack.add_file(*sources.named);
  stack.add_flags(sources.flags);
  Policy policy = std::move(stack).finish();

  for (const auto* layer : {&sources.user, &sources.workspace, &sources.named, &sources.system}) {
    if (*layer) policy.files.push_back((*layer)->file);
  }
  if (policy.audit.dir.value.empty()) policy.audit.dir = {caller.state_dir};
  if (policy.profile.value == "agent" && config::is_inside_agent()) config::leave_to_outer_run(policy);
  check_patterns_can_be_kept(policy);
  check_request_rules_can_be_kept(policy);
  note_ports_that_stay(policy);
  for (std::string& warning : config::idle_pattern_warnings(policy, caller))
    policy.notices.push_back(std::move(warning));
  policy.sha256 = digest_of(policy);
  return policy;
}

AuditPolicy system_audit_policy(const Caller& caller) {
  const Place nowhere{.directory = "/"};
  const auto system = config::read_layer(Layer::system_file, caller.system_policy, {caller, nowhere});
  const auto value_of = [&system](std::string_view key) {
    const config::Statement* statement = system ? find_statement(system->statements, key) : nullptr;
    return statement != nullptr ? statement->values[0] : config::Value();
  };
  const config::Value dir = value_of("audit.dir"), syslog = value_of("audit.syslog");
  return {.dir = {dir.text.empty() ? caller.state_dir : dir.text},
          .syslog = {syslog.number != 0, syslog.origin}};
}

std::string audit_directory(const Caller& caller) { return system_audit_policy(caller).dir.value; }

}  // namespace sbx
