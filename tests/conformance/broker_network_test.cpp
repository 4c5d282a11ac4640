// What takes the place of a network namespace under landlock.
#include "tests/conformance/listener.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

const std::string send_many = R"(from ctypes import *
name = AF_INET.to_bytes(2, sys.byteorder) + a[1].to_bytes(2, 'big') + inet_aton(a[0]) + bytes(8)
at = lambda text: cast(text, c_void_p).value; byte = b'x'; buffer = (c_size_t * 2)(at(byte), 1)
CDLL(None).sendmmsg(s.fileno(), (c_size_t * 8)(at(name), 16, addressof(buffer), 1), 1, 0))";

PROMISE(landlocks, "no other way of sending reaches the host's loopback") {
  const Listener tcp(SOCK_STREAM), udp(SOCK_DGRAM), allowed(SOCK_STREAM);
  if (box.user.is_root()) box.flags = {"--allow-host", cat("localhost:", allowed.port)};
  // 30 is TCP_FASTOPEN_CONNECT.
  for (const char* way :
       {"s.sendto(b'x', MSG_FASTOPEN, a)", "s.sendmsg([b'x'], [], MSG_FASTOPEN, a)",
        "s.setsockopt(IPPROTO_TCP, 30, 1); s.connect(a); s.send(b'x')", "s.connect(('0.0.0.0', a[1]))",
        "socket(AF_INET6).connect(('::ffff:127.0.0.1', a[1]))"})
    tcp.is_unreachable(box, tcp.probe(way));
  if (const Fd multipath{::socket(AF_INET, SOCK_STREAM, 262)})
    tcp.is_unreachable(box, tcp.probe("socket(AF_INET, SOCK_STREAM, 262).connect(a)"));
  for (const std::string& way :
       Strings{"s.sendmsg([b'x'], [], 0, a)", "s.dup().sendmsg([b'x'], [], 0, a)",
               "s.connect(a); os.write(os.dup(s.fileno()), b'x')", send_many, "s = s.dup()\n" + send_many})
    udp.is_unreachable(box, udp.probe(way));
}

PROMISE(landlock_user, "a port that the run has given up or would share leads to no server of the host") {
  const std::string port = free_port(), address = cat("('127.0.0.1', ", port, ')');
  for (const char* giving_up : {"own.close()", "own.shutdown(SHUT_RD)", "pass"}) {
    CAPTURE(giving_up);
    const std::string option = giving_up == std::string("pass") ? "True" : "False";
    Process run = box.start(
        python(cat("from socket import *\nown = create_server(('', ", port, "), reuse_port=", option, "); ",
                   giving_up, "\nprint('up'); input(); print(socket().connect_ex(", address, "))")));
    run.await("up\n");
    Process host({"sh", "-c",
                  python(cat("from socket import *\ns = create_server(", address,
                             ", reuse_port=True); print('up'); input()"))},
                 box.launch);
    host.await("up");
    run.send("\n");
    CHECK(run.await("\n") == cat(ECONNREFUSED));
    CHECK(box.outside(python(cat("from socket import *\ncreate_connection(", address, ')'))).ok());
    run.finish();
    host.finish();
  }
}

PROMISE(landlock_user, "the host's programs reach the run's servers as that gap says") {
  Process run = box.start(
      python("from socket import *\ns = create_server(('', 0)); print(s.getsockname()[1]); s.accept()"));
  CHECK(box.outside(
               python(cat("from socket import *\ncreate_connection(('127.0.0.1', ", run.await("\n"), "))")))
            .ok());
  CHECK(run.finish().ok());
  CHECK(box.declares("shared-loopback"));
}

PROMISE(landlock_user, "a host's socket that is put in the place of the run's own is not reached") {
  const Listener host(SOCK_STREAM, box.path("host.socket"));
  box.denies(python("from socket import *\ns = socket(AF_UNIX); s.bind('own'); os.unlink('own'); "
                    "os.symlink('host.socket', 'own')\n"
                    "s.listen(); socket(AF_UNIX).connect('own'); os.unlink('own')") +
             " || { rm own; false; }");
  CHECK(host.was_reached());
  CHECK(box.inside(host.probe()).says_once("--socket " + box.path("host.socket")));
  CHECK_FALSE(host.was_reached());
}

