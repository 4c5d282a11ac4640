#include "policy/risk/judge.hpp"

#include "core/base/escape.hpp"
#include "policy/risk/assessment.hpp"

namespace sbx {

Verdict judge(const Strings& argv, const Policy& policy, const Caller& caller, const Place& place) {
  judging::SimpleCommand command;
  command.words.reserve(argv.size());
  for (const std::string& argument : argv) command.words.push_back(judging::Word::from_argument(argument));

  const std::string line = shell_join(argv);
  judging::Assessment assessment(policy, caller, place, line.size());
  command.context = assessment.start_run();
  // Shell text among the words may expand a variable, whose value no finding shows.
  assessment.move_to({{0, line.size()}, policy.env.set.empty() ? std::string_view() : line});
  assessment.add_command(command);
  Verdict verdict = std::move(assessment).verdict();
  if (!argv.empty()) verdict.programs = {argv[0]};
  return verdict;
}

Verdict judge_script(std::string_view script, const Policy& policy, const Caller& caller,
                     const Place& place) {
  judging::Assessment assessment(policy, caller, place, script.size());
  Strings programs = assessment.add_script(script, assessment.start_run());
  Verdict verdict = std::move(assessment).verdict();
  verdict.programs = std::move(programs);
  // What comes down a pipe has no spelling of its own.
  for (Finding& finding : verdict.findings) {
    if (finding.text.starts_with("$(...)"))
      finding.text = script.substr(finding.range.begin, finding.range.end - finding.range.begin);
  }
  return verdict;
}

}  // namespace sbx
