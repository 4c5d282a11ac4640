#include "cli/signer.hpp"

#include <sys/socket.h>
#include <unistd.h>
#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/net/agent_process.hpp"
#include "core/net/wire_reader.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_object = 1 << 19;

std::string signature_of(const std::optional<std::string>& object, std::string_view directory) {
  if (!object) throw system_error("read what is to be signed", errno, "keep its message under 512 KB");
  const Fd agent = net::connect_to_agent(join_path(directory, agent_socket_name));
  constexpr char extension = 27;
  if (!agent || !write_all(agent.get(),
                           net::ssh_string(cat(extension, net::ssh_string(sign_object_extension), *object))))
    throw system_error("reach the sandbox's agent", errno);
  ::shutdown(agent.get(), SHUT_WR);
  const std::string answer = read_all(agent.get(), largest_object).value_or("");
  if (!answer.starts_with('\1')) throw Error("that was not signed", "sbx says why when the run ends");
  return answer.substr(1);
}

}  // namespace

bool is_called_as_signer(std::string_view name) { return base_name(name).starts_with(signer_link_prefix); }

int act_as_signer(Strings argv) try {
  const std::string directory(parent_path(argv[0]));
  const bool is_ssh = argv.size() > 2 && argv[1] == "-Y" && argv[2] == "sign";
  const auto key = std::ranges::find(argv, is_ssh ? "-f" : "-bsau");
  if (key == argv.end() || key + 1 == argv.end()) {
    argv[0] = std::string(base_name(argv[0]).substr(signer_link_prefix.size()));
    ::execvp(argv[0].c_str(), pointers_to(argv).data());
    throw system_error("execute " + argv[0], errno);
  }
  // Git hides what gpg says, but sbx tells of what the agent has refused.
  if (key[1] != join_path(directory, signer_key_name)) signature_of("another key", directory);
  if (is_ssh) {
    const auto name = std::ranges::find(argv, "-n");
    if (name == argv.end() || name + 1 == argv.end() || name[1] != "git")
      throw Error("only git's namespace is signed in the sandbox");
    replace_file(argv.back() + ".sig", signature_of(read_file(argv.back(), largest_object), directory));
    return 0;
  }
  // Git looks for that line.
  return write_all(STDOUT_FILENO, signature_of(read_all(STDIN_FILENO, largest_object), directory)) &&
                 write_all(STDERR_FILENO, "\n[GNUPG:] SIG_CREATED \n")
             ? 0
             : 1;
} catch (const std::exception& failure) {
  warn(message_of(failure));
  return 1;
}

}  // namespace sbx
