#include "policy/risk/arguments.hpp"

#include "core/base/text.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Syntax plain_syntax{};

// One entry of Syntax::options.
struct OptionForm {
  std::string_view spellings;
  bool takes_value = false;
  bool same_word_only = false;
  Role role = Role::text;
};

OptionForm read_form(std::string_view entry) {
  const bool takes_value = mentions(entry, "=");
  const std::string_view spellings = take_item(entry, '=');
  const bool same_word_only = entry.starts_with('?');
  return {spellings, takes_value, same_word_only, role_named(entry.substr(same_word_only ? 1 : 0))};
}

// The entry of OPTIONS with the spelling NAME, or with one that NAME abbreviates.
std::optional<OptionForm> find_form(std::string_view options, std::string_view name, bool abbreviated) {
  constexpr std::size_t none = std::string_view::npos;
  for (std::size_t at = options.find(name); at != none; at = options.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if (at > 0 && options[at - 1] != ' ' && options[at - 1] != '|') continue;
    if (!abbreviated && end < options.size() && !contains(std::string_view(" |="), options[end])) continue;
    std::string_view from_entry = options.substr(options.rfind(' ', at) + 1);
    return read_form(take_item(from_entry));
  }
  return std::nullopt;
}

class ArgumentReader {
 public:
  ArgumentReader(const Program& program, const Words& words) : program_(program), words_(words) {
    result_.syntax = &plain_syntax;
    enter_subcommand();
  }

  ProgramArguments read() && {
    while (next_ < words_.size()) {
      const Word& word = words_[next_++];
      if (options_ended_ || !read_option(word)) add_operand(word);
    }
    if (dry_run_revoked_)
      std::erase_if(result_.options, [](const GivenOption& option) { return option.is("--dry-run"); });
    return std::move(result_);
  }

 private:
  bool read_option(const Word& word) {
    const std::string_view text = word.text();
    if (!text.starts_with('-')) {
      if (next_ != 2 || (result_.traits & Syntax::dashless) == 0 || !word.is_known()) return false;
      read_bundle(word, 0);
      return true;
    }
    const std::string_view name = text.substr(0, text.find('='));
    if (text == "--") {
      options_ended_ = result_.has_separator = true;
    } else if (text == "-") {
      if (!known_form(text)) return false;
      read_long(word, name);
    } else if (text[1] == '-' || (result_.traits & Syntax::whole_words) != 0 ||
               (name.size() > 2 && known_form(name))) {
      read_long(word, name);
    } else {
      read_bundle(word, 1);
    }
    return true;
  }

  void read_long(const Word& word, std::string_view name) {
    std::optional<OptionForm> form = known_form(name);
    if (!form && name.starts_with("--")) {
      form =
          (result_.traits & Syntax::whole_words) != 0 ? known_form(name.substr(1)) : known_form(name, true);
    }
    std::optional<Word> value;
    if (name.size() < word.text().size()) value = word.slice(name.size() + 1);

    const bool is_off =
        value && !(form && form->takes_value) && has_item("false False FALSE f F 0 none", value->text());
    if (name.starts_with("--no-dry") || (is_off && name == "--dry-run")) dry_run_revoked_ = true;
    if (is_off && form) return;
    add_option(form.value_or(OptionForm{name}), std::move(value));
  }

  void read_bundle(const Word& word, std::size_t start) {
    const std::string_view text = word.text();
    for (std::size_t at = start; at < text.size(); ++at) {
      const std::string name{'-', text[at]};
      const OptionForm form = known_form(name).value_or(OptionForm{name});
      if (form.takes_value && start > 0 && at + 1 < text.size()) {
        const bool equals = text[at + 1] == '=' && (result_.traits & Syntax::verbs) != 0;
        add_option(form, word.slice(at + (equals ? 2 : 1)));
        return;
      }
      add_option(form, std::nullopt);
    }
  }

  void add_option(const OptionForm& form, std::optional<Word> value) {
    if (!value && form.takes_value && !form.same_word_only && next_ < words_.size()) value = words_[next_++];
    result_.options.push_back(
        {std::string(form.spellings), std::move(value), form.role, result_.operands.size()});
    if (takes_the_rest(form.role)) options_ended_ = true;
  }

  void add_operand(const Word& word) {
    result_.operands.push_back(&word);
    constexpr std::size_t deepest_subcommand = 3;
    if (result_.operands.size() <= deepest_subcommand && enter_subcommand()) return;
    const std::size_t index = result_.operands.size() - result_.subcommands - 1;
    if (takes_the_rest(role_of_operand(result_.syntax->operands, index, index + 1))) options_ended_ = true;
  }

  bool enter_subcommand() {
    for (const Syntax* syntax : program_.syntaxes) {
      if (!names_the_operands(syntax->subcommand)) continue;
      if (syntax->subcommand.empty()) global_options_ = syntax->options;
      result_.syntax = syntax;
      result_.subcommands = result_.operands.size();
      result_.traits |= syntax->traits;
      return true;
    }
    return false;
  }

  bool names_the_operands(std::string_view subcommand) const {
    for (const Word* operand : result_.operands) {
      if (!has_item(take_item(subcommand), operand->text(), '|')) return false;
    }
    return subcommand.empty();
  }

  std::optional<OptionForm> known_form(std::string_view name, bool abbreviated = false) const {
    if (result_.subcommands > 0) {
      if (const auto form = find_form(result_.syntax->options, name, abbreviated)) return form;
    }
    if ((result_.traits & Syntax::globals_first) != 0 && !result_.operands.empty()) return std::nullopt;
    return find_form(global_options_, name, abbreviated);
  }

  const Program& program_;
  const Words& words_;
  ProgramArguments result_;
  std::string_view global_options_;
  std::size_t next_ = 1;
  bool dry_run_revoked_ = false;
  bool options_ended_ = false;
};

}  // namespace

bool GivenOption::is(std::string_view names) const {
  return any_item(names, '|', [this](std::string_view name) { return has_item(spellings, name, '|'); });
}

const GivenOption* ProgramArguments::find(std::string_view names) const {
  const auto found = std::find_if(options.rbegin(), options.rend(),
                                  [names](const GivenOption& option) { return option.is(names); });
  return found == options.rend() ? nullptr : &*found;
}

std::string_view ProgramArguments::operand(std::size_t index) const {
  return index < operands.size() ? operands[index]->text() : std::string_view();
}

ProgramArguments read_arguments(const Program& program, const Words& words) {
  return ArgumentReader(program, words).read();
}

Role role_of_operand(std::string_view roles, std::size_t index, std::size_t count) {
  for (std::size_t position = 0; !roles.empty(); ++position) {
    const std::string_view name = take_item(roles);
    if (name.ends_with('*')) return role_named(!roles.empty() && index + 1 == count ? roles : name);
    if (position == index) return role_named(name);
  }
  return Role::text;
}

}  // namespace sbx::judging
