// Redirections and here-documents.
#include <array>
#include <utility>

#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

struct RedirectOperator {
  std::string_view token;
  Redirect::Kind kind;
};

// Each comes before the operators that it starts with.
constexpr std::array<RedirectOperator, 11> redirect_operators{{
    {"<<<", Redirect::Kind::here_string},
    {"<<", Redirect::Kind::here_document},
    {"<&", Redirect::Kind::duplicate_read},
    {"<>", Redirect::Kind::read_write},
    {"<", Redirect::Kind::read},
    {">>", Redirect::Kind::append},
    {">&", Redirect::Kind::duplicate_write},
    {">|", Redirect::Kind::clobber},
    {">", Redirect::Kind::write},
    {"&>>", Redirect::Kind::append_both},
    {"&>", Redirect::Kind::write_both},
}};

// {name} or {name[index]}
bool is_descriptor_variable(const Word& word) {
  const Part& first = word.parts.front();
  const Part& last = word.parts.back();
  if (first.quoted || last.quoted || !first.text.starts_with('{') || !last.text.ends_with('}')) return false;
  const std::size_t length = name_length(std::string_view(first.text).substr(1));
  const std::string_view rest = std::string_view(first.text).substr(1 + length);
  return length > 0 &&
         ((rest == "}" && &first == &last) || (rest.starts_with('[') && last.text.ends_with("]}")));
}

bool ends_in_continuation(std::string_view line) {
  const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

// Moves one line, less its newline, from IN to BODY.
void take_document_line(Cursor& in, Excerpt& body, bool joins_lines, bool strips_tabs) {
  const std::size_t start = body.text.size();
  while (true) {
    for (; strips_tabs && body.text.size() == start && in.rest().starts_with('\t'); in.jump(1)) body.drop(1);
    const std::string_view line = in.rest().substr(0, in.rest().find('\n'));
    body.text += line;
    in.jump(line.size());
    if (!joins_lines || in.rest().empty() || !ends_in_continuation(line)) return;
    body.text.pop_back();
    body.drop(2);
    in.jump(1);
  }
}

}  // namespace

bool Parser::at_redirect() {
  const char c = in_.peek();
  return c == '<' || c == '>' ? in_.peek(1) != '(' : c == '&' && in_.peek(1) == '>';
}

// Whether WORD, just read, belongs to a redirection that follows it.
bool Parser::names_descriptor(const Word& word) {
  if ((in_.peek() != '<' && in_.peek() != '>') || word.parts.empty()) return false;
  const std::string_view text = bare_text(word);
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_digit)) return true;
  if (!is_descriptor_variable(word)) return false;
  if (text.empty()) fail("a descriptor's subscript must be plain text", word.range.begin);
  return !failed_;
}

void Parser::read_redirect(Command& command, const Word* descriptor) {
  Redirect& redirect = command.redirects.emplace_back();
  redirect.range.begin = descriptor != nullptr ? descriptor->range.begin : in_.offset();
  if (descriptor != nullptr) redirect.descriptor = bare_text(*descriptor);
  for (const RedirectOperator& candidate : redirect_operators) {
    redirect.kind = candidate.kind;
    if (in_.accept(candidate.token)) break;
  }
  const bool is_document = redirect.kind == Redirect::Kind::here_document;
  const bool duplicates =
      redirect.kind == Redirect::Kind::duplicate_read || redirect.kind == Redirect::Kind::duplicate_write;
  const bool strips_tabs = is_document && in_.accept('-');
  in_.skip_blanks();
  if (duplicates && in_.peek() == '-') {
    // The dash is a token of its own: `>&-ls` runs ls.
    take_text(redirect.target, false);
    redirect.target.range = redirect.target.parts[0].range;
  } else {
    read_word(redirect.target);
    if (!duplicates && names_descriptor(redirect.target)) fail_unexpected();
  }
  redirect.range.end = in_.offset();
  if (is_document) announce_document(redirect, strips_tabs);
}

void Parser::read_trailing_redirects(Command& command) {
  for (in_.skip_blanks(); at_redirect() || is_digit(in_.peek()) || in_.peek() == '{'; in_.skip_blanks()) {
    if (at_redirect()) {
      read_redirect(command, nullptr);
    } else {
      const std::size_t start = in_.position();
      Word descriptor;
      read_word(descriptor);
      if (!names_descriptor(descriptor)) {
        if (!failed_) in_.move_to(start);
        return fail_unexpected();
      }
      read_redirect(command, &descriptor);
    }
    command.range.end = in_.offset();
  }
}

void Parser::announce_document(Redirect& redirect, bool strips_tabs) {
  PendingDocument document{.expands = true, .strips_tabs = strips_tabs, .body = std::make_shared<Word>()};
  Word& target = redirect.target;
  for (const Part& part : target.parts) {
    document.expands = document.expands && !part.quoted;
    if (part.kind == Part::Kind::literal) {
      document.delimiter += part.text;
      continue;
    }
    // Nothing in a delimiter is expanded, but bash rewrites the more involved forms in ways of its own.
    const std::string_view written =
        state_.source.substr(part.range.begin, part.range.end - part.range.begin);
    if (written.find_first_of("\\'\"`(") != std::string_view::npos) {
      fail("a here-document's delimiter must be plain text", part.range.begin);
    }
    document.delimiter += written;
  }
  if (strips_tabs && document.delimiter.starts_with('\t')) {
    fail("the delimiter after <<- must not start with a tab", target.range.begin);
  }
  target.parts = {Part{.quoted = !document.expands, .range = target.range, .text = document.delimiter}};
  document.body->range = {target.range.end, target.range.end};
  redirect.body = document.body;
  pending_.push_back(std::move(document));
}

void Parser::read_pending_documents() {
  for (const PendingDocument& document : std::exchange(pending_, {})) {
    Excerpt text = take_document(document);
    Word& body = *document.body;
    body.range = {in_.offset_of(text.begin), in_.offset_of(text.begin + text.text.size() + text.gaps.size())};
    count_reread(body.range.end - body.range.begin);
    if (document.expands && !failed_) {
      read_excerpt(text, body);
    } else if (!text.text.empty()) {
      body.parts.push_back({.quoted = true, .range = body.range, .text = std::move(text.text)});
    }
  }
}

// As in bash, the end of the script ends a document too, and so does `EOF)` inside $( ).
Excerpt Parser::take_document(const PendingDocument& document) {
  const std::string& delimiter = document.delimiter;
  Excerpt body{.begin = in_.position()};
  while (!in_.rest().empty()) {
    const std::size_t line_start = in_.position();
    const std::size_t kept_bytes = body.text.size();
    const std::size_t kept_gaps = body.gaps.size();
    take_document_line(in_, body, document.expands, document.strips_tabs);
    const std::string_view line = std::string_view(body.text).substr(kept_bytes);
    const bool closes_substitution = substitution_closer_ != end_of_text && line.starts_with(delimiter) &&
                                     is_one_of(substitution_closer_, line.substr(delimiter.size()));
    const bool is_last = closes_substitution || line == delimiter;
    if (closes_substitution) {
      in_.move_to(line_start);
      while (document.strips_tabs && in_.accept('\t')) continue;
      if (!in_.accept(delimiter)) fail_unexpected();
    } else if (!in_.rest().empty()) {
      in_.jump(1);
      body.text += '\n';
    }
    if (is_last) {
      body.text.resize(kept_bytes);
      body.gaps.resize(kept_gaps);
      break;
    }
  }
  return body;
}

}  // namespace sbx::shell
