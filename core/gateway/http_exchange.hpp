#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/net/proxy_settings.hpp"
#include "core/net/request_rules.hpp"
#include "core/net/secret.hpp"

namespace sbx::net {

// One direction of a connection, rewritten.
class Filter {
 public:
  virtual ~Filter() = default;
  // Each gives what is to be sent on, and throws for input that must not be.
  virtual std::string pass(std::string_view bytes) = 0;
  virtual std::string finish() = 0;
  // Whether it holds the start of a header.
  virtual bool is_waiting() const = 0;
};

struct HttpTerms {
  std::string host;  // that the connection goes to
  int port = 0;
  std::vector<const Secret*> secrets;  // that host's
  bool may_carry_secrets = false;
  const Proxy* proxy = nullptr;  // if the requests go to one as they are, with no tunnel
  std::vector<const Login*> logins;
  std::function<void(const CredentialEvent&)> on_use;
  std::optional<RequestRules> rules;  // that host's, if it has any
  std::function<void(const HttpEvent&)> on_request;

  bool needs_reading() const { return !secrets.empty() || !logins.empty() || rules; }
};

// HTTP/1 in both directions, as a stream. Requests are judged and get their secrets, which are masked in
// the responses.
class HttpExchange {
 public:
  explicit HttpExchange(HttpTerms terms);
  ~HttpExchange();

  Filter& requests();
  Filter& responses();
  // The names of those whose stand-ins were sent.
  const Strings& secrets_asked_for() const;
  bool has_wanted_login() const;

  // The answer to a request that was refused. It is due once all before it have theirs.
  std::string refusal() const;
  bool has_answered_all() const;
  // When the connection ends.
  void report_unanswered();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sbx::net
