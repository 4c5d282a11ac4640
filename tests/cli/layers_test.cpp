// The rules of docs/architecture.md and docs/auditing.md, held against the source.

#include <dirent.h>
#include <re2/re2.h>

#include <set>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// Each file of the product, by its path in the checkout.
using Sources = std::map<std::string, std::string>;

std::string project_file(const std::string& path) {
  return read_file(join_path(source_dir(), path)).value_or("");
}

void add_sources(Sources& sources, const std::string& directory) {
  for (const DirectoryEntry& entry : list_directory(join_path(source_dir(), directory))) {
    const std::string path = join_path(directory, entry.name);
    entry.type == DT_DIR ? add_sources(sources, path) : void(sources[path] = project_file(path));
  }
}

Sources all_sources() {
  Sources sources;
  for (const char* directory : {"backends", "cli", "core", "policy"}) add_sources(sources, directory);
  return sources;
}

Strings matches_in(const std::string& text, const re2::RE2& pattern) {
  Strings found;
  re2::StringPiece rest(text);
  for (std::string one; re2::RE2::FindAndConsume(&rest, pattern, &one);) found.push_back(one);
  return found;
}

Strings includes_of(const std::string& text) {
  static const re2::RE2 include(
      R"re((?m)^#\s*include\s*["<]((?:\.|backends|cli|core|policy|tests)[./][^">]*))re");
  return matches_in(text, include);
}

// Each part may include those named here, and all that they may. One comes after all that it names, so there
// is no cycle.
const std::vector<std::pair<std::string, Strings>> parts{
    {"core/base", {}},
    {"core/sys", {"core/base"}},
    {"core/model", {"core/sys"}},
    {"core/ipc", {"core/model"}},
    {"core/inside", {"core/ipc"}},
    {"core/supervisor", {"core/ipc", "core/inside/init.hpp"}},
    {"core/net", {"core/ipc"}},
    {"core/gateway", {"core/net"}},
    {"core/redact", {"core/model"}},
    {"core/audit", {"core/redact"}},
    {"core/observe", {"core/net", "core/redact"}},
    {"core/broker", {"core/observe"}},
    {"core/session", {"core/inside", "core/supervisor", "core/observe"}},
    {"core/changes", {"core/model"}},
    {"core/approval", {"core/ipc"}},
    {"core/jobs", {"core/approval", "core/redact"}},
    {"core/run", {"core/session", "core/broker", "core/changes", "core/audit", "core/jobs"}},
    {"policy", {"core/net", "core/changes", "core/redact"}},
    {"backends", {"core/inside", "core/supervisor", "core/observe/trapped_calls.hpp"}},
    {"cli/arguments", {"core/sys"}},
    {"cli/output", {"core/redact"}},
    {"cli", {"cli/arguments", "cli/output", "core/run", "policy", "backends"}},
    {"cli/commands", {"cli"}},
    {"cli/mcp", {"cli"}}};

std::string part_of(const std::string& path) {
  std::string nearest;
  for (const auto& [part, others] : parts) {
    if (is_below(path, part) && part.size() > nearest.size()) nearest = part;
  }
  return nearest;
}

TEST_CASE("each part of the source includes only those that come before it") {
  std::map<std::string, std::set<std::string>> may_include;
  for (const auto& [part, others] : parts) {
    std::set<std::string> reach{part};
    for (const std::string& other : others) {
      reach.insert(other);
      if (!other.ends_with(".hpp")) reach.merge(std::set(may_include.at(other)));
    }
    may_include[part] = reach;
  }
  int count = 0;
  const Sources sources = all_sources();
  for (const auto& file : sources) {
    const std::set<std::string>& allowed = may_include.at(part_of(file.first));
    for (const std::string& header : includes_of(file.second)) {
      CHECK_MESSAGE(
          (sources.contains(header) && (allowed.contains(part_of(header)) || allowed.contains(header))),
          cat(file.first, " includes ", header));
      ++count;
    }
  }
  CHECK(count > 1000);
}

TEST_CASE("no header includes itself by way of others") {
  std::map<std::string, Strings> left;
  for (const auto& [path, text] : all_sources()) left[path] = includes_of(text);
  const auto is_left = [&left](const std::string& header) { return left.contains(header); };
  while (std::erase_if(left, [&](const auto& file) { return std::ranges::none_of(file.second, is_left); }) >
         0)
    continue;
  CHECK_MESSAGE(left.empty(), left.begin()->first);
}

// The files that the tables under HEADING name in their first column. A name without an ending is a header
// and its source.
Strings files_under(std::string_view heading) {
  static const re2::RE2 first_cell(R"((?m)^\| (`[^|]*))"), name("`([^`]+)`");
  const std::string guide = project_file("docs/auditing.md");
  const std::size_t start = guide.find(cat("\n## ", heading, '\n'));
  Strings files;
  for (const std::string& cell :
       matches_in(guide.substr(start, guide.find("\n## ", start + 1) - start), first_cell)) {
    for (const std::string& stem : matches_in(cell, name)) {
      const std::size_t before = files.size();
      for (const char* ending : {"", ".hpp", ".cpp"}) {
        if (!project_file(stem + ending).empty()) files.push_back(stem + ending);
      }
      CHECK_MESSAGE(files.size() > before, cat("docs/auditing.md names ", stem));
    }
  }
  return files;
}

TEST_CASE("the guide for auditors lists all of the boundary, in at most 5,000 lines") {
  const Strings boundary = files_under("The boundary"), others = files_under("Without namespaces") +
                                                                 files_under("Other backends") +
                                                                 files_under("What it rests on");
  std::ptrdiff_t lines = 0;
  for (const std::string& file : boundary) lines += std::ranges::count(project_file(file), '\n');
  CHECK(lines > 3000);
  CHECK(lines <= 5000);

  const re2::RE2 confines(
      R"(::(mount|umount2|unshare|setns|clone|fork|vfork|posix_spawn|setres[ug]id)\(|sys::(open_tree|move_mount|mount_setattr)|)"
      R"(__NR_landlock|SYS_(seccomp|clone|capset|pivot_root)|NO_NEW_PRIVS|landlock::Ruleset|\b(read|write|device)_rights\b|launch\.confinement|drop_privileges\(|to_init::Start)");
  const Strings readers = files_under("Readers of hostile input");
  for (const auto& file : all_sources()) {
    const std::string& path = file.first;
    const bool is_listed = contains(boundary, path) || contains(others, path);
    if (re2::RE2::PartialMatch(file.second, confines))
      CHECK_MESSAGE((is_listed || contains(readers, path)), path);
    if (is_below(path, "backends") || is_below(path, "core/broker")) CHECK_MESSAGE(is_listed, path);
    if (is_below(path, "core/inside")) CHECK_MESSAGE((is_listed || contains(readers, path)), path);
  }
}

TEST_CASE("the guide for auditors lists each reader of hostile input, and each fuzz target") {
  const Strings readers = files_under("Readers of hostile input");
  const re2::RE2 reads(
      R"(process_vm_readv|::recv(from|msg)?\(|::SSL_read|basic_parser<|toml::parse\(|SECCOMP_IOCTL_NOTIF_RECV)");
  for (const auto& file : all_sources()) {
    if (re2::RE2::PartialMatch(file.second, reads)) CHECK_MESSAGE(contains(readers, file.first), file.first);
  }
  const std::string guide = project_file("docs/auditing.md");
  std::set<std::string> named, present;
  for (const std::string& cell : matches_in(guide, re2::RE2(R"((?m)\| (`[a-z`, ]+) \|$)"))) {
    for (const std::string& target : matches_in(cell, re2::RE2("`([a-z]+)`"))) named.insert(target);
  }
  for (const DirectoryEntry& entry : list_directory(source_dir() + "/tests/fuzz/corpus"))
    present.insert(entry.name);
  CHECK(Strings(named.begin(), named.end()) == Strings(present.begin(), present.end()));
}

TEST_CASE("one function forks") {
  const re2::RE2 forks(R"(::(v?fork|posix_spawnp?|system|popen)\(|SYS_clone)");
  for (const auto& file : all_sources())
    CHECK_MESSAGE(re2::RE2::PartialMatch(file.second, forks) == (file.first == "core/sys/spawn.cpp"),
                  file.first);
}

}  // namespace
}  // namespace sbx::test
