#include "policy/config/keys.hpp"

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "policy/config/accessors.hpp"
#include "policy/config/profiles.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {
namespace {

// Where the field is an enumeration, these are in its order.
constexpr std::string_view backend_choices[] = {"auto",     "native", "landlock", "bubblewrap",
                                                "firejail", "docker", "podman",   "none"};
constexpr std::string_view workspace_choices[] = {"write", "read"};
constexpr std::string_view home_choices[] = {"private", "temporary"};
constexpr std::string_view cache_choices[] = {"all", "downloads", "none"};
constexpr std::string_view base_choices[] = {"usual", "minimal"};
constexpr std::string_view mode_choices[] = {"off", "allowlist", "open", "ask", "record"};
constexpr std::string_view unlisted_choices[] = {"risk", "ask-unless-low", "ask", "deny"};

using enum Tightens;
using enum Bound;

constexpr Key key_table[] = {
    {"version", Type::count, field<&Policy::version>, never, none, "The version of the file's format"},
    {"profile", Type::choice, field<&Policy::profile>, never, none, "The settings to start from",
     profile_names},

    {"sandbox.backend", Type::choice, field<&Policy::sandbox, &SandboxPolicy::backend>, never, fixed,
     "What confines the command", backend_choices},
    {"sandbox.require", Type::boolean, field<&Policy::sandbox, &SandboxPolicy::require>, when_stricter,
     at_least, "Refuse to run without a sandbox"},
    {"sandbox.accept_gaps", Type::texts, field<&Policy::sandbox, &SandboxPolicy::accept_gaps>, never, covers,
     "Ids of what the backend may leave unenforced"},
    {"sandbox.image", Type::image, field<&Policy::sandbox, &SandboxPolicy::image>, never, fixed,
     "The image for docker and podman"},
    {"sandbox.pull", Type::boolean, field<&Policy::sandbox, &SandboxPolicy::pull>, never, at_most,
     "Whether to fetch that image if it is missing"},
    {"sandbox.host_commands", Type::boolean, field<&Policy::sandbox, &SandboxPolicy::host_commands>, never,
     at_most, "Whether a command may ask to run outside any sandbox"},
    {"sandbox.user_namespaces", Type::boolean, field<&Policy::sandbox, &SandboxPolicy::user_namespaces>,
     never, at_most, "Whether the command may make user namespaces"},
    {"sandbox.sockets", Type::paths, field<&Policy::sandbox, &SandboxPolicy::sockets>, never, covers,
     "Unix sockets of the host that can be reached"},
    {"sandbox.devices", Type::paths, field<&Policy::sandbox, &SandboxPolicy::devices>, never, covers,
     "Device nodes that can be used"},
    {"sandbox.gpu", Type::boolean, field<&Policy::sandbox, &SandboxPolicy::gpu>, when_stricter, at_most,
     "Whether the machine's GPUs can be used"},

    {"filesystem.workspace", Type::choice, field<&Policy::filesystem, &FilesystemPolicy::workspace>,
     when_stricter, at_least, "Access to the workspace", workspace_choices},
    {"filesystem.home", Type::choice, field<&Policy::filesystem, &FilesystemPolicy::home>, when_stricter,
     at_least, "Whether the private home lasts between runs", home_choices},
    {"filesystem.caches", Type::choice, field<&Policy::filesystem, &FilesystemPolicy::caches>, when_stricter,
     at_least, "Which of the caller's caches are shown copy-on-write", cache_choices},
    {"filesystem.read", Type::paths, field<&Policy::filesystem, &FilesystemPolicy::read>, never, covers,
     "More paths to read"},
    {"filesystem.write", Type::paths, field<&Policy::filesystem, &FilesystemPolicy::write>, never, covers,
     "More paths to read and write"},
    {"filesystem.overlay", Type::paths, field<&Policy::filesystem, &FilesystemPolicy::overlay>, never, covers,
     "More directories to show copy-on-write"},
    {"filesystem.protect", Type::paths, field<&Policy::filesystem, &FilesystemPolicy::protect>, by_adding,
     adds, "Paths that cannot be changed"},
    {"filesystem.deny", Type::paths, field<&Policy::filesystem, &FilesystemPolicy::deny>, by_adding, adds,
     "Paths that cannot be read or changed"},

    {"network.mode", Type::choice, network_mode, when_off, at_most, "How much of the network can be reached",
     mode_choices},
    {"network.allow", Type::hosts, field<&Policy::network, &NetworkPolicy::allow>, never, covers,
     "Hosts that can be reached"},
    {"network.deny", Type::hosts, field<&Policy::network, &NetworkPolicy::deny>, by_adding, adds,
     "Hosts that cannot be reached"},
    {"network.http", Type::requests, field<&Policy::network, &NetworkPolicy::http>, never, adds,
     "The only requests that their hosts get, which are thereby allowed"},
    {"network.push", Type::pushes, field<&Policy::network, &NetworkPolicy::push>, never, adds,
     "The only branches that git may push to their hosts, which are thereby allowed"},
    {"network.publish", Type::ports, field<&Policy::network, &NetworkPolicy::publish>, never, covers,
     "Ports inside to offer on the host's loopback"},
    {"network.login", Type::hosts, field<&Policy::network, &NetworkPolicy::login>, never, covers,
     "Hosts that get the caller's stored login, and are thereby allowed"},
    {"network.hosts", Type::addresses, field<&Policy::network, &NetworkPolicy::hosts>, never, fixed,
     "Host names pinned to addresses"},
    {"network.ca_file", Type::file, field<&Policy::network, &NetworkPolicy::ca_file>, never, fixed,
     "More root certificates for the hosts whose TLS sbx opens"},

    {"secrets.*.from", Type::secret_source, secret_field<&SecretPolicy::from>, never, covers,
     "Where the secret's value is: env:NAME, file:PATH or command:SCRIPT"},
    {"secrets.*.hosts", Type::hosts, secret_field<&SecretPolicy::hosts>, never, covers,
     "Hosts that get the secret, and are thereby allowed"},

    {"ssh.hosts", Type::hosts, field<&Policy::ssh, &SshPolicy::hosts>, never, covers,
     "Hosts that the caller's ssh agent logs in to, and that are thereby allowed"},
    {"git.sign", Type::boolean, field<&Policy::git, &GitPolicy::sign>, when_stricter, at_most,
     "Whether commits and tags are signed with the caller's key"},
    {"env.base", Type::choice, field<&Policy::env, &EnvPolicy::base>, when_stricter, at_least,
     "Which of the caller's variables are passed on unasked", base_choices},
    {"env.allow", Type::variable_patterns, field<&Policy::env, &EnvPolicy::allow>, never, covers,
     "More of the caller's variables to pass on"},
    {"env.deny", Type::variable_patterns, field<&Policy::env, &EnvPolicy::deny>, by_adding, adds,
     "Variables to keep out"},
    {"env.set", Type::variables, field<&Policy::env, &EnvPolicy::set>, never, fixed, "Variables to set"},

    {"commands.allow", Type::command_patterns, field<&Policy::commands, &CommandPolicy::allow>, never, covers,
     "Commands that run without asking"},
    {"commands.ask", Type::command_patterns, field<&Policy::commands, &CommandPolicy::ask>, by_adding, adds,
     "Commands that need approval"},
    {"commands.deny", Type::command_patterns, field<&Policy::commands, &CommandPolicy::deny>, by_adding, adds,
     "Commands that are refused"},
    {"commands.unlisted", Type::choice, field<&Policy::commands, &CommandPolicy::unlisted>, never, at_least,
     "What decides for a command that no pattern matches", unlisted_choices},
    {"commands.max_per_hour", Type::count, field<&Policy::commands, &CommandPolicy::max_per_hour>,
     when_stricter, limit, "Runs an hour in one workspace"},

    {"risk.low", Type::choice, risk_action<Risk::low>, when_stricter, at_least,
     "The action for a command that only reads", decision_names},
    {"risk.medium", Type::choice, risk_action<Risk::medium>, when_stricter, at_least,
     "The action for ordinary changes and unknown programs", decision_names},
    {"risk.high", Type::choice, risk_action<Risk::high>, when_stricter, at_least,
     "The action for a command that loses work or changes the system", decision_names},
    {"risk.critical", Type::choice, risk_action<Risk::critical>, when_stricter, at_least,
     "The action for a command that wrecks the machine or home", decision_names},
    {"risk.rule", Type::rules, field<&Policy::risk, &RiskPolicy::rules>, by_adding, adds,
     "Levels for the commands that match a pattern", risk_names},

    {"approval.flag", Type::boolean, field<&Policy::approval, &ApprovalPolicy::flag>, never, at_most,
     "Whether --approve is honoured"},
    {"approval.prompt", Type::boolean, field<&Policy::approval, &ApprovalPolicy::prompt>, never, at_most,
     "Whether to ask on the terminal"},
    {"approval.wait", Type::duration, field<&Policy::approval, &ApprovalPolicy::wait>, never, at_most,
     "How long to wait for approval without a terminal"},
    {"approval.skip_undoable", Type::boolean, field<&Policy::approval, &ApprovalPolicy::skip_undoable>, never,
     at_most, "Whether what only loses workspace files runs unasked while it can be undone"},

    {"limits.timeout", Type::duration, field<&Policy::limits, &LimitPolicy::timeout>, when_stricter, limit,
     "Time by the clock"},
    {"limits.memory", Type::size, field<&Policy::limits, &LimitPolicy::memory>, when_stricter, limit,
     "Memory in use"},
    {"limits.cpu_time", Type::duration, field<&Policy::limits, &LimitPolicy::cpu_time>, when_stricter, limit,
     "Processor time"},
    {"limits.processes", Type::count, field<&Policy::limits, &LimitPolicy::processes>, when_stricter, limit,
     "Processes at one time"},
    {"limits.file_size", Type::size, field<&Policy::limits, &LimitPolicy::file_size>, when_stricter, limit,
     "The size of a file that is written"},
    {"limits.output", Type::size, field<&Policy::limits, &LimitPolicy::output>, when_stricter, limit,
     "Output that is passed on"},
    {"limits.background_runs", Type::count, field<&Policy::limits, &LimitPolicy::background_runs>,
     when_stricter, limit, "Background runs at one time"},
    {"limits.session_idle", Type::duration, field<&Policy::limits, &LimitPolicy::session_idle>, when_stricter,
     limit, "How long a session lasts without a run"},

    {"audit.dir", Type::file, field<&Policy::audit, &AuditPolicy::dir>, never, fixed,
     "The directory of the audit log; only in the system's file"},
    {"audit.strict", Type::boolean, field<&Policy::audit, &AuditPolicy::strict>, never, at_least,
     "Refuse a run that cannot be recorded"},
    {"audit.durable", Type::boolean, field<&Policy::audit, &AuditPolicy::durable>, never, at_least,
     "Sync each record to disk"},
    {"audit.record", Type::boolean, field<&Policy::audit, &AuditPolicy::record>, never, at_least,
     "Keep the command's output"},
    {"audit.execs", Type::boolean, field<&Policy::audit, &AuditPolicy::execs>, when_stricter, at_least,
     "Record and judge the programs that the command starts"},
    {"audit.redact", Type::texts, field<&Policy::audit, &AuditPolicy::redact>, never, adds,
     "More patterns of text to keep out of the log"},
    {"audit.syslog", Type::boolean, field<&Policy::audit, &AuditPolicy::syslog>, never, at_least,
     "Send records to syslog too"},
    {"audit.changes", Type::boolean, field<&Policy::audit, &AuditPolicy::changes>, when_stricter, at_least,
     "Record what the command changes, and keep what it replaces"},
    {"audit.max_age", Type::duration, field<&Policy::audit, &AuditPolicy::max_age>, never, fixed,
     "The age at which runs are pruned from the log"},
    {"audit.max_size", Type::size, field<&Policy::audit, &AuditPolicy::max_size>, never, fixed,
     "The size at which the oldest runs are pruned from the log"},

    {"undo.max_size", Type::size, field<&Policy::undo, &UndoPolicy::max_size>, never, limit,
     "Room for what runs have replaced"},
    {"undo.max_age", Type::duration, field<&Policy::undo, &UndoPolicy::max_age>, never, limit,
     "How long what a run has replaced is kept"},
};

}  // namespace

