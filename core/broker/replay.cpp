#include "core/broker/replay.hpp"

#include <fcntl.h>
#include <climits>

#include "core/observe/process_memory.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::broker {

bool replay(Notification& call, const std::string& subject, const std::string& destination) {
  const TrappedCall& kind = call.call();
  std::array<std::uint64_t, 6> arguments{};
  for (int i = 0; i < std::ssize(arguments); ++i) arguments[i] = call.argument(i);
  const auto point = [&arguments](int index, const std::string& bytes) {
    if (index >= 0) arguments[index] = reinterpret_cast<std::uintptr_t>(bytes.data());
  };
  // Both are absolute, so the descriptors that they would start at do not count.
  point(kind.subject.path, subject);
  point(kind.destination.path, destination);

  const auto& [input_at, input_size] = kind.replay.input;
  std::optional<std::string> input;
  if (input_at >= 0 && arguments[input_at] != 0) {
    ProcessMemory memory(call.pid());
    input = input_size == 0 ? memory.string_at(arguments[input_at], PATH_MAX)
                            : memory.bytes_at(arguments[input_at], input_size);
    if (!input || input->size() < input_size) return call.fail(EFAULT), false;
    point(input_at, *input);
  }
  const auto& [output_at, output_size] = kind.replay.output;
  std::string output(output_size, '\0');
  if (output_at >= 0 && output_size == 0) {
    output.resize(std::clamp(call.int_argument(output_at + 1), 0, PATH_MAX));
    arguments[output_at + 1] = output.size();
  }
  point(output_at, output);

  if (!call.is_waiting()) return false;
  const long result =
      std::apply([&kind](auto... each) { return ::syscall(kind.number, each...); }, arguments);
  if (result >= 0 && output_at >= 0 &&
      !call.write(call.argument(output_at),
                  std::string_view(output).substr(0, output_size == 0 ? result : output_size)))
    return call.fail(EFAULT), false;
  call.give(result);
  return result >= 0;
}

BorrowedUmask::BorrowedUmask(pid_t thread) {
  const std::string status = read_file(cat("/proc/", thread, "/status")).value_or("");
  own_ =
      ::umask(static_cast<mode_t>(std::strtol(std::string(field_of(status, "Umask:")).c_str(), nullptr, 8)));
}

}  // namespace sbx::broker
