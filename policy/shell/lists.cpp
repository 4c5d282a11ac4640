// Lists, && and || chains, and pipelines.
#include <algorithm>
#include <array>

#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

constexpr std::array<std::string_view, 10> closing_words{"then", "else", "elif", "fi", "do",
                                                         "done", "esac", "}",    "in", "]]"};

}  // namespace

void Parser::skip_newlines() {
  for (in_.skip_blanks(); in_.accept('\n'); in_.skip_blanks()) read_pending_documents();
}

bool Parser::at_list_end() {
  const char c = in_.peek();
  if (c == end_of_text || c == ')' || c == ';' || c == substitution_closer_) return true;
  return std::any_of(closing_words.begin(), closing_words.end(),
                     [&](std::string_view word) { return word[0] == c && in_.at_word(word); });
}

// Stops before whatever cannot go on with a list; the caller knows what should stand there.
void Parser::read_list(List& list) {
  for (skip_newlines(); !at_list_end(); skip_newlines()) {
    const std::size_t first = list.size();
    read_chain(list);
    if (in_.accept('&')) {
      for (std::size_t i = first; i < list.size(); ++i) list[i].background = true;
    } else if (in_.peek() == ';' && !is_one_of(in_.peek(1), ";&")) {
      in_.take();
    } else if (in_.peek() != '\n') {
      return;
    }
  }
}

void Parser::read_filled_list(List& list) {
  read_list(list);
  if (list.empty()) fail_unexpected();
}

void Parser::read_chain(List& list) {
  Pipeline::Link link = Pipeline::Link::always;
  while (true) {
    list.emplace_back().link = link;
    read_pipeline(list.back());
    if (failed_) return list.pop_back();
    if (in_.accept("&&")) {
      link = Pipeline::Link::on_success;
    } else if (in_.accept("||")) {
      link = Pipeline::Link::on_failure;
    } else {
      return;
    }
    skip_newlines();
  }
}

// `!(a)` is a negated subshell, as it is to bash until extglob is turned on.
bool Parser::read_pipeline_prefix(Pipeline& pipeline) {
  for (bool found = false;; found = true) {
    if (in_.accept_word("!")) {
      pipeline.negated = !pipeline.negated;
    } else if (in_.accept_word("time")) {
      pipeline.timed = true;
      for (const std::string_view option : {"-p", "--"}) {
        in_.skip_blanks();
        in_.accept_word(option);
      }
    } else {
      return found;
    }
    pipeline.range.end = in_.offset();
    in_.skip_blanks();
  }
}

void Parser::read_pipeline(Pipeline& pipeline) {
  pipeline.range.begin = in_.offset();
  if (read_pipeline_prefix(pipeline) && (in_.peek() == end_of_text || is_one_of(in_.peek(), ";\n)"))) return;
  while (true) {
    read_command(pipeline.commands.emplace_back());
    pipeline.range.end = pipeline.commands.back().range.end;
    in_.skip_blanks();
    if (in_.peek() != '|' || in_.peek(1) == '|') return;
    in_.take();
    in_.accept('&');
    skip_newlines();
  }
}

}  // namespace sbx::shell
