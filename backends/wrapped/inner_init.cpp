#include "backends/wrapped/inner_init.hpp"

#include <fcntl.h>

#include "core/base/path.hpp"
#include "core/sys/program.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

Fd copy_of(int fd) { return Fd(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

// The number of a copy that survives exec.
int inheritable(int fd) { return ::fcntl(fd, F_DUPFD, STDERR_FILENO + 1); }

// Adds the image's own variables to those of LAUNCH, and finds a shell for a script.
void adopt_image_settings(Launch& launch, bool runs_script) {
  Environment images;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string name(variable.substr(0, variable.find('=')));
    // Docker adds the proxies of its client's configuration, passwords and all.
    if (name.size() + 1 < variable.size() && !to_lower(name).ends_with("_proxy"))
      images[name] = variable.substr(name.size() + 1);
  }
  if (const auto path = launch.environment.find("PATH"); path != launch.environment.end())
    path->second = replace_all(path->second, image_search_path, search_path_of(images));
  launch.environment.merge(images);
  if (runs_script)
    launch.argv[0] = find_program("bash", search_path_of(launch.environment), "/") ? "bash" : "sh";
}

Fd socket_at(const std::string& where) {
  if (!where.starts_with('/')) return copy_of(std::atoi(where.c_str()));
  Fd socket = connect_in(std::string(parent_path(where)), base_name(where));
  if (!socket)
    throw system_error("reach sbx from inside", errno,
                       "use an engine that runs on this machine's own kernel");
  return socket;
}

}  // namespace

void InnerInitPlan::add_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    streams.push_back(status_of_stream(stream) ? copy_of(stream) : Fd());
}

Fd open_own_file() {
  Fd self(::open("/proc/self/exe", O_PATH | O_CLOEXEC));
  if (!self) throw system_error("find sbx's own file", errno, "mount /proc");
  return self;
}

Strings init_command_line(const Launch& launch, const Launcher::Inherited& inherited) {
  InnerInitPlan plan{
      launch, inherited.signals, {}, copy_of(inherited.supervisor.fd()), copy_of(inherited.terminal)};
  plan.add_standard_streams();
  const auto [ours, theirs] = ChannelToInnerInit::make_pair();
  ours.send(std::move(plan));
  return {cat("/proc/self/fd/", inheritable(open_own_file().get())), std::string(inner_init_word),
          cat(inheritable(theirs.fd()))};
}

void run_inner_init(const Strings& words) {
  BlockedSignals().keep();
  ChannelToInnerInit::Peer starter(words.size() == 2 ? socket_at(words[1]) : Fd());
  starter.send(InnerInitStarted{});
  std::optional<InnerInitPlan> plan = starter.receive_only<InnerInitPlan>();
  if (!plan) throw Error("that command is for sbx's own use", "see `sbx --help`");

  for (int stream = 0; const Fd& given : std::exchange(plan->streams, {})) {
    given ? ::dup2(given.get(), stream) : ::fcntl(stream, F_SETFD, FD_CLOEXEC);
    ++stream;
  }
  if (plan->inheritance) plan->inheritance->assume();
  if (plan->is_in_image) adopt_image_settings(plan->launch, plan->runs_script);
  const ChannelToSupervisor supervisor(plan->supervisor ? std::move(plan->supervisor) : starter.release());
  Init(plan->signals, supervisor, plan->terminal.get()).run([&plan](Init& init) {
    init.await_supervisor();
    check_expectations(plan->expected);
    if (::geteuid() == 0 && !plan->launch.confinement->run_as && !plan->is_in_image)
      seal_hidden_files(plan->expected);
    return init.run_command(plan->launch);
  });
}

}  // namespace sbx
