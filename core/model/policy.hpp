#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/units.hpp"
#include "core/model/origin.hpp"
#include "core/model/risk.hpp"

namespace sbx {

using SettingList = std::vector<Setting<std::string>>;
using SettingTable = std::map<std::string, Setting<std::string>>;

inline Strings values_of(const SettingList& settings) {
  Strings values;
  for (const Setting<std::string>& setting : settings) values.push_back(setting.value);
  return values;
}

enum class WorkspaceAccess { write, read };
enum class HomeKind { kept, temporary };  // "private" and "temporary"
enum class Caches { all, downloads, none };
enum class EnvBase { usual, minimal };
enum class NetworkMode { off, allowlist, open };
// What an allowlist does with a public host that it does not name.
enum class UnlistedHosts { block, ask, record };
enum class Unlisted { risk, ask_unless_low, ask, deny };  // loosest first

constexpr std::string_view name_of(NetworkMode mode) {
  return std::array<std::string_view, 3>{"off", "allowlist", "open"}[static_cast<std::size_t>(mode)];
}

struct SandboxPolicy {
  Setting<std::string> backend{"auto"};
  Setting<bool> require;
  SettingList accept_gaps;
  Setting<std::string> image;
  Setting<bool> pull;
  Setting<bool> host_commands;
  Setting<bool> user_namespaces;
  SettingList sockets, devices;  // patterns, as in FilesystemPolicy
  Setting<bool> gpu;
};

// Each entry is an absolute, normal glob pattern: ~, $WORKSPACE and relative paths are expanded, with
// what they stand for escaped. A "**" component matches any depth. Links are not yet resolved.
struct FilesystemPolicy {
  Setting<WorkspaceAccess> workspace;
  Setting<HomeKind> home;
  Setting<Caches> caches{Caches::downloads};
  SettingList read, write, overlay, protect, deny;
  // Where the ceiling bounds reading: the patterns that it allows, with links resolved.
  std::optional<Strings> readable;
  // Names that the deny patterns of a profile pass over, such as .env.example.
  Strings spared_by_profile;
};

struct NetworkPolicy {
  Setting<NetworkMode> mode;
  UnlistedHosts unlisted = UnlistedHosts::block;
  SettingList allow, deny, publish, login, http, push;
  SettingTable hosts;
  Setting<std::string> ca_file;
  // Where the ceiling bounds hosts: its patterns. They also bind the host behind an ssh alias.
  std::optional<Strings> reachable;

  // As network.mode says it.
  std::string_view mode_name() const {
    return unlisted == UnlistedHosts::block ? name_of(mode.value)
           : unlisted == UnlistedHosts::ask ? "ask"
                                            : "record";
  }
  bool needs_gateway() const {
    return mode.value == NetworkMode::allowlist || (mode.value == NetworkMode::off && !publish.empty());
  }
};

struct SecretPolicy {
  Setting<std::string> from;  // "env:NAME", "file:" and an absolute path, or "command:" and a script
  SettingList hosts;
};

struct SshPolicy {
  SettingList hosts;  // HOST or HOST:PORT, as ssh would be given them
};

struct GitPolicy {
  Setting<bool> sign;
};

struct EnvPolicy {
  Setting<EnvBase> base;
  SettingList allow, deny;
  SettingTable set;
};

inline std::map<std::string, std::string, std::less<>> values_of(const SettingTable& settings) {
  std::map<std::string, std::string, std::less<>> values;
  for (const auto& [name, setting] : settings) values[name] = setting.value;
  return values;
}

struct CommandPolicy {
  SettingList allow, ask, deny;
  Setting<Unlisted> unlisted;
  Setting<std::uint64_t> max_per_hour;
};

struct RiskRule {
  std::string match;
  Risk level = Risk::medium;
  std::string reason;
  // Set for a rule from a layer that can only tighten: it never lowers a level.
  bool only_raises = false;
  Origin origin;
};

struct RiskPolicy {
  std::array<Setting<Decision>, 4> actions{
      {{Decision::allow}, {Decision::allow}, {Decision::ask}, {Decision::deny}}};
  std::vector<RiskRule> rules;

  const Setting<Decision>& action_for(Risk risk) const { return actions[static_cast<std::size_t>(risk)]; }
};

struct ApprovalPolicy {
  Setting<bool> flag{true};
  Setting<bool> prompt{true};
  Setting<Duration> wait;
  Setting<bool> skip_undoable;
};

// Zero is no limit.
struct LimitPolicy {
  Setting<Duration> timeout, cpu_time;
  Setting<Duration> session_idle{std::chrono::minutes(30)};
  Setting<Bytes> memory, file_size, output;
  Setting<std::uint64_t> processes, background_runs;

  bool bound_whole_tree() const {
    return memory.value != 0 || processes.value != 0 || cpu_time.value.count() != 0;
  }
  // The most processes and threads together. The limit on processes leaves threads out, since runtimes start
  // dozens, but a cgroup cannot tell the two apart.
  std::uint64_t task_ceiling() const {
    constexpr std::uint64_t room_for_threads = 4096;
    // The sum may wrap around.
    return std::max(processes.value, processes.value + room_for_threads);
  }
};

struct AuditPolicy {
  Setting<std::string> dir;  // the system's audit.dir, else the caller's state directory
  Setting<bool> strict{true}, execs{true};
  Setting<bool> durable, record, syslog, changes;
  SettingList redact;
  // Zero is no limit.
  Setting<Duration> max_age;
  Setting<Bytes> max_size;
};

// Of all kept content together. Zero is no limit.
struct UndoPolicy {
  Setting<Bytes> max_size{Bytes{2} << 30};
  Setting<Duration> max_age{std::chrono::days(7)};
};

struct PolicyFile {
  Layer layer = Layer::user_file;
  std::string path;  // absolute, links not resolved
  std::string sha256;
  bool trusted = true;
};

// All layers, resolved.
struct Policy {
  Setting<std::uint64_t> version{1};
  Setting<std::string> profile{"default"};
  SandboxPolicy sandbox;
  FilesystemPolicy filesystem;
  NetworkPolicy network;
  std::map<std::string, SecretPolicy> secrets;
  SshPolicy ssh;
  GitPolicy git;
  EnvPolicy env;
  CommandPolicy commands;
  RiskPolicy risk;
  ApprovalPolicy approval;
  LimitPolicy limits;
  AuditPolicy audit;
  UndoPolicy undo;

  std::vector<PolicyFile> files;
  Strings notices;     // what a layer asked for and did not get, a line for each layer
  std::string sha256;  // of the resolved values, flags included

  bool needs_agent() const { return !ssh.hosts.empty() || git.sign.value; }
  bool lends_credentials() const { return needs_agent() || !secrets.empty() || !network.login.empty(); }
};

}  // namespace sbx