std::span<const Key> all_keys() { return key_table; }

const Key* find_key(std::string_view name) {
  const Key* found = std::ranges::find(key_table, name, &Key::name);
  return found == std::end(key_table) ? nullptr : found;
}

const Key& key_named(std::string_view name) {
  const Key* key = find_key(name);
  if (key == nullptr) throw Error(cat("the policy has no key ", name));
  return *key;
}

bool same_value(const Key& key, const Value& a, const Value& b) {
  return a.name == b.name && spelling_of(key, a) == spelling_of(key, b);
}

bool is_as_strict(const Key& key, const Value& value, const Value& other) {
  switch (key.bound) {
    case at_least:
      return value.number >= other.number;
    case at_most:
      return key.name == "network.mode" ? mode_of(value) <= mode_of(other) : value.number <= other.number;
    case limit:
      return other.number == 0 || (value.number != 0 && value.number <= other.number);
    default:
      return same_value(key, value, other);
  }
}

std::string spelling_of(const Key& key, const Value& value) {
  switch (key.type) {
    case Type::boolean:
      return value.number != 0 ? "true" : "false";
    case Type::choice:
      return value.text.empty() ? std::string(key.choices[value.number]) : value.text;
    case Type::count:
      return std::to_string(value.number);
    case Type::duration:
      return format_duration(Duration(value.number));
    case Type::size:
      return format_size(value.number);
    case Type::rules:
      return cat(key.choices[value.number], ": ", value.text);
    default:
      return value.text;
  }
}

