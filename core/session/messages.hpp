#pragma once

#include "core/ipc/init_messages.hpp"
#include "core/model/credentials.hpp"
#include "core/model/events.hpp"
#include "core/model/notice.hpp"
#include "core/sys/inheritance.hpp"

namespace sbx::session {

// To the spawner, from a run that has joined.
struct Spawn {
  Launch launch;  // its environment holds only what differs from the session's
  Strings unset;
  Inheritance inheritance;
  Fd supervisor;
  std::vector<Fd> streams;  // the standard ones, closed for /dev/null, and then the launch's extra ones
  std::vector<GitConfig> git_configs;  // where the command has copies of those

  auto fields() { return std::tie(launch, unset, inheritance, supervisor, streams, git_configs); }
};
using ChannelToSpawner = Channel<std::variant<std::monostate>, std::variant<Spawn>>;

// What a run must know of the sandbox that it joins.
struct SharedSandbox {
  struct Gap {
    std::string id;
    std::optional<Setting<std::string>> request;

    auto fields() { return std::tie(id, request); }
  };
  struct Caveat {
    std::string commands;
    Notice notice;
    bool needs_failure = false;

    auto fields() { return std::tie(commands, notice, needs_failure); }
  };

  Environment keys;
  std::string backend;
  std::vector<Gap> gaps;
  FileView files;
  PrivateHome home;
  std::vector<GuardedPaths::Pattern> patterns;
  std::optional<Identity> run_as;
  std::string host_temp_dir;
  Strings credentials, out_of_reach, notices;
  std::vector<Caveat> caveats;
  Environment first_variables;  // those that the first run would have got of its caller's
  Environment stand_ins;
  bool is_traced = false, has_config_copies = false;

  auto fields() {
    return std::tie(keys, backend, gaps, files, home, patterns, run_as, host_temp_dir, credentials,
                    out_of_reach, notices, caveats, first_variables, stand_ins, is_traced, has_config_copies);
  }
};

namespace to_keeper {

struct Join {};
// All that stems from this process is the run's.
struct Anchor {
  pid_t init = 0;
};
struct Answer {
  std::int64_t ticket = 0;
  bool is_yes = false;
};
// Its command has ended. What it has left running may go on writing to OUTPUTS.
struct Leave {
  bool has_failed = false;
  std::vector<Fd> outputs;

  auto fields() { return std::tie(has_failed, outputs); }
};
struct Describe {};
struct End {};

using Message = std::variant<Join, Anchor, Answer, Leave, Describe, End, HostAnswer>;

}  // namespace to_keeper

namespace from_keeper {

// To whoever has started it.
struct Listening {};
struct Welcome {
  std::string sandbox;  // a packed SharedSandbox
  Fd spawner;

  auto fields() { return std::tie(sandbox, spawner); }
};
// A call of the run's, which waits for an answer.
struct Trapped {
  std::int64_t ticket = 0;
  std::variant<ExecCall, FileWrite> call;

  auto fields() { return std::tie(ticket, call); }
};
struct Missed {
  std::string path;

  auto fields() { return std::tie(path); }
};
struct Farewell {
  Notices notices;

  auto fields() { return std::tie(notices); }
};
struct Description {
  std::string name, workspace, run, backend;
  pid_t keeper = 0;
  std::int64_t started_ms = 0, runs = 0, active_runs = 0;

  auto fields() { return std::tie(name, workspace, run, backend, keeper, started_ms, runs, active_runs); }
};

using Message = std::variant<SetUpFailed, Listening, Welcome, Trapped, Missed, NetEvent, CredentialEvent,
                             Notice, Farewell, Description, HttpEvent, HostQuestion>;

}  // namespace from_keeper

using ChannelToKeeper = Channel<from_keeper::Message, to_keeper::Message>;
using ChannelToMember = ChannelToKeeper::Peer;

}  // namespace sbx::session
