#include "policy/risk/pipe.hpp"

#include "policy/risk/pattern.hpp"
#include "policy/risk/pattern_text.hpp"

namespace sbx::judging {

void Pipe::advance(std::string_view pattern, const Call& call, const Matcher& matches) {
  if (!is_pipeline(pattern)) return;
  const Pipe* from = call.context().piped_from;
  const std::vector<std::string_view> stages = stages_of(pattern);
  for (std::size_t i = 0; i + 1 < stages.size(); ++i) {
    const bool is_next = i == 0 || (from != nullptr && from->reaches(stages[i]));
    if (is_next && matches(stages[i])) reached_.insert(stages[i + 1].data());
  }
}

void Pipe::take(const Call& call, const Matcher& matches, const Policy& policy, bool is_wrapper) {
  for (const SettingList* patterns : {&policy.commands.deny, &policy.commands.ask}) {
    for (const auto& pattern : *patterns) advance(pattern.value, call, matches);
  }
  for (const RiskRule& rule : policy.risk.rules) advance(rule.match, call, matches);
  if (is_wrapper) return;

  const Context& context = call.context();
  Stages spelled;
  for (const auto& pattern : policy.commands.allow) {
    if (!is_pipeline(pattern.value)) continue;
    const std::vector<std::string_view> stages = stages_of(pattern.value);
    for (std::size_t i = 0; i + 1 < stages.size(); ++i) {
      const bool is_next =
          i == 0 ? !context.input
                 : context.piped_from != nullptr && context.piped_from->is_spelled_before(stages[i]);
      if (is_next && (!spelled_ || is_spelled_before(stages[i + 1])) && matched_prefix(stages[i], call) > 0)
        spelled.insert(stages[i + 1].data());
    }
  }
  spelled_ = std::move(spelled);
}

}  // namespace sbx::judging
