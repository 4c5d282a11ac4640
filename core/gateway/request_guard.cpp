#include "core/gateway/request_guard.hpp"

#include "core/base/error.hpp"
#include "core/gateway/canonical_request.hpp"
#include "core/net/summary.hpp"

namespace sbx::net {

void RequestGuard::take_head(HttpHead& head) try {
  head_ = head;
  body_.clear();
  request_ = make_canonical(head, event_.host, event_.port);
  event_.path = recorded_path(head.target);
  const RequestVerdict verdict = rules_.judge(*request_);
  if (!verdict.refusal.empty()) return refuse(verdict);
  if (verdict.depends_on_refs && head.find("content-encoding"))
    throw Error("sbx cannot read a compressed push");
  note(verdict);
  fate_ = verdict.depends_on_refs ? Fate::hold : Fate::pass;
} catch (const Error& failure) {
  refuse({.refusal = failure.what()});
}

void RequestGuard::take_body(std::string_view bytes) try {
  if (fate_ != Fate::hold) return;
  body_ += bytes;
  // They end with an empty packet. Without this test, many small pieces would each be a reading of all.
  if (body_.find("0000", body_.size() - std::min(body_.size(), bytes.size() + 3)) == std::string::npos &&
      body_.size() <= PushCommands::longest)
    return;
  if (const std::optional<PushCommands> commands = PushCommands::read(body_)) judge_refs(*commands);
} catch (const Error& failure) {
  refuse({.refusal = failure.what()});
}

void RequestGuard::take_end() {
  if (fate_ == Fate::hold) return refuse({.refusal = "its push ends before its commands do"});
  // Git reads a report only when it has sent all.
  if (!report_.empty())
    response_ = own_response(head_, 200, "application/x-git-receive-pack-result", report_);
}

// The objects come as one pack, so one ref that is refused stops all.
void RequestGuard::judge_refs(const PushCommands& commands) {
  Strings reasons;
  std::optional<RequestVerdict> first_refusal;
  for (const RefUpdate& update : commands.updates) {
    RequestVerdict verdict = rules_.judge(*request_, &update);
    reasons.push_back("sbx: " + (verdict.refusal.empty() ? "another ref of this push is refused"
                                                         : verdict.refusal + verdict.cure()));
    if (verdict.refusal.empty() || first_refusal) continue;
    verdict.refusal = cat(update.ref, ": ", verdict.refusal);
    first_refusal = std::move(verdict);
  }
  fate_ = Fate::pass;
  if (!first_refusal) return;
  refuse(*first_refusal);
  report_ = commands.report(reasons);
  if (report_.empty()) return;
  response_.clear();
  event_.status = 200;
}

void RequestGuard::refuse(const RequestVerdict& verdict) {
  note(verdict);
  fate_ = Fate::drop;
  event_.status = 403;
  response_ = forbidding_response(head_, line_for(denial_of(event_)));
}

void RequestGuard::note(const RequestVerdict& verdict) {
  constexpr std::size_t longest = 2000;
  event_.refusal = verdict.refusal.substr(0, longest);
  event_.rule = verdict.refusal.empty() ? verdict.rule : "";
  event_.missing_rule = verdict.refusal.empty() || verdict.rule.size() > longest ? "" : verdict.rule;
  event_.is_by_push_rule = verdict.is_by_push_rule;
}

}  // namespace sbx::net
