#include "core/changes/git/carry_over.hpp"

#include <fcntl.h>

#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/lock_file.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return contains(words, word);
}

// None makes git run a program, or read or write another place.
constexpr std::string_view inert_keys[] = {"core.autocrlf",
                                           "core.eol",
                                           "core.filemode",
                                           "core.ignorecase",
                                           "core.repositoryformatversion",
                                           "core.sparsecheckout",
                                           "core.sparsecheckoutcone",
                                           "extensions.refstorage",
                                           "extensions.worktreeconfig",
                                           "fetch.prune",
                                           "index.sparse",
                                           "lfs.repositoryformatversion",
                                           "merge.ff",
                                           "pull.ff",
                                           "pull.rebase",
                                           "push.autosetupremote",
                                           "push.default",
                                           "rerere.enabled",
                                           "submodule.active",
                                           "user.email",
                                           "user.name"};

bool has_controls(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

// "NAME::ADDRESS" and an unknown scheme start a helper, and what begins with a dash could pass for an option
// of ssh.
bool is_plain_url(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  const std::size_t word_end =
      url.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.");
  if (word_end != std::string_view::npos && url.substr(word_end).starts_with("::")) return false;
  if (has_scheme && !is_one_of(url.substr(0, scheme_end), {"https", "http", "ssh", "git", "file"}))
    return false;
  const std::string_view rest = url.substr(has_scheme ? scheme_end + 3 : 0);
  // The user's ssh_config may put the host and the user into a command.
  const bool names_host = has_scheme ? url.starts_with("ssh") : rest.find(':') < rest.find('/');
  const std::string_view host = rest.substr(0, rest.find_first_of(has_scheme ? "/" : ":"));
  if (names_host && host.find_first_of("`$;&|<>(){}'\" \\%") != std::string_view::npos) return false;
  return !rest.empty() && !rest.starts_with('-') && !mentions(host, "@-");
}

using Values = std::map<std::string, Config>;

Values by_key(const Config& config) {
  Values values;
  for (const ConfigEntry& entry : config) values[entry.key()].push_back(entry);
  return values;
}

std::string without_keys(std::string_view text, const Strings& keys) {
  std::vector<ConfigSpan> spans;
  const Config config = parse_config(text, &spans);
  std::map<std::size_t, std::size_t> cuts;
  std::set<std::size_t> headers_in_use;
  for (std::size_t i = 0; i < config.size(); ++i) {
    const ConfigSpan& span = spans[i];
    if (!contains(keys, config[i].key())) {
      headers_in_use.insert(span.header_begin);
      continue;
    }
    // An entry on its header's line leaves the line's end.
    const std::size_t begin = text.find_last_not_of(" \t", span.begin - 1) + 1;
    cuts[begin] = span.end - (text[begin - 1] != '\n' && text[span.end - 1] == '\n' ? 1 : 0);
    cuts[span.header_begin] = span.header_end + (text.substr(span.header_end).starts_with('\n') ? 1 : 0);
  }
  std::string kept;
  std::size_t at = 0;
  for (const auto& [begin, end] : cuts) {
    if (headers_in_use.contains(begin)) continue;
    kept += text.substr(at, std::max(begin, at) - at);
    at = end;
  }
  return kept.append(text.substr(at));
}

// The command may have written these, which git obeys once extensions.worktreeConfig is set.
bool has_only_plain_worktree_configs(const std::string& git_dir) {
  const std::string linked = join_path(git_dir, "worktrees");
  if (exists(linked) && ::access(linked.c_str(), R_OK | X_OK) != 0) return false;
  return has_only_plain_settings(git_dir + "/config.worktree") &&
         std::ranges::all_of(list_directory(linked), [&](const DirectoryEntry& entry) {
           return has_only_plain_settings(cat(linked, '/', entry.name, "/config.worktree"));
         });
}

}  // namespace

