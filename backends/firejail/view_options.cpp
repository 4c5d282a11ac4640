#include "backends/firejail/view_options.hpp"

#include <dirent.h>
#include <unistd.h>

#include "backends/common/linked_home.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"

namespace sbx::firejail {
namespace {

// It rejects these, or reads them as a pattern or a macro.
bool is_special(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f' || mentions("\\&!?\"'<>%^{};,*[]", {&c, 1});
}

class ViewTranslator {
 public:
  explicit ViewTranslator(const FileView& files) : files_(files) {
    const std::optional<Account> account = account_of(::geteuid());
    const std::string home = account ? real_path(account->home).value_or("") : "";
    // Firejail brings these two back into a whitelisted directory, unless each has a whitelist of its own.
    own_tops_ = {home, cat("/run/user/", ::geteuid())};
  }

  ViewOptions translate(const std::vector<MountStep>& plan) {
    for (const DirectoryEntry& entry : list_directory("/")) {
      const std::string path = "/" + entry.name;
      if (entry.type != DT_LNK && path != "/proc" && path != "/dev" && !files_.shows(path)) conceal(path);
    }
    for (const std::string& top : own_tops_) {
      if (is_directory(top) && is_whitelisted(top) && !files_.shows(top)) start_whitelist(top);
    }
    for (const PathRule& rule : files_.rules) follow(rule);
    for (const Link& link : files_.links) {
      if (is_whitelisted(link.path) && files_.shows(real_path(link.path).value_or("")))
        add("whitelist", link.path);
    }
    for (const MountStep& step : plan) {
      const bool is_socket = step.kind == MountStep::Kind::mask && files_.shows(step.target);
      if (is_socket) blacklist(step.target);
      if (step.kind == MountStep::Kind::read_only && exists(step.target)) add("read-only", step.target);
    }
    for (const std::string& path : replaced_files(files_)) blacklist(path);
    // It copies this into the home that it makes.
    if (const std::string keys = own_tops_[0] + "/.Xauthority"; exists(keys) && !files_.shows(keys))
      blacklist(keys);
    result_.options.insert(result_.options.begin(), whitelist_.begin(), whitelist_.end());
    return std::move(result_);
  }

 private:
  void add(std::string_view option, const std::string& path) {
    if (std::ranges::any_of(path, is_special) || mentions(path, "..")) {
      throw Error(cat("firejail cannot be given the path ", shell_quote(path)),
                  "rename it, or use another backend");
    }
    (option == "whitelist" ? whitelist_ : result_.options).push_back(cat("--", option, '=', path));
  }

  void blacklist(const std::string& path) {
    add("blacklist", path);
    expect(result_.expected, Expectation::Kind::hidden, path);
  }

  void start_whitelist(const std::string& top) {
    add("whitelist", top + "/.sbx-nothing");
    expect(result_.expected, Expectation::Kind::hidden, top);
    tops_.push_back(top);
  }

  bool is_whitelisted(const std::string& path) const {
    return std::ranges::any_of(tops_, [&path](const std::string& top) { return is_below(path, top); });
  }

  void conceal(const std::string& path) {
    const bool is_top = parent_path(path) == "/" && path != "/usr" && path != "/sys";
    // Firejail needs /run, and whitelisting is what makes /tmp private.
    if (is_top && (path == "/run" || path == "/tmp" || files_.has_rules_below(path)))
      return start_whitelist(path);
    if (!files_.has_rules_below(path)) return blacklist(path);
    add("read-only", path);
    for (const DirectoryEntry& entry : list_directory(path)) {
      const std::string inside = join_path(path, entry.name);
      if (entry.type != DT_LNK && !files_.shows(inside)) conceal(inside);
    }
  }

  void follow(const PathRule& rule) {
    const bool is_in_shown = rule.path != "/" && files_.shows(parent_path(rule.path));
    if (!files_.shows(rule.path)) {
      if (is_in_shown && parent_path(rule.path) != "/" && rule.path != "/dev/shm") conceal(rule.path);
      return;
    }
    if (!is_in_shown && (is_whitelisted(rule.path) || is_below(rule.path, "/dev")))
      add("whitelist", rule.path);
    if (rule.access != Access::write) return add("read-only", rule.path);
    if (!is_whitelisted(rule.path) || files_.rule_above(rule.path) != nullptr) add("read-write", rule.path);
    // Each change makes a mount point, which cannot be renamed.
    for (const PathRule& pin : files_.pinned) {
      if (!pin.is_directory || files_.rule_for(pin.path) != &rule) continue;
      add("read-only", pin.path);
      add("read-write", pin.path);
    }
  }

  const FileView& files_;
  Strings own_tops_, tops_;
  Strings whitelist_;
  ViewOptions result_;
};

}  // namespace

ViewOptions options_for(const FileView& files, const std::vector<MountStep>& plan) {
  return ViewTranslator(files).translate(plan);
}

}  // namespace sbx::firejail
