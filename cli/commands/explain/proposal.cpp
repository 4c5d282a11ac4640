#include "cli/commands/explain/proposal.hpp"

#include <nlohmann/json.hpp>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/model/denial.hpp"
#include "core/net/host_rules.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

constexpr std::string_view proposed_keys[] = {"filesystem.read", "filesystem.write", "filesystem.overlay",
                                              "network.allow",   "network.http",     "network.push",
                                              "env.allow"};

// Not a forge's set, which reaches far more than any one of its hosts.
std::optional<std::string> registry_of(const std::string& host) {
  for (const tools::Tool& tool : tools::known_tools()) {
    if (!tool.host_set.starts_with("@git") && contains(split(tool.hosts, ' '), host))
      return std::string(tool.host_set);
  }
  return std::nullopt;
}

// Empty where that might be a public suffix, such as co.uk.
std::string wildcard_over(const std::string& host) {
  const std::optional<net::HostPattern> pattern = net::HostPattern::parse(host);
  const std::vector<std::string_view> labels =
      pattern ? split(pattern->name, '.') : std::vector<std::string_view>();
  if (labels.size() < 3 || (labels.size() == 3 && labels[1].size() <= 3 && labels[2].size() == 2)) return {};
  return '*' + host.substr(host.find('.'));
}

bool covers(const Denial& wide, const Denial& narrow, const std::string& entry) {
  if (!narrow.key.starts_with("filesystem.") || (wide.key != narrow.key && wide.key != "filesystem.write"))
    return false;
  return std::ranges::any_of(wide.entries, [&](const std::string& one) {
    return wide.key == narrow.key ? is_below(entry, one) : is_within(entry, one);
  });
}

}  // namespace

bool Proposal::add(const std::vector<Denial>& denials) {
  bool has_news = false;
  for (const Denial& denial : denials) {
    std::vector<Denial>& list = denial.is_sensitive || denial.entries.empty() ? left_out_ : granted_;
    const auto is_same = [&denial](const Denial& known) {
      return known.key == denial.key && known.entries == denial.entries &&
             (!known.entries.empty() || known.subject == denial.subject);
    };
    if (std::ranges::any_of(list, is_same)) continue;
    list.push_back(denial);
    has_news = has_news || (&list == &granted_ && !denial.key.starts_with("network."));
  }
  return has_news;
}

Strings Proposal::trial_flags() const {
  Strings flags;
  for (const Denial& denial : granted_) {
    if (!denial.key.starts_with("network.")) std::ranges::move(denial.flags(), std::back_inserter(flags));
  }
  return flags;
}

bool Proposal::needs_hosts() const {
  return std::ranges::any_of(granted_,
                             [](const Denial& denial) { return denial.key.starts_with("network."); });
}

std::string Proposal::generalised(std::string_view key, const std::string& entry) const {
  constexpr std::ptrdiff_t many_hosts = 3;
  if (key.starts_with("filesystem."))
    return is_below(entry, home_) ? cat("~/", relative_to(entry, home_)) : entry;
  if (key != "network.allow") return entry;
  const std::string wildcard = wildcard_over(entry);
  const auto is_sibling = [&](const Denial& other) {
    return other.key == key && wildcard_over(other.entries[0]) == wildcard;
  };
  return registry_of(entry).value_or(
      !wildcard.empty() && std::ranges::count_if(granted_, is_sibling) >= many_hosts ? wildcard : entry);
}

std::vector<Proposal::Entry> Proposal::entries_of(std::string_view key) const {
  std::vector<Entry> entries;
  for (const Denial& denial : granted_) {
    for (const std::string& entry : denial.key == key ? denial.entries : Strings()) {
      if (std::ranges::any_of(granted_, [&](const Denial& other) { return covers(other, denial, entry); }))
        continue;
      const std::string text = generalised(key, entry);
      auto found = std::ranges::find(entries, text, &Entry::text);
      if (found == entries.end()) found = entries.insert(found, {text});
      found->reasons.push_back(headline_of(denial));
    }
  }
  return entries;
}

std::string Proposal::as_toml(const Strings& heading) const {
  std::string text;
  for (const std::string& line : heading) text += cat("# ", printable(line), '\n');
  std::string_view section;
  for (const std::string_view key : proposed_keys) {
    const std::vector<Entry> entries = entries_of(key);
    if (entries.empty()) continue;
    const std::size_t dot = key.find('.');
    if (std::exchange(section, key.substr(0, dot)) != key.substr(0, dot)) text += cat("\n[", section, "]\n");
    text += cat(key.substr(dot + 1), " = [\n");
    for (const Entry& entry : entries) {
      for (const std::string& reason : entry.reasons) text += cat("  # ", printable(reason), '\n');
      text += cat("  ", toml_string(entry.text), ",\n");
    }
    text += "]\n";
  }
  if (!left_out_.empty())
    text += "\n# NOT GRANTED. The command also tried these, which are for you to decide:\n";
  for (const Denial& denial : left_out_) {
    for (const std::string& line : lines_of(denial)) text += cat("#   ", printable(line), '\n');
  }
  return text;
}

Json Proposal::as_json() const {
  Json object;
  for (const std::string_view key : proposed_keys) {
    Strings texts;
    for (const Entry& entry : entries_of(key)) texts.push_back(entry.text);
    set_texts(object, key, texts);
  }
  Strings left_out;
  for (const Denial& denial : left_out_) left_out.push_back(headline_of(denial));
  set_texts(object, "not_granted", left_out);
  return object;
}

}  // namespace sbx
