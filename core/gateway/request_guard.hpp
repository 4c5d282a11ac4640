#pragma once

#include "core/gateway/git_push.hpp"
#include "core/gateway/http_head.hpp"

namespace sbx::net {

// What becomes of the message at hand.
enum class Fate { pass, hold, drop };

// Holds a connection's requests against its host's rules, one after another. The first that is refused is the
// last.
class RequestGuard {
 public:
  // RULES are that host's. Each verdict goes into EVENT, which names the host.
  RequestGuard(const RequestRules& rules, HttpEvent& event) : rules_(rules), event_(event) {}

  // Makes HEAD canonical.
  void take_head(HttpHead& head);
  void take_body(std::string_view bytes);
  void take_end();

  // A push is held until its commands are known.
  Fate fate() const { return fate_; }
  // Not empty once it is time to tell the client of a refusal.
  const std::string& response() const { return response_; }

 private:
  void judge_refs(const PushCommands& commands);
  void refuse(const RequestVerdict& verdict);
  void note(const RequestVerdict& verdict);

  const RequestRules& rules_;
  HttpEvent& event_;
  Fate fate_ = Fate::pass;
  std::optional<HttpRequest> request_;
  HttpHead head_;
  std::string body_, report_, response_;
};

}  // namespace sbx::net
