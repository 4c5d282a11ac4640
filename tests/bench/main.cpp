#include <cstdio>

#include "core/base/error.hpp"
#include "tests/bench/benchmarks.hpp"

int main(int argc, char** argv) try {
  using namespace sbx;
  const std::vector<const bench::Benchmark*> all{&bench::startup,
                                                 &bench::bubblewrap,
                                                 &bench::peers,
                                                 &bench::inside,
                                                 &bench::firejail,
                                                 &bench::container,
                                                 &bench::check,
                                                 &bench::execs,
                                                 &bench::audit,
                                                 &bench::audit_stress,
                                                 &bench::network,
                                                 &bench::requests,
                                                 &bench::review,
                                                 &bench::explain,
                                                 &bench::mcp,
                                                 &bench::hook,
                                                 &bench::undo_start,
                                                 &bench::undo_build,
                                                 &bench::undo_install,
                                                 &bench::undo,
                                                 &bench::eintr,
                                                 &bench::landlock,
                                                 &bench::landlock_network,
                                                 &bench::session,
                                                 &bench::scale};
  Strings names;
  for (const auto* benchmark : all) names.emplace_back(benchmark->name);
  for (const std::string& name : argc > 1 ? Strings(argv + 1, argv + argc) : names) {
    const auto found = std::ranges::find(all, name, &bench::Benchmark::name);
    if (found == all.end())
      throw Error(cat("there is no benchmark ", name), cat("name one of ", join(names, ", ")));
    std::printf("%s\n", name.c_str());
    (*found)->run();
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "bench: %s\n", sbx::message_of(failure).c_str());
  return 1;
}
