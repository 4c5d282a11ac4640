#include "core/net/request_rules.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/model/notice.hpp"

namespace sbx::net {
namespace {

constexpr std::string_view receive_pack = "git-receive-pack", branch_prefix = "refs/heads/";

// [https://]HOST[:PORT][/PATH]
void read_place(RequestRule& rule, std::string_view place) {
  for (const auto& [scheme, port] : {std::pair<std::string_view, int>{"https://", 443}, {"http://", 80}}) {
    if (!place.starts_with(scheme)) continue;
    place.remove_prefix(scheme.size());
    rule.schemes_port = port;
  }
  const std::size_t slash = std::min(place.find('/'), place.size());
  rule.host = to_lower(place.substr(0, slash));
  const std::optional<HostPattern> host = HostPattern::parse(rule.host);
  if (!host) throw Error("does not name a host");
  if (host->port != 0) rule.schemes_port = 0;
  rule.path = place.substr(slash);
  if (rule.path.find_first_of("?#") != std::string::npos) throw Error("has a query, which no rule can match");
  if (rule.path.find_first_of("{} \t") != std::string::npos || mentions(to_lower(rule.path), "%2a"))
    throw Error("has braces, a space or an escaped star in its path, where only * and ** are special");
  for (const std::string_view segment : split(rule.path, '/')) {
    if (segment != "**" && mentions(segment, "**")) throw Error("has a ** that is not a whole segment");
  }
  try {
    if (!rule.path.empty()) std::ignore = RequestPath(rule.path);
  } catch (const Error& failure) {
    throw Error(cat("is not valid: ", failure.what()));
  }
}

bool is_method(std::string_view text) {
  return !text.empty() && text.size() <= 20 &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") == text.npos;
}

// Wherever it stands and however it is spelt, since a server may route it leniently.
bool is_push(const RequestPath& path) {
  return mentions(to_lower(join(path.literal, "/") + join(path.lenient, "/")), receive_pack);
}

// Where a client that asks this is going to push. Git shows why it is refused only at this step.
std::optional<RequestPath> announced_push(const RequestPath& path) {
  constexpr std::string_view discovery = "info/refs";
  if (!path.canonical.ends_with(discovery) || !mentions(percent_decoded(path.query), receive_pack))
    return std::nullopt;
  return RequestPath(cat(path.canonical.substr(0, path.canonical.size() - discovery.size()), receive_pack));
}

std::string repository_of(std::string_view path) {
  for (const std::string_view ending : {"/git-receive-pack", "/", ".git"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  return std::string(path);
}

bool is_exact_rule(const RequestVerdict& verdict) try {
  std::ignore = (verdict.is_by_push_rule ? RequestRule::for_push : RequestRule::for_http)(verdict.rule);
  return !contains(verdict.rule, '*');
} catch (const Error&) {
  return false;
}

template <typename Rules>
std::string only_these(const Rules& rules) {
  Strings names;
  for (const auto& rule : rules) {
    const Origin& origin = rule->written.origin;
    const std::string name = cat('\'', rule->written.value, "' (", origin.written,
                                 origin.written.empty() ? "" : " in ", origin.describe(), ')');
    if (!contains(names, name)) names.push_back(name);
  }
  return cat(names.size() == 1 ? "the rule allows only " : "the rules allow only ", some_of(names, 4));
}

}  // namespace

RequestRule RequestRule::for_http(std::string_view text) {
  const std::size_t space = text.find_last_of(" \t", text.find('/'));
  if (space == std::string_view::npos) throw Error("lacks its methods or its host");
  RequestRule rule;
  for (const std::string_view spaced : split(text.substr(0, space), ',')) {
    const std::string_view method = trim(spaced);
    if (method != "*" && !is_method(method))
      throw Error("has methods that are not in capitals and apart by commas");
    rule.methods.emplace_back(method);
  }
  read_place(rule, text.substr(space + 1));
  if (rule.path.empty()) rule.path = "/**";
  return rule;
}

RequestRule RequestRule::for_push(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) throw Error("lacks its branches");
  RequestRule rule;
  read_place(rule, text.substr(0, colon));
  rule.path = repository_of(rule.path);
  if (rule.path.empty()) throw Error("lacks its repository or its branches");
  std::string_view branches = text.substr(colon + 1);
  if (branches.starts_with(branch_prefix)) branches.remove_prefix(branch_prefix.size());
  if (branches.empty() || branches.starts_with("refs/") ||
      branches.find_first_of(" \t?[\\^~{,") != branches.npos)
    throw Error("does not end in a branch's name, in which only * is special");
  rule.branches = branches;
  return rule;
}

// Web frameworks take the method from this parameter.
HttpRequest::HttpRequest(const std::string& method, std::string_view target) : methods{method}, path(target) {
  constexpr std::string_view name = "_method=";
  const std::string query = replace_all(path.query.substr(path.query.empty() ? 0 : 1), ";", "&");
  for (const std::string_view written : split(query, '&')) {
    const std::string parameter = to_lower(percent_decoded(written));
    if (parameter.starts_with(name)) count_as(parameter.substr(name.size()));
  }
}

void HttpRequest::count_as(std::string_view method) {
  methods.push_back(to_upper(method));
  if (!is_method(methods.back())) throw Error("it overrides its method with something that is none");
}

std::string RequestVerdict::cure() const {
  if (rule.empty()) return {};
  return cat("; to allow it, add ", is_by_push_rule ? "--allow-push " : "--allow-http ", shell_quote(rule));
}

RequestRules::RequestRules(const SettingList& http, const SettingList& push) {
  for (const Setting<std::string>& written : http) add(written, RequestRule::for_http(written.value), false);
  for (const Setting<std::string>& written : push) {
    const RequestRule rule = RequestRule::for_push(written.value);
    for (const std::string& repository : {rule.path, rule.path + (rule.path.ends_with('*') ? "" : ".git")}) {
      add(written, {{"GET"}, rule.host, repository + "/info/refs", "", rule.schemes_port}, true);
      add(written, {{"POST"}, rule.host, repository + "/git-upload-pack", "", rule.schemes_port}, true);
      add(written,
          {{"POST"}, rule.host, cat(repository, '/', receive_pack), rule.branches, rule.schemes_port}, true);
    }
  }
}

void RequestRules::add(const Setting<std::string>& written, const RequestRule& rule, bool is_push_rule) {
  rules_.push_back(
      std::make_shared<Rule>(Rule{written, is_push_rule, HostRules({}, {rule.host}), rule.methods,
                                  RequestPath(rule.path), rule.branches, rule.schemes_port}));
}

RequestRules RequestRules::for_host(const std::string& host, int port) const {
  RequestRules own;
  own.port_ = port;
  own.host_ = contains(host, ':') ? with_port(host, port) : pattern_for(host, port);
  std::ranges::copy_if(rules_, std::back_inserter(own.rules_),
                       [&](const auto& rule) { return rule->hosts.judge_host(host, port) == Block::denied; });
  return own;
}

void RequestRules::name_in(NetEvent& connection) const {
  for (const auto& rule : rules_) {
    Strings& names = rule->is_push_rule ? connection.push_rules : connection.http_rules;
    if (rule->written.origin.layer != Layer::system_file && !contains(names, rule->written.value))
      names.push_back(rule->written.value);
  }
}

bool RequestRules::allows(const Rule& rule, const std::string& method, const RequestPath& path) const {
  const bool has_method =
      contains(rule.methods, method) || (contains(rule.methods, "*") && method != upgrade_method);
  return has_method && method != "CONNECT" && contains(std::array{0, port_}, rule.only_port) &&
         rule.path.matches(path);
}

RequestVerdict RequestRules::judge(const HttpRequest& request, const RefUpdate* update) const {
  Rules ceilings, others;
  for (const auto& rule : rules_)
    (rule->written.origin.layer == Layer::system_file ? ceilings : others).push_back(rule);
  RequestVerdict bound = ceilings.empty() ? RequestVerdict() : judge_by(ceilings, request, update);
  // No flag lifts that.
  if (!bound.refusal.empty()) return {.refusal = bound.refusal};
  if (others.empty()) return bound;
  RequestVerdict verdict = judge_by(others, request, update);
  // The command must not choose a wildcard, or what is no rule at all.
  if (!verdict.refusal.empty() && !is_exact_rule(verdict)) verdict.rule.clear();
  verdict.depends_on_refs = verdict.depends_on_refs || bound.depends_on_refs;
  return verdict;
}

RequestVerdict RequestRules::judge_by(const Rules& rules, const HttpRequest& request,
                                      const RefUpdate* update) const {
  const std::optional<RequestPath> announced = announced_push(request.path);
  const bool pushes = is_push(request.path);
  RequestVerdict verdict;
  if (announced || pushes) {
    verdict = judge_push(rules, announced.value_or(request.path), update);
    verdict.depends_on_refs = verdict.depends_on_refs && pushes;
    // A page may have that word in its name.
    const bool only_reads = !announced && std::ranges::all_of(request.methods, [](const std::string& method) {
      return method == "GET" || method == "HEAD";
    });
    if (only_reads) verdict = {};
    if (!verdict.refusal.empty()) return verdict;
  }
  for (const std::string& method : request.methods) {
    const auto found =
        std::ranges::find_if(rules, [&](const auto& rule) { return allows(*rule, method, request.path); });
    if (found == rules.end()) {
      return {.rule = cat(method, ' ', host_, request.path.canonical),
              .refusal = cat(method == request.methods[0] ? "" : cat("it counts as ", method, " too, and "),
                             only_these(rules))};
    }
    if (verdict.rule.empty()) verdict = {(*found)->written.value, (*found)->is_push_rule};
  }
  return verdict;
}

// Where there is a rule for pushes, no wider one for POST lets another through.
RequestVerdict RequestRules::judge_push(const Rules& rules, const RequestPath& path,
                                        const RefUpdate* update) const {
  Rules deciding;
  std::ranges::copy_if(rules, std::back_inserter(deciding),
                       [](const auto& rule) { return !rule->branches.empty(); });
  const bool is_by_refs = !deciding.empty();
  if (!is_by_refs) deciding = rules;
  const bool is_of_branch = update != nullptr && update->ref.starts_with(branch_prefix);
  const std::string branch = is_of_branch ? update->ref.substr(branch_prefix.size()) : "BRANCH";
  if (is_by_refs && update != nullptr && (update->deletes || !is_of_branch)) {
    return {.refusal = cat(update->deletes ? "nothing may be deleted: " : "only branches may be pushed: ",
                           only_these(deciding))};
  }
  const auto found = std::ranges::find_if(deciding, [&](const auto& rule) {
    return allows(*rule, "POST", path) &&
           (!is_by_refs || update == nullptr || wildcard_matches(rule->branches, branch));
  });
  if (found != deciding.end()) return {(*found)->written.value, is_by_refs, "", is_by_refs};
  return {cat(host_, repository_of(path.canonical), ':', branch), true,
          cat("it is a push, and ", only_these(deciding))};
}

}  // namespace sbx::net
