#include "policy/config/review.hpp"

#include "policy/config/layers.hpp"
#include "policy/config/sources.hpp"

namespace sbx::config {
namespace {

FileLayer layer_if_valid(Layer layer, const Context& context) {
  try {
    return read_layer(layer, layer_path(layer, {}, context), context).value_or(FileLayer{});
  } catch (const Error&) {
    // Its own review reports that.
    return {};
  }
}

LayerStack stack_of(const FileLayer& layer, const Ceiling& ceiling, const Context& context) {
  LayerStack stack(profile_in(layer.statements).value_or(Value{.text = "default"}), ceiling, context);
  stack.add_file(layer);
  return stack;
}

LayerStack users_stack(const Ceiling& ceiling, const Context& context) {
  try {
    return stack_of(layer_if_valid(Layer::user_file, context), ceiling, context);
  } catch (const Error&) {
    return stack_of({}, ceiling, context);
  }
}

bool denies_what_ask_could_lift(const Policy& policy) {
  const auto denies = [&policy](Risk level) { return policy.risk.action_for(level).value == Decision::deny; };
  return denies(Risk::low) || denies(Risk::medium) || denies(Risk::high) ||
         policy.commands.unlisted.value == Unlisted::deny;
}

// Two lists apply without trust but gain power with it: a rule may then lower a level, and an ask pattern
// may turn a refusal into a question.
bool gains_power(const Key& key, const Value& value, const Policy& without_trust) {
  if (key.type != Type::rules) return key.name == "commands.ask" && denies_what_ask_could_lift(without_trust);
  const auto level = static_cast<Risk>(value.number);
  const auto is_it = [&](const RiskRule& rule) {
    return rule.origin.layer == value.origin.layer && rule.level == level;
  };
  // Nothing lowers a critical command. Rules that would loosen by raising are dropped, a level at a time.
  return level < Risk::high || std::ranges::none_of(without_trust.risk.rules, is_it);
}

Statements in_order_of_lines(Statements found) {
  std::ranges::stable_sort(found, {}, [](const Statement& one) { return one.origin.line; });
  return found;
}

Statements what_needs_trust(FileLayer layer, const Ceiling& ceiling, const Context& context) {
  layer.file.trusted = false;
  LayerStack stack = users_stack(ceiling, context);
  stack.add_file(layer);
  Statements found = stack.withheld();
  const Policy without_trust = std::move(stack).finish();
  for (const Statement& statement : layer.statements) {
    for (const Value& value : statement.values) {
      if (gains_power(*statement.key, value, without_trust))
        found.push_back({statement.key, value.origin, {value}});
    }
  }
  return in_order_of_lines(std::move(found));
}

Statements with_ask_patterns(Statements found, const FileLayer& layer) {
  const Statement* ask = find_statement(layer.statements, "commands.ask");
  if (ask == nullptr || find_statement(found, "commands.ask") != nullptr) return found;
  for (const Value& value : ask->values) found.push_back({ask->key, value.origin, {value}});
  return in_order_of_lines(std::move(found));
}

}  // namespace

FileReview review_file(Layer layer, const std::string& path, const Context& context) {
  const std::optional<FileLayer> read = read_layer(layer, path, context);
  if (!read) throw Error(cat("there is no policy at ", path), "`sbx policy init` writes one for a workspace");
  const bool is_ceiling = layer == Layer::system_file;
  const Ceiling ceiling(
      is_ceiling ? read->statements : layer_if_valid(Layer::system_file, context).statements, context);
  FileReview review{read->file, stack_of(is_ceiling ? FileLayer{} : *read, ceiling, context).finish()};
  if (layer == Layer::workspace_file) {
    review.file.trusted = is_trusted(context.caller, review.file);
    review.needs_trust = what_needs_trust(*read, ceiling, context);
    review.may_loosen = with_ask_patterns(review.needs_trust, *read);
  }
  return review;
}

std::vector<PolicyFile> files_in_force(const PolicyRequest& request, const Context& context) {
  std::vector<PolicyFile> files;
  for (const Layer layer : {Layer::user_file, Layer::workspace_file, Layer::named_file, Layer::system_file}) {
    std::string path = layer_path(layer, request, context);
    if (!is_absent(layer, path, context.caller)) files.push_back({layer, std::move(path)});
  }
  return files;
}

}  // namespace sbx::config