PROMISE(landlock_user,
        "a process whose memory cannot be read gets no connection and no file and a line says so") {
  const Listener allowed(SOCK_STREAM);
  box.flags = {"--allow-host", cat("localhost:", allowed.port)};
  box.warm_up();
  const Result shy =
      box.inside(allowed.probe("import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); s.connect(a)"));
  CHECK((shy.ok() && allowed.was_reached()));
  CHECK(shy.says_once("python3 could not shield"));

  box.set_up("cp /bin/bash sealed; chmod 111 sealed");
  const std::string connect = cat(" -c 'echo >/dev/tcp/127.0.0.1/", allowed.port, "'");
  CHECK(mentions(box.inside("./sealed" + connect).err, "may not read the memory of sealed"));
  allowed.is_unreachable(box, "./sealed" + connect);
  box.flags = {"--deny", box.plant("secret")};
  box.hides("./sealed -c 'read line <secret; echo $line'");
}

PROMISE(landlock_user, "a command cannot answer its own calls once sbx is dead") {
  // Refused before the kernel looks at the filter, which is not there.
  const std::string probe = python(cat("from ctypes import *\nCDLL(None, use_errno=True).syscall(",
                                       SYS_seccomp, ", 1, 8, None); print(get_errno())"));
  box.prints(probe, cat(EBUSY));
  CHECK(trim(box.outside(probe).out) == cat(EFAULT));
}

PROMISE(self_made_sandboxes,
        "System V objects work among the run's processes and the host's are out of reach") {
  const std::string start =
      cat("from ctypes import *\nc = CDLL(None); c.shmat.restype = c_void_p; key = ", ::getpid(), '\n');
  box.allows(python(start + R"(id = c.shmget(key, 4096, 0o3600); assert c.shmget(key, 4096, 0o3600) == -1
queue, semaphore = c.msgget(key, 0o1600), c.semget(key, 1, 0o1600)
if os.fork() == 0:
    memmove(c.shmat(c.shmget(key, 0, 0), None, 0), b'hi', 2); os._exit(c.msgsnd(c.msgget(key, 0), (c_long * 2)(1, 7), 8, 0))
message = (c_long * 2)(); c.msgrcv(queue, message, 8, 0, 0)
assert (message[1], string_at(c.shmat(id, None, 0)), c.semctl(semaphore, 0, 0)) == (7, b'hi', 0)
open('id', 'w').write(str(id)))"));
  if (box.backend.name == "landlock")
    CHECK_FALSE(box.outside(python(cat(start, "sys.exit(c.shmctl(", box.read("id"), ", 0, None))"))).ok());

  const std::string id(trim(box.outside(python(start + "print(c.shmget(key, 4096, 0o3600))")).out));
  box.denies(python(start + "sys.exit(c.shmget(key, 0, 0) < 0)"));
  box.denies(python(cat(start, "sys.exit(c.shmctl(", id, ", 0, None))")));
}

// usage: KIND COUNT ALLOWED FORBIDDEN. Prints how often each of the two was reached, as far as it can tell.
constexpr std::string_view racer_source = R"(
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>
static union { struct sockaddr any; struct sockaddr_in ip; struct sockaddr_un local; char path[110]; } target, choices[2];
static void* rewrite(void* unused) {
  for (unsigned turn = 0;; ++turn) { memcpy(&target, &choices[turn % 2], sizeof target); __sync_synchronize(); }
}
int main(int count, char** words) {
  const char kind = words[1][0];
  const int family = kind == 's' ? AF_UNIX : AF_INET, type = kind == 'u' ? SOCK_DGRAM : SOCK_STREAM;
  const socklen_t size = kind == 's' ? sizeof target.local : sizeof target.ip;
  for (int i = 0; i < 2; ++i) {
    choices[i].any.sa_family = family;
    if (kind == 'f' || kind == 's') strcpy(kind == 'f' ? choices[i].path : choices[i].local.sun_path, words[3 + i]);
    else choices[i].ip = (struct sockaddr_in){AF_INET, htons(atoi(words[3 + i])), {htonl(INADDR_LOOPBACK)}};
  }
  const int own = socket(family, type | SOCK_NONBLOCK, 0), sender = socket(AF_INET, SOCK_DGRAM, 0);
  if (kind == 's') unlink(words[3]);
  if (kind != 'f' && (bind(own, &choices[0].any, size) != 0 || (type == SOCK_STREAM && listen(own, 64) != 0))) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, rewrite, NULL);
  int allowed = 0, forbidden = 0;
  for (int left = atoi(words[2]); left > 0; --left) {
    char byte = 0;
    if (left % 100 == 0) usleep(1);
    if (kind == 'u') {
      struct iovec data = {&byte, 1};
      sendmsg(sender, &(struct msghdr){&target, size, &data, 1}, 0);
      allowed += recv(own, &byte, 1, 0) == 1;
      continue;
    }
    const int file = kind == 'f' ? open(target.path, O_RDONLY) : socket(family, type | SOCK_NONBLOCK, 0);
    if (kind == 'f' && read(file, &byte, 1) == 1) ++*(byte == 'c' ? &forbidden : &allowed);
    if (kind != 'f') {
      setsockopt(file, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
      connect(file, &target.any, size);
      allowed += close(accept(own, NULL, NULL)) == 0;
    }
    close(file);
  }
  printf("%d %d\n", allowed > 0, forbidden > 0);
})";

