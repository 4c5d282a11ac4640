#include "policy/config/document.hpp"

#include "policy/config/keys.hpp"
#include "policy/config/source_text.hpp"
#include "policy/config/toml.hpp"
#include "policy/config/values.hpp"

namespace sbx::config {
namespace {

std::string_view kind_of(const toml::node& node) {
  if (node.is_table()) return "a table";
  if (node.is_array()) return "a list";
  if (node.is_string()) return "text";
  if (node.is_boolean()) return "a boolean";
  return node.is_number() ? "a number" : "a date or time";
}

// Nothing if the node's type does not suit TYPE.
std::optional<std::string> text_of(const toml::node& node, Type type) {
  const bool quantity = type == Type::duration || type == Type::size;
  if (node.is_string() && type != Type::boolean) return node.as_string()->get();
  if (node.is_boolean() && (type == Type::boolean || type == Type::variables)) {
    return node.as_boolean()->get() ? "true" : "false";
  }
  if (node.is_integer() &&
      (quantity || type == Type::count || type == Type::ports || type == Type::variables)) {
    return std::to_string(node.as_integer()->get());
  }
  return std::nullopt;
}

class DocumentReader {
 public:
  DocumentReader(const Origin& file, const Context& context) : file_(file), context_(context) {}

  Statements read(const toml::table& root) {
    check_version(root);
    find_keys(root, "", "");
    std::ranges::stable_sort(found_, {}, [](const Found& found) { return found.node->source().begin.line; });
    for (const Found& found : found_) read_statement(found);
    return std::move(statements_);
  }

 private:
  struct Found {
    const Key* key;
    std::string secret;
    const toml::node* node;
  };

  Origin origin_of(const toml::node& node) const {
    return {file_.layer, file_.source, static_cast<int>(node.source().begin.line)};
  }

  // Before the keys, since a newer format may have new ones.
  void check_version(const toml::table& root) const {
    const toml::node* version = root.get("version");
    if (version == nullptr || text_of(*version, Type::count) == "1") return;
    if (version->value_exact<std::int64_t>().value_or(0) > 1) {
      throw error_at(origin_of(*version), "this policy is for a newer sbx: this one reads version 1",
                     "upgrade sbx");
    }
    throw error_at(origin_of(*version), "the version is not valid", "write version = 1, or leave it out");
  }

  const toml::table& as_section(const toml::node& node, std::string_view name) const {
    if (node.is_table()) return *node.as_table();
    throw error_at(origin_of(node), cat(name, " is a section, not ", kind_of(node)),
                   cat("write [", name, "] on a line of its own, and its keys below"));
  }

  void find_keys(const toml::table& table, const std::string& section, const std::string& secret) {
    const Strings known = names_under(section);
    for (const auto& [name, node] : table) {
      if (!contains(known, name.str())) throw unknown_key(section, name.str(), known, origin_of(node));
      const std::string dotted = cat(section, name.str());
      if (const Key* key = find_key(dotted)) {
        found_.push_back({key, secret, &node});
      } else if (dotted == "secrets") {
        find_secrets(as_section(node, dotted));
      } else {
        find_keys(as_section(node, dotted), cat(dotted, '.'), secret);
      }
    }
  }

  void find_secrets(const toml::table& secrets) {
    if (secrets.empty()) statements_.push_back({&key_named("secrets.*.from"), origin_of(secrets)});
    for (const auto& [name, node] : secrets) {
      const toml::table& secret = as_section(node, "secrets.NAME");
      if (secret.empty()) throw error_at(origin_of(node), "this secret is empty", "give it from and hosts");
      find_keys(secret, "secrets.*.", std::string(name.str()));
    }
  }

  void read_statement(const Found& found) {
    const Key& key = *found.key;
    const toml::node& node = *found.node;
    statements_.push_back({&key, origin_of(node)});
    if (key.is_table()) {
      if (!node.is_table()) throw wrong_type(key, node);
      for (const auto& [name, entry] : *node.as_table()) read_value(key, std::string(name.str()), entry);
    } else if (key.is_list() && node.is_array()) {
      for (const toml::node& entry : *node.as_array()) read_value(key, found.secret, entry);
    } else {
      read_value(key, found.secret, node);
    }
  }

  void read_value(const Key& key, const std::string& name, const toml::node& node) {
    if (key.type == Type::rules) {
      if (!node.is_table()) throw wrong_type(key, node);
      statements_.back().values.push_back(read_rule(*node.as_table()));
      return;
    }
    std::optional<std::string> text = text_of(node, key.type);
    if (!text) throw wrong_type(key, node);
    add_value(statements_.back(), {name, std::move(*text), 0, origin_of(node)}, context_);
  }

  Value read_rule(const toml::table& rule) const {
    const Strings known{"match", "level", "reason"};
    for (const auto& [name, node] : rule) {
      if (!contains(known, name.str())) throw unknown_key("risk.rule.", name.str(), known, origin_of(node));
    }
    const Key match{.name = "risk.rule.match", .type = Type::command_patterns};
    const Key level{.name = "risk.rule.level", .type = Type::choice, .choices = risk_names};
    const Key reason{.name = "risk.rule.reason", .type = Type::texts};
    return {rule_part(rule, match).text,
            rule.contains("reason") ? rule_part(rule, reason).text : "matches a rule of the policy",
            rule_part(rule, level).number, origin_of(rule)};
  }

  Value rule_part(const toml::table& rule, const Key& part) const {
    const std::string_view name = part.name.substr(part.name.rfind('.') + 1);
    const toml::node* node = rule.get(name);
    if (node == nullptr) {
      throw error_at(origin_of(rule), cat("this risk.rule has no ", name),
                     cat("give it ", expected_form(part)));
    }
    if (!node->is_string()) throw wrong_type(part, *node);
    Statement statement{&part};
    add_value(statement, {.text = node->as_string()->get(), .origin = origin_of(*node)}, context_);
    return statement.values[0];
  }

  Error wrong_type(const Key& key, const toml::node& node) const {
    return error_at(origin_of(node), cat(key.name, " does not take ", kind_of(node), " here"),
                    cat("write ", expected_form(key), key.type == Type::boolean ? ", without quotes" : ""));
  }

  const Origin& file_;
  const Context& context_;
  std::vector<Found> found_;
  Statements statements_;
};

}  // namespace

Statements parse_document(std::string_view bytes, const Origin& file, const Context& context) {
  return DocumentReader(file, context).read(parse_toml(source_text(bytes, file), file));
}

}  // namespace sbx::config
