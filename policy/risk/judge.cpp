#include "policy/risk/judge.hpp"

#include "core/base/escape.hpp"
#include "policy/risk/assessment.hpp"

namespace sbx {

Verdict judge(const Strings& argv, const Policy& policy, const Caller& caller, const Place& place) {
  judging::SimpleCommand command;
  command.words.reserve(argv.size());
  for (const std::string& argument : argv) command.words.push_back(judging::Word::from_argument(argument));
  if (!place.directory.empty()) command.context.directory = place.directory;

  const std::size_t length = shell_join(argv).size();
  judging::Assessment assessment(policy, caller, place, length);
  assessment.move_to({{0, length}});
  assessment.add_command(command);
  Verdict verdict = std::move(assessment).verdict();
  if (!argv.empty()) verdict.programs = {argv[0]};
  return verdict;
}

Verdict judge_script(std::string_view script, const Policy& policy, const Caller& caller,
                     const Place& place) {
  judging::Context context;
  if (!place.directory.empty()) context.directory = place.directory;

  judging::Assessment assessment(policy, caller, place, script.size());
  Strings programs = assessment.add_script(script, context);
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
