#include "core/gateway/connection.hpp"

#include <sys/ioctl.h>

#include "core/gateway/canonical_request.hpp"
#include "core/gateway/http_head.hpp"
#include "core/gateway/refusal.hpp"
#include "core/net/summary.hpp"

namespace sbx::net {
namespace {

// For a TLS handshake or an HTTP header, once it has begun.
constexpr std::chrono::seconds header_timeout{10};

}  // namespace

Inspection::Inspection(const GatewayPlan& plan, const ChannelToGateway::Peer& listener)
    : supervisor(listener), explains(plan.explains), rules(plan.http, plan.push), client(plan.trusted_roots) {
  for (const Secret& secret : plan.secrets) secrets.emplace_back(&secret, HostRules(secret.hosts));
  for (const Login& login : plan.logins) logins.emplace_back(&login, HostRules({login.host}));
  if (plan.opens_tls()) authority.emplace();
}

HttpTerms Inspection::terms_for(const Destination& destination, int client_port) const {
  HttpTerms terms{.host = destination.host(), .port = destination.endpoint.port};
  terms.on_use = [this](const CredentialEvent& use) { supervisor.send(use); };
  terms.on_request = [this, client_port](HttpEvent event) {
    event.client_port = client_port;
    supervisor.send(event);
  };
  if (RequestRules own = rules.for_host(terms.host, terms.port); !own.is_empty())
    terms.rules = std::move(own);
  for (const auto& [secret, hosts] : secrets) {
    if (!destination.judged_by(hosts)) terms.secrets.push_back(secret);
  }
  for (const auto& [login, hosts] : logins) {
    if (!destination.judged_by(hosts)) terms.logins.push_back(login);
  }
  return terms;
}

Task<> Connection::carry_out(std::unique_ptr<Stream> inside, Destination destination, Router& router,
                             Inspection& inspection) {
  inside_ = std::move(inside);
  event_ = destination.event(std::nullopt);
  try {
    Route route = co_await router.route(destination);
    event_ = route.event;
    // Under --explain a command must fail as it would without, where the name is not found.
    if (event_.block && !inspection.explains) co_return co_await say_why_blocked();
    if (!route.exists()) co_return inside_->reset();
    const int client_port = inside_->peer().port;
    HttpTerms terms = inspection.terms_for(destination, client_port);
    if (terms.rules) terms.rules->name_in(event_);
    if (terms.needs_reading()) inspection.supervisor.send(from_gateway::Opened{client_port});
    co_await connect(std::move(route), router, inspection, std::move(terms));
  } catch (const std::exception& failure) {
    event_.error = message_of(failure);
    co_return abort(failure);
  }
  co_await both(pump_out(!http_), pump_in());
}

// Leaves http_ set if the requests are to be read.
Task<> Connection::connect(Route route, Router& router, Inspection& inspection, HttpTerms terms) {
  Endpoint reached;
  if (route.proxy == nullptr) {
    outside_ = co_await router.dial(route.endpoints, reached);
    event_.address = reached.address.text();
  } else {
    // Proxies seldom open tunnels to port 80.
    const bool is_tunnel = event_.port != 80;
    outside_ = co_await router.dial(*route.proxy, is_tunnel, event_.host, event_.port);
    terms.proxy = is_tunnel ? nullptr : route.proxy;
  }
  if (terms.proxy != nullptr) co_return void(http_.emplace(std::move(terms)));
  if (!terms.needs_reading()) co_return;

  const std::size_t speaker = co_await first_of(inside_->readable(), outside_->readable());
  if (speaker != 0) {
    // Whatever either side goes on to say, nothing passes unread where there are rules.
    if (terms.rules) http_.emplace(std::move(terms));
    co_return;
  }
  const Opening opening = co_await read_clients_opening();
  if (opening.kind == Opening::Kind::tls) {
    // An address without a name in the hello is verified as that.
    const bool is_bare = opening.server_name.empty() && event_.host == "localhost";
    const std::string identity = is_bare ? reached.address.text() : event_.host;
    co_await outside_->handshake(inspection.client.session_for(identity), after(std::chrono::seconds(30)));
    try {
      co_await inside_->handshake(inspection.authority->session_as(identity), after(header_timeout));
    } catch (const Error& failure) {
      throw Error(cat("the program inside did not accept sbx's certificate (", failure.what(), ')'),
                  "it must trust the file in $SSL_CERT_FILE");
    }
  } else {
    const bool is_http = co_await starts_with_http();
    if (!is_http && !terms.rules) co_return;
    const std::string_view start = co_await inside_->peek(0, std::nullopt);
    if (!is_http && !start.empty())
      throw Refusal(Block::malformed,
                    "it does not speak HTTP, and a rule for requests covers that host and port");
  }
  may_carry_secrets_ = terms.may_carry_secrets =
      opening.kind == Opening::Kind::tls || reached.address.is_loopback();
  http_.emplace(std::move(terms));
}

Task<> Connection::carry_in(std::unique_ptr<Stream> outside, std::unique_ptr<Stream> inside, int port) {
  outside_ = std::move(outside);
  inside_ = std::move(inside);
  event_ = {.host = "localhost", .port = port, .is_inbound = true};
  if (!inside_) {
    event_.error = "nothing listens on that port inside";
    co_return outside_->reset();
  }
  co_await both(pump_out(false), pump_in());
}

// Leaves the bytes unread. Throws for a hello that must not be passed on.
Task<Opening> Connection::read_clients_opening() {
  std::string_view bytes = co_await inside_->peek(0, std::nullopt);
  const Deadline deadline = after(header_timeout);
  Opening opening = read_opening(bytes);
  while (opening.kind == Opening::Kind::unfinished && !bytes.empty()) {
    const std::size_t known = bytes.size();
    try {
      bytes = co_await inside_->peek(known, deadline);
    } catch (const Error&) {
      throw Refusal(Block::malformed, "its TLS hello stalled");
    }
    if (bytes.size() <= known && known == 1) co_return opening;
    opening = read_opening(bytes);
    if (bytes.size() <= known) opening.kind = Opening::Kind::bad_tls;
  }
  if (opening.kind == Opening::Kind::bad_tls) throw Refusal(Block::malformed, "its TLS hello is not valid");
  if (!opening.server_name.empty() && !names_host(opening.server_name, event_.host))
    throw Refusal(Block::other_host, "its TLS hello names " + opening.server_name.substr(0, 253));
  co_return opening;
}

Task<bool> Connection::starts_with_http() {
  const Deadline deadline = after(header_timeout);
  for (std::size_t known = 0;;) {
    const std::string_view bytes = co_await inside_->peek(known, deadline);
    const Resemblance resemblance = resembles_http(bytes);
    if (resemblance != Resemblance::unsure || bytes.size() <= known)
      co_return resemblance == Resemblance::yes;
    known = bytes.size();
  }
}

Task<> Connection::pump_out(bool checks_opening) {
  try {
    if (checks_opening) co_await read_clients_opening();
    co_await pump(*inside_, *outside_, http_ ? &http_->requests() : nullptr);
    if (http_ && !http_->refusal().empty()) co_await answer_refused_request();
  } catch (const std::exception& failure) {
    abort(failure);
  }
  has_sent_all_ = true;
}

Task<> Connection::pump_in() {
  try {
    co_await pump(*outside_, *inside_, http_ ? &http_->responses() : nullptr);
  } catch (const std::exception& failure) {
    if (!has_left_server_) abort(failure);
  }
  has_received_all_ = true;
}

Task<> Connection::answer_refused_request() {
  has_sent_all_ = true;
  while (!has_received_all_ && (is_writing_in_ || !http_->has_answered_all()))
    co_await sleep_until(Clock::now() + std::chrono::milliseconds(5));
  has_left_server_ = true;
  outside_->reset();
  co_await close_with(http_->refusal());
}

// TLS has no room for a reason, short of opening it.
Task<> Connection::say_why_blocked() {
  using namespace std::string_view_literals;
  constexpr std::string_view access_denied_alert = "\x15\x03\x03\x00\x02\x02\x31"sv;
  has_sent_all_ = true;
  std::string start;
  try {
    start = co_await inside_->peek(0, after(std::chrono::milliseconds(500)));
  } catch (const Error&) {
    // It waits for the server to speak.
  }
  const bool is_http = resembles_http(start) == Resemblance::yes;
  if (!is_http && !start.starts_with("\x16\x03")) co_return inside_->reset();
  const HttpHead request{.method = start.substr(0, start.find(' '))};
  std::string last_words =
      is_http ? forbidding_response(request, line_for(event_)) : std::string(access_denied_alert);
  co_await close_with(std::move(last_words));
}

// To close with bytes unread would reset the connection, and the client might never see those words.
Task<> Connection::close_with(std::string last_words) {
  co_await inside_->write(std::move(last_words));
  co_await inside_->finish_writing();
  try {
    for (bool is_open = true; is_open;) {
      const std::string_view unwanted = co_await inside_->read(after(header_timeout));
      is_open = !unwanted.empty();
      co_await yield_to_loop();
    }
  } catch (const Error&) {
    // It has been told.
  }
}

// Where the reader has gone, only this direction ends: what it said before may still be on its way.
Task<> Connection::pump(Stream& from, Stream& to, Filter* filter) {
  if (filter == nullptr) co_await from.copy_to(to);
  const bool is_inward = &to == inside_.get();
  Deadline deadline;
  for (bool is_open = filter != nullptr; is_open;) {
    const std::string_view bytes = co_await from.read(deadline);
    std::string output = bytes.empty() ? filter->finish() : filter->pass(bytes);
    // A server may take its time; the command may not.
    if (!filter->is_waiting() || !output.empty()) deadline.reset();
    if (is_inward && has_left_server_) co_return;
    if (is_inward) is_writing_in_ = true;
    const bool is_taken = co_await to.write(std::move(output));
    if (is_inward) is_writing_in_ = false;
    if (!is_inward && !http_->refusal().empty()) co_return;
    if (filter->is_waiting() && !deadline && !is_inward) deadline = after(header_timeout);
    is_open = is_taken && !bytes.empty();
    co_await yield_to_loop();
  }
  co_await to.finish_writing();
}

// Peers reset connections all the time, so only sbx's own objections are noted.
void Connection::abort(const std::exception& failure) {
  if (std::exchange(is_aborted_, true)) return;
  const auto* objection = dynamic_cast<const Refusal*>(&failure);
  if (objection != nullptr) {
    event_.block = objection->block;
    event_.error = objection->what();
  }
  for (Stream* stream : {inside_.get(), outside_.get()}) {
    if (stream != nullptr) stream->reset();
  }
}

Bytes Connection::unsent() const {
  int waiting = 0;
  if (inside_ && !has_sent_all_) ::ioctl(inside_->fd(), FIONREAD, &waiting);
  return static_cast<Bytes>(waiting);
}

void Connection::give_up() {
  if (unsent() > 0)
    abort(Refusal(std::nullopt, "it had not taken all that the command sent when the run ended"));
}

NetEvent Connection::conclude() {
  if (http_) http_->report_unanswered();
  return event();
}

NetEvent Connection::event() const {
  NetEvent event = event_;
  event.lasted = std::chrono::duration_cast<Duration>(Clock::now() - started_);
  if (inside_) {
    event.sent = inside_->bytes_read();
    event.received = inside_->bytes_written();
  }
  if (http_ && http_->has_wanted_login() && !may_carry_secrets_ && !event.block)
    event.error = "your login was left out, since plain HTTP would show it; use HTTPS";
  if (!http_ || http_->secrets_asked_for().empty() || event.block) return event;
  if (may_carry_secrets_) {
    event.secrets = http_->secrets_asked_for();
  } else {
    event.error = cat("the secret ", http_->secrets_asked_for()[0],
                      " was left out, since plain HTTP would show it; use HTTPS");
  }
  return event;
}

}  // namespace sbx::net
