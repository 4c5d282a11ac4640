#include "core/redact/redactor.hpp"

#include <re2/re2.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/redact/secret_names.hpp"
#include "core/redact/spans.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// Anything shorter turns up in ordinary text by chance.
constexpr std::size_t shortest_known_value = 6;

bool is_secret_variable(std::string_view name, std::string_view value) {
  if (value.size() < shortest_known_value || !is_secret(secrecy_of(name), value) || is_stock_password(value))
    return false;
  // Such as GOOGLE_APPLICATION_CREDENTIALS, which only says where the secret is.
  return !value.starts_with('/') || !exists(std::string(value));
}

void find_value(std::string_view text, std::string_view value, Spans& found) {
  // Unlike string_view::find, memmem takes linear time on any input.
  for (std::size_t at = 0; at < text.size();) {
    const void* hit = ::memmem(text.data() + at, text.size() - at, value.data(), value.size());
    if (hit == nullptr) return;
    at = static_cast<std::size_t>(static_cast<const char*>(hit) - text.data()) + value.size();
    found.push_back({at - value.size(), at});
  }
}

void find_matches(std::string_view text, const RE2& pattern, Spans& found) {
  for (const std::string_view word : split(text, word_break)) {
    const re2::StringPiece subject(word.data(), word.size());
    re2::StringPiece match;
    for (std::size_t at = 0;
         at < word.size() && pattern.Match(subject, at, word.size(), RE2::UNANCHORED, &match, 1);) {
      const auto begin = static_cast<std::size_t>(match.data() - text.data());
      found.push_back({begin, begin + match.size()});
      at = static_cast<std::size_t>(match.data() - word.data()) + std::max<std::size_t>(match.size(), 1);
    }
  }
}

// Text without the sequences that colour it, which grep and loggers put inside a secret or after its name.
struct Uncoloured {
  explicit Uncoloured(std::string_view coloured) {
    for (std::size_t at = 0; at < coloured.size(); ++at) {
      if (coloured.substr(at).starts_with("\x1b[")) {
        const std::size_t end =
            ascii::skip(coloured, at + 2, [](char c) { return ascii::is_digit(c) || c == ';'; });
        if (end < coloured.size() && ascii::is_one_of(coloured[end], "mK")) {
          at = end;
          continue;
        }
      }
      text += coloured[at];
      places.push_back(at);
    }
  }

  std::string text;
  std::vector<std::size_t> places;  // of each byte, in the coloured text
};

// In order, apart from each other, and none empty.
Spans merged(Spans spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  Spans result;
  for (const Span& span : spans) {
    if (span.begin >= span.end) continue;
    if (result.empty() || span.begin > result.back().end) result.push_back(span);
    result.back().end = std::max(result.back().end, span.end);
  }
  return result;
}

std::string masked(std::string_view text, Span part, const Spans& secrets) {
  std::string result;
  std::size_t at = part.begin;
  auto secret = std::ranges::upper_bound(secrets, part.begin, {}, &Span::end);
  for (; secret != secrets.end() && secret->begin < part.end && at < part.end; ++secret) {
    result += text.substr(at, std::max(secret->begin, at) - at);
    result += redaction_mark;
    at = std::min(secret->end, part.end);
  }
  return result.append(text.substr(at, part.end - at));
}

}  // namespace

Redactor::Redactor(const Environment& environment, const SettingList& patterns) {
  for (const auto& [name, value] : environment) {
    if (is_secret_variable(name, trim(value))) known_values_.emplace_back(trim(value));
  }
  for (const auto& [pattern, origin] : patterns) {
    patterns_.push_back(std::make_unique<RE2>(pattern, RE2::Quiet));
    if (patterns_.back()->ok()) continue;
    // RE2 goes on to quote the pattern, which may spell out a secret.
    const std::string& reason = patterns_.back()->error();
    throw Error(cat("a pattern in audit.redact (", origin.describe(),
                    ") is not valid: ", reason.substr(0, reason.find(':'))),
                "write it as an RE2 regular expression");
  }
}

Redactor::~Redactor() = default;

void Redactor::learn(const std::string& value) {
  if (value.size() >= shortest_known_value && !contains(known_values_, value)) known_values_.push_back(value);
}

