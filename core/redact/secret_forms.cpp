#include <array>

#include "core/base/text.hpp"
#include "core/redact/spans.hpp"

namespace sbx {
namespace {

enum class Prefix {
  distinct,  // counts wherever it stands
  common,    // also part of ordinary words: it must start one, and more than small letters must follow
  address,   // is no part of the secret
};

struct TokenForm {
  std::string_view prefix;
  std::size_t shortest;          // of what follows the prefix
  std::string_view punctuation;  // allowed there besides letters and digits
  Prefix kind = Prefix::distinct;
};

// clang-format off
constexpr TokenForm token_forms[] = {
    // GitHub and GitLab.
    {"ghp_", 20, ""}, {"gho_", 20, ""}, {"ghu_", 20, ""}, {"ghs_", 20, ""}, {"ghr_", 20, ""},
    {"github_pat_", 20, "_"}, {"glpat-", 20, "_-."}, {"glrt-", 20, "_-."}, {"gldt-", 20, "_-"},
    {"glptt-", 20, "_-"},
    // AWS, Google, DigitalOcean, Vault, Tailscale, Databricks, Grafana, Doppler.
    {"AKIA", 16, "", Prefix::common}, {"ASIA", 16, "", Prefix::common}, {"AIza", 30, "_-"},
    {"ya29.", 20, "_-."}, {"GOCSPX-", 20, "_-"}, {"dop_v1_", 32, ""}, {"hvs.", 24, "_-", Prefix::common},
    {"tskey-", 20, "-"}, {"dapi", 32, "", Prefix::common}, {"glsa_", 32, "_"}, {"dp.pt.", 32, ""},
    // Model providers.
    {"sk-", 20, "_-", Prefix::common}, {"sk-ant-", 20, "_-"}, {"sk-ant-api03-", 20, "_-"},
    {"sk-ant-oat01-", 20, "_-"}, {"sk-proj-", 20, "_-"},
    {"hf_", 30, "", Prefix::common}, {"gsk_", 40, ""}, {"xai-", 40, ""},
    // Package registries.
    {"npm_", 30, ""}, {"pypi-Ag", 30, "_-"}, {"rubygems_", 40, ""}, {"dckr_pat_", 20, "_-"},
    // Slack, Discord, Stripe, SendGrid, Shopify, Linear, age.
    {"xoxb-", 10, "-"}, {"xoxp-", 10, "-"}, {"xoxa-", 10, "-"}, {"xoxr-", 10, "-"}, {"xoxs-", 10, "-"},
    {"xapp-", 20, "-", Prefix::common}, {"hooks.slack.com/services/", 20, "/", Prefix::address},
    {"discord.com/api/webhooks/", 20, "/_-", Prefix::address}, {"sk_live_", 16, ""}, {"sk_test_", 16, ""},
    {"rk_live_", 16, ""}, {"rk_test_", 16, ""}, {"whsec_", 20, "+/="}, {"SG.", 40, "_-.", Prefix::common},
    {"shpat_", 32, ""}, {"lin_api_", 32, ""}, {"AGE-SECRET-KEY-1", 40, ""}};
// clang-format on

constexpr std::uint64_t second_byte_bit(char c) {
  return std::uint64_t{1} << static_cast<unsigned char>(c) % 64U;
}

// For each first byte of a prefix, the second bytes that may follow.
constexpr std::array<std::uint64_t, 256> token_openings = [] {
  std::array<std::uint64_t, 256> openings{};
  for (const TokenForm& form : token_forms)
    openings[static_cast<unsigned char>(form.prefix[0])] |= second_byte_bit(form.prefix[1]);
  return openings;
}();

// Bounds the work on a candidate that comes to nothing.
constexpr std::size_t token_lookahead = 64;
constexpr std::size_t password_lookahead = 256;

bool starts_word(std::string_view text, std::size_t at) {
  if (at == 0 || !ascii::is_alphanumeric(text[at - 1])) return true;
  return (at >= 2 && text[at - 2] == '\\') || (at >= 3 && text[at - 3] == '%');
}

std::optional<Span> token_at(std::string_view text, std::size_t at, const TokenForm& form) {
  if (text[at] != form.prefix[0] || !text.substr(at).starts_with(form.prefix)) return std::nullopt;
  const auto belongs = [&form](char c) {
    return ascii::is_alphanumeric(c) || ascii::is_one_of(c, form.punctuation);
  };
  const std::size_t body = at + form.prefix.size();
  std::string_view start = text.substr(body, token_lookahead);
  start = start.substr(0, ascii::skip(start, 0, belongs));
  if (start.size() < form.shortest) return std::nullopt;
  if (form.kind == Prefix::common) {
    const bool is_prose =
        std::ranges::none_of(start, [](char c) { return ascii::is_digit(c) || ascii::is_upper(c); });
    const bool is_name = is_prose && ascii::skip(start, 0, ascii::is_lower) < form.shortest;
    if (is_name || !starts_word(text, at)) return std::nullopt;
  }
  return Span{form.kind == Prefix::address ? body : at, ascii::skip(text, body, belongs)};
}

// A JSON Web Token is three or more parts in base64, of which the first encodes '{"'.
void find_web_tokens(std::string_view text, Spans& found) {
  const auto belongs = [](char c) { return ascii::is_alphanumeric(c) || ascii::is_one_of(c, "_-."); };
  for (std::size_t at = 0; (at = text.find("eyJ", at)) != std::string_view::npos;) {
    const std::size_t end = ascii::skip(text, at, belongs);
    const std::string_view token = text.substr(at, end - at);
    if (token.find('.') >= 12 && std::ranges::count(token, '.') >= 2) found.push_back({at, end});
    at = end;
  }
}

bool is_in_url(char c) { return !ascii::is_gap(c) && !ascii::is_one_of(c, "\"<>"); }

// Where "user:password" ends in REST, the text after "://".
std::size_t end_of_user(std::string_view rest) {
  const std::string_view authority =
      rest.substr(0, ascii::skip(rest, 0, [](char c) { return is_in_url(c) && c != '/'; }));
  if (mentions(authority, "@")) return authority.rfind('@');
  // People leave slashes in passwords. What follows the colon is then no port.
  const std::size_t colon = authority.find(':');
  if (colon == std::string_view::npos || authority.starts_with('[')) return std::string_view::npos;
  const std::string_view port = authority.substr(colon + 1);
  if (port.starts_with('$') || std::ranges::all_of(port, ascii::is_digit)) return std::string_view::npos;
  const std::string_view near = rest.substr(0, colon + password_lookahead);
  return near.substr(0, ascii::skip(near, 0, is_in_url)).find('@');
}

bool is_variable_reference(std::string_view text) {
  const auto belongs = [](char c) {
    return ascii::is_upper(c) || ascii::is_digit(c) || ascii::is_one_of(c, "_{}");
  };
  return text.size() > 1 && text[0] == '$' && ascii::skip(text, 1, belongs) == text.size();
}

// Just after the first line of the next private key from AT on.
std::size_t private_key_body(std::string_view text, std::size_t at) {
  constexpr std::string_view opening = "-----BEGIN ";
  constexpr std::string_view dashes = "-----";
  while ((at = text.find(opening, at)) != std::string_view::npos) {
    at += opening.size();
    const std::string_view line = text.substr(at, token_lookahead);
    const std::size_t label_length = line.find(dashes);
    if (label_length != std::string_view::npos && mentions(line.substr(0, label_length), "PRIVATE KEY"))
      return at + label_length + dashes.size();
  }
  return at;
}

}  // namespace

std::string_view well_known_prefix(std::string_view token) {
  std::string_view longest;
  for (const TokenForm& form : token_forms) {
    if (form.kind != Prefix::address && form.prefix.size() > longest.size() && !token.empty() &&
        token_at(token, 0, form))
      longest = form.prefix;
  }
  return longest;
}

void find_tokens(std::string_view text, Spans& found) {
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if ((token_openings[static_cast<unsigned char>(text[at])] & second_byte_bit(text[at + 1])) == 0) continue;
    for (const TokenForm& form : token_forms) {
      if (const std::optional<Span> token = token_at(text, at, form)) {
        found.push_back(*token);
        at = token->end - 1;
        break;
      }
    }
  }
  find_web_tokens(text, found);
}

