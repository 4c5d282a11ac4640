#include "core/base/digest.hpp"
#include "core/gateway/http_exchange.hpp"
#include "core/gateway/masker.hpp"
#include "core/gateway/opening.hpp"
#include "core/gateway/refusal.hpp"
#include "core/net/dns.hpp"
#include "tests/support/cases.hpp"

namespace sbx::net {
namespace {

using namespace std::string_literals;

std::string counted(std::size_t size_of_length, const std::string& bytes) {
  std::string length;
  for (std::size_t left = bytes.size(); length.size() < size_of_length; left >>= 8)
    length.insert(0, 1, static_cast<char>(left));
  return length + bytes;
}

std::string name_extension(const std::string& name) {
  return "\0\0"s + counted(2, counted(2, '\0' + counted(2, name)));
}

std::string hello_with(const std::string& extensions, std::size_t record_size = 16384) {
  const std::string message =
      '\1' + counted(3, std::string(34, '\3') + counted(1, "") + counted(2, "\x13\1") + counted(1, "\0"s) +
                            counted(2, extensions));
  std::string records;
  for (std::size_t at = 0; at < message.size(); at += record_size)
    records += "\x16\3\1" + counted(2, message.substr(at, record_size));
  return records;
}

std::string drip(Filter& filter, std::string_view bytes, std::size_t step = 1) {
  std::string output;
  for (std::size_t at = 0; at < bytes.size(); at += step) output += filter.pass(bytes.substr(at, step));
  return output;
}

const Secret api_key{"KEY", "real-value", "sbx_stand_in"};
HttpTerms secret_terms() { return {"api.test", 443, {&api_key}, true}; }

TEST_CASE("a DNS query is read and answered") {
  const std::string question = "\3Api\4TEST\0\0\1\0\1"s;
  const std::string packet = "id\1\0\0\1\0\0\0\0\0\1"s + question;
  const dns::Query query = dns::parse_query(packet + "an EDNS record").value();
  CHECK(query.name == "api.test");
  CHECK(dns::answer(query, dns::Status::ok, Address::parse("198.18.0.1")) ==
        "id\x85\x80\0\1\0\1\0\0\0\0"s + question + "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\xc6\x12\0\1"s);
  CHECK(dns::answer(query, dns::Status::no_such_name) == "id\x85\x83\0\1\0\0\0\0\0\0"s + question);
  for (std::size_t size = 0; size < packet.size(); ++size) CHECK(!dns::parse_query(packet.substr(0, size)));
  for (const std::string& name : {"\xc0\x0c"s, "\3a.b\0"s, counted(1, std::string(64, 'a')) + '\0'})
    CHECK(!dns::parse_query(packet.substr(0, 12) + name + "\0\1\0\1"s));
}

TEST_CASE("a TLS hello gives its name however it is split") {
  for (const std::size_t record_size : {1, 7, 16384}) {
    const std::string hello = hello_with("\0\x17\0\0"s + name_extension("Api.Test."), record_size);
    CHECK(read_opening(hello).server_name == "api.test");
    for (std::size_t size = 0; size < hello.size(); ++size)
      CHECK(read_opening(hello.substr(0, size)).kind == Opening::Kind::unfinished);
  }
  CHECK(read_opening(hello_with("")).kind == Opening::Kind::tls);
  for (const std::string& other : {"SSH-2.0"s, "GET /"s, "\x16x"s, "\x14\3\0\0\7"s, "\x18\3\0\0\7"s})
    CHECK(read_opening(other).kind == Opening::Kind::other);
}

TEST_CASE("a TLS hello that a server could read otherwise is bad") {
  const std::string name = name_extension("a.test");
  const std::string two_in_one =
      "\0\0"s + counted(2, counted(2, '\0' + counted(2, "a.test") + '\0' + counted(2, "b.test")));
  for (const std::string& bytes : {hello_with(name + name), hello_with(two_in_one), hello_with(name + '\0'),
                                   hello_with(name_extension(".")), "\x15\3\1\0\2\1\0"s + hello_with(name),
                                   hello_with(std::string(40'000, '\1')).substr(0, longest_opening)})
    CHECK(read_opening(bytes).kind == Opening::Kind::bad_tls);
}

TEST_CASE("the masker finds a value across pieces and in its usual encodings, and holds back little") {
  const std::string value = "ab/ab\"secret";
  Masker masker({value});
  CHECK(masker.pass("data: 1\n\n") == "data: 1\n\n");
  std::string shown;
  for (const char byte : "ab/" + value + value + "ab") shown += masker.pass({&byte, 1});
  CHECK(shown + masker.finish() == cat("ab/", std::string(24, '*'), "ab"));
  for (const std::string& form : {"ab%2Fab%22secret"s, "ab\\/ab\\\"secret"s, "ab/ab&quot;secret"s})
    CHECK(masker.whole(form) == std::string(form.size(), '*'));
  for (const std::string before : {"", "u", "u:"})
    CHECK(mentions(masker.whole(to_base64(before + value + "!")), std::string(15, '*')));
}

TEST_CASE("secrets go into headers, not into the target or the body") {
  const std::string body = "POST /sbx_stand_in HTTP/1.1\r\nHost: API.test:443\r\nContent-Length: 12\r\n";
  for (const std::size_t step : {1, 1000}) {
    HttpExchange exchange(secret_terms());
    CHECK(drip(exchange.requests(),
               cat(body, "X-Key: a sbx_stand_in\r\nAccept-Encoding: gzip\r\n\r\nsbx_stand_in", body,
                   "Authorization: basic ", to_base64("u:sbx_stand_in"), "\r\n\r\nsbx_stand_in"),
               step) == cat(body, "X-Key: a real-value\r\nAccept-Encoding: identity\r\n\r\nsbx_stand_in",
                            body, "Authorization: basic ", to_base64("u:real-value"),
                            "\r\nAccept-Encoding: identity\r\n\r\nsbx_stand_in"));
    CHECK(exchange.secrets_asked_for() == Strings{"KEY"});
  }
}

TEST_CASE("a request with a secret must name the host, and have one clear length") {
  for (const char* start :
       {"GET / HTTP/1.1\r\nHost: other.test", "GET / HTTP/1.1\r\nHost: api.test\r\nHost: other.test",
        "GET / HTTP/1.0", "GET https://other.test/ HTTP/1.1\r\nHost: api.test",
        "CONNECT other.test:443 HTTP/1.1\r\nHost: api.test",
        "POST / HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: gzip",
        "POST / HTTP/1.1\r\nHost: api.test\r\nContent-Length: 1\r\nTransfer-Encoding: chunked"}) {
    HttpExchange exchange(secret_terms());
    CHECK_THROWS_AS_MESSAGE(exchange.requests().pass(cat(start, "\r\nX-Key: sbx_stand_in\r\n\r\n")), Refusal,
                            std::string(start));
  }
}

TEST_CASE("what clients and servers put up with is passed on") {
  HttpExchange exchange(secret_terms());
  CHECK(drip(exchange.requests(),
             "\r\nOPTIONS * HTTP/1.1\r\nHost: api.test\r\nUpgrade: sbx_stand_in\r\n\r\n\r\n") ==
        "OPTIONS * HTTP/1.1\r\nHost: api.test\r\nUpgrade: real-value\r\nAccept-Encoding: identity\r\n\r\n");
  CHECK(drip(exchange.responses(), "HTTP/1.1 101\nA: b\n\n") == "HTTP/1.1 101 \r\nA: b\r\n\r\n");
  CHECK(exchange.responses().pass("real-value, real") == "**********, real");
  CHECK(resembles_http("REPORT /") == Resemblance::yes);
  CHECK(resembles_http("PING\r\n") == Resemblance::no);
}

TEST_CASE("responses keep their framing and lose the secret") {
  HttpExchange exchange(secret_terms());
  exchange.requests().pass("HEAD / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n");
  Filter& responses = exchange.responses();
  const std::string bodiless = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n";
  CHECK(drip(responses, bodiless) == bodiless);
  CHECK(responses.pass("HTTP/1.1 401 real-value\r\nTransfer-Encoding: "
                       "chunked\r\n\r\n6;x=real-value\r\n-real-\r\n7\r\nvalue r\r\n"
                       "0\r\nLate: real-value\r\n\r\n") ==
        "HTTP/1.1 401 **********\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n-\r\nb\r\n********** "
        "\r\n1\r\nr\r\n0\r\nLate: **********\r\n\r\n");
  CHECK(drip(responses, "HTTP/1.0 200 OK\r\n\r\nreal-value real") == "HTTP/1.0 200 OK\r\n\r\n********** ");
  CHECK(responses.finish() == "real");
}

}  // namespace
}  // namespace sbx::net
