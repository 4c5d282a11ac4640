#include "tests/fuzz/targets.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/mcp/server.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/base/time.hpp"
#include "core/changes/git/carry_over.hpp"
#include "core/changes/git/index.hpp"
#include "core/gateway/agent_filter.hpp"
#include "core/gateway/git_push.hpp"
#include "core/gateway/http_exchange.hpp"
#include "core/gateway/masker.hpp"
#include "core/gateway/opening.hpp"
#include "core/gateway/refusal.hpp"
#include "core/net/dns.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/wire_reader.hpp"
#include "core/redact/stream_redactor.hpp"
#include "policy/config/document.hpp"
#include "policy/risk/judge.hpp"
#include "policy/settings/clean_settings.hpp"
#include "policy/shell/parse.hpp"

namespace sbx::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

const Caller some_caller{.home = "/home/dev",
                         .config_dir = "/nonexistent",
                         .state_dir = "/nonexistent",
                         .system_policy = "/nonexistent"};
const Place some_place{"/home/dev/app", "/home/dev/app"};

// The script is only ever text for the judge.
void judge_any_script(std::string_view input) {
  const shell::Script script = shell::parse(input);
  shell::programs_in(script);
  const Verdict verdict = judge_script(input, {}, some_caller, some_place);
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

std::string passed_in_pieces(net::Filter& filter, std::string_view bytes, std::size_t step) {
  std::string passed;
  for (std::size_t at = 0; at < bytes.size(); at += step) passed += filter.pass(bytes.substr(at, step));
  return passed;
}

// What the command sends, a zero byte, and what the host answers, in which the secret takes the place of each
// $.
void exchange_any_http(std::string_view input) try {
  // So that no input can spell the value by itself.
  static const Secret secret{"KEY", "real~5be1c0de~value", "sbx_stand_in"};
  const std::string both = replace_all(input, "~", "-");
  const std::size_t divide = std::min(both.find('\0'), both.size()), step = input.size() % 16 + 1;
  const std::string requests = both.substr(0, divide);

  net::HttpExchange exchange({"api.test", 443, {&secret}, true});
  const std::string sent = passed_in_pieces(exchange.requests(), requests, step);
  if (mentions(sent, secret.value))
    require(mentions(to_lower(sent), "api.test"), "a secret goes only with its host's name");
  const std::string answers = replace_all(both.substr(std::min(divide + 1, both.size())), "$", secret.value);
  std::string shown = passed_in_pieces(exchange.responses(), answers, step);
  shown += exchange.responses().finish();
  // The manual says that these are not masked, and a framing field must stay as it is.
  const auto is_answered = [lower = to_lower(answers)](const char* part) { return mentions(lower, part); };
  if (!is_answered(" 101") && !is_answered("content-encoding")) {
    for (const std::string_view line : split(shown, '\n'))
      require(!mentions(line, secret.value) || to_lower(line).starts_with("transfer-encoding:"),
              "an answer loses the secret");
  }

  net::HttpExchange elsewhere({"api.test", 80, {&secret}, false});
  require(!mentions(passed_in_pieces(elsewhere.requests(), requests, step), secret.value),
          "a secret needs TLS");
} catch (const net::Refusal&) {
  // The connection ends there.
}

// A value on the first line, and then a stream.
void mask_any_stream(std::string_view input) {
  const std::string value(input.substr(0, input.find('\n')));
  // The mask could spell such a one.
  if (value.empty() || mentions(value, "*")) return;
  net::Masker masker({value});
  const std::string_view stream = input.substr(value.size());
  const std::string text = cat(stream.substr(0, stream.size() / 2), value, stream.substr(stream.size() / 2));
  std::string shown;
  for (std::size_t at = 0, step = input.size() % 7 + 1; at < text.size(); at += step)
    shown += masker.pass(text.substr(at, step));
  shown += masker.finish();
  require(shown.size() == text.size(), "lengths stay true");
  require(!mentions(shown, value), "the value goes");
  require(shown == masker.whole(text), "a stream may be cut anywhere");
}

void read_any_policy(std::string_view input) try {
  const config::Statements statements =
      config::parse_document(input, {Layer::user_file, "policy.toml"}, {some_caller, some_place});
  Policy policy;
  for (const config::Statement& statement : statements) {
    for (const config::Value& value : statement.values) {
      require(value.origin.line > 0, "a value knows its line");
      statement.key->access.store(policy, value);
    }
  }
  judge_script("git status", policy, some_caller, some_place);
} catch (const Error& fault) {
  require(mentions(fault.what(), "policy.toml"), "an error names the file");
}

// The tools are the real ones, but for what they do: nothing that a fuzzer writes may ever run.
void serve_any_messages(std::string_view input) {
  struct Replies final : mcp::Reply {
    void send(const Json& message, bool /*is_last*/) override {
      require(message.is_array() || mcp::member(message, "jsonrpc") == "2.0", "a reply is JSON-RPC");
      require(!mentions(to_json_line(message), "\n"), "a reply is one line");
    }
  };
  static const mcp::ServerContext context(some_caller, {{{"workspace", {"/usr/share"}}}});
  static const std::vector<mcp::Tool> tools = [] {
    std::vector<mcp::Tool> all = mcp::served_tools(context);
    for (mcp::Tool& tool : all) tool.call = [](mcp::ToolCall& call) { return mcp::at_once(call.arguments); };
    return all;
  }();
  mcp::Server server(context, tools);
  for (const std::string_view line : split(input, '\n')) {
    if (const Json message = mcp::parse_message(line); !message.is_discarded())
      server.receive("client", message, std::make_shared<Replies>());
  }
  require(server.is_idle(), "every call is answered");
}

// A directory, a path and the arguments, each ended by a line feed. They are only ever text for the judge.
void judge_any_exec(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, '\n');
  if (lines.size() < 3) return;
  ExecCall call{.id = 2,
                .path = std::string(lines[1]),
                .file = std::string(lines[1]),
                .argv = {lines.begin() + 2, lines.end()},
                .directory = std::string(lines[0])};
  Policy policy;
  policy.commands.deny = {{"forbidden"}};
  judge_exec(call, policy, some_caller, some_place);
  call.file = "/usr/bin/forbidden";
  require(judge_exec(call, policy, some_caller, some_place).decision == Decision::deny,
          "no name or argument hides a denied file");
}

