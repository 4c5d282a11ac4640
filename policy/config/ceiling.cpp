#include "policy/config/ceiling.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/net/host_rules.hpp"
#include "core/sys/files.hpp"
#include "policy/config/command_patterns.hpp"
#include "policy/config/profiles.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx::config {
namespace {

bool variable_covers(std::string_view outer, std::string_view inner) {
  if (!has_wildcard(inner)) return glob_matches(outer, unescape_glob(inner));
  const std::string_view prefix = outer.substr(0, outer.size() - 1);
  return outer == inner ||
         (outer.ends_with('*') && escape_glob(prefix) == prefix && inner.starts_with(prefix));
}

bool entry_covers(const Key& key, const Value& outer, const Value& inner) {
  if (outer.name != inner.name) return false;
  switch (key.type) {
    case Type::hosts:
      return net::host_covers(host_pattern_of(key, outer), host_pattern_of(key, inner));
    case Type::ports:
      // What is bounded is where the host listens.
      return net::PublishedPort::parse(outer.text)->outside == net::PublishedPort::parse(inner.text)->outside;
    case Type::variable_patterns:
      return variable_covers(outer.text, inner.text);
    case Type::command_patterns:
      return command_pattern_covers(outer.text, inner.text);
    default:
      return outer.text == inner.text;
  }
}

// A link that the caller or a command could have made must not move a bound.
bool is_systems_link(const std::string& link, const Context& context) {
  const std::string& home = context.caller.home;
  if (is_within(home, link)) return true;
  if (is_within(link, resolve_links(home)) || is_within(link, context.place.workspace)) return false;
  const auto status = link_status_of(link);
  return status && status->st_uid == 0;
}

// "auto" leaves the choice open, and so does an empty image or file.
bool is_no_choice(const Key& key, const Value& value) {
  return key.bound == Bound::fixed && (key.type == Type::choice ? value.text == "auto" : value.text.empty());
}

// A default that a backend cannot enforce becomes a gap, and the command would then be beyond this bound.
bool needs_enforcing(const Key& key, const Value& bound) {
  if (key.name == "network.mode") return static_cast<NetworkMode>(bound.number) != NetworkMode::open;
  return key.bound == Bound::at_most ? bound.number == 0 : bound.number != 0;
}

// The judge lets anybody's allow pattern lift a decision, unless that decision is the system's.
bool is_decision(const Key& key) { return key.name.starts_with("risk.") || key.name == "commands.unlisted"; }

void bound_scalar(const Statement& statement, Policy& policy) {
  const Key& key = *statement.key;
  const Value& bound = statement.values[0];
  if (key.type == Type::choice && is_no_choice(key, bound)) return;
  Value value = key.access.fetch(policy)[0];
  const Layer layer = value.origin.layer;
  const bool requested = layer > Layer::profile && layer != Layer::system_file && !is_no_choice(key, value);
  if (!is_as_strict(key, value, bound)) {
    if (requested) throw beyond_ceiling(key, value, statement);
    value = bound;
  }
  const bool is_systems = is_decision(key) ? bound.number != 0 : !requested && needs_enforcing(key, bound);
  if (is_systems) value.origin = bound.origin;
  key.access.store(policy, value);
}

}  // namespace

Ceiling::Ceiling(Statements statements, const Context& context)
    : statements_(std::move(statements)), context_(context) {
  for (const char* key : {"network.allow", "network.http", "network.push"}) {
    if (const Statement* hosts = find(key); hosts != nullptr && find("network.mode") == nullptr)
      statements_.push_back(implied_allowlist(hosts->origin));
  }
  if (const Statement* allow = find("env.allow"); allow != nullptr && find("env.base") == nullptr) {
    const Value minimal{.number = static_cast<std::uint64_t>(EnvBase::minimal), .origin = allow->origin};
    statements_.push_back({&key_named("env.base"), minimal.origin, {minimal}});
  }
  if (const Statement* profile = find("profile")) {
    for (Statement& statement : profile_restrictions(profile->values[0], context)) {
      if (statement.key->is_list() || find(statement.key->name) == nullptr)
        statements_.push_back(std::move(statement));
    }
  }
}

