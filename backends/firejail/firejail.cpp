#include "backends/firejail/firejail.hpp"

#include "backends/common/launch.hpp"
#include "backends/common/linked_home.hpp"
#include "backends/firejail/view_options.hpp"
#include "backends/wrapped/helper_search.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "backends/wrapped/remote.hpp"
#include "core/base/path.hpp"
#include "core/process/supervisor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace firejail {
namespace {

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

class Jailed final : public RemoteConfinement {
 public:
  Jailed(const SandboxSpec& spec, std::string program)
      : RemoteConfinement(spec, {}),
        program_(std::move(program)),
        view_(spec_, "firejail", false),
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
  std::chrono::seconds patience_with_helper() const override { return std::chrono::seconds(1); }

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
    InnerRules& rules = view_.rules;
    rules.readable = {"/proc", "/dev"};
    rules.writable.clear();
    for (const PathRule& rule : spec_.files.rules) {
      const bool is_own = rule.access == Access::scratch && contains(own_scratch, rule.path);
      if (is_own) view_.launch.memory_backed_directories.push_back(rule.path);
      if (is_own || rule.access == Access::write) rules.writable.push_back(rule.path);
      if (rule.access == Access::read) rules.readable.push_back(rule.path);
    }
    std::erase_if(view_.launch.watched,
                  [](const std::string& path) { return !is_within_any(path, own_scratch); });
    if (is_within(home_.path(), home_.scratch())) view_.launch.disk_directories = {home_.path()};
    hand_over_view(view_);
    handover_.run_as = spec_.run_as;

    const ViewOptions view = options_for(spec_.files, view_.plan);
    handover_.expected.insert(handover_.expected.end(), view.expected.begin(), view.expected.end());
    argv_ = base_arguments();
    argv_.insert(argv_.end(), view.options.begin(), view.options.end());
    argv_.insert(argv_.end(), {cat("--keep-fd=", own_file_.get(), ',', ends_.second.fd()), "--",
                               cat("/proc/self/fd/", own_file_.get()), std::string(remote_init_word),
                               cat(ends_.second.fd())});
  }

  pid_t start_helper() override {
    const pid_t helper = output_.start(argv_, {own_file_.get(), ends_.second.fd()});
    ends_.second.close();
    return helper;
  }

  void adopt(pid_t /*keeper*/) override { ends_ = {}; }
  int meeting_place() const override { return ends_.first.fd(); }
  void close_meeting_place() override { ends_.first.close(); }

  Channel admit_init() override {
    ends_.second.close();
    return std::move(ends_.first);
  }

  std::string program_;
  MountedView view_;
  LinkedHome home_;
  Fd own_file_ = open_own_file();
  std::pair<Channel, Channel> ends_ = Channel::make_pair();
  Strings argv_;
};

class FirejailBackend final : public Backend {
 public:
  std::string_view name() const override { return "firejail"; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    GapList gaps;
    add_gaps_of_linked_home(gaps, spec);
    if (!spec.files.shows("/var/tmp")) gaps.add("var-tmp");
    add_gaps_of_remote(gaps, spec);
    gaps.add_network_gaps(spec, name());
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    std::optional<std::string> program = find_helper("firejail", spec);
    if (!program) throw Unavailable("firejail is not installed", "install the package firejail");
    check_standard_streams();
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
