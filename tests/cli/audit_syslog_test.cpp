#include <sys/socket.h>
#include <sys/un.h>

#include "core/audit/log_writer.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {
namespace {

std::string use_syslog(Fixture& box, bool is_on = true) {
  box.write(box.user_policy, cat("[audit]\nsyslog = ", is_on ? "true" : "false"));
  return box.launch.environment["SBX_SYSLOG_SOCKET"] = box.path("../log.socket");
}

Fd bound_socket(const std::string& path, int type) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  REQUIRE(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  return socket;
}

// The records in lines of "TAG MESSAGE", with long ones put together again.
std::string records_in_syslog(std::string_view lines) {
  std::string records;
  for (const std::string_view line : split(lines.substr(0, lines.rfind('\n') + 1), '\n')) {
    if (!line.starts_with("authpriv.info sbx ")) continue;
    const std::string text(line.substr(line.find('{')));
    const Record message(text);
    records += message.has("part") ? message["text"] : text;
    if (!message.has("part") || message["part"] == message["parts"]) records += '\n';
  }
  return records;
}

USE_CASE("rsyslog gets every record whole, and no forged line") {
  const std::string socket = use_syslog(box);
  box.write("../rsyslog.conf", cat(R"(module(load="imuxsock" SysSock.Use="off")
input(type="imuxsock" Socket=")",
                                   socket, R"(")
template(name="plain" type="string" string="%pri-text% %programname% %msg%\n")
action(type="omfile" template="plain" file=")",
                                   box.path("../messages"), "\")\n"));
  const Process daemon(
      {"/usr/sbin/rsyslogd", "-n", "-f", box.path("../rsyslog.conf"), "-i", box.path("../rsyslog.pid")},
      box.launch);
  REQUIRE(eventually([&] { return box.has(socket); }));
  CHECK(box.sbx({"run", "--", "true", "\nauthpriv.info sbx {}\r\n<0>\x1b[2J\xff"}).err.empty());
  CHECK(box.sbx({"run", "--", "true", replace_all(std::string(15'000, 'x'), "x", "ž\" ")}).err.empty());
  const std::string stored = box.sbx({"audit", "export"}).out;
  CHECK(eventually([&] { return records_in_syslog(box.read("../messages")) == stored; }));
}

USE_CASE("a daemon on a stream socket gets records, and none while syslog is off") {
  const Fd listener = bound_socket(use_syslog(box, false), SOCK_STREAM);
  ::listen(listener.get(), 4);
  box.sbx({"run", "--", "true"});
  CHECK(::accept(listener.get(), nullptr, nullptr) == -1);
  use_syslog(box);
  CHECK(box.sbx({"run", "--", "true"}).err.empty());
  const Fd connection(::accept(listener.get(), nullptr, nullptr));
  std::string text(1 << 16, '\0');
  REQUIRE(::read(connection.get(), text.data(), text.size()) > 0);
  CHECK(split(text, '\0').at(1).starts_with("<86>sbx["));
}

USE_CASE("a daemon that is missing or stuck is said once, and the run goes on") {
  const std::string path = use_syslog(box);
  const Result missing = box.sbx({"run", "--", "true"});
  CHECK(missing.ok());
  CHECK(missing.says_once("syslog"));
  const Fd unread = bound_socket(path, SOCK_DGRAM);
  const Result stuck =
      box.sbx(Strings{"run", "--", "true"} + Strings(10, replace_all(std::string(50'000, 'x'), "x", "a ")));
  CHECK(stuck.ok());
  CHECK(stuck.says_once("does not keep up"));
  CHECK(box.audit().size() == 2);
}

USE_CASE("the caller cannot divert syslog where the system has a policy") {
  const AuditPolicy policy{.syslog = {true, {Layer::user_file}}};
  const Caller caller{.environment = {{"SBX_SYSLOG_SOCKET", "/mine"}},
                      .system_policy = box.path("system.toml")};
  CHECK(log_settings(policy, caller).syslog_socket == "/mine");
  box.write("system.toml", "[audit]\nsyslog = true");
  CHECK(log_settings(policy, caller).syslog_socket == "/dev/log");
}

}  // namespace
}  // namespace sbx::test
