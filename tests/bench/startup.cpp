#include <sys/wait.h>

#include <sched.h>
#include <cstdio>
#include <thread>
#include <utility>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "tests/bench/workbench.hpp"
#include "tests/support/record.hpp"

namespace sbx::bench {
namespace {

// The same namespaces and the main mounts, but no Landlock, seccomp, policy or record.
Strings bare_bubblewrap(const Workbench& bench) {
  Strings argv{"bwrap",         "--unshare-user",
               "--unshare-pid", "--unshare-ipc",
               "--unshare-net", "--die-with-parent",
               "--cap-drop",    "ALL",
               "--proc",        "/proc",
               "--dev",         "/dev"};
  const auto add = [&argv](const Strings& words) { argv.insert(argv.end(), words.begin(), words.end()); };
  for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/sys"}) {
    const std::optional<std::string> target = read_link(path);
    if (exists(path)) add({target ? "--symlink" : "--ro-bind", target.value_or(path), path});
  }
  add({"--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--bind", bench.workspace(), bench.workspace()});
  for (const char* name :
       {".gitconfig", ".cargo/bin", ".rustup", ".local/bin", "project/.git/hooks", "project/.git/config"}) {
    add({"--ro-bind", join_path(bench.home(), name), join_path(bench.home(), name)});
  }
  add({"true"});
  return argv;
}

// With a mount for each of sbx's path rules, so also those that hide the system's secrets.
Strings bubblewrap_with_same_view(const Workbench& bench) {
  bench.time({"sh", "-c", shell_join(sbx_with({"run", "--dry-run", "--json", "--", "true"})) + " >../plan"});
  Strings argv = bare_bubblewrap(bench);
  for (const test::Record& rule : test::Record(read_file(bench.home() + "/plan").value()).items("paths")) {
    const std::string path = rule["path"], access = rule["access"];
    if (contains(argv, path) || path == bench.home()) continue;
    const Strings mount = access == "scratch" || (access == "deny" && is_directory(path))
                              ? Strings{"--tmpfs", path}
                              : Strings{"--ro-bind", access == "deny" ? "/dev/null" : path, path};
    argv.insert(argv.end() - 1, mount.begin(), mount.end());
  }
  return argv;
}

double peak_resident_mb(const Workbench& bench) {
  const pid_t supervisor =
      bench.start(sbx_with({"run", "--", "sh", "-c", "touch up; while test -e up; do sleep 0.05; done"}));
  const std::string marker = join_path(bench.workspace(), "up");
  while (!exists(marker) && ::waitpid(supervisor, nullptr, WNOHANG) == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const std::string status = read_file(cat("/proc/", supervisor, "/status")).value();
  remove_tree(marker);
  ::waitpid(supervisor, nullptr, 0);
  return std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024;
}

void measure_startup() {
  const Workbench bench;
  bench.root().write("home/project/input", "");
  const Strings run = sbx_with({"run", "--", "/bin/true"}), theirs = bench.usual_bubblewrap();
  const std::vector<double> medians = bench.race({theirs,
                                                  run,
                                                  sbx_with({"run", "--backend", "none", "--", "/bin/true"}),
                                                  sbx_with({"--version"}),
                                                  {"/bin/true"}},
                                                 500);
  show("the usual bubblewrap line", medians[0], "ms");
  show("sbx run -- true", medians[1], "ms");
  show_at_most("ratio", medians[1] / medians[0], "", 0.8);
  show("with no sandbox", medians[2] / medians[0], "");
  show("sbx --version", medians[3] / medians[0], "");
  show("true by itself", medians[4] / medians[0], "");
  const auto ratio = [&](const std::string& input) {
    const std::vector<double> pair = bench.race({theirs, run}, 500, input);
    return pair[1] / pair[0];
  };
  show_at_most("with a file as stdin", ratio("input"), "", 0.9);
  cpu_set_t all, one{};
  ::sched_getaffinity(0, sizeof all, &all);
  CPU_SET(::sched_getcpu(), &one);
  ::sched_setaffinity(0, sizeof one, &one);
  show_at_most("on one core", ratio("/dev/null"), "", 1);
  ::sched_setaffinity(0, sizeof all, &all);
  show_at_most("supervisor, peak resident", peak_resident_mb(bench), "MB", 10);
}

void measure_bubblewrap() {
  const Workbench bench;
  bench.root().write("home/.config/sbx/policy.toml",
                     "[sandbox]\naccept_gaps = ['stream-metadata', 'git-config']\n");
  const std::vector<double> medians = bench.race({sbx_with({"run", "--backend", "bubblewrap", "--", "true"}),
                                                  bare_bubblewrap(bench), bubblewrap_with_same_view(bench)},
                                                 300);
  show("bare bubblewrap", medians[1], "ms");
  show_at_most("backend bubblewrap, over the bare tool", medians[0] - medians[1], "ms", 5);
  show("and over the tool with all the same path rules", medians[0] - medians[2], "ms");
}

void measure_peers() {
  const Workbench bench;
  const std::string settings =
      bench.root().write("srt.json", R"({"network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": []}})");
  Strings names{"sbx", "bubblewrap"};
  std::vector<Strings> commands{sbx_with({"run", "--", "true"}), bench.usual_bubblewrap()};
  for (Strings peer : {Strings{"firejail", "--quiet", "--net=none", "true"},
                       Strings{"srt", "--settings", settings, "true"}}) {
    const char* search_path = std::getenv("PATH");
    const auto program = find_program(peer[0], search_path != nullptr ? search_path : "", "/");
    if (!program) {
      std::printf("  %s is not installed\n", peer[0].c_str());
      continue;
    }
    names.push_back(std::exchange(peer[0], *program));
    commands.push_back(std::move(peer));
  }
  const std::vector<double> medians = bench.race(commands, 20);
  for (std::size_t i = 0; i < names.size(); ++i) show(names[i], medians[i], "ms");
}

}  // namespace

extern const Benchmark bubblewrap{"bubblewrap", measure_bubblewrap};
extern const Benchmark peers{"peers", measure_peers};
extern const Benchmark startup{"startup", measure_startup};

}  // namespace sbx::bench
