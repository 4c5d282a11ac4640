#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/shell/cursor.hpp"
#include "policy/shell/parse.hpp"

namespace sbx::shell {

// What the parsers of a script and of its excerpts have in common.
struct ParseState {
  std::string_view source;
  std::optional<ParseError> error;
  int depth = 0;
  // The offsets of each (( that turned out to open subshells.
  std::set<std::size_t> not_arithmetic;
  std::size_t bytes_reread = 0;

  bool over_limit() const { return error && error->kind != ParseError::Kind::syntax; }
};

// Recursive descent straight over the bytes, since what a token is depends on where it stands. Each method
// fills a node that its caller has put in the tree. A failure moves the cursor to the end, which ends every
// loop.
class Parser {
 public:
  Parser(ParseState& state, const Excerpt& excerpt, const Cursor* outer)
      : state_(state), in_(excerpt, outer) {}

  void read_script(List& list);

 private:
  // Where a word stands, which decides what ends it and where a tilde counts.
  enum class Place { argument, command_name, assigned_value, regex };

  // What single quotes do inside ${ }, [ ] or (( )). They always hide the closing bracket.
  enum class Quoting {
    plain,          // they quote
    arithmetic,     // what they hold is expanded all the same
    double_quoted,  // as in arithmetic, and they stay in the text
    subscript,      // as in arithmetic, and <( ) counts too
  };

  struct PendingDocument {
    std::string delimiter;
    bool expands = false;
    bool strips_tabs = false;
    std::shared_ptr<Word> body;
  };

  // Counts one level of nesting while it lives.
  class Level {
   public:
    explicit Level(Parser& parser);
    ~Level() { --depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    int& depth_;
  };

  // parser.cpp
  void report(std::string reason, std::size_t offset);
  void fail(std::string reason, std::size_t offset);
  void fail_unexpected(std::string_view wanted = {});
  void fail_unclosed(std::string_view opener, std::size_t offset);
  void refuse_nesting(std::string reason);
  void count_reread(std::size_t bytes);
  void expect(char token);
  void expect_word(std::string_view token);
  void read_excerpt(const Excerpt& excerpt, List& list);
  void read_excerpt(const Excerpt& excerpt, Word& word);

  // lists.cpp
  void skip_newlines();
  bool at_list_end();
  void read_list(List& list);
  void read_filled_list(List& list);
  void read_chain(List& list);
  void read_pipeline(Pipeline& pipeline);
  bool read_pipeline_prefix(Pipeline& pipeline);

  // commands.cpp
  void read_command(Command& command);
  void read_simple_command(Command& command, bool may_name_coprocess = false);
  bool read_assignment(Command& command, Word& word);
  void read_array(Word& word);
  void read_function(Command& command, const Word& name);
  void read_coprocess(Command& command);

  // compound.cpp
  using CompoundReader = void (Parser::*)(Command&);
  CompoundReader compound_ahead();
  void read_compound(Command& command);
  void read_parenthesized(Command& command);
  void read_group(Command& command);
  void read_if(Command& command);
  void read_while(Command& command);
  void read_for(Command& command);
  void read_loop_words(Command& command);
  void read_case(Command& command);

  // conditional.cpp
  void read_test(Command& command);
  void read_test_term(Command& command);
  void read_test_operand(Command& command, Place place);
  bool accept_test_operator(Command& command, std::string_view token);

  // redirects.cpp
  bool at_redirect();
  bool names_descriptor(const Word& word);
  void read_redirect(Command& command, const Word* descriptor);
  void read_trailing_redirects(Command& command);
  void announce_document(Redirect& redirect, bool strips_tabs);
  void read_pending_documents();
  Excerpt take_document(const PendingDocument& document);

  // words.cpp
  void add_text(Word& word, std::string_view text, bool quoted, std::size_t begin);
  void take_text(Word& word, bool quoted);
  void read_word(Word& word, Place place = Place::argument);
  void continue_word(Word& word, Place place);
  bool read_tilde(Word& word, std::string_view closers);
  void read_piece(Word& word, Quoting quoting);
  void read_escape(Word& word, std::string_view escapable);
  void read_single_quotes(Word& word, Quoting quoting);
  void read_expanding_text(Word& word, bool in_double_quotes);
  void read_double_quotes(Word& word);
  void read_until(Word& word, std::string_view closers, char opener, Quoting quoting);

  // expansions.cpp
  Part& add_part(Word& word, Part::Kind kind, bool quoted);
  void read_dollar(Word& word, bool quoted);
  bool read_arithmetic(std::vector<Word>& words);
  void read_expression(Word& word, char opener, char closer);
  void read_substitution(Part& part, char closer);
  void read_process_substitution(Word& word);
  void read_backquotes(Word& word, bool quoted, bool in_double_quotes);
  void read_braced_parameter(Part& part);
  void read_parameter_name(Part& part);
  void read_parameter_operation(Part& part);
  void read_parameter_operand(Part& part, std::string_view closers);

  ParseState& state_;
  Cursor in_;
  bool failed_ = false;
  // What closes the innermost substitution, if there is one.
  char substitution_closer_ = end_of_text;
  std::vector<PendingDocument> pending_;
};

// The word's text if it is one unquoted literal, as reserved words and operators must be; otherwise empty.
std::string_view bare_text(const Word& word);

}  // namespace sbx::shell