// A proxy is often written without its scheme.
void find_proxy_passwords(std::string_view text, Spans& found) {
  if (!mentions(text, "@")) return;
  for (const std::string_view lead : {"-x", "proxy", "PROXY", "proxy1.0", "socks5", "socks5-hostname"}) {
    for (std::size_t at = 0; (at = text.find(lead, at)) != std::string_view::npos;) {
      at += lead.size();
      const std::size_t begin =
          ascii::skip(text, at, [](char c) { return ascii::is_one_of(c, std::string_view(" \t='\"\0", 6)); });
      std::string_view word = text.substr(begin, password_lookahead);
      word = word.substr(0, ascii::skip(word, 0, is_in_url));
      const std::size_t colon = word.find(':'), end = word.rfind('@');
      if ((begin > at || lead == "-x") && end != std::string_view::npos && colon < end &&
          !mentions(word, "://") && !is_variable_reference(word.substr(colon + 1, end - colon - 1)))
        found.push_back({begin + colon + 1, begin + end});
    }
  }
}

void find_url_passwords(std::string_view text, Spans& found) {
  constexpr std::size_t shortest_token = 20;
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string_view::npos;) {
    at += 3;
    const std::size_t length = end_of_user(text.substr(at));
    if (length == std::string_view::npos) continue;
    const std::string_view user = text.substr(at, length);
    const std::string_view name = user.substr(0, user.find(':'));
    const std::string_view password = user.substr(std::min(name.size() + 1, user.size()));
    if (password.empty() || password == "x-oauth-basic") {
      // Some hosts take a token as the user's name.
      if (name.size() >= shortest_token && !is_variable_reference(name))
        found.push_back({at, at + name.size()});
    } else if (!is_variable_reference(password)) {
      found.push_back({at + name.size() + 1, at + length});
    }
  }
}

