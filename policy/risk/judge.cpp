#include "policy/risk/judge.hpp"

#include "policy/risk/assessment.hpp"

namespace sbx {

Verdict judge(const Strings& argv, const Policy& policy, const Caller& caller, const Place& place) {
  judging::SimpleCommand command;
  command.words.reserve(argv.size());
  for (const std::string& argument : argv) command.words.push_back(judging::Word::from_argument(argument));
  if (!place.directory.empty()) command.context.directory = place.directory;

  judging::Assessment assessment(policy, caller, place);
  assessment.add_command(command);
  Verdict verdict = std::move(assessment).verdict();
  if (!argv.empty()) verdict.programs = {argv[0]};
  return verdict;
}

}  // namespace sbx
