#include "tests/fuzz/targets.hpp"

#include <stdexcept>

#include "core/base/time.hpp"
#include "core/changes/git/carry_over.hpp"
#include "core/gateway/dns.hpp"
#include "core/gateway/opening.hpp"
#include "core/net/host_rules.hpp"
#include "core/redact/stream_redactor.hpp"
#include "policy/risk/judge.hpp"
#include "policy/shell/parse.hpp"

namespace sbx::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// The script is only ever text for the judge.
void judge_any_script(std::string_view input) {
  const shell::Script script = shell::parse(input);
  shell::programs_in(script);
  Caller caller;
  caller.home = "/home/dev";
  const Verdict verdict = judge_script(input, {}, caller, {"/home/dev/app", "/home/dev/app"});
  if (!script.error) return;
  require(script.error->offset <= input.size(), "an error lies within the script");
  require(verdict.risk >= Risk::high, "what cannot be parsed is high");
}

// A rule to allow, a rule to deny, and a host, on three lines.
void match_any_host(std::string_view input) {
  std::vector<std::string_view> lines = split(input, '\n');
  lines.resize(3);
  const auto allow = net::HostPattern::parse(lines[0]), deny = net::HostPattern::parse(lines[1]);
  if (!allow || !deny) return;
  require(net::host_covers(lines[0], lines[0]), "a rule covers itself");
  const net::HostRules rules({std::string(lines[0])}, {std::string(lines[1])});
  const std::string name = net::normal_name(lines[2]);
  rules.port_sets();
  if (!net::is_host_name(name)) return;
  const int port = allow->ports()[0];
  const bool is_allowed = !rules.judge(name, port);
  if (deny->matches(name) && (deny->port == 0 || deny->port == port)) require(!is_allowed, "deny wins");
  if (is_allowed && name != "localhost") require(allow->matches(name), "only a match is allowed");
}

void answer_any_query(std::string_view input) {
  const auto query = net::dns::parse_query(input);
  if (!query) return;
  const std::string answer = net::dns::answer(*query, net::dns::Status::ok, net::Address::parse("192.0.2.1"));
  require(answer.starts_with(input.substr(0, 2)), "an answer has its query's id");
  require(answer.size() <= 512, "an answer fits a datagram");
  require(!net::dns::parse_query(answer), "an answer is no query");
}

void read_any_opening(std::string_view input) {
  using Kind = net::Opening::Kind;
  const net::Opening whole = net::read_opening(input),
                     half = net::read_opening(input.substr(0, input.size() / 2));
  net::resembles_http(input);
  if (half.kind == Kind::tls)
    require(whole.kind == Kind::tls && whole.server_name == half.server_name, "later bytes change no name");
  require(whole.kind != Kind::unfinished || input.size() < net::longest_opening, "an opening is bounded");
}

void redact_any_text(std::string_view input) {
  const std::string secret = "fuzz-5be1c0de-value";
  static const Redactor redactor({{"API_TOKEN", secret}}, {});
  const std::string text = cat(input.substr(0, input.size() / 2), secret, input.substr(input.size() / 2));
  require(!mentions(redactor.text(text).bytes(), secret), "a known value goes");
  const std::vector<std::string_view> words = split(input, ' ');
  require(redactor.words({words.begin(), words.end()}).size() == words.size(), "words stay words");
  const auto streamed = [&text](std::size_t step) {
    StreamRedactor stream(redactor);
    std::string shown;
    for (std::size_t at = 0; at < text.size(); at += step)
      shown += stream.feed(text.substr(at, step)).bytes();
    return shown + stream.finish().bytes();
  };
  const std::string at_once = streamed(text.size());
  require(!mentions(at_once, secret), "a known value goes from a stream");
  require(streamed(input.size() % 7 + 1) == at_once, "a stream may be cut anywhere");
}

void read_any_unit(std::string_view input) {
  if (const auto duration = parse_duration(input))
    require(parse_duration(format_duration(*duration)) == duration, "a duration is read back");
  if (const auto size = parse_size(input))
    require(parse_size(format_size(*size)) == size, "a size is read back");
  parse_moment(input, Time(std::chrono::hours(500'000)));
}

void merge_any_git_config(std::string_view input) {
  constexpr std::string_view before =
      "[core]\nbare = false\n[remote \"origin\"]\nurl = https://example.test/r\n";
  const git::Config old = git::parse_config(before);
  for (const git::ConfigEntry& entry :
       git::parse_config(git::merge_plain_changes(before, input, before).text))
    require(git::is_plain(entry) || contains(old, entry), "only plain settings are carried over");
}

constexpr Target all_targets[] = {{"shell", judge_any_script},   {"hosts", match_any_host},
                                  {"dns", answer_any_query},     {"tls", read_any_opening},
                                  {"redactor", redact_any_text}, {"units", read_any_unit},
                                  {"git", merge_any_git_config}};

}  // namespace

std::span<const Target> targets() { return all_targets; }

}  // namespace sbx::fuzz
