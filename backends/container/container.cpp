#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/socket.h>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/container/engine.hpp"
#include "backends/container/mounts.hpp"
#include "backends/wrapped/helper.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "backends/wrapped/remote.hpp"
#include "core/base/digest.hpp"
#include "core/base/path.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace container {
namespace {

SandboxSpec over_image(SandboxSpec spec) {
  if (!spec.image.name.empty()) spec.files = spec.image.files;
  return spec;
}

// What an engine takes from the host unasked.
bool engine_shows(const std::string& path, const SandboxSpec& spec) {
  return is_within(path, "/sys") || (spec.network.mode.value == NetworkMode::open &&
                                     (is_within("/etc/hosts", path) || is_within("/etc/resolv.conf", path)));
}

bool has_all_links(const FileView& files) {
  return std::ranges::all_of(files.links, [&files](const Link& link) { return can_place(link, files); });
}

// What names a place on the host would mislead the image's programs, unless the container shows it too.
void fit_to_image(Launch& launch, const SandboxSpec& spec) {
  const auto is_named = [&spec](const std::string& name) {
    return contains(spec.image.named_variables, name);
  };
  Strings directories, later;
  for (const std::string_view directory : split(launch.environment["PATH"], ':')) {
    if (!spec.files.shows(directory)) continue;
    // The project's own tools come before the image's, and the host's after them.
    (is_within(directory, spec.place.workspace) ? directories : later).emplace_back(directory);
  }
  directories.emplace_back(image_search_path);
  directories.insert(directories.end(), later.begin(), later.end());
  std::erase_if(launch.environment, [&](const auto& variable) {
    const auto& [name, value] = variable;
    return value.starts_with('/') && !spec.files.shows(value) && !is_named(name) && name != "HOME" &&
           name != "PWD";
  });
  if (!is_named("PATH")) launch.environment["PATH"] = join(directories, ":");
  if (has_all_links(spec.files)) return;
  if (!is_named("HOME")) launch.environment["HOME"] = spec.home.path;
  launch.environment["PWD"] = launch.directory;
}

// The image may have another libc or none, so sbx brings its own. Gives the command line that starts it.
Strings bring_sbx(Mounts& mounts, const std::string& own_directory) {
  std::vector<std::pair<std::string, bool>> libraries;
  const auto note_library = [](dl_phdr_info* library, std::size_t, void* list) {
    if (library->dlpi_name[0] == '/')
      static_cast<decltype(libraries)*>(list)->emplace_back(library->dlpi_name,
                                                            library->dlpi_addr == ::getauxval(AT_BASE));
    return 0;
  };
  ::dl_iterate_phdr(note_library, &libraries);
  Strings argv{join_path(own_directory, "sbx")};
  mounts.bind(real_path("/proc/self/exe").value_or("/proc/self/exe"), argv[0]);
  for (const auto& [path, is_loader] : libraries) {
    const std::string inside = join_path(own_directory, base_name(path));
    mounts.bind(real_path(path).value_or(path), inside);
    if (is_loader) argv.insert(argv.begin(), {inside, "--library-path", own_directory});
  }
  return argv;
}

class Contained final : public RemoteLauncher {
 public:
  Contained(const SandboxSpec& spec, const Backend& backend, Engine engine)
      : RemoteLauncher(over_image(spec), engine.variables(spec)),
        engine_(std::move(engine)),
        name_("sbx-" + random_hex(8)),
        view_(spec_, backend, true) {
    // The engine starts init as that user.
    view_.launch.confinement->run_as.reset();
    const std::string directory = cat(spec.state_dir, "/containers/", name_);
    make_directories(directory);
    directory_ = real_path(directory).value_or(directory);
    try {
      listener_ = listen_in(directory_, "socket");
      if (!listener_ || ::chmod(join_path(directory_, "socket").c_str(), 0666) != 0)
        throw system_error(cat("make a socket in ", directory_), errno,
                           "set SBX_STATE_DIR to a local directory");
      plan();
    } catch (...) {
      remove_tree(directory_);
      throw;
    }
  }

  // Rootless Podman starts one process that holds the user namespace of all its containers.
  bool owns_descendants() const override { return false; }

  void explain_failure(int /*wait_status*/) override {
    const std::string problem = output_.complaint(engine_.program, helpers_status_.value_or(-1));
    if (!output_.succeeds({engine_.program, "info"}))
      throw Unavailable(problem, cat("see to it that `", engine_.name, " info` works for you"));
    if (!output_.succeeds({engine_.program, "image", "inspect", "--", spec_.image.name}))
      throw Error(cat(engine_.name, " has no image ", spec_.image.name, " (", problem, ')'),
                  spec_.image.may_pull ? "check its name" : "check its name, or add --pull to fetch it");
    throw Error(problem, cat("check that `", engine_.name,
                             " run` works with that image, on this machine's own kernel"));
  }

  void clean_up() override {
    // An engine that ended well has removed it.
    if (helpers_status_.value_or(0) != 0) output_.succeeds(engine_.removal_of(name_));
    remove_tree(directory_);
  }

