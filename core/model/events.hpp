#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/model/risk.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// What is known of a run before its command starts. The pipeline fills it in step by step, so an
// attempt that fails early leaves the later fields empty, and they are recorded as null.
struct RunFacts {
  std::string id;
  std::string name;
  std::string session;
  std::chrono::system_clock::time_point started;
  std::string user;
  std::string via = "cli";
  Place place;
  Strings argv;
  Strings options;  // those that set policy, without the values of variables
  std::map<std::string, std::string> tags;
  unsigned attempt = 1;
  std::string first_attempt;

  std::string policy_sha256;
  std::optional<Risk> risk;
  std::optional<Decision> decision;
  std::string rule;  // what made the decision, unless it was simply allowed
  bool allowed = false;
  std::string approver;  // "flag", "terminal", "grant" or "client"; empty unless someone said yes

  std::string backend;
  Strings gaps;
};

// A program that a run is about to execute. Paths are as the sandbox sees them.
struct ExecCall {
  std::int64_t id = 0;  // 1 for the command itself, then in order
  std::optional<std::int64_t>
      parent;  // the call that began the process that makes this one, or its nearest forebear
  pid_t pid = 0;
  std::string path;
  std::string file;  // the same, or what it leads to if it is a link
  Strings argv;      // empty where the process would not be read
  std::string directory;
  Duration at{};  // since the start of the run

  auto fields() { return std::tie(id, parent, pid, path, file, argv, directory, at); }
};

// Why a connection or a lookup was refused.
enum class Block { not_allowed, denied, private_address, other_host, malformed, overloaded, rejected };

inline constexpr std::array<std::string_view, 7> block_names{
    "not-allowed", "denied", "private-address", "other-host", "malformed", "overloaded", "rejected"};

constexpr std::string_view name_of(Block block) { return block_names[static_cast<std::size_t>(block)]; }

// A connection that has ended, or a lookup of a name that is not listed or leads nowhere.
struct NetEvent {
  std::string host;
  int port = 0;  // none for a lookup
  std::optional<Block> block;
  std::string address;       // that it was connected to, or refused for
  std::string missing_rule;  // the entry of network.allow that it lacks
  std::string error;         // what went wrong with one that was allowed; for a blocked one, the details
  Strings secrets;           // the names of those put into its requests
  bool is_inbound = false;   // to a published port
  Bytes sent = 0;            // by the command
  Bytes received = 0;
  Duration lasted{};
  Strings http_rules, push_rules;  // that bind its host, but for the ceiling's

  auto fields() {
    return std::tie(host, port, block, address, missing_rule, error, secrets, is_inbound, sent, received,
                    lasted, http_rules, push_rules);
  }
};

// A request that the gateway has read.
struct HttpEvent {
  std::string method, host;
  int port = 0;
  std::string path;              // without its query
  int status = 0;                // none if it got no answer
  std::string rule;              // that allowed it, where the host has any
  bool is_by_push_rule = false;  // which holds for the missing one too
  std::string refusal;           // why none did
  std::string missing_rule;      // that would have
  std::string written_path;      // before it was made canonical, which a secret in it may not survive
  int client_port = 0;
  std::string program;  // that holds that port, if the supervisor can tell

  auto fields() {
    return std::tie(method, host, port, path, status, rule, is_by_push_rule, refusal, missing_rule,
                    written_path, client_port, program);
  }
};

// For a person, under network.mode = "ask".
struct HostQuestion {
  std::string pattern, text;
  auto fields() { return std::tie(pattern, text); }
};

struct HostAnswer {
  std::string pattern;
  bool is_yes = false;
  auto fields() { return std::tie(pattern, is_yes); }
};

// One read of a command's output, and the screen that it was meant for.
struct OutputPiece {
  std::string_view bytes;
  bool is_error = false;
  Duration at{};
  bool is_terminal = false;
  int columns = 80;
  int rows = 24;
};

// Where a run's changes go.
enum class BoxMode {
  none,    // to the host
  named,   // to a box that lasts, with its own home
  review,  // to a new box, which goes if nothing has changed
  trial,   // nowhere, and that for every writable path
};

// Something that was done to a box, for the log.
struct BoxChange {
  std::string action;  // "created", "used", "applying", "applied", "put", "reset" or "removed"
  std::string name;
  std::string workspace;
  Strings paths;  // those applied or put
};

enum class FileUse {
  look,  // only asks about it
  read,
  // These five only describe calls. An access has one of the others.
  open,      // as its flags say
  open_how,  // as its struct open_how says
  overwrite,
  change_mode,
  link,

  change,  // the file itself
  create,  // an entry in its directory
  make_directory,
  remove,
  connect,  // its argument is a socket's address
};

struct FileAccess {
  pid_t pid = 0;
  FileUse use = FileUse::look;
  std::string path;            // absolute, but not normal; empty for a connection by IP
  int port = 0;                // of such a connection
  bool may_create = false;     // for a change
  bool is_of_rename = false;   // its removal, or the creation that follows
  bool is_unreadable = false;  // where its relative path starts
};

// A call that is about to change the file system, and may yet fail. Its paths hold no links.
struct FileWrite {
  enum class Kind {
    unknown,  // its process cannot be read
    content,
    mode,
    create,  // only where there is nothing
    remove,
    link,      // SOURCE gets another name
    move,      // SOURCE takes the place of what is there
    move_new,  // the same, but only where there is nothing
    exchange,
  };
  Kind kind = Kind::unknown;
  std::string path, source;
  pid_t thread = 0;       // -1 for sbx beside a command, and 0 without one
  std::int64_t exec = 0;  // the id of the ExecCall whose program it is

  auto fields() { return std::tie(kind, path, source, thread, exec); }

  bool is_rename() const { return kind >= Kind::move; }
};

// What a run has done to a path, all told.
struct FileChange {
  std::string path;
  std::string change;  // "created", "modified", "deleted", "renamed" or "mode"
  std::string from;    // of a rename
  std::int64_t exec = 0;
  std::int64_t count = 0;  // where it sums up a directory, the changes in that
  bool is_directory = false;
  bool is_lost = false;  // some of what it replaced was not kept
};

}  // namespace sbx