namespace {

// A workspace's file may be a link to anything, and a line of base64 parses as a key.
bool looks_like_a_key(std::string_view name) {
  return name.size() <= 24 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-.") == std::string_view::npos;
}

Strings keys_ending_in(std::string_view name) {
  Strings found;
  for (const Key& key : all_keys()) {
    if (key.name.substr(key.name.rfind('.') + 1) == name) found.emplace_back(key.name);
  }
  return found;
}

}  // namespace

Strings names_under(std::string_view section) {
  Strings names;
  for (const Key& key : all_keys()) {
    if (!key.name.starts_with(section)) continue;
    const std::string_view rest = key.name.substr(section.size());
    const std::string_view name = rest.substr(0, rest.find('.'));
    if (!contains(names, name)) names.emplace_back(name);
  }
  return names;
}

Error unknown_key(std::string_view section, std::string_view name, const Strings& known,
                  const Origin& origin) {
  const std::optional<std::string> nearest = nearest_spelling(name, known);
  const std::string problem =
      nearest || looks_like_a_key(name) ? cat("unknown key ", section, printable(name)) : "unknown key";
  if (nearest) return error_at(origin, problem, cat("did you mean ", section, *nearest, '?'));
  if (const Strings elsewhere = keys_ending_in(name); !elsewhere.empty()) {
    const bool at_top = !mentions(elsewhere[0], ".");
    return error_at(
        origin, problem,
        at_top ? "move it above the first [section]" : cat("did you mean ", join(elsewhere, " or "), '?'));
  }
  return error_at(origin, problem, cat("the keys here are ", join(known, ", ")));
}

}  // namespace sbx::config
