#include "core/gateway/http_exchange.hpp"

#include <deque>

#include "core/gateway/http_rewriter.hpp"
#include "core/gateway/masker.hpp"
#include "core/net/host_rules.hpp"

namespace sbx::net {
namespace {

struct Conversation {
  struct Request {
    bool is_head = false;
    bool asks_for_upgrade = false;
  };

  HttpTerms terms;
  std::deque<Request> unanswered;
  bool is_tunnel = false;
  Strings secrets_asked_for;
  bool has_wanted_login = false;
};

class RequestRewriter final : public HttpRewriter<true> {
 public:
  explicit RequestRewriter(Conversation& conversation)
      : conversation_(conversation), terms_(conversation.terms) {}

 private:
  void edit_head(HttpHead& head) override {
    constexpr std::size_t deepest_pipeline = 4096;
    if (conversation_.unanswered.size() == deepest_pipeline)
      throw Refusal(Block::overloaded, "too many of its requests wait for an answer");
    if (head.method == "CONNECT") throw Refusal(Block::other_host, "it asked for a tunnel");
    uses_.clear();
    put_in_secrets(head);
    put_in_login(head);
    const bool has_secret = !uses_.empty();
    // One address may serve many hosts, and a proxy serves any.
    if (has_secret || terms_.proxy != nullptr) check_addressee(head);
    // A compressed echo could not be masked.
    if (has_secret) set_field(head, "Accept-Encoding", "identity");
    for (CredentialEvent& use : uses_) {
      use.host = with_port(terms_.host, terms_.port);
      use.use =
          cat(head.method, ' ', head.target.substr(0, std::min<std::size_t>(head.target.find('?'), 1000)));
      if (terms_.on_use) terms_.on_use(use);
    }
    if (terms_.proxy != nullptr) {
      const bool has_path = head.target != "*";
      head.target = cat("http://", replace_all(with_port(terms_.host, terms_.port) + '/', ":80/", "/"),
                        head.target.substr(1));
      if (!has_path) head.target.pop_back();
      if (!terms_.proxy->authorization.empty())
        set_field(head, "Proxy-Authorization", terms_.proxy->authorization);
    }
    conversation_.unanswered.push_back({head.method == "HEAD", head.find("upgrade") != nullptr});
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
  std::vector<CredentialEvent> uses_;  // in the request at hand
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
    if (head.status >= first_final_status && !unanswered.empty()) unanswered.pop_front();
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
    return !conversation_.unanswered.empty() && conversation_.unanswered.front().is_head;
  }
  bool is_tunnel() const override { return conversation_.is_tunnel; }

  Conversation& conversation_;
  Masker masker_;
  bool is_compressed_ = false;
};

bool means_loopback(const std::string& host) {
  const std::optional<Address> address = Address::parse(host);
  return host == "localhost" || address == loopback_v4() || address == loopback_v6();
}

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

bool names_host(std::string_view named, const std::string& host) {
  const std::optional<Authority> parts = split_authority(named);
  if (!parts) return false;
  const std::optional<Address> address = Address::parse(parts->host);
  const std::string name = address ? address->text() : normal_name(parts->host);
  return name == host || (means_loopback(name) && means_loopback(host));
}

}  // namespace sbx::net
