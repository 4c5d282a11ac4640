// Compiles the seccomp filter for each combination of options into a header, so that no run pays for that.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "core/base/text.hpp"
#include "core/observe/trapped_calls.hpp"
#include "core/sys/seccomp.hpp"

namespace sbx {
namespace {

// The kernel reads only the low half of an int argument, so the high half must not hide it from us.
scmp_arg_cmp masked_is(unsigned argument, std::uint32_t mask, std::uint32_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}
scmp_arg_cmp int_is(unsigned argument, std::uint32_t value) { return masked_is(argument, ~0U, value); }

class Filter {
 public:
  explicit Filter(std::uint32_t otherwise = SCMP_ACT_ALLOW)
      : context_(::seccomp_init(otherwise), ::seccomp_release) {
    check(context_ ? 0 : -ENOMEM);
    check(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    // A tree of numbers instead of a list: the kernel runs the filter for every number when it loads it.
    check(::seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
  }

  // The rules that are added from now on apply to 32-bit programs too. Until then, all their calls fail.
  void add_32_bit_programs() {
    if (::seccomp_arch_native() == SCMP_ARCH_X86_64) check(::seccomp_arch_add(context_.get(), SCMP_ARCH_X86));
    if (::seccomp_arch_native() == SCMP_ARCH_AARCH64)
      check(::seccomp_arch_add(context_.get(), SCMP_ARCH_ARM));
  }

  void add(std::uint32_t action, int call, const std::vector<scmp_arg_cmp>& conditions = {}) {
    check(::seccomp_rule_add_array(context_.get(), action, call, static_cast<unsigned>(conditions.size()),
                                   conditions.data()));
  }

  void refuse(int error, std::initializer_list<int> calls) {
    for (const int call : calls) refuse_if(error, call, {});
  }

  void refuse_if(int error, int call, std::initializer_list<scmp_arg_cmp> conditions) {
    add(SCMP_ACT_ERRNO(static_cast<unsigned>(error)), call, conditions);
  }

  // With ONLY_PLAIN_PATHS, not where a path starts at a descriptor.
  void trap(Handler handler, bool only_plain_paths = false) {
    for (const TrappedCall& call : trapped_calls) {
      if (call.handler != handler || call.architecture != native_architecture) continue;
      std::vector<scmp_arg_cmp> conditions;
      if (handler == Handler::pty_peer) conditions.push_back(int_is(1, TIOCGPTPEER));
      if (handler == Handler::dumpable) conditions = {int_is(0, PR_SET_DUMPABLE), int_is(1, 0)};
      if (call.use == FileUse::look && call.flags >= 0)
        conditions.push_back(masked_is(call.flags, AT_EMPTY_PATH, 0));
      if (!only_plain_paths || call.subject.directory < 0) {
        add(SCMP_ACT_NOTIFY, call.number, conditions);
        continue;
      }
      for (const PathArgument& where : {call.subject, call.destination}) {
        if (where.path < 0) continue;
        conditions.push_back(int_is(where.directory, static_cast<std::uint32_t>(AT_FDCWD)));
        add(SCMP_ACT_NOTIFY, call.number, conditions);
        conditions.pop_back();
      }
    }
  }

  void trap_writes() {
    for (const TrappedCall& call : trapped_calls) {
      if (call.handler != Handler::file || call.only_reads()) continue;
      if (call.use != FileUse::open) add(SCMP_ACT_NOTIFY, call.number);
      for (const std::uint32_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
        if (call.use == FileUse::open) add(SCMP_ACT_NOTIFY, call.number, {masked_is(call.flags, flag, flag)});
      }
    }
  }

  // What ADD_RULES adds to the filter that it is given applies to 32-bit programs alone.
  template <typename AddRules>
  void add_for_32_bit_programs(const AddRules& add_rules) {
    const std::uint32_t native = ::seccomp_arch_native();
    if (native != SCMP_ARCH_X86_64 && native != SCMP_ARCH_AARCH64) return;
    Filter other;
    other.add_32_bit_programs();
    check(::seccomp_arch_remove(other.context_.get(), native));
    add_rules(other);
    check(::seccomp_merge(context_.get(), other.context_.release()));
  }

  void trap_other_architectures() {
    check(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY));
  }

  std::vector<sock_filter> compile() {
    const int file = ::memfd_create("filter", 0);
    check(::seccomp_export_bpf(context_.get(), file));
    const auto size = static_cast<std::size_t>(::lseek(file, 0, SEEK_CUR));
    std::vector<sock_filter> program(size / sizeof(sock_filter));
    check(::pread(file, program.data(), size, 0) == static_cast<ssize_t>(size) ? 0 : -EIO);
    ::close(file);
    return program;
  }

 private:
  static void check(int result) {
    if (result < 0) throw std::system_error(-result, std::generic_category());
  }

  std::unique_ptr<void, decltype(&::seccomp_release)> context_;
};

// Calls that need a capability fail without our help. These need none, or reach past the namespaces.
void deny_kernel_interfaces(Filter& filter) {
  filter.refuse(EPERM, {SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(keyctl), SCMP_SYS(bpf),
                        SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(syslog),
                        SCMP_SYS(open_by_handle_at)});
  // io_uring makes calls that no filter sees. Its users fall back when it seems absent.
  filter.refuse(ENOSYS, {SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register)});
  // Its flags are out of a filter's sight, and can ask for a namespace or another cgroup. libc falls back to
  // clone.
  filter.refuse(ENOSYS, {SCMP_SYS(clone3)});
  // These would type into the caller's terminal, or break it.
  for (const std::uint32_t request : {TIOCSTI, TIOCLINUX, TIOCSETD})
    filter.refuse_if(EPERM, SCMP_SYS(ioctl), {int_is(1, request)});
}

// Only Unix, IP and netlink sockets stay in a network namespace; vsock, for one, does not.
void deny_socket_families(Filter& filter, const FilterOptions& options) {
  filter.refuse_if(EAFNOSUPPORT, SCMP_SYS(socket), {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  for (std::uint32_t family = AF_UNIX; family < AF_NETLINK; ++family) {
    const bool is_internet = family == AF_INET || family == AF_INET6;
    const bool is_denied = family == AF_UNIX ? options.denies_unix_sockets && !options.is_brokered
                                             : !is_internet || options.denies_internet_sockets;
    if (is_denied) filter.refuse_if(EAFNOSUPPORT, SCMP_SYS(socket), {{0, SCMP_CMP_EQ, family, 0}});
  }
  if (options.denies_unix_sockets) {
    // One end of a datagram pair can send to any address. Unix sockets take SOCK_RAW for SOCK_DGRAM.
    for (const std::uint32_t type : {SOCK_DGRAM, SOCK_RAW})
      filter.refuse_if(EACCES, SCMP_SYS(socketpair), {masked_is(1, 0xF, type)});
  }
}

void deny_namespaces(Filter& filter) {
  filter.refuse_if(EPERM, SCMP_SYS(clone), {masked_is(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.refuse_if(EPERM, SCMP_SYS(unshare), {masked_is(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.refuse(EPERM, {SCMP_SYS(setns)});
}

constexpr std::array system_v_calls{SCMP_SYS(shmget),
                                    SCMP_SYS(shmat),
                                    SCMP_SYS(shmctl),
                                    SCMP_SYS(msgget),
                                    SCMP_SYS(msgsnd),
                                    SCMP_SYS(msgrcv),
                                    SCMP_SYS(msgctl),
                                    SCMP_SYS(semget),
                                    SCMP_SYS(semop),
                                    SCMP_SYS(semtimedop),
                                    SCMP_SYS(semtimedop_time64),
                                    SCMP_SYS(semctl),
                                    SCMP_SYS(ipc)};

void deny_shared_ipc(Filter& filter, const FilterOptions& options) {
  filter.refuse(ENOSYS, {SCMP_SYS(mq_open), SCMP_SYS(mq_unlink)});
  for (const int call : system_v_calls) {
    if (!options.is_brokered) filter.refuse(ENOSYS, {call});
  }
}

// What only a network namespace would keep from the host's processes.
void deny_shared_sockets(Filter& filter) {
  filter.refuse_if(EAFNOSUPPORT, SCMP_SYS(socket), {int_is(0, AF_NETLINK), int_is(2, NETLINK_USERSOCK)});
  // TIPC makes pairs too.
  filter.refuse_if(EACCES, SCMP_SYS(socketpair), {{0, SCMP_CMP_NE, AF_UNIX, 0}});
}

// With its limits lowered, init could not end the tree. Landlock does not govern this.
void deny_limits_of_others(Filter& filter) {
  filter.refuse_if(EPERM, SCMP_SYS(prlimit64), {{0, SCMP_CMP_NE, 0, 0}, {2, SCMP_CMP_NE, 0, 0}});
}

// Opening for writing needs Landlock's permission; these empty a file without that.
void deny_truncation_by_name(Filter& filter) {
  filter.refuse(EACCES, {SCMP_SYS(truncate), SCMP_SYS(truncate64)});
  filter.refuse(ENOSYS, {SCMP_SYS(openat2)});
  for (const std::uint32_t access : {O_RDONLY, O_ACCMODE}) {
    filter.refuse_if(EACCES, SCMP_SYS(open), {masked_is(1, O_ACCMODE | O_TRUNC, access | O_TRUNC)});
    filter.refuse_if(EACCES, SCMP_SYS(openat), {masked_is(2, O_ACCMODE | O_TRUNC, access | O_TRUNC)});
  }
}

using Program = std::vector<sock_filter>;

Program command_filter(unsigned number) {
  FilterOptions options;
  for (std::size_t bit = 0; bit < std::size(filter_switches); ++bit)
    options.*filter_switches[bit] = (number >> bit & 1) != 0;
  // No backend asks for these, and the kernel refuses an empty program.
  if (!options.shares_host_namespaces && (options.denies_internet_sockets || options.denies_unix_sockets ||
                                          options.denies_truncation_by_name || options.is_brokered))
    return {};
  if (options.is_brokered && (options.traps_execs || options.denies_internet_sockets)) return {};

  Filter filter;
  filter.add_32_bit_programs();
  deny_kernel_interfaces(filter);
  deny_socket_families(filter, options);
  if (options.denies_user_namespaces) deny_namespaces(filter);
  if (options.denies_kill_of_own_group) filter.refuse_if(EPERM, SCMP_SYS(kill), {int_is(0, 0)});
  if (options.shares_host_namespaces) {
    deny_shared_ipc(filter, options);
    deny_shared_sockets(filter);
    deny_limits_of_others(filter);
  }
  if (options.denies_truncation_by_name) deny_truncation_by_name(filter);
  if (options.traps_execs) filter.trap(Handler::exec);
  return filter.compile();
}

// A filter of its own, so that none of its rules can take the place of one that refuses.
Program file_filter(unsigned traps_only_writes) {
  Filter filter;
  traps_only_writes != 0 ? filter.trap_writes() : filter.trap(Handler::file);
  filter.add_32_bit_programs();
  filter.trap(Handler::exec);
  return filter.compile();
}

// Each call that could give a socket an address, or send past the one that the broker has connected.
void trap_sockets(Filter& filter) {
  const auto trap = [&filter](int call, scmp_arg_cmp condition) {
    filter.add(SCMP_ACT_NOTIFY, call, {condition});
  };
  for (const std::uint32_t family : {AF_UNIX, AF_INET, AF_INET6}) trap(SCMP_SYS(socket), int_is(0, family));
  for (const int call : {SCMP_SYS(bind), SCMP_SYS(listen), SCMP_SYS(connect)})
    filter.add(SCMP_ACT_NOTIFY, call);
  for (const int call :
       {SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(sendto), SCMP_SYS(sendmsg), SCMP_SYS(sendmmsg),
        SCMP_SYS(recvfrom), SCMP_SYS(recvmsg), SCMP_SYS(dup), SCMP_SYS(dup2), SCMP_SYS(dup3)})
    trap(call, masked_is(0, datagram_descriptor_bits, datagram_descriptor_bits));
  trap(SCMP_SYS(sendto), {4, SCMP_CMP_NE, 0, 0});
  trap(SCMP_SYS(sendmsg), masked_is(2, MSG_FASTOPEN, MSG_FASTOPEN));
  trap(SCMP_SYS(sendmmsg), masked_is(3, MSG_FASTOPEN, MSG_FASTOPEN));
  for (const std::uint32_t level : {IPPROTO_IP, IPPROTO_IPV6, IPPROTO_UDP})
    trap(SCMP_SYS(setsockopt), int_is(1, level));
  for (const auto& [level, name] : {std::pair{SOL_SOCKET, SO_REUSEPORT}, {IPPROTO_TCP, TCP_FASTOPEN_CONNECT}})
    filter.add(SCMP_ACT_NOTIFY, SCMP_SYS(setsockopt), {int_is(1, level), int_is(2, name)});
}

// Once the supervisor is dead, the command could otherwise answer its own calls.
void deny_second_listener(Filter& filter) {
  constexpr std::uint32_t listens = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  filter.refuse_if(EBUSY, SCMP_SYS(seccomp), {masked_is(1, listens, listens)});
}

// With REACH 0 it traps the paths that start at the root or the working directory, with 1 all writes too,
// with 2 every path, and with 3 also whatever a 32-bit program calls.
Program broker_filter(unsigned reach) {
  Filter filter;
  if (reach == 1) filter.trap_writes();
  for (const Handler handler : {Handler::file, Handler::metadata}) filter.trap(handler, reach < 2);
  for (const Handler handler :
       {Handler::exec, Handler::pty_peer, Handler::system_v, Handler::dumpable, Handler::landlock})
    filter.trap(handler);
  trap_sockets(filter);
  deny_second_listener(filter);
  if (reach == 3) {
    filter.trap_other_architectures();
    return filter.compile();
  }
  filter.add_for_32_bit_programs([](Filter& narrow) {
    for (const Handler handler : {Handler::exec, Handler::pty_peer}) narrow.trap(handler);
    deny_second_listener(narrow);
    for (const int call : system_v_calls) narrow.add(SCMP_ACT_NOTIFY, call);
    for (const int call :
         {SCMP_SYS(socketcall), SCMP_SYS(socket), SCMP_SYS(bind), SCMP_SYS(listen), SCMP_SYS(connect),
          SCMP_SYS(setsockopt), SCMP_SYS(sendto), SCMP_SYS(sendmsg), SCMP_SYS(sendmmsg)})
      narrow.add(SCMP_ACT_NOTIFY, call);
  });
  return filter.compile();
}

// What its event loop, OpenSSL, threads and the system's resolver call. Nothing here starts a program, writes
// a file or reaches another process.
constexpr std::string_view gateway_calls =
    "accept4 access bind brk clock_getres clock_gettime clock_nanosleep close connect epoll_create1 "
    "epoll_ctl epoll_pwait "
    "epoll_pwait2 epoll_wait eventfd2 exit exit_group faccessat faccessat2 fcntl fstat futex getdents64 "
    "getegid geteuid getgid "
    "getpeername getpid getrandom getsockname getsockopt gettid gettimeofday getuid ioctl lseek lstat "
    "madvise memfd_create "
    "mmap mprotect mremap munmap nanosleep newfstatat pipe2 poll ppoll pread64 pselect6 read readlink "
    "readlinkat readv "
    "recvfrom recvmmsg recvmsg restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn "
    "sched_getaffinity sched_yield "
    "select sendmmsg sendmsg sendto set_robust_list setsockopt shutdown sigaltstack stat statx sysinfo "
    "timerfd_create "
    "timerfd_settime uname write writev";

Program gateway_filter(unsigned sockets) {
  // libc falls back from a call that seems absent, as from clone3 to clone.
  Filter filter(SCMP_ACT_ERRNO(ENOSYS));
  for (const std::string_view name : split(gateway_calls, ' '))
    filter.add(SCMP_ACT_ALLOW, ::seccomp_syscall_resolve_name(std::string(name).c_str()));
  filter.add(SCMP_ACT_ALLOW, SCMP_SYS(clone), {masked_is(0, CLONE_THREAD, CLONE_THREAD)});
  filter.add(SCMP_ACT_ALLOW, SCMP_SYS(openat), {masked_is(2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)});
  if (static_cast<NewSockets>(sockets) == NewSockets::none) return filter.compile();
  for (const std::uint32_t family : {AF_INET, AF_INET6})
    filter.add(SCMP_ACT_ALLOW, SCMP_SYS(socket), {int_is(0, family)});
  // getaddrinfo asks for the machine's own addresses.
  filter.add(SCMP_ACT_ALLOW, SCMP_SYS(socket), {int_is(0, AF_NETLINK), int_is(2, NETLINK_ROUTE)});
  if (static_cast<NewSockets>(sockets) == NewSockets::any)
    filter.add(SCMP_ACT_ALLOW, SCMP_SYS(socket), {int_is(0, AF_UNIX)});
  return filter.compile();
}

// NAME.instructions holds COUNT programs, each of which begins at its entry of NAME.starts.
std::string table_of(std::string_view name, unsigned count, Program (*compile)(unsigned number)) {
  std::string instructions, starts = "0";
  std::size_t length = 0;
  for (unsigned number = 0; number < count; ++number) {
    for (const auto& [code, if_true, if_false, operand] : compile(number)) {
      instructions += cat('{', code, ',', +if_true, ',', +if_false, ',', operand, "U},\n");
      ++length;
    }
    starts += cat(',', length);
  }
  return cat("constexpr struct { unsigned starts[", count + 1, "]; sock_filter instructions[", length,
             "]; } ", name, "{{", starts, "}, {\n", instructions, "}};\n");
}

std::string header_text() {
  // What the building kernel supports says nothing about the one that will run sbx.
  ::seccomp_api_set(5);
  return cat("#pragma once\n#include <linux/filter.h>\n",
             table_of("command_filters", 1U << std::size(filter_switches), command_filter),
             table_of("file_filters", 2, file_filter), table_of("broker_filters", 4, broker_filter),
             table_of("gateway_filters", 3, gateway_filter));
}

}  // namespace
}  // namespace sbx

int main(int argc, char** argv) try {
  const std::string text = sbx::header_text();
  std::FILE* header = argc == 2 ? std::fopen(argv[1], "w") : nullptr;
  if (header == nullptr || std::fputs(text.c_str(), header) < 0 || std::fclose(header) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the header");
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "filter_compiler: %s\n", failure.what());
  return 1;
}
