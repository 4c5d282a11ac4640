#include "core/redact/secret_names.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "core/redact/spans.hpp"

namespace sbx {
namespace {

// These count anywhere in a name, also at the end of a longer part: PGPASSWORD, SECRET_KEY_BASE.
constexpr std::string_view secret_endings[] = {"password", "passwd",    "passphrase", "secret",    "token",
                                               "apikey",   "accesskey", "secretkey",  "privatekey"};
// These count only as its last part.
constexpr WordList secret_last_parts =
    "pass pwd pw requirepass masterauth sshpass storepass keypass passcode credential credentials creds "
    "authorization cookie";
constexpr WordList doubtful_last_parts = "key keys auth pat sig signature session bearer secrets tokens";
// With one of these before it, "key" is beyond doubt.
constexpr WordList secret_key_kinds =
    "api access private auth account app client encryption signing master license deploy shared subscription";
// So is any other variable that ends in _KEY, but for these.
constexpr WordList harmless_key_kinds = "sort primary foreign public pub cache partition object s gpg";
// A name that ends so holds something about a secret: --password-file, TOKEN_URL.
constexpr WordList describing_last_parts =
    "file files path dir stdin fd env var url uri endpoint name id ids arn type format length len size count "
    "limit ttl expiry timeout command cmd helper store prompt policy mode method header enabled required "
    "max min budget src srcs sources objs lib libs index";
// With one of these before it, a pass is a compiler's, a token a lexer's, and a secret the name of one.
constexpr WordList harmless_kinds =
    "debug run tree rtl check after before first second single multi render max min num eos bos pad unk "
    "existing";
// A flag that starts so takes no value: --no-password, --with-token.
constexpr WordList switch_first_parts = "no ask with without use skip show print prompt allow enable disable";

bool has_secret_ending(std::string_view part) {
  if (part == "libsecret") return false;
  return std::ranges::any_of(secret_endings, [part](std::string_view ending) {
    return part.back() == ending.back() && part.ends_with(ending);
  });
}

// "X-Api-Key" and "xApiKey" both have the parts x, api, key. Digits are left out, and so is the beginning of
// a very long name.
class NameParts {
 public:
  explicit NameParts(std::string_view name) {
    name.remove_prefix(name.size() - std::min(name.size(), lower_.size()));
    for (std::size_t at = 0; at < name.size();) {
      const std::size_t begin = at;
      at = ascii::skip(name, ascii::skip(name, at, ascii::is_upper), ascii::is_lower);
      if (at == begin) {
        ++at;
        continue;
      }
      for (std::size_t i = begin; i < at; ++i) lower_[i] = static_cast<char>(name[i] | ('a' - 'A'));
      before_last = std::exchange(last, {&lower_[begin], at - begin});
      if (first.empty()) first = last;
      any_has_secret_ending = any_has_secret_ending || has_secret_ending(last);
    }
  }
  NameParts(const NameParts&) = delete;

  std::string_view first, before_last, last;
  bool any_has_secret_ending = false;

 private:
  std::array<char, 128> lower_{};
};

bool names_secret_key(std::string_view name, const NameParts& parts) {
  if (parts.before_last.empty() || parts.last != "key") return false;
  return is_listed(parts.before_last, secret_key_kinds) ||
         (name.ends_with("_KEY") && !is_listed(parts.before_last, harmless_key_kinds));
}

}  // namespace

bool looks_generated(std::string_view value) {
  const auto belongs = [](char c) { return ascii::is_alphanumeric(c) || ascii::is_one_of(c, "+/=_-%"); };
  value = value.substr(0, 64);
  const std::string_view run = value.substr(0, ascii::skip(value, 0, belongs));
  if (run.size() < 12 || run.starts_with('/')) return false;
  const auto capitals = std::ranges::count_if(run, ascii::is_upper);
  return std::ranges::any_of(run, ascii::is_digit) ||
         (capitals > 3 && std::ranges::any_of(run, ascii::is_lower));
}

bool looks_random(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view run = text.substr(at, ascii::skip(text, at, ascii::is_alphanumeric) - at);
    at += run.size();
    // A word or a name seldom turns from letters to digits, or from one case to the other, so often.
    std::size_t digit_turns = 0, case_turns = 0;
    for (std::size_t i = 1; i < run.size(); ++i) {
      digit_turns += ascii::is_digit(run[i]) != ascii::is_digit(run[i - 1]) ? 1 : 0;
      case_turns += ascii::is_upper(run[i]) && ascii::is_lower(run[i - 1]) ? 1 : 0;
    }
    if (run.size() >= 12 && (digit_turns >= 3 || (digit_turns + case_turns) * 5 > run.size())) return true;
  }
  return false;
}

bool is_stock_password(std::string_view value) {
  return value.size() < 12 &&
         is_listed(
             to_lower(value),
             "admin changeit changeme database default elastic example grafana guest keycloak localhost "
             "mariadb minioadmin mongodb mysql oracle passwd password postgres postgresql rabbitmq secret "
             "testing vagrant wordpress");
}

Secrecy secrecy_of(std::string_view name) {
  const NameParts parts(name.starts_with("-D") ? name.substr(2) : name);
  const std::string_view last = parts.last;
  if (last.empty() || name == "PWD") return Secrecy::none;
  if (name == "_auth" || name.ends_with("__auth")) return Secrecy::certain;
  if (parts.any_has_secret_ending || is_listed(last, secret_last_parts) || names_secret_key(name, parts)) {
    if (is_listed(last, describing_last_parts)) return Secrecy::none;
    const bool is_switch = name.starts_with('-') && is_listed(parts.first, switch_first_parts);
    const bool is_other_kind =
        is_listed(last, "pass token secret") && is_listed(parts.before_last, harmless_kinds);
    return is_switch || is_other_kind ? Secrecy::possible : Secrecy::certain;
  }
  return is_listed(last, doubtful_last_parts) ? Secrecy::possible : Secrecy::none;
}

bool is_secret(Secrecy secrecy, std::string_view value) {
  if (secrecy == Secrecy::none || value.empty()) return false;
  if (secrecy == Secrecy::possible) return looks_generated(value);
  return value.size() > 6 ||
         !is_listed(to_lower(value), "true false yes no on off null none 0 1 ok passed failed");
}

bool is_expansion(std::string_view value) {
  if (value.starts_with("$(") || value.starts_with("${{")) return true;
  if (!value.starts_with('$')) return false;
  const bool braced = value.starts_with("${") && value.ends_with('}');
  const std::string_view name = braced ? value.substr(2, value.size() - 3) : value.substr(1);
  const auto in_variable = [](char c) { return ascii::is_alphanumeric(c) || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, in_variable)) return false;
  return braced || std::ranges::none_of(name, ascii::is_lower) || secrecy_of(name) != Secrecy::none;
}

}  // namespace sbx
