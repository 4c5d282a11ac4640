#include "policy/risk/breadth.hpp"

#include "policy/risk/call.hpp"
#include "policy/risk/flow.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/pattern.hpp"
#include "policy/risk/pattern_text.hpp"

namespace sbx::judging {

std::optional<std::string_view> risk_left_open_by(std::string_view pattern, const Caller& caller,
                                                  const Place& place) {
  if (matches_everything(pattern)) return hazard::fetched_code.reason;
  const std::string text = as_agents_read(pattern).value_or(std::string(pattern));
  std::string_view rest = text;
  if (is_pipeline(rest) || take_end_mark(rest)) return std::nullopt;
  SimpleCommand bare;
  while (!rest.empty() && (rest != "*" || bare.words.empty()))
    bare.words.emplace_back(take_pattern_word(rest));

  Budget budget(0);
  const Flow flow(budget);
  const Surroundings around{caller, place, flow};
  const Call named(bare, around);
  // Whoever allows a build tool or a script of the project trusts it with any file.
  if (!named.program().is_known() || !named.arguments().operands.empty() ||
      contains(named.hazards(), &hazard::builds)) {
    return std::nullopt;
  }
  const auto is_news = [&named](const Hazard* hazard) {
    return hazard->level == Risk::high && !contains(named.hazards(), hazard);
  };
  SimpleCommand probe = bare;
  probe.words.insert(probe.words.end(), 2, Word::from_argument("~/.ssh/id_rsa"));
  const Call probed(probe, around);
  for (const Hazard* hazard : probed.hazards()) {
    if (is_news(hazard)) return hazard->reason;
  }
  // With an option, a pattern may well have ruled out the program's other uses.
  if (bare.words.size() > 1) return std::nullopt;
  for (const Rule* rule : named.program().rules) {
    if (is_news(&rule->hazard)) return rule->hazard.reason;
  }
  return std::nullopt;
}

}  // namespace sbx::judging
