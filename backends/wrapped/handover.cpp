#include "backends/wrapped/handover.hpp"

#include <cstring>

#include "backends/wrapped/helper.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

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

  void operator()(const std::vector<Expectation>& list) {
    (*this)(list.size());
    for (const Expectation& one : list) {
      (*this)(one.path);
      (*this)(one.facts);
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

  void operator()(std::vector<Expectation>& list) {
    list.resize(count());
    for (Expectation& one : list) {
      (*this)(one.path);
      (*this)(one.facts);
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
  each(launch.disk_directories, launch.is_remote, all.rules.readable, all.run_as, all.expected,
       all.inheritance, all.is_in_image, all.runs_script);
}

}  // namespace

int write_handover(Handover all) {
  Packer packer;
  transfer(packer, all);
  return inheritable_file(packer.bytes);
}

Handover read_handover(int file) {
  Handover all;
  all.rules.readable.clear();
  const std::string bytes = read_all(file, 64 << 20).value_or("");
  Unpacker unpacker(bytes);
  transfer(unpacker, all);
  return all;
}

}  // namespace sbx
