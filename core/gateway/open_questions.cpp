#include "core/gateway/open_questions.hpp"

namespace sbx::net {

Task<std::optional<to_gateway::Refuse>> OpenQuestions::ask(std::string pattern) {
  constexpr std::size_t most_open = 16;
  std::optional<to_gateway::Refuse> refusal(std::in_place);
  if (!closed_because_.empty()) {
    refusal->reason = closed_because_;
    co_return refusal;
  }
  if (!open_.contains(pattern)) {
    if (open_.size() == most_open) {
      *refusal = {pattern, Block::overloaded, cat(most_open, " other hosts are waiting for an answer")};
      co_return refusal;
    }
    open_[pattern] = std::make_shared<Question>(loop_);
    supervisor_.send(from_gateway::Question{pattern});
  }
  const std::shared_ptr<Question> question = open_[pattern];
  co_await until_cancelled(question->answered);
  co_return question->refusal;
}

void OpenQuestions::allow(const std::string& pattern) {
  std::erase_if(open_, [&pattern](const auto& question) {
    const bool is_covered = host_covers(pattern, question.first);
    if (is_covered) question.second->answered.expires_at(Clock::time_point::min());
    return is_covered;
  });
}

void OpenQuestions::refuse(const to_gateway::Refuse& refusal) {
  const auto question = open_.extract(refusal.pattern);
  if (!question) return;
  question.mapped()->refusal = refusal;
  question.mapped()->answered.expires_at(Clock::time_point::min());
}

void OpenQuestions::refuse_all(const std::string& reason) {
  closed_because_ = reason;
  while (!open_.empty()) refuse({open_.begin()->first, Block::not_allowed, reason});
}

}  // namespace sbx::net
