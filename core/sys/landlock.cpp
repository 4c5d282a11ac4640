#include "core/sys/landlock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/sys/beneath.hpp"

namespace sbx::landlock {

Abi running_abi() {
  constexpr unsigned ask_for_version = 1;
  static const long version = ::syscall(__NR_landlock_create_ruleset, nullptr, 0, ask_for_version);
  return {static_cast<int>(std::max(version, 0L))};
}

namespace {

constexpr int rule_path_beneath = 1;
constexpr std::uint64_t rights_on_files = execute | device_rights | resolve_unix;

struct [[gnu::packed]] PathBeneath {
  std::uint64_t allowed;
  std::int32_t parent;
};

std::uint64_t file_rights_of(Abi abi) {
  return all_of_first_abi | (abi.allows_reparenting() ? refer : 0) |
         (abi.governs_truncation() ? truncate : 0) | (abi.governs_device_ioctls() ? ioctl_dev : 0) |
         (abi.governs_unix_sockets() ? resolve_unix : 0);
}

}  // namespace

Ruleset::Ruleset(bool governs_files, bool denies_tcp)
    : handled_(governs_files ? file_rights_of(running_abi()) : 0) {
  const RulesetAttributes attributes{
      .handled_fs = handled_,
      .handled_net = denies_tcp && running_abi().governs_tcp() ? connect_tcp : 0,
      .scoped = running_abi().scopes_signals() ? scope_abstract_unix | scope_signal : 0};
  if (attributes.handled_fs == 0 && attributes.scoped == 0) return;
  ruleset_ = Fd(static_cast<int>(::syscall(__NR_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (!ruleset_) throw system_error("make a Landlock ruleset", errno, "run `sbx doctor`");
}

bool Ruleset::add_rule(int file, std::uint64_t rights) {
  struct stat status {};
  if (::fstat(file, &status) != 0) return false;
  const PathBeneath rule{rights & handled_ & (S_ISDIR(status.st_mode) ? ~0ULL : rights_on_files), file};
  if (rule.allowed == 0 || S_ISLNK(status.st_mode)) return true;
  return ::syscall(__NR_landlock_add_rule, ruleset_.get(), rule_path_beneath, &rule, 0) == 0;
}

void Ruleset::allow(const std::string& path, std::uint64_t rights) {
  if (handled_ == 0) return;
  const Fd file = open_without_links(AT_FDCWD, path);
  if (!file && (errno == ENOENT || errno == EACCES || errno == ELOOP || errno == ENOTDIR)) return;
  if (!file || !add_rule(file.get(), rights))
    throw system_error(cat("add a Landlock rule for ", path), errno);
}

std::uint64_t rights_of_stream(int stream) {
  const int flags = ::fcntl(stream, F_GETFL);
  if (flags < 0 || (flags & O_PATH) != 0) return 0;
  const std::uint64_t readable = (flags & O_ACCMODE) != O_WRONLY ? read_file : 0;
  const std::uint64_t writable = (flags & O_ACCMODE) != O_RDONLY ? write_file | truncate : 0;
  return readable | writable | ioctl_dev;
}

// Pipes and sockets take no rule, and need none.
void Ruleset::allow_stream(int stream) { add_rule(stream, rights_of_stream(stream)); }

void Ruleset::enforce() {
  if (ruleset_ && ::syscall(__NR_landlock_restrict_self, ruleset_.get(), 0) != 0) {
    throw system_error("enforce the Landlock ruleset", errno,
                       errno == E2BIG ? "nest fewer sandboxes" : "run `sbx doctor`");
  }
}

}  // namespace sbx::landlock