bool is_plain(const ConfigEntry& entry) {
  const std::string value = entry.value.value_or("true");
  const std::string& name = entry.name;
  if (entry.is("branch", "description"))
    return entry.subsection && !has_controls(*entry.subsection + replace_all(value, "\n", ""));
  if (has_controls(value) || has_controls(entry.subsection.value_or(""))) return false;
  if (value.starts_with('-'))
    return entry.is("remote", "tagopt") && is_one_of(value, {"--tags", "--no-tags"});
  if (!entry.subsection)
    return contains(inert_keys, entry.key()) ||
           ((entry.is("remote", "pushdefault") || entry.is("extensions", "partialclone")) &&
            is_plain_url(value));
  if (entry.subsection->starts_with('-')) return false;
  if (entry.section == "branch")
    return is_one_of(name, {"remote", "pushremote"}) ? is_plain_url(value)
                                                     : is_one_of(name, {"merge", "rebase"});
  if (is_one_of(name, {"url", "pushurl"}))
    return is_one_of(entry.section, {"remote", "submodule"}) && is_plain_url(value);
  if (entry.section == "remote")
    return is_one_of(name, {"fetch", "prune", "gh-resolved", "promisor", "partialclonefilter"});
  return entry.section == "submodule" &&
         (is_one_of(name, {"active", "branch", "shallow"}) ||
          (name == "update" && is_one_of(value, {"checkout", "rebase", "merge", "none"})));
}

bool is_harmless(const ConfigEntry& entry) {
  return is_plain(entry) || entry.is("extensions", "objectformat") ||
         (entry.section == "core" &&
          is_one_of(entry.name, {"bare", "logallrefupdates", "worktree", "symlinks"}));
}

Merge merge_plain_changes(std::string_view before, std::string_view after, std::string_view current,
                          bool may_enable_worktree_configs) {
  const Config wanted = parse_config(after);
  Values old = by_key(parse_config(before)), changed = by_key(wanted), now = by_key(parse_config(current));
  for (const auto& [key, entries] : old) changed.try_emplace(key);
  Merge merge;
  for (const auto& [key, entries] : changed) {
    if (entries == old[key] || entries == now[key]) continue;
    const bool is_carried = (may_enable_worktree_configs || key != "extensions.worktreeconfig") &&
                            now[key] == old[key] &&
                            std::ranges::all_of(entries.empty() ? old[key] : entries, is_plain);
    (is_carried ? merge.carried : merge.dropped).push_back(key);
  }
  std::ranges::copy_if(wanted, std::back_inserter(merge.added), [&merge](const ConfigEntry& entry) {
    return std::ranges::binary_search(merge.carried, entry.key());
  });
  merge.text = without_keys(current, merge.carried);
  if (!merge.added.empty())
    merge.text +=
        cat(merge.text.empty() || merge.text.ends_with('\n') ? "" : "\n", format_config(merge.added));
  return merge;
}

bool has_only_plain_settings(const std::string& path) {
  const auto status = link_status_of(path);
  if (!status) return errno == ENOENT;
  const std::optional<std::string> text = S_ISREG(status->st_mode) ? read_file(path) : std::nullopt;
  return text && std::ranges::all_of(parse_config(*text), is_plain);
}

// In place, since a new file would slip from under the mounts with which other runs protect this one.
Merge carry_over(const std::string& path, std::string_view before, std::string_view after) {
  const Fd directory = open_without_links(AT_FDCWD, std::string(parent_path(path)));
  const LockFile lock(directory, path);
  const Fd file(::openat(directory.get(), std::string(base_name(path)).c_str(),
                         O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::optional<std::string> current = file ? read_all(file.get(), 16 << 20) : std::nullopt;
  if (!current) throw system_error(cat("open ", path), errno);
  Merge merge = merge_plain_changes(before, after, *current,
                                    has_only_plain_worktree_configs(std::string(parent_path(path))));
  if (merge.carried.empty()) return merge;
  // Blank lines cover the old end until it is cut off, so that the file is whole at every step.
  const std::string padded =
      merge.text + std::string(std::max(current->size(), merge.text.size()) - merge.text.size(), '\n');
  if (::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, std::ssize(padded)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT))
    throw system_error(cat("write ", path), errno);
  if (::lseek(file.get(), 0, SEEK_SET) != 0 || !write_all(file.get(), padded) ||
      ::ftruncate(file.get(), std::ssize(merge.text)) != 0)
    throw system_error(cat("write ", path), errno);
  return merge;
}

}  // namespace sbx::git
