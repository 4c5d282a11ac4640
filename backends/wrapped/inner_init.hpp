#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <bitset>
#include <csignal>

#include "backends/common/mounted_view.hpp"
#include "backends/wrapped/expectation.hpp"
#include "core/ipc/channel.hpp"
#include "core/supervisor/launcher.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

// What a child gets from its parent, for a command that does not descend from its caller.
class Inheritance {
 public:
  static Inheritance of_this_process();
  // Limits go no higher than this process may raise them.
  void assume() const;

 private:
  mode_t umask_ = 0;
  std::bitset<NSIG> ignored_;
  std::array<rlimit, RLIMIT_NLIMITS> limits_{};
};

// All that an init which a helper starts needs to know.
struct Handover {
  Launch launch;
  InnerRules rules;
  InheritedSignals signals;

  // For one that inherits its descriptors.
  int channel = -1;
  int terminal = -1;

  // For a remote one.
  std::optional<Identity> run_as;
  std::vector<Expectation> expected;
  Inheritance inheritance;
  bool is_in_image = false;
  bool runs_script = false;

  auto fields() {
    return std::tie(launch, rules, signals, channel, terminal, run_as, expected, inheritance, is_in_image,
                    runs_script);
  }
};

// Gives a descriptor that stays open across exec. Both throw if they cannot.
int write_handover(const Handover& all);
Handover read_handover(int file);

// In a PATH that is handed over, stands for the image's.
inline constexpr std::string_view image_search_path = "$IMAGE";

// In a container's init: adds the image's own variables to those of LAUNCH, and finds a shell for a script.
void adopt_image_settings(Launch& launch, bool runs_script);

// A helper program makes the namespaces and then runs sbx again inside them, as their init. So signals,
// limits, Landlock, the seccomp filter and the record work as they do without a helper.
//
//   sbx __init FD     inherits all that it needs; FD holds the handover
//   sbx __join WHERE  is remote, and gets it over a socket: the one with that number, or at that path
inline constexpr std::string_view inner_init_word = "__init";
inline constexpr std::string_view remote_init_word = "__join";

// In the process that is about to execute the helper. Leaves all that init needs in descriptors which stay
// open across that, the standard streams among them, and gives the command line that the helper must run.
Strings hand_over(Launch launch, const InnerRules& rules, const InheritedSignals& signals,
                  const Channel& channel, int terminal);

// Sends ALL and this process's standard streams to a remote init that has joined.
void hand_over(const Channel& init, Handover all);

// sbx's own file, which need not be visible inside. It is executed as /proc/self/fd/N.
Fd open_own_file();

// What those command lines do. Throws if sbx was started that way by anyone else.
[[noreturn]] void run_inner_init(const Strings& words);

}  // namespace sbx
