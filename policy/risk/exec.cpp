#include "policy/risk/exec.hpp"

#include "core/base/path.hpp"
#include "policy/risk/assessment.hpp"

namespace sbx {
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
