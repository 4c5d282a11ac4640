#include "policy/config/values.hpp"

#include <charconv>

#include "core/base/escape.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/request_rules.hpp"
#include "policy/config/command_patterns.hpp"
#include "policy/config/statements.hpp"
#include "policy/tools/tools.hpp"

namespace sbx::config {
namespace {

bool is_identifier(std::string_view name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9') &&
         to_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && name.find_first_of(std::string_view("= \t\n\0", 5)) == std::string_view::npos;
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return count;
}

std::optional<std::uint64_t> parse_number(const Key& key, const std::string& word) {
  switch (key.type) {
    case Type::boolean:
      if (word != "true" && word != "false") return std::nullopt;
      return word == "true";
    case Type::choice:
      if (!contains(key.choices, word)) return std::nullopt;
      return std::ranges::find(key.choices, word) - key.choices.begin();
    case Type::duration:
      if (const std::optional<Duration> duration = parse_duration(word)) return duration->count();
      return std::nullopt;
    case Type::size:
      return parse_size(word);
    default:
      return parse_count(word);
  }
}

bool read_number(const Key& key, Value& value) {
  const std::string word = to_lower(trim(value.text));
  const std::optional<std::uint64_t> number = parse_number(key, word);
  value.number = number.value_or(0);
  value.text = key.type == Type::choice ? word : "";
  return number.has_value();
}

bool read_secret_source(Value& value, const Context& context) {
  if (value.text.starts_with("env:")) return is_identifier(value.text.substr(4));
  if (value.text.starts_with("command:")) return !trim(value.text.substr(8)).empty();
  if (!value.text.starts_with("file:") || value.text == "file:") return false;
  value.text = cat("file:", plain_path(value.text.substr(5), value.origin, context));
  return value.text != "file:";
}

bool read_file_name(const Key& key, Value& value, const Context& context) {
  if (value.text.empty()) return true;
  // The log is in one place, whatever the workspace.
  if (key.name == "audit.dir" && !value.text.starts_with('/') && !value.text.starts_with("~/")) return false;
  value.text = plain_path(value.text, value.origin, context);
  return true;
}

// A login is looked up by its host's name. Only a ceiling may cover several.
bool read_single_host(const Key& key, Value& value) {
  // ssh's aliases tell capitals apart, and its user is the command's to choose.
  value.text = key.name == "ssh.hosts" ? trim(value.text.substr(value.text.rfind('@') + 1))
                                       : to_lower(trim(value.text));
  return net::is_host_pattern(to_lower(value.text)) && !value.text.starts_with('-') &&
         (value.origin.layer == Layer::system_file || value.text.find_first_of("*/") == std::string::npos);
}

void check_request_rule(const Key& key, const Value& rule) try {
  std::ignore =
      (key.type == Type::pushes ? net::RequestRule::for_push : net::RequestRule::for_http)(rule.text);
} catch (const Error& failure) {
  // A URL may carry a password or a token.
  const bool is_shown = rule.text.size() <= 80 && rule.text.find_first_of("@?") == std::string::npos;
  throw error_at(
      rule.origin,
      cat(is_shown ? toml_string(rule.text) + " in " : "a rule of ", key.name, ' ', failure.what()),
      "write " + expected_form(key));
}

// False if the text is not of the key's type.
bool normalize(const Key& key, Value& value, const Context& context) {
  if (contains(value.text, '\0')) return false;
  switch (key.type) {
    case Type::image:
      return !value.text.starts_with('-') && !contains(value.text, ' ');
    case Type::file:
      return read_file_name(key, value, context);
    case Type::secret_source:
      return read_secret_source(value, context);
    case Type::command_patterns:
      // With a no-break space pasted from a web page, the pattern would quietly match nothing.
      value.text = replace_all(value.text, "\u00A0", " ");
      return !trim(value.text).empty();
    case Type::paths:
    case Type::texts:
      return !trim(value.text).empty();
    case Type::hosts:
      if (key.takes_single_hosts()) return read_single_host(key, value);
      value.text = to_lower(trim(value.text));
      return net::is_host_pattern(value.text);
    case Type::requests:
    case Type::pushes:
      value.text = trim(value.text);
      check_request_rule(key, value);
      return true;
    case Type::ports:
      value.text = net::PublishedPort::parse(trim(value.text)).value_or(net::PublishedPort()).text();
      return value.text != "0";
    case Type::variable_patterns:
      return is_variable_name(value.text);
    case Type::variables:
      return is_variable_name(value.name);
    case Type::addresses:
      value.name = net::normal_name(value.name);
      return net::is_host_name(value.name) && net::Address::parse(value.text);
    default:
      return read_number(key, value);
  }
}

// Other programs' files have a "version" or a "profile" too, and people paste tokens where a variable or a
// source belongs.
bool may_be_secret(const Key& key, const Origin& origin) {
  if (!mentions(key.name, ".")) return origin.layer != Layer::flag;
  return key.type == Type::secret_source || key.type == Type::variables ||
         key.type == Type::variable_patterns;
}

Error bad_value(const Key& key, const Value& written) {
  constexpr std::size_t longest_shown = 60;
  // A URL may carry a password or a token.
  const bool shown = !may_be_secret(key, written.origin) && written.text.size() <= longest_shown &&
                     written.text.find_first_of("@?") == std::string::npos;
  const std::string problem = shown ? cat('"', printable(written.text), "\" is not valid for ", key.name)
                                    : cat("the value is not valid for ", key.name);
  const auto nearest = nearest_spelling(written.text, Strings(key.choices.begin(), key.choices.end()));
  return error_at(written.origin, problem,
                  nearest ? cat("did you mean \"", *nearest, "\"?") : cat("write ", expected_form(key)));
}

void add_host_set(Statement& statement, const Value& written) {
  const std::string name = to_lower(trim(written.text));
  const bool only_reads = name.ends_with(read_set_suffix);
  const tools::Tool* set =
      tools::find_host_set(name.substr(0, name.size() - (only_reads ? read_set_suffix.size() : 0)));
  if (set == nullptr) {
    Strings names;
    for (const std::string_view known : tools::all<&tools::Tool::host_set>()) names.emplace_back(known);
    throw error_at(written.origin, cat("there is no set of hosts ", printable(written.text.substr(0, 30))),
                   cat("use one of ", join(names, ", "), ", with or without :read"));
  }
  const Key& key = *statement.key;
  if (only_reads ? key.name != "network.allow" && key.type != Type::requests : key.type != Type::hosts) {
    throw error_at(written.origin, cat(name, " cannot stand in ", key.name),
                   cat("write ", set->host_set, only_reads ? "" : read_set_suffix));
  }
  // Which key it belongs to is settled with the layer's other implications.
  if (only_reads) return statement.values.push_back({.text = name, .origin = written.origin});
  for (const std::string_view pattern : split(set->hosts, ' '))
    statement.values.push_back({written.name, std::string(pattern), 0, written.origin});
}

}  // namespace

void add_value(Statement& statement, const Value& written, const Context& context) {
  const Key& key = *statement.key;
  if (key.is_secret() && !is_identifier(written.name)) {
    throw error_at(written.origin, "a secret's name must be that of a variable",
                   "use letters, digits and underscores");
  }
  if ((key.type == Type::hosts || key.type == Type::requests) && trim(written.text).starts_with('@')) {
    if (key.takes_single_hosts()) throw bad_value(key, written);
    return add_host_set(statement, written);
  }
  Value value = written;
  if (!normalize(key, value, context)) throw bad_value(key, written);
  if (key.type == Type::command_patterns) value.text = read_command_pattern(key, value);
  if (key.type != Type::paths) {
    statement.values.push_back(std::move(value));
    return;
  }
  const bool restricts = key.tightens == Tightens::by_adding;
  value.origin.written = value.text;
  for (std::string& pattern : path_patterns(value.text, restricts, value.origin, context)) {
    statement.values.push_back({.text = std::move(pattern), .origin = value.origin});
  }
}

std::string expected_form(const Key& key) {
  switch (key.type) {
    case Type::boolean:
      return "true or false";
    case Type::choice:
      return cat("one of ", join(Strings(key.choices.begin(), key.choices.end()), ", "));
    case Type::count:
      return "a whole number";
    case Type::duration:
      return R"(a duration such as "90s" or "1h30m")";
    case Type::size:
      return R"(a size such as "512M" or "2G")";
    case Type::image:
      return R"(an image's name such as "debian:12")";
    case Type::file:
      return "a path that starts with / or ~/";
    case Type::paths:
      return R"(a path such as "~/data")";
    case Type::secret_source:
      return R"("env:NAME", "file:PATH" or "command:SCRIPT")";
    case Type::hosts:
      if (key.takes_single_hosts()) return R"(one host, such as "example.com" or "example.com:8443")";
      return R"(a host such as "example.com", "*.example.com:22", "192.0.2.0/24:443" or "@npm")";
    case Type::ports:
      return R"(a port from 1 to 65535, or the host's and the sandbox's as in "8080:3000")";
    case Type::requests:
      return R"(methods, a host and a path, such as "GET,HEAD example.com/v1/**")";
    case Type::pushes:
      return R"(a repository and its branches, such as "github.com/me/app:agent/*")";
    case Type::variable_patterns:
      return R"(a variable's name or a glob such as "NPM_*")";
    case Type::command_patterns:
      return R"(a program and its words such as "git push")";
    case Type::rules:
      return "[[risk.rule]] with match, level and reason";
    case Type::variables:
      return R"(NAME = "value")";
    case Type::addresses:
      return R"("host.name" = "address", with both in quotes)";
    default:
      return "text in quotes that is not empty";
  }
}

}  // namespace sbx::config
