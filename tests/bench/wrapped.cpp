#include <cstdio>
#include <cstdlib>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "tests/bench/workbench.hpp"

namespace sbx::bench {
namespace {

constexpr const char* read_only_in_home[] = {".gitconfig", ".cargo/bin",         ".rustup",
                                             ".local/bin", "project/.git/hooks", "project/.git/config"};

void accept_gaps(const Workbench& bench) {
  bench.root().write("home/.config/sbx/policy.toml",
                     "[sandbox]\naccept_gaps = ['stream-metadata', 'git-config', 'terminal', "
                     "'pinned-rename', 'home-path', 'var-tmp']\n");
}

void measure_firejail() {
  if (!exists("/usr/bin/firejail")) return void(std::puts("  firejail is not installed"));
  const Workbench bench;
  accept_gaps(bench);
  Strings bare{"firejail",       "--quiet",
               "--noprofile",    "--deterministic-exit-code",
               "--net=none",     "--ipc-namespace",
               "--nonewprivs",   "--caps.drop=all",
               "--seccomp",      "--private-dev",
               "--private-tmp",  "--writable-var",
               "--keep-var-tmp", cat("--whitelist=", bench.workspace())};
  for (const char* name : read_only_in_home) {
    for (const char* option : {"--whitelist=", "--read-only="})
      bare.push_back(option + join_path(bench.home(), name));
  }
  bare.emplace_back("true");
  const std::vector<double> medians =
      bench.race({sbx_with({"run", "--backend", "firejail", "--", "true"}), bare}, 100);
  show("bare firejail, the same isolation", medians[1], "ms");
  show_at_most("backend firejail, over the bare tool", medians[0] - medians[1], "ms", 5);
}

// Under tests/engines/with.
void measure_container() {
  const char* engine = std::getenv("SBX_TEST_BACKEND");
  const char* settings = std::getenv("SBX_TEST_ENGINE_DIR");
  if (engine == nullptr || settings == nullptr) return;
  Workbench bench;
  accept_gaps(bench);
  const std::string variables = read_file(join_path(settings, "environment.0")).value();
  for (const std::string_view variable : split(trim(variables), '\n'))
    bench.add_variable(std::string(variable));
  const std::string image = "localhost/sbx-busybox";
  Strings bare{engine,           "run",
               "--rm",           "--init",
               "--network=none", "--read-only",
               "--cap-drop=ALL", "--security-opt=no-new-privileges",
               "--tmpfs=/tmp",   cat("--volume=", bench.workspace(), ':', bench.workspace())};
  for (const char* name : read_only_in_home)
    bare.push_back(
        cat("--volume=", join_path(bench.home(), name), ':', join_path(bench.home(), name), ":ro"));
  bare.insert(bare.end(), {image, "true"});
  const std::vector<double> medians =
      bench.race({sbx_with({"run", "--backend", engine, "--image", image, "--", "true"}), bare}, 30);
  show(cat("bare ", engine, ", the same isolation"), medians[1], "ms");
  show_at_most(cat("backend ", engine, ", over the bare tool"), (medians[0] / medians[1] - 1) * 100, "%", 10);
}

}  // namespace

extern const Benchmark firejail{"firejail", measure_firejail};
extern const Benchmark container{"container", measure_container};

}  // namespace sbx::bench
