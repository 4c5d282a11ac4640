#include "core/changes/git/config.hpp"

#include <cctype>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {
namespace {

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

class ConfigParser {
 public:
  ConfigParser(std::string_view text, std::vector<ConfigSpan>* spans)
      : text_(text), size_(text.size()), spans_(spans) {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  }

  Config parse() && {
    while (!text_.empty()) {
      const char c = peek();
      if (c == '\n' || is_blank(c)) {
        take();
      } else if (c == '#' || c == ';') {
        skip_line();
      } else if (!(c == '[' ? read_header() : read_entry())) {
        break;
      }
    }
    return std::move(config_);
  }

 private:
  // The end of the text reads as the end of a line.
  char peek() const { return text_.empty() || text_.starts_with("\r\n") ? '\n' : text_.front(); }

  char take() {
    const char c = peek();
    text_.remove_prefix(text_.starts_with("\r\n") ? 2 : std::min<std::size_t>(text_.size(), 1));
    return c;
  }

  void skip_line() {
    while (take() != '\n') {
    }
  }

  void skip_blanks() {
    while (is_blank(peek())) take();
  }

  std::string read_name(bool with_dots) {
    std::string name;
    while (is_name_character(peek()) || (with_dots && peek() == '.')) name += take();
    return to_lower(name);
  }

  std::size_t position() const { return size_ - text_.size(); }

  bool read_header() {
    span_.header_begin = position();
    take();
    const std::string name = read_name(true);
    const std::size_t dot = name.find('.');
    header_ = {.section = name.substr(0, dot)};
    if (dot != std::string::npos) header_.subsection = name.substr(dot + 1);
    if (is_blank(peek())) {
      skip_blanks();
      if (take() != '"') return false;
      std::string subsection = header_.subsection ? *header_.subsection + '.' : "";
      for (char c = take(); c != '"'; c = take()) {
        if (c == '\\') c = take();
        if (c == '\n') return false;
        subsection += c;
      }
      header_.subsection = subsection;
    }
    span_.header_end = position() + 1;
    return take() == ']' && !name.empty();
  }

  bool read_entry() {
    span_.begin = position();
    ConfigEntry entry = header_;
    entry.name = read_name(false);
    skip_blanks();
    const char after = take();
    if (entry.name.empty() || (after != '\n' && after != '=')) return false;
    if (after == '=') {
      entry.value = read_value();
      if (!entry.value) return false;
    }
    if (entry.section.empty()) return true;
    config_.push_back(std::move(entry));
    span_.end = position();
    if (spans_ != nullptr) spans_->push_back(span_);
    return true;
  }

  std::optional<std::string> read_value() {
    std::string value, blanks;
    bool quoted = false;
    for (char c = take(); c != '\n'; c = take()) {
      if (!quoted && (c == '#' || c == ';')) {
        skip_line();
        break;
      }
      if (!quoted && is_blank(c)) {
        if (!value.empty()) blanks += c;
        continue;
      }
      value += blanks;
      blanks.clear();
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (const char escaped = take(); escaped != '\n') {
        const std::size_t index = std::string_view("ntb\\\"").find(escaped);
        if (index == std::string_view::npos) return std::nullopt;
        value += "\n\t\b\\\""[index];
      }
    }
    return quoted ? std::nullopt : std::optional(value);
  }

  std::string_view text_;
  std::size_t size_;
  std::vector<ConfigSpan>* spans_;
  ConfigSpan span_;
  ConfigEntry header_;
  Config config_;
};

std::string in_quotes(std::string_view text) {
  return cat('"', replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"), '"');
}

std::string as_value(const std::string& text) {
  const auto is_plain = [](char c) { return is_name_character(c) || mentions("/.:@*+_~", {&c, 1}); };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? text : in_quotes(text);
}

}  // namespace

std::string ConfigEntry::key() const { return cat(section, '.', subsection ? *subsection + '.' : "", name); }

Config parse_config(std::string_view text, std::vector<ConfigSpan>* spans) {
  return ConfigParser(text, spans).parse();
}

std::string format_config(const Config& config) {
  std::string text, current_header;
  for (const ConfigEntry& entry : config) {
    const std::string header =
        cat('[', entry.section, entry.subsection ? ' ' + in_quotes(*entry.subsection) : "", "]\n");
    if (header != current_header) text += current_header = header;
    text += cat('\t', entry.name, entry.value ? " = " + as_value(*entry.value) : "", '\n');
  }
  return text;
}

Config read_config(const std::string& path) { return parse_config(read_file(path, 16 << 20).value_or("")); }

std::string setting_path(std::string_view value, const std::string& home, std::string_view base) {
  if (value == "~" || value.starts_with("~/")) return absolute_path(cat(home, value.substr(1)), "/");
  return absolute_path(value, base);
}

}  // namespace sbx::git
