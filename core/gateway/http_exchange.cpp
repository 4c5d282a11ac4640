#include "core/gateway/http_exchange.hpp"

#include <deque>

#include "core/gateway/canonical_request.hpp"
#include "core/gateway/http_rewriter.hpp"
#include "core/gateway/masker.hpp"
#include "core/net/host_rules.hpp"

namespace sbx::net {
namespace {

struct Conversation {
  struct Request {
    HttpEvent event;
    bool asks_for_upgrade = false;
  };

  void report(const HttpEvent& event) const {
    if (terms.on_request) terms.on_request(event);
  }

  HttpTerms terms;
  std::deque<Request> unanswered;
  bool is_tunnel = false;
  Strings secrets_asked_for;
  bool has_wanted_login = false;
};

class RequestRewriter final : public HttpRewriter<true> {
 public:
  explicit RequestRewriter(Conversation& conversation)
      : conversation_(conversation), terms_(conversation.terms) {
    if (terms_.rules) guard_.emplace(*terms_.rules, request_.event);
  }

  std::string refusal() const { return guard_ ? guard_->response() : ""; }

 private:
  void edit_head(HttpHead& head) override {
    constexpr std::size_t deepest_pipeline = 4096;
    if (conversation_.unanswered.size() == deepest_pipeline)
      throw Refusal(Block::overloaded, "too many of its requests wait for an answer");
    if (head.method == "CONNECT") throw Refusal(Block::other_host, "it asked for a tunnel");
    constexpr std::size_t longest_method = 40;
    request_ = {
        {head.method.substr(0, longest_method), terms_.host, terms_.port, recorded_path(head.target)}};
    request_.event.written_path = request_.event.path;
    is_settled_ = false;
    uses_.clear();
    if (guard_) guard_->take_head(head);
    request_.asks_for_upgrade = head.find("upgrade") != nullptr;
    if (fate() != Fate::drop) prepare_to_send(head);
    settle();
  }

  std::string edit_body(std::string_view bytes) override {
    if (guard_) guard_->take_body(bytes);
    settle();
    return std::string(bytes);
  }

  std::string end_body() override {
    if (guard_) guard_->take_end();
    settle();
    return {};
  }

  // Some servers take them for header fields, which were judged.
  void edit_trailer(HttpField& /*field*/) override {
    if (guard_) fail("it has a trailer");
  }

  Fate fate() const override { return guard_ ? guard_->fate() : Fate::pass; }
  bool has_stopped() const override { return guard_ && !guard_->response().empty(); }

  void settle() {
    if (fate() == Fate::hold || std::exchange(is_settled_, true)) return;
    if (fate() == Fate::drop) return conversation_.report(request_.event);
    for (CredentialEvent& use : uses_) {
      use.host = with_port(terms_.host, terms_.port);
      use.use = cat(request_.event.method, ' ', request_.event.written_path);
      if (terms_.on_use) terms_.on_use(use);
    }
    conversation_.unanswered.push_back(request_);
  }

  void prepare_to_send(HttpHead& head) {
    put_in_secrets(head);
    put_in_login(head);
    const bool has_secret = !uses_.empty();
    // One address may serve many hosts, and a proxy serves any.
    if (has_secret || terms_.proxy != nullptr) check_addressee(head);
    // A compressed echo could not be masked.
    if (has_secret) set_field(head, "Accept-Encoding", "identity");
    if (terms_.proxy != nullptr) {
      const bool has_path = head.target != "*";
      head.target = cat("http://", replace_all(with_port(terms_.host, terms_.port) + '/', ":80/", "/"),
                        head.target.substr(1));
      if (!has_path) head.target.pop_back();
      if (!terms_.proxy->authorization.empty())
        set_field(head, "Proxy-Authorization", terms_.proxy->authorization);
    }
  }

  bool is_tunnel() const override { return conversation_.is_tunnel; }

  // A client that logs in by itself, as to a storage server with a token of its own, is left to.
  void put_in_login(HttpHead& head) {
    const HttpField *own = head.find("authorization"), *agent = head.find("user-agent");
    if (terms_.logins.empty() || (own != nullptr && !mentions(own->value, login_stand_in))) return;
    const auto fitness = [&](const Login* login) {
      const auto is_client = [agent](const std::string& start) {
        return agent != nullptr && agent->value.starts_with(start);
      };
      return std::pair(std::ranges::any_of(login->clients, is_client),
                       head.target.starts_with(login->path) ? login->path.size() + 1 : 0);
    };
    const Login* login = std::ranges::max(terms_.logins, {}, fitness);
    conversation_.has_wanted_login = true;
    if (!terms_.may_carry_secrets) return;
    set_field(head, "Authorization", login->authorization);
    uses_.push_back({.kind = "login", .source = login->source});
  }

