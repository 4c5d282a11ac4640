#include "core/model/outcome.hpp"

#include <array>

namespace sbx {

std::string_view name_of(const Outcome& outcome) {
  constexpr std::array<std::string_view, std::variant_size_v<Outcome>> names{
      "exited", "signalled", "timed_out", "limit", "refused", "failed"};
  return names[outcome.index()];
}

int exit_code_of(const Outcome& outcome) {
  struct Code {
    int operator()(const Exited& exited) const { return exited.code; }
    int operator()(const Signalled& signalled) const { return exit_code::signal_base + signalled.signal; }
    int operator()(const TimedOut&) const { return exit_code::timed_out; }
    int operator()(const LimitHit&) const { return exit_code::limit_hit; }
    int operator()(const Refused&) const { return exit_code::refused; }
    int operator()(const FailedToStart& failed) const { return failed.code; }
  };
  return std::visit(Code{}, outcome);
}

}  // namespace sbx
