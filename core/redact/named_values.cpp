#include <utility>

#include "core/base/text.hpp"
#include "core/redact/secret_names.hpp"
#include "core/redact/spans.hpp"
#include "core/redact/value_extent.hpp"

namespace sbx {
namespace {

enum class Takes {
  password,           // in the next word, or joined to the flag
  joined_password,    // the flag alone prompts for it
  user_and_password,  // "user:password"
  samba_login,        // "user%password"
  cookie,             // "name=value"
};

// What stands between the user and the password, if the value has both.
std::optional<char> divider_of(Takes takes) {
  if (takes == Takes::samba_login) return '%';
  if (takes == Takes::cookie) return '=';
  return takes == Takes::user_and_password ? std::optional(':') : std::nullopt;
}

// Flags whose names do not say that they take a secret.
struct ProgramFlags {
  WordList programs;
  WordList flags;
  Takes takes = Takes::password;
  bool only_once = false;  // the same flag later on belongs to the command that it starts
};

constexpr ProgramFlags program_flags[] = {
    {"mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump 7z 7za rar unrar", "-p",
     Takes::joined_password},
    {"curl", "-u -U --user --proxy-user", Takes::user_and_password},
    {"curl", "-b --cookie", Takes::cookie},
    {"http https xh", "-a --auth", Takes::user_and_password},
    {"smbclient smbcacls smbget smbtree rpcclient samba-tool", "-U --user", Takes::samba_login},
    {"sshpass", "-p", Takes::password, true},
    {"login mongo mongosh mongodump mongorestore twine publish", "-p"},
    {"redis-cli valkey-cli", "-a"},
    {"zip unzip sqlcmd mosquitto_pub mosquitto_sub", "-P"},
    {"ldapsearch ldapadd ldapmodify ldapdelete", "-w"},
    {"ssh-keygen", "-N -P"},
    {"openssl", "-k -K -passin -passout"}};

constexpr WordList authentication_schemes = "bearer basic token digest negotiate ntlm apikey bot";
// Whether a value is a secret is settled on this much of it, which keeps the search linear.
constexpr std::size_t value_lookahead = 256;

constexpr auto is_in_name = [](char c) {
  return ascii::is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
};

// The rest of "tiktoken==0.5.1".
bool is_pinned_version(std::string_view text) {
  const std::size_t dot = ascii::skip(text, 2, ascii::is_digit);
  return text.starts_with("==") && dot > 2 && dot < text.size() && text[dot] == '.';
}

// "next_token();", as in the source lines that a compiler quotes.
bool is_call(std::string_view text) {
  const std::size_t name_end = ascii::skip(text, 0, is_in_name);
  return name_end > 0 && text.substr(name_end).starts_with("()");
}

// Where the user's name ends in `-b FILE USER PASSWORD` or `-nb USER PASSWORD`. Other words may come before
// the options, as an image does after `--entrypoint htpasswd`.
std::optional<std::size_t> before_htpasswd_password(std::string_view text, std::size_t at, bool in_argv) {
  constexpr int most_words = 12;
  bool is_batch = false, has_file = true, awaits_number = false;
  int operands = 0;
  for (int count = 0; count < most_words; ++count) {
    const std::optional<CommandWord> word = word_after(text, at, in_argv);
    if (!word || word->whole.end == text.size()) break;
    at = word->whole.end;
    const std::string_view value = word->value.of(text);
    if (std::exchange(awaits_number, false)) continue;
    if (operands == 0 && value.starts_with('-')) {
      if (value.starts_with("--")) continue;
      is_batch = is_batch || contains(value, 'b');
      has_file = has_file && !contains(value, 'n');
      awaits_number = ascii::is_one_of(value.back(), "Cr");
    } else if (is_batch && ++operands == (has_file ? 2 : 1)) {
      return at;
    }
  }
  return std::nullopt;
}

// Goes through the names in a text. It does not follow the shell's quoting from the start, so it works
// alike on scripts, on scripts quoted in scripts, on JSON and on prose.
class NameScanner {
 public:
  NameScanner(std::string_view text, Spans& found) : text_(text), found_(found) {}

