#include <dirent.h>
#include <unistd.h>

#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/common/linked_home.hpp"
#include "backends/common/mount_plan.hpp"
#include "backends/wrapped/expectation.hpp"
#include "backends/wrapped/helper.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "backends/wrapped/remote.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace firejail {
namespace {

// Firejail starts from the host's tree and takes away. Below a few directories it can do the reverse, and
// show only what is on a whitelist.
struct Translation {
  Strings options;
  std::vector<Expectation> expected;  // beyond those of the rules
};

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

  Translation translate(const std::vector<MountStep>& plan) {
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
  Translation result_;
};

// Throws for a path that firejail cannot be given.
Translation options_for(const FileView& files, const std::vector<MountStep>& plan) {
  return ViewTranslator(files).translate(plan);
}

// The only temporary directories that firejail makes private.
constexpr std::string_view own_scratch[] = {"/tmp", "/dev/shm"};

void insert_rule(FileView& files, const std::string& path, Access access) {
  const auto place = std::ranges::lower_bound(files.rules, path, TreeOrder(), &PathRule::path);
  files.rules.insert(place, {path, access});
}

// The rule for the home's own path says only that the host's is hidden, and /var/tmp cannot be given.
FileView without_needless_scratch(FileView files) {
  std::erase_if(files.rules, [view = files](const PathRule& rule) {
    return rule.access == Access::scratch && !contains(own_scratch, rule.path) &&
           !view.shows(parent_path(rule.path));
  });
  return files;
}

class Jailed final : public RemoteLauncher {
 public:
  Jailed(const SandboxSpec& spec, std::string program)
      : RemoteLauncher(spec, {}),
        program_(std::move(program)),
        view_(spec_, firejail_backend(), false),
        // Where the state directory would be seen it is blacklisted, and a home in it would be too.
        home_(spec, view_.launch, !is_denied(spec)) {
    spec_.files = without_needless_scratch(spec_.files);
    insert_rule(spec_.files, home_.scratch(), Access::read);
    insert_rule(spec_.files, home_.path(), Access::write);
    try {
      with_files_of(spec_.run_as, [this] { home_.make(); });
      plan();
    } catch (...) {
      home_.remove_scratch();
      throw;
    }
  }

  void explain_failure(int /*wait_status*/) override {
    const std::string problem = output_.complaint(program_, helpers_status_.value_or(-1));
    // Only if the barest sandbox fails too is the host to blame.
    Strings barest = base_arguments();
    barest.insert(barest.end(), {"--", "/bin/sh", "-c", "test $$ -lt 100"});
    if (output_.succeeds(barest))
      throw Error(problem, "check that path and its permissions, or use another backend");
    throw Unavailable(
        problem,
        "use firejail 0.9.70 or later, setuid root, outside any other sandbox, as a user with an account");
  }

  // Its --deterministic-shutdown would sleep for 100 ms. Without that it waits for any process that has
  // outlived init.
  std::chrono::seconds helper_exit_timeout() const override { return std::chrono::seconds(1); }

  void clean_up() override { home_.remove_scratch(); }

 private:
  static bool is_denied(const SandboxSpec& spec) {
    const PathRule* rule = spec.files.rule_for(real_path(spec.home.store).value_or(""));
    return rule != nullptr && (rule->access == Access::deny || spec.files.shows(parent_path(rule->path)));
  }

  Strings base_arguments() const {
    Strings argv{program_,          "--quiet",      "--noprofile",    "--deterministic-exit-code",
                 "--ipc-namespace", "--nonewprivs", "--writable-var", "--keep-var-tmp"};
    if (spec_.network.mode.value != NetworkMode::open) argv.emplace_back("--net=none");
    if (!spec_.files.shows("/dev"))
      argv.insert(argv.end(), {"--private-dev", "--nosound", "--no3d", "--novideo", "--nodvd", "--notv",
                               "--nou2f", "--noinput"});
    return argv;
  }

  void plan() {
    view_.allow_only_kernel_files();
    for (const char* path : {"/proc", "/dev"}) view_.allow(path, landlock::read_rights);
    for (const PathRule& rule : spec_.files.rules) {
      const bool is_own = rule.access == Access::scratch && contains(own_scratch, rule.path);
      if (is_own) view_.launch.memory_backed_directories.push_back(rule.path);
      if (is_own || rule.access == Access::write) view_.allow(rule.path, landlock::write_rights);
      if (rule.access == Access::read) view_.allow(rule.path, landlock::read_rights);
    }
    std::erase_if(view_.launch.watched.paths,
                  [](const std::string& path) { return !is_within_any(path, own_scratch); });
    if (is_within(home_.path(), home_.scratch())) view_.launch.disk_directories = {home_.path()};
    launch_from(view_);

    const Translation view = options_for(spec_.files, view_.plan);
    init_plan_.expected.insert(init_plan_.expected.end(), view.expected.begin(), view.expected.end());
    argv_ = base_arguments();
    argv_.insert(argv_.end(), view.options.begin(), view.options.end());
    argv_.insert(argv_.end(), {cat("--keep-fd=", own_file_.get(), ',', ends_.second.fd()), "--",
                               cat("/proc/self/fd/", own_file_.get()), std::string(inner_init_word),
                               cat(ends_.second.fd())});
  }

  std::vector<int> helper_descriptors() const override {
    return {own_file_.get(), ends_.first.fd(), ends_.second.fd()};
  }

  pid_t start_helper() override {
    const pid_t helper = output_.start(argv_, {own_file_.get(), ends_.second.fd()});
    ends_.second.close();
    return helper;
  }

  void child_started(pid_t /*keeper*/) override { ends_ = {}; }
  int meeting_place() const override { return ends_.first.fd(); }
  void close_meeting_place() override { ends_.first.close(); }

  Fd admit_init() override {
    ends_.second.close();
    return ends_.first.release();
  }

  std::string program_;
  MountedView view_;
  LinkedHome home_;
  Fd own_file_ = open_own_file();
  std::pair<ChannelToInnerInit, ChannelToInnerInit::Peer> ends_ = ChannelToInnerInit::make_pair();
  Strings argv_;
};

class FirejailBackend final : public Backend {
 public:
  FirejailBackend() : Backend("firejail", {}) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override {
    if (!spec.files.shows(spec.home.path)) gaps.add("home-path");
    add_gap_of_account(gaps, spec);
    if (!spec.files.shows("/var/tmp")) gaps.add("var-tmp");
    add_gaps_of_remote(gaps, spec);
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    std::optional<std::string> program = find_helper("firejail", spec);
    if (!program) throw Unavailable("firejail is not installed", "install the package firejail");
    refuse_overlays(spec);
    return start_sandbox(std::make_unique<Jailed>(spec, std::move(*program)));
  }
};

}  // namespace
}  // namespace firejail

const Backend& firejail_backend() {
  static const firejail::FirejailBackend backend;
  return backend;
}

}  // namespace sbx
