#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

// ASCII classes, whatever the locale.
namespace sbx::ascii {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
// Blanks, line ends and the break between the words of an argv.
constexpr bool is_gap(char c) { return is_blank(c) || c == '\n' || c == '\r' || c == '\0'; }
constexpr bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// The first position from AT on whose character is not of the class.
template <typename Class>
constexpr std::size_t skip(std::string_view text, std::size_t at, Class belongs) {
  while (at < text.size() && belongs(text[at])) ++at;
  return at;
}

}  // namespace sbx::ascii

namespace sbx {

// Words that spaces divide. Nearly all other words are told from them by their initial and length alone.
class WordList {
 public:
  consteval WordList(const char* words) : words_(words) {
    for (std::size_t at = 0; at < words_.size();) {
      const std::string_view word = words_.substr(at, words_.find(' ', at) - at);
      lengths_[slot_of(word)] |= bit_of(word);
      at += word.size() + 1;
    }
  }

  constexpr bool has(std::string_view word) const {
    if (word.empty() || (lengths_[slot_of(word)] & bit_of(word)) == 0) return false;
    for (std::size_t at = words_.find(word); at != std::string_view::npos; at = words_.find(word, at + 1)) {
      const std::size_t end = at + word.size();
      if ((at == 0 || words_[at - 1] == ' ') && (end == words_.size() || words_[end] == ' ')) return true;
    }
    return false;
  }

 private:
  static constexpr std::size_t slot_of(std::string_view word) {
    return static_cast<unsigned char>(word[0]) % 32U;
  }
  static constexpr std::uint32_t bit_of(std::string_view word) { return 1U << word.size() % 32; }

  std::string_view words_;
  std::array<std::uint32_t, 32> lengths_{};
};

constexpr bool is_listed(std::string_view word, const WordList& list) { return list.has(word); }

// The redactor's searches. Each takes time linear in the text, and adds the secrets that it finds.

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};
using Spans = std::vector<Span>;

// An argv is searched as one text, with this before each word.
inline constexpr char word_break = '\0';

// "ghp_", for one of GitHub's tokens. Empty for most.
std::string_view well_known_prefix(std::string_view token);

// Known by their form.
void find_tokens(std::string_view text, Spans& found);
void find_url_passwords(std::string_view text, Spans& found);
void find_proxy_passwords(std::string_view text, Spans& found);
void find_private_keys(std::string_view text, Spans& found);
// Known by what comes before them: a variable, a flag, a header or a field.
void find_named_values(std::string_view text, Spans& found);
// Known by what comes after them: `echo PASSWORD | docker login --password-stdin`.
void find_piped_passwords(std::string_view text, Spans& found);

// Just after the next `echo` or `printf` from AT on, or npos. What follows may turn out to be such a
// password.
std::size_t after_printer(std::string_view text, std::size_t at);

// YAML's `password: |`, whose value is in the lines below.
void find_block_values(std::string_view text, Spans& found);
bool starts_block_scalar(std::string_view value);

// Follows such values from line to line.
class SecretBlocks {
 public:
  // The part of LINE that belongs to one.
  Span take(std::string_view line);
  bool is_open() const { return key_indent_ != std::string_view::npos; }

 private:
  std::size_t key_indent_ = std::string_view::npos;
};

// Of FOUND, those that are literal secrets even if TEXT is a program.
Spans literals_among(const Spans& found, std::string_view text);

// For following a private key from line to line.
inline constexpr std::string_view private_key_closing = "-----END ";
bool leaves_private_key_open(std::string_view text);
bool holds_key_material(std::string_view text);

}  // namespace sbx
