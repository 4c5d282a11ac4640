#include "tests/bench/workbench.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <cstdio>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/sys/program.hpp"
#include "tests/support/paths.hpp"

namespace sbx::bench {
namespace {

void show_line(std::string_view what, double value, std::string_view unit, const std::string& remark) {
  std::printf("  %-52s %12.*f %-8s %s\n", std::string(what).c_str(), value < 1000 ? 2 : 0, value,
              std::string(unit).c_str(), remark.c_str());
  std::fflush(stdout);
}

std::string verdict(bool is_met, const char* relation, double target) {
  std::string number(32, '\0');
  number.resize(static_cast<std::size_t>(std::snprintf(number.data(), number.size(), "%g", target)));
  return cat(is_met ? "meets" : "MISSES", " its target of at ", relation, ' ', number);
}

}  // namespace

Workbench::Workbench() : root_("/var/tmp") {
  root_.write("home/.gitconfig",
              "[user]\nname = Bench\nemail = bench@example.test\n[core]\nexcludesFile = ~/.gitignore\n");
  for (const char* file :
       {".gitignore", ".bashrc", ".profile", ".inputrc", ".ssh/config", ".cargo/bin/cargo",
        ".rustup/settings.toml", ".local/bin/tool", ".config/editor/settings", "project/Makefile"}) {
    root_.write(cat("home/", file), "\n");
  }
  environment_ = {cat("HOME=", home()),
                  cat("PATH=", home(), "/.cargo/bin:", home(), "/.local/bin:/usr/local/bin:/usr/bin:/bin"),
                  "LANG=C.UTF-8", "TERM=xterm"};
  time({"git", "init", "-q"});
}

Strings Workbench::usual_bubblewrap() const {
  const std::vector<std::string_view> fixed =
      split("bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /run --tmpfs", ' ');
  Strings argv(fixed.begin(), fixed.end());
  argv.insert(argv.end(), {home(), "--bind", workspace(), workspace(), "--unshare-all", "--die-with-parent",
                           "--new-session", "/bin/true"});
  return argv;
}

std::string Workbench::make_large_workspace() const {
  for (int file = 0; file < 500'000; ++file)
    root_.write(cat("home/large/package", file / 5000, "/module", file / 100, "/file", file % 100, ".js"),
                "");
  time({"sh", "-ec", "git init -q ../large; sync"});
  return home() + "/large";
}

pid_t Workbench::start(const Strings& argv, const std::string& input) const {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addchdir_np(&actions, workspace().c_str());
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  Strings arguments = argv, variables = environment_;
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, argv[0].c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                   pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw system_error(cat("start ", argv[0]), error);
  return child;
}

double Workbench::time(const Strings& argv, const std::string& input) const {
  const auto started = std::chrono::steady_clock::now();
  int status = 0;
  ::waitpid(start(argv, input), &status, 0);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - started;
  if (status != 0) throw Error(cat(shell_join(argv), " failed with wait status ", status));
  return taken.count();
}

std::vector<double> Workbench::race(const std::vector<Strings>& commands, int rounds,
                                    const std::string& input) const {
  std::vector<std::vector<double>> times(commands.size());
  for (const Strings& command : commands) time(command);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < commands.size(); ++i) times[i].push_back(time(commands[i], input));
  }
  std::vector<double> medians;
  for (std::vector<double>& series : times) {
    std::ranges::sort(series);
    medians.push_back(series[series.size() / 2]);
  }
  return medians;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Strings sbx_with(const Strings& arguments) {
  Strings argv{test::sbx_binary()};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return argv;
}

void show(std::string_view what, double value, std::string_view unit) { show_line(what, value, unit, ""); }

void show_at_most(std::string_view what, double value, std::string_view unit, double target) {
  show_line(what, value, unit, verdict(value <= target, "most", target));
}

void show_at_least(std::string_view what, double value, std::string_view unit, double target) {
  show_line(what, value, unit, verdict(value >= target, "least", target));
}

}  // namespace sbx::bench
