#include "backends/wrapped/handover.hpp"

#include "backends/wrapped/helper.hpp"
#include "core/base/pack.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

template <typename Archive>
void transfer(Archive& archive, Handover& all) {
  const auto each = [&archive](auto&... fields) { (archive(fields), ...); };
  Launch& launch = all.launch;
  LimitPolicy& limits = launch.limits;
  each(launch.argv, launch.environment, launch.directory, launch.watched, launch.memory_backed_directories,
       launch.own_session, launch.lends_network);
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
  const std::string bytes = read_all(file, 64 << 20).value_or("");
  Unpacker unpacker(bytes);
  transfer(unpacker, all);
  return all;
}

}  // namespace sbx