void rewrite_any_index(std::string_view input) {
  std::optional<git::Index> index = git::parse_index(input, 20);
  if (!index) return;
  for (git::IndexEntry& entry : index->entries) entry.take_back();
  const std::string plain = git::format_index(*index);
  for (git::IndexEntry& entry : index->entries) entry.set_aside();
  std::optional<git::Index> marked = git::parse_index(git::format_index(*index), 20);
  // Written more tightly, a crafted one can pass the bound on its paths.
  if (!marked && index->version == 4) return;
  if (!marked) throw std::logic_error("what is written can be read");
  for (git::IndexEntry& entry : marked->entries) entry.take_back();
  require(git::format_index(*marked) == plain, "taking the marks back restores it");
}

// Requests apart by the byte 255. Nobody can sign as the host, so nothing but git's hash may ever be passed
// on.
void filter_any_agent_requests(std::string_view input) {
  static const std::string host_key =
      net::ssh_string("ssh-ed25519") +
      net::ssh_string(from_base64("11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=").value_or(""));
  static const AgentPlan plan{{{"a.test:22", {host_key}, {"login"}}}, "sign", true};
  static const std::string allowed = cat('\x0d', net::ssh_string("sign"));
  net::AgentFilter filter(plan, [](std::string_view request) {
    require(request.starts_with(allowed) &&
                request.substr(allowed.size() + 4).starts_with("SSHSIG" + net::ssh_string("git")),
            "only git's namespace is signed");
    return "\x0e";
  });
  for (const std::string_view request : split(input, '\xff')) {
    const net::AgentFilter::Answer answer = filter.answer(request);
    require(!answer.object || answer.object->starts_with("tree ") || answer.object->starts_with("object "),
            "only git's objects reach the signer");
  }
  net::WireReader reader(input);
  const std::string_view key = reader.counted(4), signature = reader.counted(4);
  net::is_ssh_signature(key, signature, "session");
}