  void scan() {
    while (at_ < text_.size()) {
      if (at_ >= secret_ahead_.begin && at_ < secret_ahead_.end) {
        at_ = secret_ahead_.end;
        continue;
      }
      if (!is_in_name(text_[at_])) {
        if (program_ != nullptr && ends_command()) program_ = nullptr;
        ++at_;
        continue;
      }
      begin_name();
      at_ = ascii::skip(text_, at_, is_in_name);
      const std::string_view name = text_.substr(name_begin_, at_ - name_begin_);
      if (!take_program_flag(name)) take_name(name);
      earlier_name_ = std::exchange(previous_name_, name);
    }
  }

 private:
  char char_at(std::size_t at) const { return at < text_.size() ? text_[at] : word_break; }

  bool ends_command() const {
    const bool continued = at_ > 0 && text_[at_ - 1] == '\\';
    return (ascii::is_one_of(text_[at_], ";|\n") && !continued) || text_.substr(at_).starts_with("&&");
  }

  // What encloses "--env=NAME=..." encloses NAME too.
  void begin_name() {
    const char before = at_ > 0 ? text_[at_ - 1] : ' ';
    if (before != '=' || name_begin_ + previous_name_.size() + 1 != at_) before_name_ = before;
    name_begin_ = at_;
  }

  void take_name(std::string_view name) {
    const std::size_t quote_end =
        ascii::skip(text_, at_, [](char c) { return ascii::is_quote(c) || c == '\\'; });
    const bool quoted = quote_end > at_ && ascii::is_quote(text_[quote_end - 1]);
    const std::size_t name_end = quoted ? quote_end + (char_at(quote_end) == ']' ? 1 : 0) : at_;
    const std::size_t sign = ascii::skip(text_, name_end, ascii::is_blank);
    if (char_at(sign) == '=') {
      take_assignment(name, sign);
    } else if (char_at(sign) == ':' && char_at(sign + 1) != ':' && (quoted || sign == at_)) {
      take_field(name, ascii::skip(text_, sign + 1, ascii::is_blank), quoted);
    } else if (before_name_ == '<' && char_at(at_) == '>') {
      take_element(name);
    } else {
      const std::size_t name_at = at_;
      take_next_word(name_end, secrecy_of_next_word(name));
      if (at_ == name_at && !name.starts_with('-')) note_program(name);
    }
  }

  Secrecy secrecy_of_next_word(std::string_view name) const {
    if (name == "--oauth2-bearer" || (is_listed(name, "--body -b") && saw_secret_set_))
      return Secrecy::certain;
    // Docker's and Podman's way to name a file, and sbx's own advice.
    const std::string_view next = text_.substr(std::min(at_ + 1, text_.size()));
    if (name == "--secret" && (next.starts_with("id=") || next.starts_with("NAME@"))) return Secrecy::none;
    if (name == "--session" && earlier_name_ == "sbx") return Secrecy::none;
    const bool is_setting = name.size() > 8 && is_listed(previous_name_, "set config --global --local");
    if (name.starts_with('-') || is_setting ||
        is_listed(name, "_authToken _auth _password requirepass masterauth"))
      return secrecy_of(name);
    if (name == "Bearer" || (name == "login" && is_listed(previous_name_, "vault cargo")))
      return Secrecy::possible;
    const bool is_netrc = name == "password" && earlier_name_ == "login";
    return is_netrc || introduces_sql_password(name) ? Secrecy::certain : Secrecy::none;
  }

  bool introduces_sql_password(std::string_view name) const {
    if (char_at(at_) != ' ' || char_at(at_ + 1) != '\'') return false;
    if (is_listed(name, "BY by")) return is_listed(previous_name_, "IDENTIFIED identified");
    return name == "PASSWORD" || (name == "password" && is_listed(previous_name_, "with login encrypted"));
  }

  // "<password>...</password>"
  void take_element(std::string_view name) {
    const std::size_t begin = at_ + 1;
    const std::size_t end = ascii::skip(text_, begin, [](char c) { return c != '<' && !ascii::is_gap(c); });
    const std::string_view value = text_.substr(begin, end - begin);
    if (!text_.substr(end).starts_with("</") || !is_secret(secrecy_of(name), value) || is_expansion(value))
      return;
    found_.push_back({begin, end});
    at_ = end;
  }

