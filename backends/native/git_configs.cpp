#include "backends/native/git_configs.hpp"

#include <fcntl.h>

#include "core/base/error.hpp"
#include "core/sys/files.hpp"

namespace sbx::native {
namespace {

const std::string copies_directory = "/.sbx/git";

std::string copy_of(std::size_t index) { return cat(copies_directory, "/config-", index); }

}  // namespace

void plan_git_configs(MountedView& view, const std::vector<GitConfig>& configs) {
  if (configs.empty()) return;
  for (MountStep& step : view.plan) {
    const auto config = std::ranges::find(configs, step.target, &GitConfig::path);
    if (config == configs.end() || step.kind != MountStep::Kind::host) continue;
    step.kind = MountStep::Kind::mounted_link;
    step.source = copy_of(config - configs.begin());
  }
  view.plan.push_back({MountStep::Kind::scratch, copies_directory, "", true, true});
  view.rules.writable.push_back(copies_directory);
}

void copy_git_configs(const std::vector<GitConfig>& configs) {
  for (std::size_t i = 0; i < configs.size(); ++i) {
    const Fd copy(::open(copy_of(i).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (!copy || !write_all(copy.get(), configs[i].text))
      throw system_error(cat("copy ", configs[i].path), errno);
  }
}

void return_git_configs(const std::vector<GitConfig>& configs, const Channel& supervisor) {
  for (std::size_t i = 0; i < configs.size(); ++i) {
    // Init could read more than the command can, so it follows no link.
    Fd copy(::open(copy_of(i).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    const bool has_changed = ::fstat(copy.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                             read_all(copy.get(), configs[i].text.size()) != configs[i].text;
    ::lseek(copy.get(), 0, SEEK_SET);
    supervisor.send({.kind = Message::Kind::git_config, .descriptor = has_changed ? std::move(copy) : Fd()});
  }
}

}  // namespace sbx::native
