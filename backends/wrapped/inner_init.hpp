#pragma once

#include "backends/wrapped/expectation.hpp"
#include "core/supervisor/launcher.hpp"
#include "core/sys/inheritance.hpp"

// A helper program makes the namespaces and then runs sbx again inside them, as their init. So signals,
// limits, Landlock, the seccomp filter and the record work as they do without a helper.
namespace sbx {

struct InnerInitPlan {
  Launch launch;
  InheritedSignals signals;
  std::vector<Fd> streams;
  // Closed where init is remote: it then goes on talking over the socket that brought this.
  Fd supervisor, terminal;

  // For a remote one.
  std::vector<Expectation> expected;
  std::optional<Inheritance> inheritance;
  bool is_in_image = false;
  bool runs_script = false;

  // Takes copies of this process's.
  void add_standard_streams();
  auto fields() {
    return std::tie(launch, signals, streams, supervisor, terminal, expected, inheritance, is_in_image,
                    runs_script);
  }
};

struct InnerInitStarted {};
using ChannelToInnerInit = Channel<std::variant<InnerInitStarted>, std::variant<InnerInitPlan>>;

// `sbx __init WHERE` gets its plan over a socket: the one with that number, or at that path.
inline constexpr std::string_view inner_init_word = "__init";
// In the PATH of a plan, stands for the image's.
inline constexpr std::string_view image_search_path = "$IMAGE";

// In the process that is about to execute the helper: the command line that the helper must run. All that
// init needs waits for it in descriptors which stay open until then.
Strings init_command_line(const Launch& launch, const Launcher::Inherited& inherited);
// sbx's own file, which need not be visible inside. It is executed as /proc/self/fd/N.
Fd open_own_file();
// What that command line does. Throws if sbx was started that way by anyone else.
[[noreturn]] void run_inner_init(const Strings& words);

}  // namespace sbx