 private:
  void plan() {
    fit_to_image(view_.launch, spec_);
    Mounts mounts(directory_, spec_);
    with_files_of(spec_.run_as, [&] {
      place_home();
      for (const MountStep& step : view_.plan) mounts.add(step);
    });
    mounts.add_submounts();
    view_.launch.memory_backed_directories = mounts.in_memory;
    view_.launch.disk_directories = mounts.on_disk;
    // No code of the image may run in init, so the loader must find none: not in a directory whose name the
    // image could know, and not by a list of libraries to preload.
    const std::string own_directory = join_path("/.sbx", name_);
    if (const std::string list = "/etc/ld.so.preload"; spec_.files.rule_for(list) == nullptr)
      mounts.add({MountStep::Kind::content, list, "", false});
    const std::string socket = join_path(own_directory, "socket");
    mounts.bind(join_path(directory_, "socket"), socket);
    const Strings init = bring_sbx(mounts, own_directory);

    argv_ = engine_.run_options(spec_, name_);
    for (std::string& word : mounts.options()) argv_.push_back(std::move(word));
    argv_.insert(argv_.end(),
                 {"--env=LD_PRELOAD=", "--env=LD_AUDIT=", "--entrypoint", init[0], "--", spec_.image.name});
    argv_.insert(argv_.end(), init.begin() + 1, init.end());
    argv_.insert(argv_.end(), {std::string(inner_init_word), socket});
    launch_from(view_);
    init_plan_.is_in_image = true;
    init_plan_.runs_script = spec_.image.runs_script;
  }

  // In a tmpfs, the directories that the engine makes for mount points would be root's.
  void place_home() {
    const auto step = std::ranges::find(view_.plan, MountStep::Kind::home, &MountStep::kind);
    if (step == view_.plan.end()) return;
    if (step->source.empty()) step->source = join_path(directory_, "home");
    const std::string home = step->source;
    make_directories(home);
    view_.populate_home(home, spec_);
  }

  std::vector<int> helper_descriptors() const override { return {listener_.get()}; }
  pid_t start_helper() override { return output_.start(argv_); }
  int meeting_place() const override { return listener_.get(); }
  void close_meeting_place() override { stop_listening(); }

  Fd admit_init() override {
    Fd init(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    stop_listening();
    ucred peer{};
    socklen_t size = sizeof peer;
    const uid_t expected = spec_.run_as ? spec_.run_as->uid : ::geteuid();
    if (::getsockopt(init.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != expected) {
      throw Unavailable(cat(engine_.name, " runs the container as user ", peer.uid, " instead of ", expected),
                        "use an engine that does not remap users");
    }
    return init;
  }

  // Other processes hold the listener too, so closing it would not do. One that waits is turned away.
  void stop_listening() const {
    ::shutdown(listener_.get(), SHUT_RDWR);
    ::fcntl(listener_.get(), F_SETFL, O_NONBLOCK);
    while (Fd(::accept(listener_.get(), nullptr, nullptr))) continue;
  }

  Engine engine_;
  std::string name_;
  MountedView view_;
  std::string directory_;
  Fd listener_;
  Strings argv_;
};

class ContainerBackend final : public Backend {
 public:
  explicit ContainerBackend(const Engine& engine)
      : Backend(engine.name, {.needs_image = true}), engine_(engine) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override {
    const SandboxSpec inside = over_image(spec);
    add_gaps_of_remote(gaps, inside);
    if (!spec.image.name.empty() && !has_all_links(inside.files)) gaps.add("links");
    for (const PathRule& rule : spec.files.rules) {
      if (rule.access == Access::deny && rule.origin.layer != Layer::built_in &&
          engine_shows(rule.path, spec))
        gaps.add("denied-paths", rule.origin, cat("hiding ", rule.path));
    }
    // Yama lets a process read only its descendants, and Docker's containers descend from its daemon.
    const bool has_yama = trim(read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")) != "0";
    if (engine_.has_daemon && ::geteuid() != 0 && has_yama) gaps.add("exec-trace");
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    std::optional<std::string> program = find_helper(std::string(name), spec);
    if (!program) throw Unavailable(cat(name, " is not installed"), cat("install ", name));
    if (spec.image.name.empty())
      throw Unavailable("no image is set", "add --image IMAGE, or set sandbox.image");
    refuse_overlays(spec);
    Engine engine = engine_;
    engine.program = std::move(*program);
    return start_sandbox(std::make_unique<Contained>(spec, *this, std::move(engine)));
  }

 private:
  Engine engine_;
};

}  // namespace
}  // namespace container

const Backend& docker_backend() {
  static const container::ContainerBackend backend(
      {.name = "docker", .has_daemon = true, .pull_variable = "DOCKER_AUTH_CONFIG"});
  return backend;
}

const Backend& podman_backend() {
  // Its limit on pids stays: some versions take "unlimited" for 1, and others refuse any value where the user
  // has no cgroup.
  static const container::ContainerBackend backend(
      {.name = "podman",
       .own_options = "--pid=private --read-only-tmpfs=false --http-proxy=false --image-volume=ignore"});
  return backend;
}

}  // namespace sbx
