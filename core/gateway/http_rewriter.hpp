#pragma once

#include <charconv>
#include <utility>
//
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "core/gateway/http_exchange.hpp"
#include "core/gateway/http_head.hpp"
#include "core/gateway/refusal.hpp"
#include "core/gateway/request_guard.hpp"

namespace sbx::net {

// Takes messages apart with Beast and writes them anew, so that the next hop cannot read their framing
// otherwise.
template <bool is_request>
class HttpRewriter : public Filter {
 public:
  std::string pass(std::string_view bytes) final {
    unread_ += bytes;
    std::string_view rest = unread_;
    while (!rest.empty() && (parser_ || !is_tunnel()) && !has_stopped() && parse_some(rest)) {
    }
    if (!parser_ && is_tunnel()) output_ += edit_body(std::exchange(rest, {}));
    if (has_stopped()) rest = {};
    if (rest.size() > largest_header) fail("a header is too long");
    unread_ = std::string(rest);
    if (fate() == Fate::pass) return std::exchange(output_, {});
    std::string earlier = output_.substr(0, std::exchange(message_start_, 0));
    output_.erase(0, fate() == Fate::hold ? earlier.size() : output_.size());
    return earlier;
  }

  std::string finish() final {
    // What is held back of a body that was cut short stays here.
    if (parser_ && (!parser_->is_header_done() || !parser_->need_eof())) return {};
    return end_body();
  }

  bool is_waiting() const final { return parser_ && !parser_->is_header_done(); }

  bool is_between_messages() const { return !parser_; }

 protected:
  [[noreturn]] static void fail(const std::string& problem) {
    if (is_request) throw Refusal(Block::malformed, "its request is not valid HTTP/1: " + problem);
    throw Refusal(std::nullopt, "its response is not valid HTTP/1: " + problem);
  }

 private:
  using Text = boost::beast::string_view;
  using Fault = boost::beast::error_code;
  static constexpr std::uint32_t largest_header = 60 << 10;

  virtual void edit_head(HttpHead& head) = 0;
  virtual void edit_trailer(HttpField& /*field*/) {}
  virtual std::string edit_body(std::string_view bytes) { return std::string(bytes); }
  virtual std::string end_body() { return {}; }
  virtual bool next_has_no_body() const { return false; }
  virtual Fate fate() const { return Fate::pass; }
  virtual bool has_stopped() const { return false; }
  // After an upgrade, all is body.
  virtual bool is_tunnel() const = 0;

  class Parser final : public boost::beast::http::basic_parser<is_request> {
   public:
    explicit Parser(HttpRewriter& owner) : owner_(owner) {
      this->header_limit(largest_header);
      this->body_limit(std::numeric_limits<std::uint64_t>::max());
      this->skip(owner.next_has_no_body());
    }

   private:
    static std::string version_text(int version) { return cat("HTTP/", version / 10, '.', version % 10); }

    void on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target, int version,
                         Fault& /*fault*/) override {
      head_ = {.method = method, .target = target, .version = version_text(version)};
    }
    void on_response_impl(int status, Text reason, int version, Fault& /*fault*/) override {
      head_ = {.status = status, .reason = reason, .version = version_text(version)};
    }
    void on_field_impl(boost::beast::http::field /*known*/, Text name, Text value,
                       Fault& /*fault*/) override {
      head_.fields.push_back({name, value});
    }
#if BOOST_VERSION >= 109000
    // Before, trailers came as fields.
    void on_trailer_field_impl(boost::beast::http::field known, Text name, Text value,
                               Fault& fault) override {
      on_field_impl(known, name, value, fault);
    }
#endif
    void on_header_impl(Fault& /*fault*/) override {
      if (is_request && head_.find("transfer-encoding") && !this->chunked()) fail("its length is unknown");
      owner_.edit_head(head_);
      owner_.output_ += is_request ? cat(head_.method, ' ', head_.target, ' ', head_.version, "\r\n")
                                   : cat(head_.version, ' ', head_.status, ' ', head_.reason, "\r\n");
      write_fields();
    }
    void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Fault& /*fault*/) override {}
    std::size_t on_body_impl(Text body, Fault& /*fault*/) override {
      write_body(owner_.edit_body(body));
      return body.size();
    }
    void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Fault& /*fault*/) override {
      has_chunks_ = true;
    }
    std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, Fault& fault) override {
      return on_body_impl(body, fault);
    }
    void on_finish_impl(Fault& /*fault*/) override {
      write_body(owner_.end_body());
      if (!has_chunks_) return;
      for (HttpField& trailer : head_.fields) owner_.edit_trailer(trailer);
      owner_.output_ += "0\r\n";
      write_fields();
    }

    void write_fields() {
      for (const HttpField& field : std::exchange(head_.fields, {}))
        owner_.output_ += cat(field.name, ": ", field.value, "\r\n");
      owner_.output_ += "\r\n";
    }

    void write_body(const std::string& bytes) {
      if (!has_chunks_ || bytes.empty()) return void(owner_.output_ += bytes);
      std::array<char, 16> size{};
      owner_.output_.append(size.data(), std::to_chars(size.begin(), size.end(), bytes.size(), 16).ptr);
      owner_.output_.append("\r\n").append(bytes).append("\r\n");
    }

    HttpRewriter& owner_;
    HttpHead head_;
    bool has_chunks_ = false;
  };

  // In the strict form that Beast wants: clients put up with bare line feeds, and a status without a reason.
  static std::optional<std::string> take_response_head(std::string_view& rest) {
    constexpr std::size_t end_of_status = std::string_view("HTTP/1.1 200").size();
    const std::size_t end = std::min(rest.find("\n\n"), rest.find("\n\r\n"));
    if (end == std::string_view::npos) return std::nullopt;
    const std::size_t size = rest.find('\n', end + 1) + 1;
    std::string head = replace_all(replace_all(rest.substr(0, size), "\r\n", "\n"), "\n", "\r\n");
    if (head.find('\r') == end_of_status) head.insert(end_of_status, " ");
    rest.remove_prefix(size);
    return head;
  }

  // False if it needs more.
  bool parse_some(std::string_view& rest) {
    std::optional<std::string> head;
    if (!parser_) {
      rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
      if (rest.empty() || (!is_request && !(head = take_response_head(rest)))) return false;
      parser_ = std::make_unique<Parser>(*this);
      message_start_ = output_.size();
    }
    // Beast asserts that it has this much when it takes up a last chunk again.
    if (is_in_chunk_header_ && rest.size() < std::string_view("0\r\n\r\n").size()) return false;
    Fault fault;
    const std::string_view input = head ? std::string_view(*head) : rest;
    const std::size_t used = parser_->put(boost::asio::const_buffer(input.data(), input.size()), fault);
    if (!head) rest.remove_prefix(used);
    is_in_chunk_header_ = fault == boost::beast::http::error::need_more && parser_->is_header_done();
    if (fault == boost::beast::http::error::need_more) return false;
    if (fault) fail(fault.message());
    if (parser_->is_done()) parser_.reset();
    return true;
  }

  std::unique_ptr<Parser> parser_;
  std::string unread_, output_;
  std::size_t message_start_ = 0;  // in the output
  bool is_in_chunk_header_ = false;
};

}  // namespace sbx::net