const Statement* Ceiling::objection(const Key& key, const Value& entry) const {
  if (statements_.empty() || key.is_scalar() || key.bound == Bound::adds) return nullptr;
  if (key.type == Type::paths) return path_objection(key, entry.text);
  if (find(key.name) != nullptr) return unless_covered(key, entry);
  if (key.takes_single_hosts()) return credential_objection(key);
  if (key.type == Type::secret_source) return secret_objection(entry);
  // A pin would send an allowed name to any address.
  return key.type == Type::addresses ? find("network.allow") : nullptr;
}

const Statement* Ceiling::unless_covered(const Key& key, const Value& entry) const {
  const auto covers = [&](const Value& bound) { return entry_covers(key, bound, entry); };
  const bool covered = std::ranges::any_of(statements_, [&](const Statement& statement) {
    return statement.key == &key && std::ranges::any_of(statement.values, covers);
  });
  return covered ? nullptr : find(key.name);
}

const Statement* Ceiling::path_objection(const Key& key, const std::string& pattern) const {
  // To use a socket or a device is to write to it.
  const bool writes = key.name == "filesystem.write" || key.name.starts_with("sandbox.");
  const Statement* own_list =
      key.name == "filesystem.read" || key.name == "filesystem.write" ? nullptr : find(key.name);
  const Statement* read = find("filesystem.read");
  const Statement* write = find("filesystem.write");
  const Statement* workspace = find("filesystem.workspace");
  const bool read_only = workspace != nullptr &&
                         static_cast<WorkspaceAccess>(workspace->values[0].number) == WorkspaceAccess::read;
  const auto object = [&](const std::string& path) -> const Statement* {
    if (const Statement* deny = if_restricted("filesystem.deny", path)) return deny;
    if (const Statement* protect = writes ? if_restricted("filesystem.protect", path) : nullptr)
      return protect;
    if (own_list != nullptr) return is_granted(key.name, path) ? nullptr : own_list;
    // No grant of a path has ever opened a socket.
    if (key.name == "sandbox.sockets") return any_bound();
    if (is_granted("filesystem.write", path)) return nullptr;
    if (writes && write != nullptr) return write;
    if (is_within(resolve_links(path), context_.place.workspace))
      return writes && read_only ? workspace : nullptr;
    // To write is also to read.
    return is_granted("filesystem.read", path) ? nullptr : read;
  };
  const Statement* found = nullptr;
  any_match(pattern, [&](const std::string& path) {
    found = object(path);
    return found != nullptr;
  });
  return found;
}

// A secret would carry what the ceiling denies to a host of the caller's choice.
const Statement* Ceiling::secret_objection(const Value& source) const {
  const std::string where = source.text.substr(source.text.find(':') + 1);
  if (source.text.starts_with("command:")) return any_bound();
  return source.text.starts_with("file:") ? if_restricted("filesystem.deny", where) : if_withheld(where);
}

// A login or a key is a secret, which sbx takes from the places that the table of tools names.
const Statement* Ceiling::credential_objection(const Key& key) const {
  for (const char* list : {"secrets.*.from", "secrets.*.hosts"}) {
    if (const Statement* secrets = find(list)) return secrets;
  }
  const bool is_login = key.name == "network.login";
  for (const std::string_view name :
       is_login ? tools::all<&tools::Tool::login_files>() : tools::all<&tools::Tool::key_directories>()) {
    if (const Statement* deny = if_restricted("filesystem.deny", join_path(context_.caller.home, name)))
      return deny;
  }
  return is_login ? nullptr : if_withheld("SSH_AUTH_SOCK");
}

// What runs or listens outside the sandbox leads past every bound on paths, hosts and variables.
const Statement* Ceiling::any_bound() const {
  const auto found = std::ranges::find_if(statements_, [](const Statement& one) {
    return std::ranges::any_of(
        std::array{"filesystem.", "network.", "env.", "secrets.", "sandbox.require", "sandbox.host_commands"},
        [&one](const char* start) { return one.key->name.starts_with(start); });
  });
  return found == statements_.end() ? nullptr : &*found;
}

const Statement* Ceiling::if_withheld(std::string_view variable) const {
  const Statement* deny = find("env.deny");
  const auto matches = [variable](const Value& pattern) { return glob_matches(pattern.text, variable); };
  return deny != nullptr && std::ranges::any_of(deny->values, matches) ? deny : nullptr;
}

const Statement* Ceiling::if_restricted(std::string_view key, const std::string& path) const {
  const std::string real = resolve_links(path);
  for (const Statement& statement : statements_) {
    if (statement.key->name != key) continue;
    for (const Value& rule : statement.values) {
      if (pattern_covers(rule.text, path)) return &statement;
      const std::string real_rule = resolve_pattern(rule.text, [](const std::string&) { return true; });
      if (!real.empty() && pattern_covers(real_rule, real)) return &statement;
    }
  }
  return nullptr;
}

