#include "tests/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx::test {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds timeout{20};

Strings& command_history() {
  static Strings history;
  return history;
}

struct Channel {
  Fd ours, theirs;
};

Channel make_pipe(bool we_write) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("make a pipe", errno);
  return {Fd(ends[we_write ? 1 : 0]), Fd(ends[we_write ? 0 : 1])};
}

Channel make_terminal() {
  int master = -1;
  int slave = -1;
  const winsize size{24, 80, 0, 0};
  if (::openpty(&master, &slave, nullptr, nullptr, &size) != 0) throw system_error("open a terminal", errno);
  return {Fd(master), Fd(slave)};
}

void reset_inherited_state() {
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::umask(022);
}

void arrange_descriptors(const std::map<int, int>& wanted) {
  std::map<int, int> moved;
  // Out of the way first, since one's source may be another's place.
  for (const auto& [place, source] : wanted) moved[place] = ::fcntl(source, F_DUPFD_CLOEXEC, 200);
  ::syscall(__NR_close_range, 3, 199, 0);
  for (const auto& [place, source] : moved) {
    if (::dup2(source, place) < 0) ::close(place);
  }
}

[[noreturn]] void become(Strings argv, const Launch& launch, const std::array<int, 3>& streams) {
  try {
    const uid_t user = ::getuid();
    ::setsid();
    if (launch.terminal) ::ioctl(streams[0], TIOCSCTTY, 0);
    std::map<int, int> descriptors = launch.descriptors;
    for (int place = 0; place < 3; ++place) descriptors.emplace(place, streams[place]);
    arrange_descriptors(descriptors);
    reset_inherited_state();
    ::clearenv();
    for (const auto& [name, value] : launch.environment) ::setenv(name.c_str(), value.c_str(), 1);
    if (launch.prepare) launch.prepare();
    if (::setresuid(user, user, user) != 0) throw system_error("give up root", errno);
    if (::chdir(launch.directory.c_str()) != 0) throw system_error("enter " + launch.directory, errno);
    std::vector<char*> words;
    for (std::string& word : argv) words.push_back(word.data());
    words.push_back(nullptr);
    ::execvp(words[0], words.data());
    throw system_error("run " + argv[0], errno);
  } catch (const std::exception& failure) {
    write_all(STDERR_FILENO, cat("test harness: ", failure.what(), '\n'));
  }
  ::_exit(99);
}

// A terminal whose last user has gone gives EIO, which is its end of file.
void drain(Fd& source, std::string& into) {
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(source.get(), buffer.data(), buffer.size());
  if (size > 0) into.append(buffer.data(), static_cast<std::size_t>(size));
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) source.reset();
}

}  // namespace

Strings Result::messages() const {
  Strings lines;
  for (const std::string_view line : split(err, '\n')) {
    if (line.starts_with("sbx: ")) lines.emplace_back(line);
  }
  return lines;
}

bool Result::says_once(std::string_view part) const {
  const Strings lines = messages();
  return lines.size() == 1 && mentions(lines[0], part);
}

Process::Process(const Strings& argv, const Launch& launch) : command_(join(argv, " ")) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::signal(SIGPIPE, SIG_IGN);
  Channel out = launch.terminal ? make_terminal() : make_pipe(false);
  Channel in =
      launch.terminal ? Channel{Fd(::dup(out.ours.get())), Fd(::dup(out.theirs.get()))} : make_pipe(true);
  Channel err = launch.terminal ? Channel{Fd(), Fd(::dup(out.theirs.get()))} : make_pipe(false);
  pid_ = ::fork();
  if (pid_ < 0) throw system_error("fork", errno);
  if (pid_ == 0) become(argv, launch, {in.theirs.get(), out.theirs.get(), err.theirs.get()});
  exit_.reset(static_cast<int>(::syscall(__NR_pidfd_open, pid_, 0)));
  if (!exit_) throw system_error("watch a child", errno);
  input_ = std::move(in.ours);
  output_ = std::move(out.ours);
  errors_ = std::move(err.ours);
  ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
}

