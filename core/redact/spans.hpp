#pragma once

#include <string_view>
#include <vector>

// The redactor's searches. Each takes time linear in the text, and adds the secrets that it finds.
namespace sbx {

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};
using Spans = std::vector<Span>;

// An argv is searched as one text, with this before each word.
inline constexpr char word_break = '\0';

// Known by their form.
void find_tokens(std::string_view text, Spans& found);
void find_url_passwords(std::string_view text, Spans& found);
void find_private_keys(std::string_view text, Spans& found);
// Known by what comes before them: a variable, a flag, a header or a field.
void find_named_values(std::string_view text, Spans& found);
// Known by what comes after them: `echo PASSWORD | docker login --password-stdin`.
void find_piped_passwords(std::string_view text, Spans& found);

// Just after the next `echo` or `printf` from AT on, or npos. What follows may turn out to be such a
// password.
std::size_t after_printer(std::string_view text, std::size_t at);

// For following a private key from line to line.
inline constexpr std::string_view private_key_closing = "-----END ";
bool leaves_private_key_open(std::string_view text);
bool holds_key_material(std::string_view text);

}  // namespace sbx
