#include "core/inside/native_init.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "core/inside/host_faults.hpp"
#include "core/inside/loopback.hpp"
#include "core/inside/mounts.hpp"
#include "core/sys/files.hpp"
#include "core/sys/streams.hpp"

namespace sbx::native {
namespace {

// An inherited descriptor refers to the host's mount, where the command could change its file's mode and
// times. So files given for reading, and /dev/null, are opened again on read-only mounts.
class InputFiles {
 public:
  explicit InputFiles(const std::vector<InputFile>& files) {
    for (const auto& [stream, path] : files) {
      Fd copy = NewRoot::reopen_read_only(path);
      // If this user may not open it, another owns it, and the command cannot change its mode anyway.
      if (!copy || ::lseek(copy.get(), ::lseek(stream, 0, SEEK_CUR), SEEK_SET) < 0) continue;
      Fd original(::fcntl(stream, F_DUPFD_CLOEXEC, 0));
      ::dup2(copy.get(), stream);
      reopened_.emplace_back(std::move(original), std::move(copy));
    }
  }

  // The caller's descriptor moves on by what the command has read, as if they had shared it.
  void return_offsets() const {
    for (const auto& [original, copy] : reopened_)
      ::lseek(original.get(), ::lseek(copy.get(), 0, SEEK_CUR), SEEK_SET);
  }

 private:
  std::vector<std::pair<Fd, Fd>> reopened_;
};

void reopen_null_devices() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const auto status = status_of_stream(stream);
    if (!status || !S_ISCHR(status->st_mode) || status->st_rdev != makedev(1, 3)) continue;
    const Fd copy(::open("/dev/null", (::fcntl(stream, F_GETFL) & O_ACCMODE) | O_CLOEXEC));
    if (copy) ::dup2(copy.get(), stream);
  }
}

void copy_git_configs(const std::vector<GitConfig>& configs) {
  for (std::size_t i = 0; i < configs.size(); ++i) {
    const Fd copy(::open(git_copy_path(i).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (!copy || !write_all(copy.get(), configs[i].shown))
      throw system_error(cat("copy ", configs[i].path), errno);
  }
}

std::vector<std::optional<std::string>> changed_git_configs(const std::vector<GitConfig>& configs) {
  std::vector<std::optional<std::string>> texts(configs.size());
  for (std::size_t i = 0; i < configs.size(); ++i) {
    // Init could read more than the command can, so it follows no link.
    const Fd copy(::open(git_copy_path(i).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    if (::fstat(copy.get(), &status) == 0 && S_ISREG(status.st_mode))
      texts[i] = read_all(copy.get(), 16 << 20);
    if (texts[i] == configs[i].shown) texts[i].reset();
  }
  return texts;
}

}  // namespace

from_init::Finished run_native_init(Init& init, const NativePrelude& prelude) {
  // The prelude, which may run while the supervisor is still reading the policy.
  if (prelude.has_own_network) enter_private_network();
  init.await_supervisor();
  NewRoot root(prelude.scratch_size, prelude.scratch_files);
  root.apply(prelude.mounts);
  empty_bounding_set();

  const auto plan = init.await<NativePlan>();
  NewRoot::stop_following_host();
  const InputFiles input_files(plan.input_files);
  for (const HeldDirectory& directory : plan.overlays) NewRoot::lay_overlay(directory);
  if (const std::optional<Identity>& user = plan.launch.confinement->run_as) {
    give_pipes_to(*user);
    create_files_as(*user);
  }
  root.apply(plan.mounts);
  root.enter();
  copy_git_configs(plan.git_configs);
  reopen_null_devices();

  from_init::Finished finished =
      init.run_command(plan.launch, plan.refuses_lookups ? open_lookup_socket() : Fd());
  input_files.return_offsets();
  finished.git_configs = changed_git_configs(plan.git_configs);
  return finished;
}

}  // namespace sbx::native
