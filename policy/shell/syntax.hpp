#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// The syntax tree of a bash script. A field that a node's kind does not use is empty, so a walk over
// every field of every node reaches every command without looking at the kinds.
namespace sbx::shell {

// Bytes [begin, end) of the script, also for nodes inside backquotes and here-documents.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Part;
struct Pipeline;

// Pipelines in the order written: `a && b; c` is three.
using List = std::vector<Pipeline>;

struct Word {
  Range range;
  std::vector<Part> parts;
};

// Double quotes have no node: "a $b" is two parts, both `quoted`, and "" is one empty quoted literal.
struct Part {
  enum class Kind {
    literal,     // text, with quotes and escapes resolved. Unquoted, its globs, extglobs and braces are live
    tilde,       // text: what follows the ~, usually nothing
    parameter,   // text: the name; prefix, index, operation, words
    command,     // $(commands) or `commands`
    process,     // <(commands) or >(commands); operation: "<" or ">"
    arithmetic,  // $((...)) or $[...]; words: the expression
    array,       // the (...) of name=(...); words: the elements, [key]=value as one word
  };

  Kind kind = Kind::literal;
  // In quotes or a here-document, or after a backslash: neither split nor matched against files.
  bool quoted = false;
  // '#' in ${#name}, '!' in ${!name}.
  char prefix = '\0';
  Range range;
  std::string text;
  // ":-", "-", ":=", "=", ":?", "?", ":+", "+", "#", "##", "%", "%%", "/", "//", "/#", "/%", "^", "^^", ",",
  // ",,", "~", "~~", ":", "@" or "*". "bad" is a form that bash rejects on expanding it, such as ${a b}.
  std::string operation;
  // The subscript in ${name[index]}.
  std::optional<Word> index;
  // What follows the operation: one word, or pattern and replacement for the "/" family.
  std::vector<Word> words;
  List commands;
};

// name=value, name+=value, name[index]=value. The value of name=(...) is an array part.
struct Assignment {
  Range range;
  std::string name;
  std::optional<Word> index;
  bool appends = false;
  Word value;
};

struct Redirect {
  enum class Kind {
    read,             // <
    write,            // >
    append,           // >>
    clobber,          // >|
    read_write,       // <>
    write_both,       // &>
    append_both,      // &>>
    duplicate_read,   // <&
    duplicate_write,  // >&, whose target is a descriptor, "-", or a file to write
    here_document,    // << and <<-
    here_string,      // <<<
  };

  Kind kind = Kind::read;
  Range range;
  // As written before the operator: "", "2" or "{name}".
  std::string descriptor;
  // For a here-document, its delimiter as one literal.
  Word target;
  // Set for every here-document and nothing else. Its parts are all quoted; <<- has lost its tabs.
  std::shared_ptr<const Word> body;
};

struct Clause {
  List condition;
  std::vector<Word> patterns;
  List body;
};

struct Command {
  enum class Kind {
    simple,           // assignments, words. The name=value after declare, export and the like are words
    subshell,         // body
    group,            // body
    if_clause,        // clauses: condition and body for if and each elif; else has no condition
    while_loop,       // clauses: one, with condition and body
    until_loop,       // the same
    for_loop,         // name, words ("$@" where there is no `in`), body
    select_loop,      // the same
    arithmetic_loop,  // for ((...)); words: all three expressions as one; body
    case_clause,      // words: the subject; clauses: patterns and body
    test,             // [[ ]]; words: operands and operators in order
    arithmetic,       // (( )); words: the expression
    function,         // name, body: one command
    coprocess,        // words: its name, if it has one; body: one command
  };

  Kind kind = Kind::simple;
  // Includes the redirections, but not the bodies of here-documents.
  Range range;
  std::string name;
  std::vector<Assignment> assignments;
  std::vector<Word> words;
  std::vector<Clause> clauses;
  List body;
  std::vector<Redirect> redirects;
};

struct Pipeline {
  // How it follows the pipeline before it: after ; & or a newline, after &&, after ||.
  enum class Link { always, on_success, on_failure };

  Link link = Link::always;
  bool negated = false;
  bool timed = false;
  // Set on every pipeline of an && and || chain that ends in &.
  bool background = false;
  Range range;
  // Joined by | or |&. Empty only for a lone `time` or `!`.
  std::vector<Command> commands;
};

}  // namespace sbx::shell
