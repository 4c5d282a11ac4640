#include "core/run/exec_questions.hpp"

#include "core/approval/approval.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"

namespace sbx {

const Verdict* ExecQuestions::verdict_for(std::int64_t call) const {
  const auto found = waiting_.find(call);
  return found == waiting_.end() ? nullptr : &found->second.verdict;
}

// A grant is bound to the program's words, its directory and the policy, and so serves another run too.
Ask ExecQuestions::ask_for(const ExecCall& call, const Verdict& verdict) const {
  const RunRecorder& recorder = attempt_.recorder();
  Strings argv = call.argv;
  if (base_name(call.file) != base_name(argv[0])) argv[0] = call.file;
  const std::string bound = cat("exec", '\0', call.directory, '\0', attempt_.facts.place.workspace, '\0',
                                attempt_.policy.sha256, '\0', shell_join(argv));
  argv = recorder.redacted(argv);
  return {.id = new_run_id(),
          .key = sha256_hex(bound),
          .argv = argv,
          .directory = recorder.redacted(call.directory),
          .question = recorder.redacted(nested_question(verdict, argv, call.directory, attempt_.facts.id)),
          .run = attempt_.facts.id};
}

ExecQuestions::Answer ExecQuestions::refuse(const ExecCall& call, const Ask& ask, std::string why) {
  refusals_[ask.key] = {ask.id, why, call.pid};
  return {false, std::move(why)};
}

std::optional<ExecQuestions::Answer> ExecQuestions::begin(const ExecCall& call, const Verdict& verdict) {
  constexpr std::size_t most_waiting = 32, most_refused = 200;
  // A process that was killed while it waited is no longer asked about.
  constexpr std::chrono::seconds silence{2};
  std::erase_if(waiting_,
                [silence](const auto& one) { return Clock::now() - one.second.last_asked > silence; });
  const Duration wait = attempt_.policy.approval.wait.value;
  Ask ask = ask_for(call, verdict);
  const auto earlier = refusals_.find(ask.key);
  // A loop must not fill the list with one request.
  if (earlier != refusals_.end() && wait.count() == 0) ask.id = earlier->second.request;
  if (approvals_.claim(ask.key)) {
    attempt_.recorder().queue_approval(attempt_.facts, call, true, {});
    return Answer{true};
  }
  // A search along PATH goes on after EACCES, and may find the program again.
  if (earlier != refusals_.end() && earlier->second.pid == call.pid)
    return Answer{false, earlier->second.why};
  if (waiting_.size() >= most_waiting || (earlier == refusals_.end() && refusals_.size() >= most_refused))
    return Answer{false, "it needs approval, and this run has asked for too many"};
  Fd lock;
  try {
    lock = approvals_.store(ask);
  } catch (const Error& failure) {
    return Answer{false, "it needs approval, and the request cannot be stored: " + failure.message()};
  }
  if (wait.count() == 0)
    return refuse(call, ask, cat("it needs approval: try again after ", grant_command(ask)));
  note(cat(shell_join(ask.argv).substr(0, 300), " is waiting up to ", format_duration(wait), " for ",
           grant_command(ask)));
  waiting_.emplace(call.id, Waiting{std::move(ask), verdict, std::move(lock), Clock::now() + wait});
  return std::nullopt;
}

std::optional<ExecQuestions::Answer> ExecQuestions::ask(const ExecCall& call, const Verdict& verdict) {
  const auto found = waiting_.find(call.id);
  if (found == waiting_.end()) return begin(call, verdict);
  found->second.last_asked = Clock::now();
  const Approvals::Answer answer = approvals_.take_answer(found->second.ask);
  if (answer == Approvals::Answer::none && Clock::now() < found->second.deadline) return std::nullopt;
  const Ask ask = std::move(found->second.ask);
  waiting_.erase(found);
  if (answer == Approvals::Answer::none)
    return refuse(call, ask,
                  cat("nobody approved it within ", format_duration(attempt_.policy.approval.wait.value),
                      "; try again after ", grant_command(ask)));
  const bool is_yes = answer == Approvals::Answer::granted;
  attempt_.recorder().queue_approval(attempt_.facts, call, is_yes, ask.id);
  return is_yes ? Answer{true} : refuse(call, ask, "it was not approved");
}

}  // namespace sbx
