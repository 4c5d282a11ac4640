#include "core/observe/explainer.hpp"

#include <fcntl.h>

#include <cctype>

#include "core/base/path.hpp"
#include "core/redact/secret_names.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"
#include "core/sys/program.hpp"

namespace sbx {
namespace {

constexpr std::size_t most_seen = 200'000, most_findings = 5'000, most_project_files = 200, most_names = 5;
// From this many files on, their directory is proposed instead.
constexpr std::size_t many_files = 3;

void add_once(Strings& list, const std::string& item, std::size_t most = most_names) {
  if (!item.empty() && list.size() < most && !contains(list, item)) list.push_back(item);
}

// Of two with one cure, the one about more files stands for both.
void add_unless_same_cure(std::vector<Denial>& denials, Denial denial) {
  const auto same = std::ranges::find_if(denials, [&denial](const Denial& other) {
    return other.subject == denial.subject && other.key == denial.key && other.entries == denial.entries &&
           other.reason == denial.reason && other.is_sensitive == denial.is_sensitive;
  });
  if (same == denials.end()) return denials.push_back(std::move(denial));
  if (denial.count > same->count) std::swap(denial, *same);
  same->was_only_sought = same->was_only_sought && denial.was_only_sought;
  for (const std::string& program : denial.programs) add_once(same->programs, program);
}

bool is_minor(const Obstacle& obstacle) {
  return obstacle.was_only_sought || obstacle.kind == Obstacle::Kind::in_cache;
}

// The git work tree around PATH, or nothing.
std::string project_around(std::string path, const SandboxSpec& spec) {
  for (; path != "/" && !spec.files.has_rules_below(path); path = parent_path(path)) {
    if (exists(join_path(path, ".git"))) return path;
  }
  return {};
}

void describe(Denial& denial, const Obstacle& obstacle) {
  switch (obstacle.kind) {
    case Obstacle::Kind::hidden:
      denial.reason = "not visible in the sandbox";
      return;
    case Obstacle::Kind::in_cache:
      denial.reason = "in a cache that the sandbox does not show";
      denial.key = "filesystem.overlay";
      return;
    case Obstacle::Kind::read_only:
      denial.reason = "read-only in the sandbox";
      return;
    case Obstacle::Kind::kept_private:
      denial.reason = "written to a private directory, not to the host";
      return;
    case Obstacle::Kind::protected_by_default:
      denial.reason = "protected, since programs outside the sandbox obey it";
      denial.is_sensitive = true;
      return;
    case Obstacle::Kind::host_socket:
      denial = {"connect",         denial.subject,
                denial.names,      denial.count,
                denial.programs,   "a socket of the host, whose server acts outside the sandbox",
                "sandbox.sockets", {denial.subject}};
      denial.is_sensitive = true;
      return;
    case Obstacle::Kind::ruled_out:
      denial.reason =
          cat(obstacle.is_write ? "kept from changes by " : "denied by ", obstacle.origin.describe());
      denial.other_cure = "no grant lifts that; take the rule away";
      break;
    case Obstacle::Kind::sbx_own:
      denial.reason = "sbx's own, or a secret's source";
      denial.other_cure = "nothing allows that";
      break;
  }
  denial.key.clear();
  denial.entries.clear();
}

}  // namespace

void Explainer::observe(const FileAccess& access) {
  if (access.port != 0) return add_once(programs_by_port_[access.port], program_of(access.pid));
  if (seen_.size() == most_seen) seen_.clear();
  if (!seen_.insert(cat(static_cast<char>(access.use), access.path)).second) return;
  if (access.use == FileUse::read && project_files_.size() < most_project_files &&
      is_within(access.path, spec_.place.workspace) && !mentions(access.path, "/node_modules/") &&
      !mentions(access.path, "/.git/"))
    project_files_.insert(access.path);
  if (std::optional<Obstacle> obstacle = find_obstacle(access, spec_, status_inside_))
    add(std::move(*obstacle), program_of(access.pid));
}

void Explainer::observe_exec(const ExecCall& call) {
  const std::string file =
      find_program(call.path, search_path_of(spec_.environment), call.directory).value_or(call.path);
  const pid_t pid = call.pid;
  const std::optional<std::string> real = real_path(file);
  const auto status = real && spec_.files.shows(*real) ? status_of(*real) : std::nullopt;
  if (!status || !S_ISREG(status->st_mode)) return;
  std::array<char, 256> start{};
  const Fd script(::open(real->c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (::read(script.get(), start.data(), start.size() - 1) < 3 || start[0] != '#' || start[1] != '!') return;
  const std::string_view line = trim(&start[2]);
  const std::string interpreter(line.substr(0, line.find_first_of(" \t\n")));
  if (!interpreter.starts_with('/')) return;
  const std::optional<std::string> target = real_path(interpreter);
  if (target && spec_.files.shows(*target) &&
      spec_.files.shows(real_path(std::string(parent_path(interpreter))).value_or("")))
    return;
  if (auto obstacle = find_obstacle({pid, FileUse::read, interpreter}, spec_, status_inside_))
    add(std::move(*obstacle), std::string(base_name(file)));
}

void Explainer::add(Obstacle obstacle, const std::string& program) {
  const std::pair key{obstacle.path, obstacle.is_write};
  if (findings_.size() == most_findings && !findings_.contains(key)) return;
  const auto [found, is_new] = findings_.try_emplace(key, Finding{obstacle});
  if (!is_new && found->second.obstacle.was_only_sought) found->second.obstacle = std::move(obstacle);
  add_once(found->second.programs, program);
}

Strings Explainer::programs_at(int port) const {
  const auto found = programs_by_port_.find(port);
  return found == programs_by_port_.end() ? Strings() : found->second;
}

bool Explainer::is_credential(const std::string& path) const {
  const auto is_near = [&path](const std::string& credential) {
    return is_within(path, credential) || is_within(credential, path);
  };
  const PathRule* rule = spec_.files.rule_for(path);
  const std::string name = to_lower(base_name(path));
  const auto fits = [&name](std::string_view pattern) { return glob_matches(pattern, name); };
  return std::ranges::any_of(spec_.credentials, is_near) ||
         (rule != nullptr && rule->access == Access::deny) ||
         std::ranges::any_of(std::array{".env", ".env.*", "id_*", "*.pem", "*.key", "*.p12", "*.kdbx",
                                        "*secret*", "*credential*"},
                             fits) ||
         secrecy_of(name.substr(0, name.rfind('.'))) == Secrecy::certain;
}

// One that holds home, the workspace or credentials, or that all programs share.
bool Explainer::is_too_wide(const std::string& directory) const {
  const PathRule* rule = spec_.files.rule_for(directory);
  return parent_path(directory) == "/" || spec_.files.has_rules_below(directory) ||
         is_credential(directory) || (rule != nullptr && rule->path == directory) ||
         directory == join_path(spec_.home.path, ".config");
}

Denial Explainer::denial_for(const std::vector<const Finding*>& group) const {
  const Obstacle& first = group[0]->obstacle;
  const std::string directory(parent_path(first.path));
  Denial denial{first.is_write ? "write" : "read", group.size() == 1 ? first.path : directory};
  denial.count = group.size();
  denial.key = "filesystem." + denial.action;
  denial.was_only_sought = true;
  Strings grants;
  for (const Finding* finding : group) {
    if (group.size() > 1) add_once(denial.names, std::string(base_name(finding->obstacle.path)));
    for (const std::string& program : finding->programs) add_once(denial.programs, program);
    add_once(grants, finding->obstacle.grant, most_findings);
    denial.was_only_sought = denial.was_only_sought && finding->obstacle.was_only_sought;
    denial.is_sensitive = denial.is_sensitive || is_credential(finding->obstacle.path) ||
                          is_credential(finding->obstacle.grant);
  }
  const auto is_here = [&directory](const std::string& grant) { return is_within(grant, directory); };
  const bool takes_directory = grants.size() >= many_files && !denial.is_sensitive &&
                               !is_too_wide(directory) && std::ranges::all_of(grants, is_here);
  if (takes_directory || contains(grants, directory)) grants = {directory};
  // A build that reads one file of a neighbouring project goes on to read others.
  const bool is_plain_read = !first.is_write && first.kind == Obstacle::Kind::hidden && !denial.is_sensitive;
  if (const std::string project = is_plain_read ? project_around(directory, spec_) : "";
      !project.empty() && !is_too_wide(project) && is_within(first.grant, project))
    grants = {project};
  for (const std::string& grant : grants) denial.entries.push_back(escape_glob(grant));
  describe(denial, first);
  return denial;
}

std::vector<Denial> Explainer::grouped(bool has_failed) const {
  std::set<std::string> written;
  for (const auto& [key, finding] : findings_) {
    if (finding.obstacle.is_write) written.insert(finding.obstacle.grant);
  }
  using GroupKey = std::tuple<bool, std::string, bool, Obstacle::Kind, bool>;
  std::map<GroupKey, std::vector<const Finding*>> groups;
  for (const auto& [key, finding] : findings_) {
    const Obstacle& one = finding.obstacle;
    if (is_minor(one) && !has_failed) continue;
    // Looks on the way to something else say nothing more.
    const auto next = findings_.lower_bound({one.path + '/', false});
    if (one.was_only_sought && next != findings_.end() && is_below(next->first.first, one.path)) continue;
    if (!one.is_write && one.kind == Obstacle::Kind::hidden && !is_credential(one.path) &&
        is_within_any(one.path, written))
      continue;
    groups[{one.was_only_sought, std::string(parent_path(one.path)), one.is_write, one.kind,
            is_credential(one.path)}]
        .push_back(&finding);
  }
  std::vector<Denial> denials;
  denials.reserve(groups.size());
  for (const auto& [key, group] : groups) add_unless_same_cure(denials, denial_for(group));
  return denials;
}

Explanation Explainer::conclude(const Completion& completion, std::vector<Denial> hosts,
                                std::vector<Denial> renames) {
  for (const std::string& path : completion.left.in_scratch) {
    std::string grant = path;
    while (!exists(grant)) grant = parent_path(grant);
    const PathRule* rule = spec_.files.rule_for(grant);
    if (rule != nullptr && rule->path != grant)
      add({Obstacle::Kind::kept_private, true, false, path, grant}, "");
  }
  const bool has_failed = exit_code_of(completion.end.outcome) != 0;
  Explanation explanation{grouped(has_failed), withheld_variables(spec_), sees_files_};
  if (!has_failed)
    explanation.overlooked =
        std::ranges::count_if(findings_, [](const auto& one) { return is_minor(one.second.obstacle); });
  std::ranges::move(hosts, std::back_inserter(explanation.denials));
  if (has_failed) {
    // Programs such as mv get round a refused rename.
    std::ranges::move(renames, std::back_inserter(explanation.denials));
    std::ranges::move(mentioned_variables(explanation.withheld_variables, spec_, project_files_),
                      std::back_inserter(explanation.denials));
  }
  return explanation;
}

namespace {

bool has_word(std::string_view text, std::string_view word) {
  const auto is_part = [text](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_part(at - 1) && !is_part(at + word.size())) return true;
  }
  return false;
}

}  // namespace

Strings withheld_variables(const SandboxSpec& spec) {
  constexpr std::string_view shells_own[] = {"_", "OLDPWD", "PWD", "SHLVL"};
  Strings names;
  for (const auto& [name, value] : spec.host_environment) {
    if (!spec.environment.contains(name) && !spec.gateway.variables.contains(name) &&
        !contains(shells_own, name) && !name.starts_with("SBX_"))
      names.push_back(name);
  }
  return names;
}

std::vector<Denial> mentioned_variables(const Strings& names, const SandboxSpec& spec,
                                        const std::set<std::string>& files) {
  constexpr std::size_t largest_searched = 256 << 10;
  std::vector<std::pair<std::string, std::string>> texts{{"the command", join(spec.argv, " ")}};
  for (const std::string& file : files) {
    const std::optional<std::string> real = real_path(file);
    const std::string text =
        real && spec.files.shows(*real) ? read_file(*real, largest_searched).value_or("") : "";
    texts.emplace_back(base_name(file), text);
  }
  std::vector<Denial> denials;
  for (const std::string& name : names) {
    const auto where =
        std::ranges::find_if(texts, [&name](const auto& text) { return has_word(text.second, name); });
    if (where == texts.end()) continue;
    Denial denial{"variable", name};
    denial.reason = cat("withheld, and named in ", where->first);
    denial.key = "env.allow";
    denial.entries = {name};
    denial.is_sensitive = is_secret(secrecy_of(name), spec.host_environment.at(name)) ||
                          secrecy_of(name) == Secrecy::certain ||
                          mentions(spec.host_environment.at(name), "@");
    if (denial.is_sensitive)
      denial.other_cure = cat("--secret ", name, "@HOST lets it be used without being seen");
    denials.push_back(std::move(denial));
  }
  return denials;
}

}  // namespace sbx