  void note_program(std::string_view name) {
    if (!ascii::is_gap(char_at(at_))) return;
    if (is_listed(name, "sh bash dash zsh ksh ash fish su")) saw_shell_ = true;
    if (name == "set" && previous_name_ == "secret") saw_secret_set_ = true;
    if (name == "htpasswd") take_htpasswd_operand();
    for (const ProgramFlags& entry : program_flags) {
      if (program_ == nullptr && is_listed(name, entry.programs)) {
        program_ = &entry;
        program_name_ = name;
      }
    }
  }

  // The words before it are still searched, as they are in a stream that has not yet come to it.
  void take_htpasswd_operand() {
    const bool in_argv = char_at(at_) == word_break;
    const std::optional<std::size_t> before =
        before_htpasswd_password(text_.substr(0, at_ + 2 * value_lookahead), at_, in_argv);
    if (!before || at_ < secret_ahead_.end) return;
    const auto start = word_after(text_.substr(0, *before + value_lookahead), *before, in_argv);
    if (!start || (!in_argv && text_[start->whole.begin] != '\'' && is_expansion(start->value.of(text_))))
      return;
    secret_ahead_ = word_after(text_, *before, in_argv).value_or(*start).value;
    found_.push_back(secret_ahead_);
  }

  // In the word "PASSWORD=a b" all of "a b" is the value, unless the word is a script for a shell.
  Surroundings surroundings_of_name() const {
    const bool starts_script = saw_shell_ && previous_name_.starts_with('-') && previous_name_.ends_with('c');
    return {.is_enclosed = (before_name_ == word_break || ascii::is_quote(before_name_)) && !starts_script,
            .enclosure = before_name_};
  }

  void take_assignment(std::string_view name, std::size_t sign) {
    if (char_at(sign + 1) == '=' && ascii::is_gap(char_at(sign + 2))) return;
    const Secrecy secrecy = secrecy_of(name);
    // rustc names the file of each crate so.
    if (secrecy == Secrecy::none || previous_name_ == "--extern" || is_pinned_version(text_.substr(sign)))
      return;
    if (sign == at_) {
      take_value(sign + 1, surroundings_of_name(), secrecy);
    } else {
      const std::size_t value =
          ascii::skip(text_, sign + (char_at(sign + 1) == '>' ? 2 : 1), ascii::is_blank);
      if (!is_call(text_.substr(value, value_lookahead))) take_value(value, {}, secrecy);
    }
  }

  // A header, or a field of JSON or YAML.
  void take_field(std::string_view name, std::size_t value, bool quoted) {
    Secrecy secrecy = secrecy_of(name);
    if (secrecy == Secrecy::none || char_at(value) == '{' || char_at(value) == '[') return;
    if (starts_block_scalar(text_.substr(std::min(value, text_.size()), value_lookahead))) return;
    const std::string lower = to_lower(name);
    if (lower.ends_with("authorization")) value = after_scheme(value);
    if (quoted) return take_value(value, {.stops = ",}])"}, secrecy);
    const bool spaced = value > at_ + 1;
    const bool is_header = lower.ends_with("authorization") || lower.ends_with("cookie") ||
                           lower.starts_with("x-") || (spaced && mentions(name, "-")) ||
                           is_listed(previous_name_, "-H --header");
    if (is_header) {
      Surroundings surroundings = surroundings_of_name();
      if (!surroundings.is_enclosed && lower.ends_with("cookie")) surroundings = {true, '\n'};
      return take_value(value, surroundings, secrecy);
    }
    // "token: refresh it sooner" is prose, and "secret:latest" an image.
    if (!spaced || is_listed(lower, "token secret pass credential credentials")) secrecy = Secrecy::possible;
    const bool is_prompt = ascii::is_quote(before_name_) && char_at(value) == before_name_;
    if (!is_prompt) take_value(value, {}, secrecy);
  }

  std::size_t after_scheme(std::size_t value) const {
    const std::size_t scheme = value + (ascii::is_quote(char_at(value)) ? 1 : 0);
    const std::size_t end = ascii::skip(text_, scheme, ascii::is_letter);
    const bool has_scheme = ascii::is_blank(char_at(end)) &&
                            is_listed(to_lower(text_.substr(scheme, end - scheme)), authentication_schemes);
    return has_scheme ? ascii::skip(text_, end, ascii::is_blank) : value;
  }

