#include "backends/wrapped/helper.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {
namespace {

bool command_could_write(const std::string& path, const SandboxSpec& spec) {
  const PathRule* rule = spec.files.rule_for(path);
  return is_within(path, spec.place.workspace) || is_within(path, spec.home.store) ||
         (rule != nullptr && rule->access == Access::write);
}

}  // namespace

std::optional<std::string> find_helper(const std::string& name, const SandboxSpec& spec) {
  // Not the command's PATH, which a policy may have set.
  const std::string search_path = spec.host_search_path + ":/usr/local/bin:/usr/bin:/bin";
  for (const std::string_view directory : split(search_path, ':')) {
    const auto program = directory.starts_with('/') ? find_program(name, directory, "/") : std::nullopt;
    if (!program) continue;
    const ResolvedPath file = resolve(*program);
    const auto is_suspect = [&spec](const Link& link) { return command_could_write(link.path, spec); };
    if (!command_could_write(file.path, spec) && std::ranges::none_of(file.links, is_suspect))
      return file.path;
  }
  return std::nullopt;
}

int inheritable_file(std::string_view content) {
  Fd file(::memfd_create("sbx", 0));
  if (!file || !write_all(file.get(), content) || ::lseek(file.get(), 0, SEEK_SET) != 0) {
    throw system_error("pass a file to the sandbox's helper", errno,
                       "deny directories rather than so many single files");
  }
  return file.release();
}

HelperOutput::HelperOutput() : file_(::memfd_create("helper", MFD_CLOEXEC)) {
  if (!file_) throw system_error("make a file in memory", errno);
}

void HelperOutput::exec(Strings argv) const {
  const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  ::dup2(nothing.get(), STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(file_.get(), stream);
  std::array<char*, 1> no_variables{};
  ::execve(argv[0].c_str(), pointers_to(argv).data(), no_variables.data());
  write_all(file_.get(), cat("cannot execute ", argv[0], ": ", std::strerror(errno)));
  ::_exit(exit_code::cannot_start);
}

bool HelperOutput::succeeds(const Strings& argv) const {
  const pid_t child = ::fork();
  if (child == 0) exec(argv);
  int status = -1;
  return child > 0 && retry([&] { return ::waitpid(child, &status, 0); }) == child && status == 0;
}

std::string HelperOutput::last_line() const {
  ::lseek(file_.get(), 0, SEEK_SET);
  const std::string all = read_all(file_.get(), 1 << 20).value_or("");
  const std::string_view text = trim(all);
  return std::string(text.substr(text.rfind('\n') + 1));
}

}  // namespace sbx