  void put_in_secrets(HttpHead& head) {
    for (HttpField& field : head.fields) {
      for (const Secret* secret : terms_.secrets) {
        std::optional<std::string> real = field.is("host") ? std::nullopt : with_secret(field.value, *secret);
        if (!real) continue;
        if (!contains(conversation_.secrets_asked_for, secret->name))
          conversation_.secrets_asked_for.push_back(secret->name);
        if (!terms_.may_carry_secrets) continue;
        field.value = std::move(*real);
        uses_.push_back({.kind = "secret", .source = secret->name});
        // Each stand-in may grow four hundredfold.
        if ((grown_ += field.value.size()) > most_growth) fail("it holds too many secrets");
      }
    }
    grown_ = 0;
  }

  void check_addressee(const HttpHead& head) const {
    const auto names_other = [this](const HttpField& field) {
      return field.is("host") && !names_host(field.value, terms_.host);
    };
    if ((!head.target.starts_with('/') && head.target != "*") || !head.find("host") ||
        std::ranges::any_of(head.fields, names_other))
      throw Refusal(Block::other_host, "its request names another host");
  }

  static void set_field(HttpHead& head, const std::string& name, const std::string& value) {
    std::erase_if(head.fields, [lower = to_lower(name)](const HttpField& field) { return field.is(lower); });
    head.fields.push_back({name, value});
  }

  static constexpr std::size_t most_growth = 128 << 10;

  Conversation& conversation_;
  const HttpTerms& terms_;
  std::size_t grown_ = 0;
  std::optional<RequestGuard> guard_;
  // Of the request at hand.
  Conversation::Request request_;
  std::vector<CredentialEvent> uses_;
  bool is_settled_ = true;
};

Strings values_to_mask(const HttpTerms& terms) {
  Strings values;
  for (const Secret* secret : terms.secrets) values.push_back(secret->value);
  for (const Login* login : terms.logins) {
    values.push_back(login->authorization.substr(login->authorization.rfind(' ') + 1));
    // A shorter one turns up in downloads by chance, which masking would spoil.
    constexpr std::size_t shortest_masked = 12;
    if (login->password.size() >= shortest_masked) values.push_back(login->password);
  }
  if (terms.proxy != nullptr) values.push_back(terms.proxy->authorization);
  return values;
}

class ResponseRewriter final : public HttpRewriter<false> {
 public:
  explicit ResponseRewriter(Conversation& conversation)
      : conversation_(conversation), masker_(values_to_mask(conversation.terms)) {}

 private:
  void edit_head(HttpHead& head) override {
    constexpr int switching_protocols = 101, first_final_status = 200;
    std::deque<Conversation::Request>& unanswered = conversation_.unanswered;
    if (head.status == switching_protocols) {
      if (unanswered.empty() || !unanswered.front().asks_for_upgrade)
        fail("nothing asked it to switch protocols");
      conversation_.is_tunnel = true;
    }
    if ((head.status >= first_final_status || conversation_.is_tunnel) && !unanswered.empty()) {
      unanswered.front().event.status = head.status;
      conversation_.report(unanswered.front().event);
      unanswered.pop_front();
    }
    const HttpField* coding = head.find("content-encoding");
    is_compressed_ =
        coding != nullptr && contains(std::array{"gzip", "br", "deflate", "zstd"}, to_lower(coding->value));
    head.reason = masker_.whole(head.reason);
    for (HttpField& field : head.fields) edit_trailer(field);
  }

  void edit_trailer(HttpField& field) override {
    if (!field.is_framing()) field = {masker_.whole(field.name), masker_.whole(field.value)};
  }

  std::string edit_body(std::string_view bytes) override {
    // Nothing tells where a message of another protocol ends, so nothing is held back there.
    if (is_tunnel()) return masker_.whole(bytes);
    return is_compressed_ ? std::string(bytes) : masker_.pass(bytes);
  }
  std::string end_body() override { return masker_.finish(); }

  bool next_has_no_body() const override {
    return !conversation_.unanswered.empty() && conversation_.unanswered.front().event.method == "HEAD";
  }
  bool is_tunnel() const override { return conversation_.is_tunnel; }

  Conversation& conversation_;
  Masker masker_;
  bool is_compressed_ = false;
};

}  // namespace

struct HttpExchange::Parts {
  explicit Parts(HttpTerms terms) : conversation{std::move(terms)} {}

  Conversation conversation;
  RequestRewriter requests{conversation};
  ResponseRewriter responses{conversation};
};

HttpExchange::HttpExchange(HttpTerms terms) : parts_(std::make_unique<Parts>(std::move(terms))) {}
HttpExchange::~HttpExchange() = default;

Filter& HttpExchange::requests() { return parts_->requests; }
Filter& HttpExchange::responses() { return parts_->responses; }
const Strings& HttpExchange::secrets_asked_for() const { return parts_->conversation.secrets_asked_for; }

bool HttpExchange::has_wanted_login() const { return parts_->conversation.has_wanted_login; }

std::string HttpExchange::refusal() const { return parts_->requests.refusal(); }

bool HttpExchange::has_answered_all() const {
  return parts_->conversation.unanswered.empty() && parts_->responses.is_between_messages();
}

void HttpExchange::report_unanswered() {
  for (const Conversation::Request& request : std::exchange(parts_->conversation.unanswered, {}))
    parts_->conversation.report(request.event);
}

}  // namespace sbx::net
