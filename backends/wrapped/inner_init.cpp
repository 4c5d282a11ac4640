#include "backends/wrapped/inner_init.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <cstring>

#include "backends/wrapped/helper.hpp"
#include "core/process/init.hpp"
#include "core/process/streams.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

struct Handover {
  Launch launch;
  InnerRules rules;
  InheritedSignals signals;
  int channel = -1;
  int terminal = -1;
};

// Both ends are the same program, so plain values travel as their bytes.
class Packer {
 public:
  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(const Plain& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
  }

  void operator()(const Strings& list) {
    (*this)(list.size());
    for (const std::string& text : list) (*this)(text);
  }

  void operator()(const Environment& variables) {
    (*this)(variables.size());
    for (const auto& [name, value] : variables) {
      (*this)(name);
      (*this)(value);
    }
  }

  std::string bytes;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(Plain& value) {
    std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
  }

  void operator()(std::string& text) { text = take(count()); }

  void operator()(Strings& list) {
    for (std::size_t left = count(); left > 0; --left) (*this)(list.emplace_back());
  }

  void operator()(Environment& variables) {
    for (std::size_t left = count(); left > 0; --left) {
      const std::string name(take(count()));
      (*this)(variables[name]);
    }
  }

 private:
  std::size_t count() {
    std::size_t number = 0;
    (*this)(number);
    return number;
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("the sandbox's instructions are cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

template <typename Archive>
void transfer(Archive& archive, Handover& all) {
  const auto each = [&archive](auto&... fields) { (archive(fields), ...); };
  Launch& launch = all.launch;
  LimitPolicy& limits = launch.limits;
  each(launch.argv, launch.environment, launch.directory, launch.watched, launch.memory_backed_directories,
       launch.own_session);
  each(limits.timeout.value, limits.cpu_time.value, limits.memory.value, limits.file_size.value,
       limits.processes.value);
  each(launch.streams.standard, launch.streams.has_own_terminal);
  each(all.rules.governs_files, all.rules.writable, all.rules.shut, all.signals, all.channel, all.terminal);
}

// A copy that survives exec, or -1 for a descriptor that is closed or only holds a closed one's place.
int inheritable(int fd, bool unless_placeholder = false) {
  if (unless_placeholder && ::fcntl(fd, F_GETFD) != 0) return -1;
  return ::fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
}

class Inside final : public Confinement {
 public:
  explicit Inside(const Handover& handover) : handover_(handover) {}

  const Launch& launch() const override { return handover_.launch; }
  bool has_pid_namespace() const override { return true; }
  Fd confine() override { return confine_within_mounts(handover_.rules, std::nullopt); }

 private:
  const Handover& handover_;
};

}  // namespace

Strings hand_over(Launch launch, const InnerRules& rules, const InheritedSignals& signals,
                  const Channel& channel, int terminal) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    launch.streams.standard[stream] = inheritable(stream, true);
  Handover all{std::move(launch), rules, signals, inheritable(channel.fd()), inheritable(terminal)};
  Packer packer;
  transfer(packer, all);
  // sbx's own file need not be visible inside.
  const Fd self(::open("/proc/self/exe", O_PATH | O_CLOEXEC));
  if (!self) throw system_error("find sbx's own file", errno, "mount /proc");
  return {cat("/proc/self/fd/", inheritable(self.get())), std::string(inner_init_word),
          cat(inheritable_file(packer.bytes))};
}

void run_inner_init(const Strings& arguments) {
  // It ends every process that it can see.
  if (::getpid() != 1 || arguments.size() != 1)
    throw Error(cat(inner_init_word, " is for sbx's own use"), "see `sbx --help`");
  Handover all;
  const std::string bytes = read_all(std::atoi(arguments[0].c_str()), 64 << 20).value_or("");
  Unpacker unpacker(bytes);
  transfer(unpacker, all);

  BlockedSignals().keep();
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const Fd given(all.launch.streams.standard[stream]);
    given ? ::dup2(given.get(), stream) : ::fcntl(stream, F_SETFD, FD_CLOEXEC);
  }
  Inside inside(all);
  run_init(inside, all.signals, Channel(all.channel), all.terminal);
}

}  // namespace sbx