void Redactor::learn_given(const Environment& variables) {
  for (const auto& [name, whole] : variables) {
    const std::string value(trim(whole));
    if (is_secret_variable(name, value) ||
        (looks_random(value) && value.find_first_of(" :") == std::string::npos && !value.starts_with('/')))
      learn(value);
    learn_within(value);
  }
}

void Redactor::learn_within(std::string_view text) {
  constexpr std::size_t most_values = 64;
  Spans found = recognised_in_plain(text);
  found.resize(std::min(found.size(), most_values));
  for (const Span& span : literals_among(found, text)) {
    if (span.of(text).size() >= 8 && !is_stock_password(span.of(text))) learn(std::string(span.of(text)));
  }
}

Spans Redactor::recognised_in(std::string_view text) const {
  if (text.find('\x1b') == std::string_view::npos) return recognised_in_plain(text);
  const Uncoloured plain(text);
  Spans found = recognised_in_plain(plain.text);
  for (const std::string& value : known_values_) find_value(plain.text, value, found);
  found = merged(std::move(found));
  for (Span& span : found) span = {plain.places[span.begin], plain.places[span.end - 1] + 1};
  return found;
}

Spans Redactor::recognised_in_plain(std::string_view text) const {
  Spans found;
  find_tokens(text, found);
  find_url_passwords(text, found);
  find_proxy_passwords(text, found);
  find_private_keys(text, found);
  find_named_values(text, found);
  find_block_values(text, found);
  find_piped_passwords(text, found);
  for (const auto& pattern : patterns_) find_matches(text, *pattern, found);
  return merged(std::move(found));
}

Spans Redactor::secrets_in(std::string_view text) const {
  Spans found = recognised_in(text);
  for (const std::string& value : known_values_) find_value(text, value, found);
  return merged(std::move(found));
}

Redacted Redactor::text(std::string_view text) const {
  return Redacted(masked(text, {0, text.size()}, secrets_in(text)));
}

Redacted Redactor::source_code(std::string_view text) const {
  Spans found;
  find_private_keys(text, found);
  std::erase_if(found, [text](const Span& body) { return !holds_key_material(body.of(text)); });
  std::ranges::copy(literals_among(recognised_in(text), text), std::back_inserter(found));
  find_block_values(text, found);
  find_tokens(text, found);
  for (const auto& pattern : patterns_) find_matches(text, *pattern, found);
  for (const std::string& value : known_values_) find_value(text, value, found);
  return Redacted(masked(text, {0, text.size()}, merged(std::move(found))));
}

std::size_t Redactor::unfinished_value_in(std::string_view text) const {
  std::size_t longest = 0;
  for (const std::string_view value : known_values_) {
    if (text.ends_with(value)) return 0;
    for (std::size_t length = std::min(value.size(), text.size()); length > longest; --length) {
      if (text.ends_with(value.substr(0, length))) longest = length;
    }
  }
  return longest;
}

std::vector<Redacted> Redactor::words(const Strings& argv) const {
  std::string line;
  for (const std::string& word : argv) line.append(1, word_break).append(word);
  const Spans secrets = secrets_in(line);
  std::vector<Redacted> result;
  result.reserve(argv.size());
  Span part;
  for (const std::string& word : argv) {
    part = {part.end + 1, part.end + 1 + word.size()};
    result.push_back(Redacted(masked(line, part, secrets)));
  }
  return result;
}

std::vector<Redacted> Redactor::each(const Strings& texts) const {
  std::vector<Redacted> result;
  result.reserve(texts.size());
  for (const std::string& one : texts) result.push_back(text(one));
  return result;
}

bool Redactor::knows_secret_in(std::string_view text) const {
  return mentions(text, "PRIVATE KEY") ||
         std::ranges::any_of(known_values_,
                             [text](const std::string& value) { return mentions(text, value); });
}

Redacted Redactor::value_of(std::string_view name, std::string_view value) const {
  const Secrecy secrecy = secrecy_of(name);
  // Such as the id of an agent's session, which is there to be searched for.
  const bool is_id = secrecy == Secrecy::possible && mentions(to_lower(name), "session");
  return !is_id && is_secret(secrecy, value) ? Redacted(std::string(redaction_mark)) : text(value);
}

}  // namespace sbx
