#include "cli/commands/run/dry_run.hpp"

#include <nlohmann/json.hpp>

#include "backends/common/launch.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"

namespace sbx {
namespace {

Strings variable_names(const DryRun& plan) {
  const Environment all = launch_for(plan.spec, *plan.backend).environment;
  Strings names;
  for (const auto& [name, value] : all) names.push_back(name);
  return names;
}

Strings withheld_names(const DryRun& plan) {
  const Strings given = variable_names(plan);
  Strings names;
  for (const auto& [name, value] : plan.spec.host_environment) {
    if (!contains(given, name)) names.push_back(name);
  }
  return names;
}

Strings policy_files(const Policy& policy) {
  Strings paths;
  for (const PolicyFile& file : policy.files) paths.push_back(file.path);
  return paths;
}

std::vector<std::pair<std::string_view, Strings>> network_rules(const SandboxSpec& spec) {
  const bool has_allowlist = spec.network.mode.value == NetworkMode::allowlist;
  Strings secrets;
  for (const auto& [name, secret] : spec.secrets) {
    for (const std::string& host : has_allowlist ? values_of(secret.hosts) : Strings())
      secrets.push_back(cat(name, '@', host));
  }
  return {{"allow", has_allowlist ? values_of(spec.network.allow) : Strings()},
          {"deny", has_allowlist ? values_of(spec.network.deny) : Strings()},
          {"http", has_allowlist ? values_of(spec.network.http) : Strings()},
          {"push", has_allowlist ? values_of(spec.network.push) : Strings()},
          {"publish", values_of(spec.network.publish)},
          {"secrets", secrets},
          {"login", has_allowlist ? values_of(spec.network.login) : Strings()},
          {"ssh", spec.network.mode.value != NetworkMode::off ? values_of(spec.ssh_hosts) : Strings()}};
}

std::string network_of(const DryRun& plan) {
  const std::string seen_inside = launch_for(plan.spec, *plan.backend).environment.at("SBX_NETWORK");
  return seen_inside == "allowlist" ? std::string(plan.spec.network.mode_name()) : seen_inside;
}

std::string plan_row(std::string_view label, std::string_view value) {
  constexpr std::size_t width = 13;
  return cat(padded(label, width), printable(value), '\n');
}

}  // namespace

std::string plan_as_text(const DryRun& plan, const Strings& argv) {
  const SandboxSpec& spec = plan.spec;
  const Verdict& verdict = plan.verdict;
  std::string text = plan_row("command", shell_join(argv));
  text += plan_row("risk", name_of(verdict.risk));
  text += plan_row("decision", verdict.decision == Decision::allow
                                   ? "allow"
                                   : cat(name_of(verdict.decision), ": ", verdict.ruling.reason));
  Strings layers = policy_files(plan.policy);
  layers.insert(layers.begin(), cat("profile ", plan.policy.profile.value));
  text += plan_row("policy", join(layers, ", "));
  text += plan_row("backend", plan.backend->name);
  for (const std::string& reason : plan.passed_over) text += plan_row("  not", reason);
  for (const Gap& gap : plan.gaps) text += plan_row("  gap", cat(gap.id, ": ", gap.summary));
  text += plan_row("workspace", spec.place.workspace.empty() ? "none" : spec.place.workspace);
  text += plan_row("directory", spec.start_directory());
  text += plan_row("home",
                   cat(spec.home.path,
                       spec.home.store.empty() ? " (temporary)" : cat(" (kept in ", spec.home.store, ')')));
  if (spec.run_as) text += plan_row("user", cat(spec.run_as->uid, ", who owns the workspace"));
  text += plan_row("network", network_of(plan));
  for (const auto& [label, values] : network_rules(spec)) {
    if (!values.empty()) text += plan_row(cat("  ", label), join(values, label == "http" ? "; " : " "));
  }
  if (plan.policy.git.sign.value) text += plan_row("signs", "commits and tags");
  if (!spec.files.sockets.empty()) text += plan_row("sockets", join(spec.files.sockets, " "));
  if (!spec.files.devices.empty()) text += plan_row("devices", join(spec.files.devices, " "));
  if (spec.limits.timeout.value.count() > 0)
    text += plan_row("timeout", format_duration(spec.limits.timeout.value));
  text += plan_row("environment", join(variable_names(plan), " "));
  text += plan_row("withheld", join(withheld_names(plan), " ")) + "paths\n";
  for (const PathRule& rule : spec.files.rules) {
    const bool is_default = rule.origin.layer == Layer::built_in;
    text += plan_row(cat("  ", rule.overlay == Overlay::kept ? "overlay" : name_of(rule.access)),
                     is_default ? rule.path : cat(rule.path, " (", rule.origin.describe(), ')'));
  }
  for (const StandInFile& file : spec.files.stand_ins) text += plan_row("  copy", file.path);
  return text;
}

std::string plan_as_json(const DryRun& plan, const Strings& argv) {
  const SandboxSpec& spec = plan.spec;
  Json object;
  set_texts(object, "argv", argv);
  object["risk"] = name_of(plan.verdict.risk);
  object["decision"] = name_of(plan.verdict.decision);
  object["profile"] = plan.policy.profile.value;
  set_texts(object, "policy_files", policy_files(plan.policy));
  object["policy_sha256"] = plan.policy.sha256;
  object["backend"] = plan.backend->name;
  Json& gaps = object["gaps"] = Json::array();
  for (const Gap& gap : plan.gaps) gaps.push_back(gap.id);
  object["workspace"] = nullptr;
  if (!spec.place.workspace.empty()) set_text(object, "workspace", spec.place.workspace);
  set_text(object, "cwd", spec.start_directory());
  object["home"] = spec.home.store.empty() ? "temporary" : "private";
  object["network"] = network_of(plan);
  for (const auto& [label, values] : network_rules(spec)) set_texts(object, cat("network_", label), values);
  object["sign"] = plan.policy.git.sign.value;
  set_texts(object, "sockets", spec.files.sockets);
  set_texts(object, "devices", spec.files.devices);
  object["timeout_ms"] =
      spec.limits.timeout.value.count() > 0 ? Json(spec.limits.timeout.value.count()) : Json();
  set_texts(object, "environment", variable_names(plan));
  set_texts(object, "withheld", withheld_names(plan));
  Json& paths = object["paths"] = Json::array();
  for (const PathRule& rule : spec.files.rules) {
    Json& entry = paths.emplace_back();
    set_text(entry, "path", rule.path);
    entry["access"] = name_of(rule.access);
    entry["overlay"] = rule.overlay != Overlay::none;
    set_text(entry, "origin", rule.origin.describe());
  }
  return to_json_line(object) + '\n';
}

}  // namespace sbx
