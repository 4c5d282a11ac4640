#include "backends/wrapped/inner_init.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "backends/common/launch.hpp"
#include "backends/wrapped/helper.hpp"
#include "core/inside/init.hpp"
#include "core/ipc/pack.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"

namespace sbx {

Inheritance Inheritance::of_this_process() {
  Inheritance own;
  ::umask(own.umask_ = ::umask(0));
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    own.ignored_[signal] = ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  }
  for (int kind = 0; kind < RLIMIT_NLIMITS; ++kind) ::getrlimit(kind, &own.limits_[kind]);
  return own;
}

void Inheritance::assume() const {
  ::umask(umask_);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, ignored_[signal] ? SIG_IGN : SIG_DFL);
  for (int kind = 0; kind < RLIMIT_NLIMITS; ++kind) {
    rlimit limit{};
    ::getrlimit(kind, &limit);
    limit = {std::min(limits_[kind].rlim_cur, limit.rlim_max),
             std::min(limits_[kind].rlim_max, limit.rlim_max)};
    ::setrlimit(kind, &limit);
  }
}

int write_handover(const Handover& all) { return inheritable_file(pack(all)); }

Handover read_handover(int file) { return unpack<Handover>(read_all(file, 64 << 20).value_or("")); }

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

namespace {

constexpr std::array handed_streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

// A copy that survives exec, or -1 for a descriptor that is closed or only holds a closed one's place.
int inheritable(int fd, bool unless_placeholder = false) {
  if (unless_placeholder && ::fcntl(fd, F_GETFD) != 0) return -1;
  return ::fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
}

Error not_for_users() { return Error("that command is for sbx's own use", "see `sbx --help`"); }

class Inside final : public Confinement {
 public:
  explicit Inside(const Handover& handover) : handover_(handover) {}

  const Launch& launch() const override { return handover_.launch; }
  // Firejail keeps the first place for itself.
  bool has_pid_namespace() const override { return ::getpid() == 1; }

  void set_up(const std::function<void()>& await_adoption) override {
    await_adoption();
    check_expectations(handover_.expected);
    if (::geteuid() == 0 && !handover_.run_as && !handover_.is_in_image)
      seal_hidden_files(handover_.expected);
  }

  Fd confine() override { return confine_within_mounts(handover_.rules, handover_.run_as); }
  Fd watch_files() override { return install_file_watch(handover_.rules.shut); }

 private:
  const Handover& handover_;
};

Channel join_at(const std::string& where) {
  if (!where.starts_with('/')) return Channel(std::atoi(where.c_str()));
  Channel channel(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  where.copy(address.sun_path, sizeof address.sun_path - 1);
  if (::connect(channel.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw system_error("reach sbx from inside", errno,
                       "use an engine that runs on this machine's own kernel");
  return channel;
}

Handover receive_handover(const Channel& channel) {
  channel.send({Message::Kind::joined});
  const auto next = [&channel] {
    std::optional<Message> message = channel.receive();
    if (!message || message->kind != Message::Kind::hand_over) throw not_for_users();
    return std::move(message->descriptor);
  };
  Handover all = read_handover(next().get());
  for (const int stream : handed_streams) all.launch.streams.standard[stream] = next().release();
  all.inheritance.assume();
  if (all.is_in_image) adopt_image_settings(all.launch, all.runs_script);
  return all;
}

[[noreturn]] void become_init(const Handover& all, const Channel& channel) {
  for (const int stream : handed_streams) {
    const Fd given(all.launch.streams.standard[stream]);
    given ? ::dup2(given.get(), stream) : ::fcntl(stream, F_SETFD, FD_CLOEXEC);
  }
  Inside inside(all);
  run_init(inside, all.signals, channel, all.terminal);
}

}  // namespace

Fd open_own_file() {
  Fd self(::open("/proc/self/exe", O_PATH | O_CLOEXEC));
  if (!self) throw system_error("find sbx's own file", errno, "mount /proc");
  return self;
}

Strings hand_over(Launch launch, const InnerRules& rules, const InheritedSignals& signals,
                  const Channel& channel, int terminal) {
  for (const int stream : handed_streams) launch.streams.standard[stream] = inheritable(stream, true);
  const int file =
      write_handover({std::move(launch), rules, signals, inheritable(channel.fd()), inheritable(terminal)});
  return {cat("/proc/self/fd/", inheritable(open_own_file().get())), std::string(inner_init_word), cat(file)};
}

void hand_over(const Channel& init, Handover all) {
  all.inheritance = Inheritance::of_this_process();
  init.send({.kind = Message::Kind::hand_over, .descriptor = Fd(write_handover(all))});
  for (const int stream : handed_streams)
    init.send({.kind = Message::Kind::hand_over, .descriptor = Fd(inheritable(stream, true))});
}

void run_inner_init(const Strings& words) {
  // An init that inherits ends every process that it can see.
  if (words.size() != 2 || (words[0] == inner_init_word && ::getpid() != 1)) throw not_for_users();
  BlockedSignals().keep();
  if (words[0] == remote_init_word) {
    const Channel channel = join_at(words[1]);
    if (struct stat status{}; ::fstat(channel.fd(), &status) != 0 || !S_ISSOCK(status.st_mode))
      throw not_for_users();
    become_init(receive_handover(channel), channel);
  }
  const Handover all = read_handover(std::atoi(words[1].c_str()));
  become_init(all, Channel(all.channel));
}

}  // namespace sbx