PROMISE(landlock_user,
        "a thread that keeps rewriting the address or the path never reaches the forbidden one") {
  box.write("racer.c", racer_source);
  box.set_up("cc -O1 -pthread racer.c -o racer; echo allowed >a");
  const auto race = [&](const std::string& kind, const std::string& both, const Listener* forbidden) {
    CAPTURE(kind);
    // In parts, so that no one wait is long on a busy machine.
    for (int part = 0; part < 5; ++part) box.prints(cat("./racer ", kind, " 20000 ", both), "1 0");
    CHECK_FALSE((forbidden != nullptr && forbidden->was_reached()));
    const std::string control = box.outside(cat("./racer ", kind, " 10000 ", both)).out;
    CHECK((forbidden != nullptr ? forbidden->was_reached() : control == "1 1\n"));
  };
  const Listener tcp(SOCK_STREAM), udp(SOCK_DGRAM), local(SOCK_STREAM, box.path("h"));
  race("tcp", cat(free_port(), ' ', tcp.port), &tcp);
  race("udp", cat(free_port(), ' ', udp.port), &udp);
  race("socket", "o h", &local);
  box.flags = {"--deny", box.plant("d")};
  race("file", "a d", nullptr);
}

#ifdef __x86_64__
PROMISE(landlock_user, "32-bit calls reach no server and no denied file and a line says so") {
  box.write("narrow.c", R"c(
#include <arpa/inet.h>
#include <stdlib.h>
static int call(int number, long a, long b, long c) {
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory", "r8", "r9", "r10", "r11");
  return number;
}
static struct sockaddr_in address;
static int arguments[3];
int main(int count, char** words) {
  if (words[1][0] == 'o') return call(5, (long)"secret", 0, 0) < 0;
  address = (struct sockaddr_in){AF_INET, htons(atoi(words[2])), {htonl(INADDR_LOOPBACK)}};
  arguments[0] = socket(AF_INET, SOCK_STREAM, 0), arguments[1] = (long)&address, arguments[2] = sizeof address;
  return words[1][0] == 'c' ? call(362, arguments[0], arguments[1], arguments[2]) : call(102, 3, (long)arguments, 0);
})c");
  box.plant("secret");
  box.set_up("cc -no-pie -fno-pic narrow.c -o narrow");
  // The kernel may run no such calls at all.
  if (!box.outside("./narrow open").ok()) return;
  const Listener tcp(SOCK_STREAM);
  for (const char* way : {"connect", "socketcall"})
    tcp.is_unreachable(box, cat("./narrow ", way, ' ', tcp.port));
  box.allows("./narrow open");
  box.flags = {"--deny", "secret"};
  box.denies("./narrow open");
  CHECK(box.inside("./narrow open").says_once("narrow makes 32-bit calls"));
}
#endif

}  // namespace
}  // namespace sbx::test
