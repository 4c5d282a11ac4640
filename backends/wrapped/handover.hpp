#pragma once

#include "backends/common/mounted_view.hpp"
#include "backends/wrapped/expectation.hpp"
#include "backends/wrapped/inheritance.hpp"
#include "core/process/signals.hpp"

namespace sbx {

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

}  // namespace sbx
