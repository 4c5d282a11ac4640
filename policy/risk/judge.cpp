#include "policy/risk/judge.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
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

namespace {

Verdict judge_as(std::string_view program, const ExecCall& call, const Policy& policy, const Caller& caller,
                 const Place& place) {
  judging::SimpleCommand command;
  command.words.reserve(call.argv.size());
  command.words.emplace_back(program);
  for (std::size_t i = 1; i < call.argv.size(); ++i) command.words.emplace_back(call.argv[i]);
  if (call.directory.starts_with('/')) command.context.directory = call.directory;

  std::size_t size = 0;
  for (const std::string& word : call.argv) size += word.size() + 1;
  judging::Assessment assessment(policy, caller, place, size);
  assessment.leave_scripts_unread();
  assessment.add_command(command);
  Verdict verdict = std::move(assessment).verdict();
  // Being too much to judge is no reason to break a build.
  if (verdict.risk != Risk::critical && !verdict.ruling.key.starts_with("commands."))
    verdict.decision = verdict.ask_patterns.empty() ? Decision::allow : Decision::ask;
  return verdict;
}

}  // namespace

Verdict judge_exec(const ExecCall& call, const Policy& policy, const Caller& caller, const Place& place) {
  Verdict verdict = judge_as(call.path, call, policy, caller, place);
  // A link is what it leads to, and a program such as busybox does what its first argument says.
  for (const std::string* alias : {&call.file, &call.argv.front()}) {
    if (base_name(*alias) == base_name(call.path)) continue;
    Verdict other = judge_as(*alias, call, policy, caller, place);
    if (other.decision > verdict.decision) verdict = std::move(other);
  }
  return verdict;
}

}  // namespace sbx
