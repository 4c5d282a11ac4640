#include "policy/shell/parser.hpp"

#include <utility>

#include "core/base/escape.hpp"

namespace sbx::shell {
namespace {

// Only here-documents, or (( that opens subshells, nested many times around a long text come near this.
constexpr std::size_t most_bytes_reread = 4 * max_script_bytes;

std::string describe_token(std::string_view rest) {
  constexpr std::size_t longest = 40;
  if (rest.empty()) return "end of script";
  if (rest[0] == '\n') return "end of line";
  const bool is_operator = metacharacters.has(rest[0]);
  const std::size_t length = is_operator ? std::min<std::size_t>(rest.find_first_not_of(rest[0]), 2)
                                         : std::min(rest.find_first_of(" \t\n|&;()<>"), longest);
  return cat('`', printable(rest.substr(0, length)), '`');
}

}  // namespace

std::string_view bare_text(const Word& word) {
  if (word.parts.size() != 1) return {};
  const Part& part = word.parts[0];
  return part.kind == Part::Kind::literal && !part.quoted ? std::string_view(part.text) : std::string_view();
}

Parser::Level::Level(Parser& parser) : depth_(parser.state_.depth) {
  if (++depth_ > max_nesting) parser.refuse_nesting(cat("nested more than ", max_nesting, " levels deep"));
}

// Unlike `fail`, this lets the reading go on.
void Parser::report(std::string reason, std::size_t offset) {
  if (!state_.error) state_.error = ParseError{.offset = offset, .reason = std::move(reason)};
}

void Parser::fail(std::string reason, std::size_t offset) {
  report(std::move(reason), offset);
  failed_ = true;
  in_.move_to_end();
}

void Parser::fail_unexpected(std::string_view wanted) {
  if (failed_) return;
  std::string reason = "unexpected " + describe_token(in_.rest());
  if (!wanted.empty()) reason += cat(" where `", wanted, "` should be");
  fail(std::move(reason), in_.offset());
}

void Parser::fail_unclosed(std::string_view opener, std::size_t offset) {
  fail(cat(opener, " is never closed"), offset);
}

void Parser::refuse_nesting(std::string reason) {
  if (failed_) return;
  state_.error.reset();
  fail(std::move(reason), in_.offset());
  state_.error->kind = ParseError::Kind::too_deep;
}

void Parser::count_reread(std::size_t bytes) {
  state_.bytes_reread += bytes;
  if (state_.bytes_reread > most_bytes_reread) refuse_nesting("nested too deeply for its length");
}

void Parser::expect(char token) {
  if (!in_.accept(token)) fail_unexpected({&token, 1});
}

void Parser::expect_word(std::string_view token) {
  if (!in_.accept_word(token)) fail_unexpected(token);
}

void Parser::read_script(List& list) {
  read_list(list);
  if (in_.peek() != end_of_text) fail_unexpected();
}

// Bash goes on after a syntax error in an excerpt, so only a limit stops this parser too.
void Parser::read_excerpt(const Excerpt& excerpt, List& list) {
  Parser(state_, excerpt, &in_).read_script(list);
  if (state_.over_limit()) fail({}, 0);
}

void Parser::read_excerpt(const Excerpt& excerpt, Word& word) {
  Parser(state_, excerpt, &in_).read_expanding_text(word, false);
  if (state_.over_limit()) fail({}, 0);
}

}  // namespace sbx::shell
