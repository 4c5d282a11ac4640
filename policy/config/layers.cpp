#include "policy/config/layers.hpp"

#include "core/base/path.hpp"
#include "policy/config/profiles.hpp"

namespace sbx::config {

LayerStack::LayerStack(const Value& profile, const Ceiling& ceiling, const Context& context)
    : ceiling_(ceiling), context_(context) {
  policy_.profile = {profile.text, profile.origin};
  Statements statements = profile_statements(profile.text, context);
  for (const Statement& statement : statements) {
    for (const Value& value : statement.values) {
      if (ceiling.objection(*statement.key, value) == nullptr) {
        statement.key->access.store(policy_, value);
        continue;
      }
      if (omissions_.empty()) {
        omissions_.push_back({Layer::profile,
                              cat("profile ", profile.text, " goes beyond the system's ceiling"),
                              cat("see ", context.caller.system_policy)});
      }
      leave_out(Layer::profile, statement.key->name);
    }
  }
  if (profile.origin.layer == Layer::flag) held_ = std::move(statements);
  // Already here, so that a file which can only tighten is measured against what will really apply.
  ceiling.bound_scalars(policy_);
}

void LayerStack::add_defaults(const Statements& defaults) {
  if (defaults.empty()) return;
  omissions_.push_back({Layer::built_in,
                        cat(defaults[0].origin.describe(), " goes beyond the system's ceiling"),
                        cat("see ", context_.caller.system_policy)});
  for (const Statement& statement : defaults) {
    const Key& key = *statement.key;
    if (key.is_scalar()) std::erase_if(held_, [&key](const Statement& one) { return one.key == &key; });
    for (Value value : statement.values) {
      // The ceiling lowers a profile's values in silence. An allowlist stays a request, so that it is never a
      // gap.
      if (key.is_scalar() && key.name != "network.mode")
        value.origin = {Layer::profile, policy_.profile.value};
      if (key.is_secret()) default_secrets_.insert(value.name);
      const auto is_same = [&](const Value& other) { return same_value(key, value, other); };
      if (ceiling_.objection(key, value) != nullptr) {
        leave_out(Layer::built_in, key.name);
      } else if (std::ranges::none_of(key.access.fetch(policy_), is_same)) {
        key.access.store(policy_, value);
      }
    }
  }
  std::erase_if(policy_.secrets, [](const auto& secret) {
    return secret.second.from.value.empty() || secret.second.hosts.empty();
  });
  ceiling_.bound_scalars(policy_);
}

void LayerStack::add_file(const FileLayer& layer) {
  const PolicyFile& file = layer.file;
  if (!file.trusted) {
    add_untrusted(layer);
    return;
  }
  omissions_.push_back(
      {file.layer, cat(file.path, " cannot loosen --profile ", policy_.profile.value), "only a flag can"});
  for (const Statement& statement : layer.statements) {
    if (statement.key->name == "profile") continue;
    for (const Value& value : statement.values) {
      if (loosens_named_profile(*statement.key, value)) {
        leave_out(file.layer, statement.key->name);
      } else {
        apply(*statement.key, value);
      }
    }
  }
}

void LayerStack::add_flags(const Statements& flags) {
  for (const Statement& statement : flags) {
    for (const Value& value : statement.values) apply(*statement.key, value);
  }
}

Policy LayerStack::finish() && {
  ceiling_.bound_scalars(policy_);
  drop_rules_that_loosen();
  ceiling_.add_restrictions(policy_);
  const auto is_profiles = [](const auto& rule) { return rule.origin.layer == Layer::profile; };
  if (std::ranges::any_of(policy_.filesystem.deny, is_profiles)) {
    policy_.filesystem.spared_by_profile.assign(std::begin(env_templates), std::end(env_templates));
  }
  for (const Omission& omission : omissions_) {
    if (omission.keys.empty()) continue;
    policy_.notices.push_back(
        cat(omission.cause, ", so sbx left out ", join(omission.keys, ", "), "; ", omission.cure));
  }
  return std::move(policy_);
}

void LayerStack::apply(const Key& key, const Value& value) {
  if (const Statement* bound = ceiling_.objection(key, value)) throw beyond_ceiling(key, value, *bound);
  // Or its value would go to the default's hosts too.
  if (key.is_secret() && default_secrets_.erase(value.name) > 0) policy_.secrets.erase(value.name);
  key.access.store(policy_, value);
}

// False if the value had to be left out.
bool LayerStack::tighten(const Key& key, const Value& value) {
  if (key.tightens == Tightens::by_adding) {
    key.access.store(policy_, value);
    if (key.type == Type::rules) policy_.risk.rules.back().only_raises = true;
    return true;
  }
  if (!key.is_scalar()) return false;
  const Value current = key.access.fetch(policy_)[0];
  const bool tightens = key.tightens == Tightens::when_off
                            ? static_cast<NetworkMode>(value.number) == NetworkMode::off
                            : key.tightens == Tightens::when_stricter && is_as_strict(key, value, current);
  if (tightens) key.access.store(policy_, value);
  return tightens || same_value(key, value, current);
}

void LayerStack::add_untrusted(const FileLayer& layer) {
  const Layer here = layer.file.layer;
  omissions_.push_back({here, cat(layer.file.path, " is not trusted and can only tighten"),
                        layer.trust_is_ignored ? "the untrusted profile ignores `sbx policy trust`"
                                               : "read it, then run `sbx policy trust` to apply all of it"});
  const Statement* profile = find_statement(layer.statements, "profile");
  if (profile != nullptr && profile->values[0].text != policy_.profile.value) {
    const Value& named = profile->values[0];
    const Statements restrictions = profile_restrictions(named, context_);
    // It cannot take the place of another profile, nor bring its grants.
    bool whole = policy_.profile.origin.layer == Layer::built_in &&
                 restrictions.size() == profile_statements(named.text, context_).size();
    for (const Statement& statement : restrictions) {
      for (const Value& value : statement.values) whole = tighten(*statement.key, value) && whole;
    }
    if (whole) {
      policy_.profile = {named.text, named.origin};
    } else {
      leave_out(here, "profile (but for what it tightens)");
      withheld_.push_back(*profile);
    }
  }
  for (const Statement& statement : layer.statements) {
    if (&statement == profile) continue;
    for (const Value& value : statement.values) {
      if (tighten(*statement.key, value)) continue;
      leave_out(here, statement.key->name);
      withheld_.push_back({statement.key, value.origin, {value}});
    }
  }
}

bool LayerStack::loosens_named_profile(const Key& key, const Value& value) const {
  if (key.is_scalar()) {
    const Statement* held = find_statement(held_, key.name);
    return held != nullptr && !is_as_strict(key, value, held->values[0]);
  }
  // These would undo a held key by another way.
  if ((key.type == Type::hosts && key.bound == Bound::covers) || key.takes_request_rules() ||
      (key.type == Type::paths && key.name.starts_with("sandbox.")))
    return find_statement(held_, "network.mode") != nullptr;
  if (key.name != "filesystem.write" || find_statement(held_, "filesystem.workspace") == nullptr)
    return false;
  return any_match(value.text, [this](const std::string& path) {
    return is_within(path, context_.place.workspace) ||
           is_within(resolve_links(path), context_.place.workspace);
  });
}

void LayerStack::leave_out(Layer layer, std::string_view key) {
  Strings& keys = std::ranges::find(omissions_, layer, &Omission::layer)->keys;
  if (key.starts_with("secrets.")) key = "secrets";
  if (!contains(keys, key)) keys.emplace_back(key);
}

// Where medium is denied and high only asks, to raise a level is to loosen.
void LayerStack::drop_rules_that_loosen() {
  const auto& actions = policy_.risk.actions;
  const auto loosens = [&actions](const RiskRule& rule) {
    const auto level = static_cast<std::size_t>(rule.level);
    const auto is_stricter = [&](const Setting<Decision>& lower) {
      return lower.value > actions[level].value;
    };
    return rule.only_raises && std::any_of(actions.begin(), actions.begin() + level, is_stricter);
  };
  if (std::erase_if(policy_.risk.rules, loosens) > 0) leave_out(Layer::workspace_file, "risk.rule");
}

}  // namespace sbx::config