  // A program may have several entries, one after the other.
  bool take_program_flag(std::string_view name) {
    if (program_ == nullptr || !name.starts_with('-')) return false;
    for (const ProgramFlags* entry = program_;
         entry != std::end(program_flags) && is_listed(program_name_, entry->programs); ++entry) {
      if (take_flag_of(*entry, name)) return true;
    }
    return false;
  }

  bool take_flag_of(const ProgramFlags& program, std::string_view name) {
    const std::optional<char> divider = divider_of(program.takes);
    const bool ends_cluster = divider && ascii::is_letter(char_at(name_begin_ + 1)) &&
                              ascii::is_gap(char_at(at_)) && is_listed(cat('-', name.back()), program.flags);
    const bool alone = ends_cluster || is_listed(name, program.flags);
    if (!alone && !is_listed(name.substr(0, 2), program.flags)) return false;
    if (program.only_once) program_ = nullptr;
    if (!alone || !ascii::is_gap(char_at(at_))) {
      const std::size_t value = alone ? at_ + (char_at(at_) == '=' ? 1 : 0) : name_begin_ + 2;
      take_value(value, surroundings_of_name(), Secrecy::certain, divider);
    } else if (program.takes != Takes::joined_password) {
      take_next_word(at_, Secrecy::certain, divider);
    }
    return true;
  }

  void take_next_word(std::size_t at, Secrecy secrecy, std::optional<char> divider = {}) {
    if (secrecy == Secrecy::none || at >= text_.size()) return;
    const bool is_argument = text_[at] == word_break;
    const std::size_t value = is_argument ? at + 1 : skip_spacing(text_, at + (text_[at] == ',' ? 1 : 0));
    const bool is_flag =
        char_at(value) == '-' &&
        (char_at(value + 1) == '-' || ascii::is_gap(char_at(value + 1)) || ascii::is_gap(char_at(value + 2)));
    if (value > at && !is_flag) take_value(value, {.is_enclosed = is_argument}, secrecy, divider);
  }

  void take_value(std::size_t at, const Surroundings& surroundings, Secrecy secrecy,
                  std::optional<char> divider = {}) {
    if (at >= text_.size()) return;
    Span start = value_extent(text_.substr(0, at + value_lookahead), at, surroundings);
    bool user_has_blanks = false;
    if (divider) {
      const std::size_t user_length = start.of(text_).find(*divider);
      if (user_length == std::string_view::npos) return;
      user_has_blanks = std::ranges::any_of(text_.substr(start.begin, user_length), ascii::is_blank);
      // With no password, the name is the key.
      const bool has_password = start.begin + user_length + 1 < start.end;
      if (!has_password && user_has_blanks) return;
      if (has_password) start.begin += user_length + 1;
      if (!has_password) secrecy = Secrecy::possible;
    }
    const std::string_view value = start.of(text_);
    const bool is_literal = surroundings.is_enclosed ? surroundings.enclosure != '"' : text_[at] == '\'';
    if (!is_secret(secrecy, value) || (!is_literal && is_expansion(value))) return;
    found_.push_back({start.begin, value_extent(text_, at, surroundings).end});
    // Such words are searched too, as they are in a stream that has not yet come to the divider.
    if (user_has_blanks) {
      if (at_ >= secret_ahead_.end) secret_ahead_ = found_.back();
    } else {
      at_ = std::max(at_, found_.back().end);
    }
  }

  std::string_view text_;
  Spans& found_;
  std::size_t at_ = 0;
  Span secret_ahead_;
  std::size_t name_begin_ = 0;
  char before_name_ = ' ';
  std::string_view previous_name_;
  std::string_view earlier_name_;  // the one before that
  const ProgramFlags* program_ = nullptr;
  std::string_view program_name_;
  bool saw_shell_ = false;
  bool saw_secret_set_ = false;
};

}  // namespace

void find_named_values(std::string_view text, Spans& found) { NameScanner(text, found).scan(); }

}  // namespace sbx