void find_private_keys(std::string_view text, Spans& found) {
  for (std::size_t at = 0; (at = private_key_body(text, at)) != std::string_view::npos;) {
    const std::size_t body = at;
    at = text.find(private_key_closing, body);
    if (at == std::string_view::npos) {
      // A key that is cut short takes all the rest with it, unless this was only a search for its first line.
      if (holds_key_material(text.substr(body))) found.push_back({body, text.size()});
      return;
    }
    found.push_back({body, at});
  }
}

bool leaves_private_key_open(std::string_view text) {
  for (std::size_t at = 0; (at = private_key_body(text, at)) != std::string_view::npos;) {
    at = text.find(private_key_closing, at);
    if (at == std::string_view::npos) return true;
  }
  return false;
}

bool holds_key_material(std::string_view text) {
  // A path may be as long, but seldom has so many capitals.
  constexpr std::size_t shortest_run = 16;
  constexpr std::size_t fewest_capitals = 6;
  const auto in_base64 = [](char c) { return ascii::is_alphanumeric(c) || c == '+' || c == '/'; };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view run = text.substr(at, ascii::skip(text, at, in_base64) - at);
    const auto capitals = static_cast<std::size_t>(std::ranges::count_if(run, ascii::is_upper));
    if (run.size() >= shortest_run && (!mentions(run, "/") || capitals >= fewest_capitals)) return true;
    at += run.size();
  }
  return false;
}

}  // namespace sbx