// Both the path as it is written and the place that it leads to must be within the list.
bool Ceiling::is_granted(std::string_view key, const std::string& path) const {
  const Statement* list = find(key);
  const std::string real = resolve_links(path);
  if (list == nullptr || real.empty()) return false;
  bool as_written = false, as_resolved = false;
  for (const Value& bound : list->values) {
    const std::string real_bound = resolve_pattern(
        bound.text, [this](const std::string& link) { return is_systems_link(link, context_); });
    as_written = as_written || pattern_covers(bound.text, path) || pattern_covers(real_bound, path);
    as_resolved = as_resolved || pattern_covers(real_bound, real);
  }
  return as_written && as_resolved;
}

void Ceiling::bound_scalars(Policy& policy) const {
  for (const Statement& statement : statements_) {
    if (statement.key->is_scalar() && statement.key->bound != Bound::none) bound_scalar(statement, policy);
  }
  const auto check = [&](const char* name, const Setting<bool>& setting, const auto& object) {
    const Key& key = key_named(name);
    if (const Statement* bound = setting.value && find(name) == nullptr ? object(key) : nullptr)
      throw beyond_ceiling(key, key.access.fetch(policy)[0], *bound);
  };
  if (statements_.empty()) return;
  check("git.sign", policy.git.sign, [this](const Key& key) { return credential_objection(key); });
  check("sandbox.gpu", policy.sandbox.gpu, [this](const Key&) {
    const Statement* bound = nullptr;
    for (const std::string_view pattern : known::gpu_devices) {
      if (bound == nullptr) bound = path_objection(key_named("sandbox.devices"), std::string(pattern));
    }
    return bound;
  });
}

void Ceiling::add_restrictions(Policy& policy) const {
  for (const Statement& statement : statements_) {
    if (statement.key->bound != Bound::adds && !statement.key->is_table()) continue;
    for (const Value& value : statement.values) statement.key->access.store(policy, value);
  }
  hold_decisions(policy);
  for (const Statement& statement : statements_) {
    if (statement.key->name != "network.allow") continue;
    if (!policy.network.reachable) policy.network.reachable.emplace();
    for (const Value& host : statement.values) policy.network.reachable->push_back(host.text);
  }
  if (find("filesystem.read") == nullptr) return;
  Strings& readable = policy.filesystem.readable.emplace();
  for (const char* key : {"filesystem.read", "filesystem.write", "filesystem.overlay"}) {
    const Statement* list = find(key);
    for (const Value& bound : list != nullptr ? list->values : Values())
      readable.push_back(resolve_pattern(
          bound.text, [this](const std::string& link) { return is_systems_link(link, context_); }));
  }
}

void Ceiling::hold_decisions(Policy& policy) const {
  const auto is_about_risk = [](const Statement& one) { return one.key->name.starts_with("risk."); };
  const bool sets_risk = std::ranges::any_of(statements_, is_about_risk);
  const Statement* unlisted = find("commands.unlisted");
  const bool goes_by_level =
      sets_risk ||
      (unlisted != nullptr && static_cast<Unlisted>(unlisted->values[0].number) == Unlisted::ask_unless_low);
  // An action for a level binds nobody who may lower the level.
  for (RiskRule& rule : policy.risk.rules) rule.only_raises = rule.only_raises || goes_by_level;
  // Only the system's patterns lift the system's decisions, and these have passed its list.
  const Statement* allow = find("commands.allow");
  if (allow == nullptr || (!sets_risk && unlisted == nullptr)) return;
  for (auto& pattern : policy.commands.allow) pattern.origin = allow->origin;
}

Error beyond_ceiling(const Key& key, const Value& request, const Statement& bound) {
  const std::string name = replace_all(key.name, "*", request.name);
  const std::string asked = key.is_table() ? request.name : spelling_of(key, request);
  const std::string allowed =
      bound.key->is_scalar() ? cat(" = ", spelling_of(*bound.key, bound.values[0])) : "";
  return error_at(request.origin,
                  cat(name, ' ', printable(asked), " is beyond the system's ceiling (", bound.key->name,
                      allowed, " at ", bound.origin.describe(), ')'),
                  "ask for less, or have an administrator change that file");
}

}  // namespace sbx::config