Process::~Process() {
  if (!exit_) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Process::send(std::string_view input) {
  unsent_ += input;
  write_some();
}

void Process::write_some() {
  const ssize_t size = ::write(input_.get(), unsent_.data(), unsent_.size());
  if (size >= 0 || errno != EAGAIN) unsent_.erase(0, size < 0 ? std::string::npos : size);
}

void Process::signal(int number) const {
  if (!exit_ || ::kill(pid_, number) != 0) throw Error("cannot signal " + command_);
}

void Process::signal_group(int number) const {
  if (!exit_ || ::killpg(pid_, number) != 0) throw Error("cannot signal the group of " + command_);
}

void Process::resize(unsigned short rows, unsigned short columns) const {
  const winsize size{rows, columns, 0, 0};
  if (::ioctl(output_.get(), TIOCSWINSZ, &size) != 0) throw system_error("resize the terminal", errno);
}

std::string Process::await(std::string_view text) {
  const auto position = [&] { return result_.out.find(text, matched_); };
  pump_until([&] { return position() != std::string::npos; }, cat('"', text, '"'));
  std::string before = result_.out.substr(matched_, position() - matched_);
  matched_ += before.size() + text.size();
  describe("running");
  return before;
}

Result Process::finish() {
  input_ends_ = true;
  pump_until([this] { return !exit_ && !output_ && !errors_; }, "the exit and the end of the output");
  describe(cat("exit ", result_.code));
  return result_;
}

void Process::pump_until(const std::function<bool()>& done, std::string_view what) {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (!done()) {
    if (Clock::now() > deadline || (!exit_ && !output_ && !errors_)) {
      describe(exit_ ? "running" : cat("exit ", result_.code));
      throw Error(cat("waited in vain for ", what));
    }
    pump();
  }
}

void Process::pump() {
  if (input_ends_ && unsent_.empty()) input_.reset();
  std::array<pollfd, 4> watched{{{unsent_.empty() ? -1 : input_.get(), POLLOUT, 0},
                                 {output_.get(), POLLIN, 0},
                                 {errors_.get(), POLLIN, 0},
                                 {exit_.get(), POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), 200);
  if (watched[0].revents != 0) write_some();
  if (watched[1].revents != 0) drain(output_, result_.out);
  if (watched[2].revents != 0) drain(errors_, result_.err);
  if (int status = 0; watched[3].revents != 0 && ::waitpid(pid_, &status, 0) == pid_) {
    exit_.reset();
    result_.signalled = WIFSIGNALED(status);
    result_.code = result_.signalled ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
}

void Process::describe(std::string_view state) const {
  const std::string heading = cat("\n$ ", command_.substr(0, 600), "  [", pid_, ", ");
  Strings& history = command_history();
  std::erase_if(history, [&](const std::string& entry) { return entry.starts_with(heading); });
  if (history.size() == 2) history.erase(history.begin());
  history.push_back(cat(heading, state, "]\n", result_.out.substr(0, 1500), result_.err.substr(0, 1500)));
}

std::string recent_commands() { return join(command_history(), ""); }

bool eventually(const std::function<bool()>& condition) {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    ::poll(nullptr, 0, 5);
  }
  return true;
}

std::string& watched_directory() {
  static std::string directory;
  return directory;
}

namespace {

// With ADOPTED, also whatever works in that directory.
std::vector<Descendant> family(std::string_view adopted) {
  std::multimap<pid_t, Descendant> by_parent;
  for (const DirectoryEntry& entry : list_directory("/proc")) {
    const pid_t pid = std::atoi(entry.name.c_str());
    const std::string stat = pid == 0 ? "" : read_file(cat("/proc/", pid, "/stat")).value_or("");
    // "pid (name) state parent ..."
    const std::size_t name = stat.find('(') + 1;
    const std::size_t end = stat.rfind(')');
    if (end == std::string::npos) continue;
    // What an engine starts descends from its daemon, but works in a fixture.
    const bool is_in_fixture = is_within(read_link(cat("/proc/", pid, "/cwd")).value_or(""), adopted);
    by_parent.emplace(is_in_fixture && pid != ::getpid() ? ::getpid() : std::atoi(&stat[end + 4]),
                      Descendant{pid, stat.substr(name, end - name), stat[end + 2]});
  }
  std::vector<Descendant> found;
  for (std::vector<pid_t> parents{::getpid()}; !parents.empty();) {
    const auto [first, last] = by_parent.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      parents.push_back(child->second.pid);
      if (child->second.state != 'Z') found.push_back(child->second);
    }
  }
  return found;
}

}  // namespace

std::vector<Descendant> descendants() { return family(watched_directory()); }

void end_descendants() {
  eventually([] {
    pid_t reaped = 1;
    while (reaped > 0) reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL);
    if (reaped < 0) return true;
    for (const Descendant& process : family("")) ::kill(process.pid, SIGKILL);
    return false;
  });
  command_history().clear();
}

}  // namespace sbx::test
