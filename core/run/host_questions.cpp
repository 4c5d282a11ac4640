#include "core/run/host_questions.hpp"

#include "core/approval/approval.hpp"
#include "core/base/digest.hpp"
#include "core/base/messages.hpp"

namespace sbx {

HostQuestions::HostQuestions(Attempt& attempt, net::GatewayProcess& gateway,
                             std::function<void(const HostQuestion&)> offer)
    : attempt_(attempt),
      gateway_(gateway),
      offer_(std::move(offer)),
      approvals_(attempt.context.caller.state_dir) {
  try {
    control_.emplace(attempt.context.caller.state_dir, attempt.facts.id,
                     std::bind_front(&HostQuestions::add_by_hand, this));
  } catch (const Error& failure) {
    trace("`sbx allow` cannot reach this run: " + failure.message());
  }
}

// A grant is bound to the host, the workspace and the policy, and so serves the next run too.
Ask HostQuestions::ask_for(const std::string& pattern) const {
  const RunRecorder& recorder = attempt_.recorder();
  const RunFacts& facts = attempt_.facts;
  return {
      .id = new_run_id(),
      .key = sha256_hex(cat("host", '\0', facts.place.workspace, '\0', facts.policy_sha256, '\0', pattern)),
      .argv = {"connect", recorder.redacted(pattern)},
      .directory = recorder.redacted(facts.place.directory),
      .question = recorder.redacted(host_question(pattern, recorder.redacted(facts.argv), facts)),
      .run = facts.id};
}

Duration HostQuestions::longest_wait() const {
  const Duration wait = attempt_.policy.approval.wait.value;
  return wait.count() > 0 ? wait : std::chrono::seconds(60);
}

void HostQuestions::take(const net::from_gateway::Question& question) {
  constexpr std::size_t most_unanswered = 64;
  const std::string& pattern = question.pattern;
  const bool is_new = !questions_.contains(pattern);
  if (is_new && questions_.size() == most_unanswered) {
    return gateway_.send(
        net::to_gateway::Refuse{pattern, Block::overloaded,
                                cat("this run has asked about ", most_unanswered, " other hosts in vain")});
  }
  Question& open = questions_[pattern];
  if (is_new) open.ask = ask_for(pattern);
  if (open.is_rejected)
    return gateway_.send(net::to_gateway::Refuse{pattern, Block::rejected, "it was not approved"});
  if (approvals_.claim(open.ask.key)) return decide({pattern, true}, "grant");
  try {
    open.lock.reset();
    open.lock = approvals_.store(open.ask);
  } catch (const Error& failure) {
    return gateway_.send(net::to_gateway::Refuse{pattern, Block::not_allowed,
                                                 "the question cannot be stored: " + failure.message()});
  }
  open.deadline = Clock::now() + longest_wait();
  if (!is_new) return;
  note(cat("a connection to ", open.ask.argv[1], " is waiting up to ", format_duration(longest_wait()),
           " for ", grant_command(open.ask)));
  if (attempt_.policy.approval.prompt.value) offer_({pattern, open.ask.question});
}

void HostQuestions::take_from_client(const HostAnswer& answer) {
  const auto question = questions_.find(answer.pattern);
  if (question != questions_.end() && !question->second.is_rejected) decide(answer, "client");
}

void HostQuestions::decide(const HostAnswer& answer, std::string_view by) {
  Question& question = questions_.at(answer.pattern);
  close(question);
  if (answer.is_yes) {
    approvers_[answer.pattern] = by;
    return gateway_.send(net::to_gateway::Allow{answer.pattern});
  }
  question.is_rejected = true;
  attempt_.recorder().queue_approval(attempt_.facts, answer, by, question.ask.id);
  gateway_.send(net::to_gateway::Refuse{answer.pattern, Block::rejected, "it was not approved"});
}

void HostQuestions::add_by_hand(const std::string& pattern) {
  const NetworkPolicy& network = attempt_.policy.network;
  const std::optional<net::HostPattern> host = net::HostPattern::parse(pattern);
  if (!host || !net::UnlistedRule{.ceiling = network.reachable}.is_within_ceiling(pattern))
    return control_->reply(pattern, "it is beyond the system's ceiling");
  const std::string name = host->name.empty() ? host->network.base.text() : host->name;
  if (gateway_.rules().judge_host(name, host->ports().back()) == Block::denied)
    return control_->reply(pattern, "network.deny covers it");
  if (!gateway_.is_serving()) return control_->reply(pattern, "the run's gateway has ended");
  approvers_[pattern] = "allow";
  gateway_.send(net::to_gateway::Allow{pattern});
}

void HostQuestions::take(const net::from_gateway::Allowed& allowed) {
  const std::string& pattern = allowed.pattern;
  const auto approver = approvers_.extract(pattern);
  if (approver && allowed.obstacle.empty()) {
    const auto asked = questions_.find(pattern);
    attempt_.recorder().queue_approval(attempt_.facts, {pattern, true}, approver.mapped(),
                                       asked != questions_.end() ? asked->second.ask.id : "");
    attempt_.journal->flush();
    for (auto question = questions_.begin(); question != questions_.end();) {
      const bool is_covered = net::host_covers(pattern, question->first);
      if (is_covered) close(question->second);
      question = is_covered ? questions_.erase(question) : std::next(question);
    }
  }
  if (control_) control_->reply(pattern, allowed.obstacle);
}

void HostQuestions::close(Question& question) const {
  approvals_.withdraw(question.ask);
  question.lock.reset();
}

std::optional<Duration> HostQuestions::add_waits(std::vector<pollfd>& /*waits*/) {
  if (std::ranges::none_of(questions_, [](const auto& one) { return static_cast<bool>(one.second.lock); }))
    return std::nullopt;
  return std::chrono::ceil<Duration>(next_look_ - Clock::now());
}

void HostQuestions::work(std::span<const pollfd> /*waits*/) {
  if (questions_.empty() || Clock::now() < next_look_) return;
  next_look_ = Clock::now() + Duration(100);
  for (auto& [pattern, question] : questions_) {
    if (!question.lock) continue;
    if (const Approvals::Answer answer = approvals_.take_answer(question.ask);
        answer != Approvals::Answer::none) {
      decide({pattern, answer == Approvals::Answer::granted}, "grant");
    } else if (Clock::now() >= question.deadline) {
      question.lock.reset();
      gateway_.send(net::to_gateway::Refuse{pattern, Block::not_allowed,
                                            cat("nobody approved it within ", format_duration(longest_wait()),
                                                " (try again after ", grant_command(question.ask), ')')});
    }
  }
}

}  // namespace sbx
