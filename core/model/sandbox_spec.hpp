#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/guarded_paths.hpp"
#include "core/model/leftovers.hpp"
#include "core/model/notice.hpp"
#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/privileges.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {

enum class Access {
  scratch,  // a private directory stands in for the host's
  read,
  write,
  protect,  // read-only, inside something writable
  deny,     // hidden, inside something visible
};

std::string_view name_of(Access access);

// What every sandbox has in /dev.
inline constexpr std::string_view basic_devices[] = {"null", "zero", "full", "random", "urandom", "tty"};

// What becomes of writes to a directory that is shown copy-on-write. None reaches the host.
enum class Overlay {
  none,
  kept,       // for as long as the private home
  discarded,  // and named, when the run ends
};

struct PathRule {
  std::string path;  // exists on the host (scratch aside), and holds no symbolic link
  Access access = Access::read;
  bool is_directory = true;
  Origin origin;
  Overlay overlay = Overlay::none;  // only for read and protect

  auto fields() { return std::tie(path, access, is_directory, origin, overlay); }
};

// Shown in place of the host's file: settings without their credentials.
struct StandInFile {
  std::string path;
  std::string content;
  std::string variable;      // names the file to its program, for a backend that cannot put it in place
  bool is_writable = false;  // where it lies in the private home
  bool hides_secrets = false;

  auto fields() { return std::tie(path, content, variable, is_writable, hides_secrets); }
};

// A protected config of git's. A backend may give the command a copy to change, which is read back.
struct GitConfig {
  std::string path;
  std::string text;
  std::string shown;  // without its secrets

  auto fields() { return std::tie(path, shown); }
};

// A writable directory whose changes are kept from the host. It has either an overlay or a copy, which are
// directories of the host.
struct HeldDirectory {
  std::string path;
  std::string upper, work;
  std::string copy;

  auto fields() { return std::tie(path, upper, work, copy); }
};

struct FileView {
  // In TreeOrder, one for a path. Each changes what the nearest rule above it gives.
  std::vector<PathRule> rules;
  std::vector<Link> links;
  std::vector<StandInFile> stand_ins;
  // Directories and links that lead to protected or denied paths, and so must not be moved or replaced.
  std::vector<PathRule> pinned;
  // Protected paths that do not exist. They get no stub, so they are looked for when the run ends.
  Strings absent_protected;
  std::vector<GitConfig> git_configs;

  Strings sockets, devices;  // of the host, each within a rule

  auto fields() {
    return std::tie(rules, links, stand_ins, pinned, absent_protected, git_configs, sockets, devices);
  }

  // The rule that decides PATH, or null where it is simply not there.
  const PathRule* rule_for(std::string_view path) const;
  // For a path that sbx has made since the view was built.
  void show(PathRule rule);
  const PathRule* rule_above(std::string_view path) const;
  bool has_rules_below(std::string_view path) const;
  // Whether the host's own PATH can be read.
  bool shows(std::string_view path) const;
  // Whether the kernel lets the command write the host's own PATH.
  bool is_writable(std::string_view path) const;
  // Whether policy does: what does not exist, and a link, can be protected where the kernel cannot do that.
  bool may_change(std::string_view path) const;
};

struct PrivateHome {
  std::string path;       // where it appears
  std::string store;      // the host directory that keeps it between runs; empty for a temporary one
  Strings hosts_entries;  // the names in the real one

  auto fields() { return std::tie(path, store, hosts_entries); }
};

// The command's standard streams, as descriptors of the supervisor.
struct Streams {
  std::array<int, 3> standard{0, 1, 2};
  bool has_own_terminal = false;  // its stdin, which then becomes its controlling terminal
  std::vector<int> extra;         // inherited descriptors, which keep their numbers

  auto fields() { return std::tie(standard, has_own_terminal, extra); }
  bool operator==(const Streams&) const = default;
};

// For a backend that takes the system from an image instead of the host.
struct ImageSpec {
  std::string name;  // empty where none is set
  bool may_pull = false;
  FileView files;            // without the host's system directories
  Strings named_variables;   // those that policy passes or sets, which beat the image's
  bool runs_script = false;  // so the image's sh may stand in for bash
};

// What changes inside where sbx answers the sandbox's lookups.
struct GatewaySpec {
  bool is_wanted = false;
  bool refuses_lookups = false;  // the supervisor answers, since no gateway does
  std::vector<StandInFile> files;
  std::vector<Link> links;
  Environment variables;
};

// All that a backend needs to know, and nothing of where it came from but the origins.
struct SandboxSpec {
  Strings argv;
  Environment environment;
  Place place;
  bool starts_in_home = false;  // since the place's directory is not visible
  std::optional<Identity> run_as;
  std::string host_temp_dir = "/tmp";
  Environment host_environment;  // for finding and running helpers, never for the command
  std::string state_dir;         // out of every command's reach

  Streams streams;
  FileView files;
  ImageSpec image;
  PrivateHome home;
  std::vector<HeldDirectory> held;
  WatchList watched;
  GuardedPaths guarded;

  // Every restriction that applies to something, in words, even where the view hides that anyway.
  SettingList restrictions;
  NetworkPolicy network;
  std::map<std::string, SecretPolicy> secrets;
  SettingList ssh_hosts;
  // Why it needs sockets or devices, for a backend that has none to give.
  std::optional<Setting<std::string>> socket_request, device_request;
  GatewaySpec gateway;
  LimitPolicy limits;
  bool user_namespaces = false;

  bool traces_execs = true, records_changes = false;
  std::optional<Origin> undo_request;  // unless that is only a default
  // Nothing will run, so the sandbox must leave no trace.
  bool is_dry_run = false;

  // Relative to home: what tools keep for themselves, and what shells read. The private home has its own.
  std::span<const std::string_view> tool_state, start_up_files;

  // For --explain.
  bool traces_files = false;
  Strings credentials;   // the caller's, where they really are
  Strings out_of_reach;  // what no grant shows
  time_t planned_at = 0;

  Strings made_before;  // those of the absent protected paths that have come since its session began
  Strings notices;      // what was asked for and left out
  std::vector<Caveat> caveats;
  Strings withheld;  // those of the caller's variables that the command may miss

  bool traces_writes() const { return records_changes || (traces_execs && guarded.traces_writes); }
  const std::string& start_directory() const { return starts_in_home ? home.path : place.directory; }
};

}  // namespace sbx
