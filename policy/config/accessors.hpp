#pragma once

#include <type_traits>

#include "policy/config/keys.hpp"

// How values get into the fields of a Policy, and out again.
namespace sbx::config {

template <typename Field>
Values fetch_from(const Setting<Field>& setting) {
  Values values(1);
  values[0].origin = setting.origin;
  if constexpr (std::is_same_v<Field, std::string>) {
    values[0].text = setting.value;
  } else if constexpr (std::is_same_v<Field, Duration>) {
    values[0].number = setting.value.count();
  } else {
    values[0].number = static_cast<std::uint64_t>(setting.value);
  }
  return values;
}

template <typename Field>
void store_in(Setting<Field>& setting, const Value& value) {
  setting.origin = value.origin;
  if constexpr (std::is_same_v<Field, std::string>) {
    setting.value = value.text;
  } else {
    setting.value = static_cast<Field>(value.number);
  }
}

inline Values fetch_from(const SettingList& list) {
  Values values;
  for (const auto& entry : list) values.push_back({.text = entry.value, .origin = entry.origin});
  return values;
}

inline void store_in(SettingList& list, const Value& value) { list.push_back({value.text, value.origin}); }

inline Values fetch_from(const SettingTable& table) {
  Values values;
  for (const auto& [name, entry] : table) values.push_back({name, entry.value, 0, entry.origin});
  return values;
}

inline void store_in(SettingTable& table, const Value& value) {
  table[value.name] = {value.text, value.origin};
}

inline Values fetch_from(const std::vector<RiskRule>& rules) {
  Values values;
  for (const RiskRule& rule : rules) {
    values.push_back({rule.match, rule.reason, static_cast<std::uint64_t>(rule.level), rule.origin});
  }
  return values;
}

inline void store_in(std::vector<RiskRule>& rules, const Value& value) {
  rules.push_back({value.name, static_cast<Risk>(value.number), value.text, false, value.origin});
}

// The field that a chain of members leads to.
template <auto... members>
inline constexpr Accessor field{
    [](const Policy& policy) { return fetch_from((policy.*....*members)); },
    [](Policy& policy, const Value& value) { store_in((policy.*....*members), value); }};

// "ask" and "record" follow the modes proper. They are an allowlist with another answer for unlisted hosts.
inline constexpr auto last_mode = static_cast<std::uint64_t>(NetworkMode::open);

inline NetworkMode mode_of(const Value& value) {
  return value.number > last_mode ? NetworkMode::allowlist : static_cast<NetworkMode>(value.number);
}

inline constexpr Accessor network_mode{
    [](const Policy& policy) {
      Values values = fetch_from(policy.network.mode);
      if (policy.network.unlisted != UnlistedHosts::block)
        values[0].number = last_mode + static_cast<std::uint64_t>(policy.network.unlisted);
      return values;
    },
    [](Policy& policy, const Value& value) {
      NetworkPolicy& network = policy.network;
      // An allowlist that a host merely implies has no text, and leaves that answer as it is.
      const bool is_implied =
          value.text.empty() && value.number == static_cast<std::uint64_t>(NetworkMode::allowlist);
      if (is_implied && network.unlisted != UnlistedHosts::block) return;
      network.mode = {mode_of(value), value.origin};
      network.unlisted = static_cast<UnlistedHosts>(value.number - std::min(value.number, last_mode));
    }};

template <Risk level>
inline constexpr Accessor risk_action{
    [](const Policy& policy) { return fetch_from(policy.risk.action_for(level)); },
    [](Policy& policy, const Value& value) {
      store_in(policy.risk.actions[static_cast<std::size_t>(level)], value);
    }};

template <auto member>
Values fetch_from_secrets(const Policy& policy) {
  Values values;
  for (const auto& [name, secret] : policy.secrets) {
    for (Value& value : fetch_from(secret.*member)) {
      value.name = name;
      values.push_back(std::move(value));
    }
  }
  return values;
}

template <auto member>
inline constexpr Accessor secret_field{fetch_from_secrets<member>, [](Policy& policy, const Value& value) {
                                         store_in(policy.secrets[value.name].*member, value);
                                       }};

}  // namespace sbx::config