// A file's name on the first line, and then its text, in which a token takes the place of each $.
void clean_any_settings(std::string_view input) {
  static const Redactor redactor({}, {});
  static const std::string token = cat("ghp", "_5be1c0de5be1c0de5be1c0de5be1c0de");
  const std::string_view name = input.substr(0, input.find('\n'));
  const std::string text = replace_all(input.substr(name.size()), "$", token);
  require(!mentions(SettingsCleaner(redactor).clean(name, text).value_or(""), token), "no token is left");
  require(!mentions(git::format_config(SettingsCleaner(redactor).clean(git::parse_config(text))), token) ||
              mentions(to_lower(text), "branch"),
          "no token is left in git's");
}

// A rule on the first line, and a target on the second.
void match_any_request(std::string_view input) try {
  const std::string written(input.substr(0, input.find('\n')));
  const net::RequestPath path(input.substr(std::min(written.size() + 1, input.size())));
  const net::RequestPath again(path.canonical);
  require(again.canonical == path.canonical && again.lenient == path.lenient,
          "a canonical path stays as it is");
  if (net::RequestPath("/pub/**").matches(path)) {
    for (const std::string& read : {path.canonical, percent_decoded(path.canonical),
                                    replace_all(percent_decoded(percent_decoded(path.canonical)), "\\", "/")})
      require(is_within(std::filesystem::path(read).lexically_normal().string(), "/pub"),
              "what matches a directory stays in it, however it is decoded");
  }
  const bool is_for_pushes = !contains(written, ' ');
  const SettingList rule{{written}}, none;
  const net::RequestRules rules =
      net::RequestRules(is_for_pushes ? none : rule, is_for_pushes ? rule : none).for_host("api.test", 443);
  if (rules.is_empty()) return;
  require(!is_for_pushes || !rules.judge({"DELETE", path.canonical}).refusal.empty(),
          "a rule for pushes deletes nothing");
  const net::RequestVerdict verdict = rules.judge({"GET", path.canonical + path.query});
  require(!verdict.refusal.empty() || verdict.rule == written, "what passes names its rule");
} catch (const Error&) {
  // It was refused.
}

// The body of a push, in pieces of any size.
void push_any_commands(std::string_view input) {
  static const net::RequestRules rules =
      net::RequestRules({}, {{"api.test/app:agent/*"}}).for_host("api.test", 443);
  net::HttpExchange exchange({.host = "api.test", .port = 443, .rules = rules});
  const std::string head =
      cat("POST /app.git/git-receive-pack HTTP/1.1\r\nHost: api.test\r\nContent-Length: ", input.size(),
          "\r\n\r\n");
  const std::string sent = passed_in_pieces(exchange.requests(), cat(head, input), input.size() % 64 + 1);
  require(sent.empty() != exchange.refusal().empty(), "a push is either sent or answered");
  if (sent.empty()) return;
  require(sent == cat(head, input), "a push is sent unchanged");
  // As git's receive-pack takes it apart.
  for (std::string_view rest = input; !rest.starts_with("0000");) {
    const std::size_t size = std::stoul(std::string(rest.substr(0, 4)), nullptr, 16);
    const std::string_view packet = rest.substr(4, size - 4), line = packet.substr(0, packet.find('\0'));
    rest.remove_prefix(size);
    if (line.starts_with("shallow ")) continue;
    const std::size_t digits = line.find(' ');
    require(line.substr(2 * digits + 2).starts_with("refs/heads/agent/") && !mentions(line, ".."),
            "only its branches pass");
    require(line.substr(digits + 1, digits) != std::string(digits, '0'), "no deletion passes");
  }
}

constexpr Target all_targets[] = {{"requests", match_any_request}, {"push", push_any_commands},
                                  {"http", exchange_any_http},     {"masker", mask_any_stream},
                                  {"policy", read_any_policy},     {"mcp", serve_any_messages},
                                  {"exec", judge_any_exec},        {"shell", judge_any_script},
                                  {"hosts", match_any_host},       {"dns", answer_any_query},
                                  {"tls", read_any_opening},       {"redactor", redact_any_text},
                                  {"units", read_any_unit},        {"git", merge_any_git_config},
                                  {"index", rewrite_any_index},    {"agent", filter_any_agent_requests},
                                  {"settings", clean_any_settings}};

}  // namespace

std::span<const Target> targets() { return all_targets; }

}  // namespace sbx::fuzz
