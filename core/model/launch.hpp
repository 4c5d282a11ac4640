#pragma once

#include "core/base/path.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/sys/seccomp.hpp"

// All that a backend tells init and the command, as data.
namespace sbx {

struct PathRights {
  std::string path;
  std::uint64_t rights = 0;  // Landlock's

  auto fields() { return std::tie(path, rights); }
};

// What the command's process does to itself before it executes the command.
struct Confinement {
  bool governs_files = true;
  bool denies_tcp = false;  // its connections are made for it
  std::vector<PathRights> paths;
  FilterOptions filter;
  std::optional<Identity> run_as;

  auto fields() { return std::tie(governs_files, denies_tcp, paths, filter, run_as); }
};

// What the supervisor does for a command that has no namespaces.
struct BrokerPlan {
  FileView files;  // with the directories that the backend has made
  std::vector<PathRights> rights;
  // By the path that the command knows: the host's directories that take the place of private ones, and those
  // that get copies of a cache's files.
  std::map<std::string, std::string, TreeOrder> private_directories, caches;
  std::string scratch;  // the command can only read it
  // Landlock cannot hide all that must be hidden, so the supervisor opens every file.
  bool guards_files = false;
  bool sees_every_path = false;  // also those that start at a descriptor
  Strings guarded;               // those paths, as far as they exist
};

// In the broker's scratch: a link to each link that it has put into a temporary directory of the host, and
// the copies of git's configs.
inline constexpr std::string_view placed_links_directory = "links", git_configs_directory = "git";

struct Launch {
  Strings argv;
  Environment environment;
  std::string directory;
  LimitPolicy limits;
  Streams streams;
  // None under the backend that is no sandbox.
  std::optional<Confinement> confinement;
  // Init reports what the command has written there.
  WatchList watched;
  // One on each file system of the sandbox that is kept in memory.
  Strings memory_backed_directories;
  // Private temporary directories on a disk, as init sees them. It holds them to scratch_bound().
  Strings disk_directories;
  // Takes the command out of the caller's process group, which it could otherwise signal.
  bool own_session = false;
  // Init is not in the caller's process group, and is told which signals were sent to that.
  bool is_remote = false;
  // Init sends the supervisor its network namespace, for a gateway.
  bool shares_network_with_gateway = false;
  bool has_private_network = false;
  bool has_own_mounts = false;
  // In a session: what the command leaves running goes on, if it has ended by itself.
  bool spares_descendants = false;

  // The rest is for the supervisor alone.
  bool needs_cgroup = false;
  std::optional<BrokerPlan> broker;
  // For a helper that may hang: how long it gets to set the sandbox up.
  std::optional<Duration> set_up_timeout;

  auto fields() {
    return std::tie(argv, environment, directory, limits.timeout.value, limits.cpu_time.value,
                    limits.memory.value, limits.file_size.value, limits.processes.value, streams, confinement,
                    watched, memory_backed_directories, disk_directories, own_session, is_remote,
                    shares_network_with_gateway, has_private_network, has_own_mounts, spares_descendants);
  }
};

struct MountStep {
  enum class Kind {
    host,          // source: a path of the host
    scratch,       // a fresh directory that all may write
    home,          // a fresh directory for the command's user
    mask,          // an empty file or directory that cannot be read
    open_mask,     // such a directory, in which later steps make their mount points
    pin,           // a mask that a later step covers
    overlay,       // source: the host's directory, which is never written
    content,       // source: the file's bytes. One that is writable is a plain file of the private home
    link,          // source: its target
    mounted_link,  // the same, but covering a file of the host
    proc,
    read_only,  // what is already at the target
    devpts,
  };

  // What the target lies in.
  enum class Ground {
    fresh,    // made for this run, and as yet out of anyone's reach
    home,     // the private home, which holds whatever commands have put there
    overlay,  // as may that
    host,     // the target must exist, and is never changed
  };

  Kind kind;
  std::string target;
  std::string source;
  bool is_directory = true;
  bool is_writable = false;
  Ground ground = Ground::fresh;
  // For an overlay that is kept: the directory with its upper and work, and earlier writes, the newest first.
  std::string slot;
  Strings layers;

  auto fields() { return std::tie(kind, target, source, is_directory, is_writable, ground, slot, layers); }
  bool operator==(const MountStep&) const = default;
};

// What a native init inherits, or does before it is sent the rest of its plan.
struct NativePrelude {
  Streams streams;
  bool needs_cgroup = false;
  bool has_own_network = true;
  Bytes scratch_size = 0;
  std::uint64_t scratch_files = 0;
  std::vector<MountStep> mounts;

  bool operator==(const NativePrelude&) const = default;
};

// A file that the command inherits, and may only read.
struct InputFile {
  int descriptor = 0;
  std::string path;

  auto fields() { return std::tie(descriptor, path); }
};

// Where the command's copies of git's configs lie inside.
inline constexpr std::string_view git_copies_directory = "/.sbx/git";
inline std::string git_copy_path(std::size_t index) { return cat(git_copies_directory, "/config-", index); }

struct NativePlan {
  Launch launch;
  std::vector<InputFile> input_files;
  std::vector<HeldDirectory> overlays;
  std::vector<MountStep> mounts;
  std::vector<GitConfig> git_configs;
  bool refuses_lookups = false;

  auto fields() { return std::tie(launch, input_files, overlays, mounts, git_configs, refuses_lookups); }
};

}  // namespace sbx
