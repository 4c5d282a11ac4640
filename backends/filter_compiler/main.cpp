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
  Filter() : context_(::seccomp_init(SCMP_ACT_ALLOW), ::seccomp_release) {
    check(context_ ? 0 : -ENOMEM);
    check(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    // A tree of numbers instead of a list: the kernel runs the filter for every number when it loads it.
    check(::seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
    // 32-bit programs run, under the same rules.
    if (::seccomp_arch_native() == SCMP_ARCH_X86_64) check(::seccomp_arch_add(context_.get(), SCMP_ARCH_X86));
    if (::seccomp_arch_native() == SCMP_ARCH_AARCH64)
      check(::seccomp_arch_add(context_.get(), SCMP_ARCH_ARM));
  }

  void refuse(int error, std::initializer_list<int> calls) {
    for (const int call : calls) refuse_if(error, call, {});
  }

  void refuse_if(int error, int call, std::initializer_list<scmp_arg_cmp> conditions) {
    check(::seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(static_cast<unsigned>(error)), call,
                                   static_cast<unsigned>(conditions.size()), conditions.begin()));
  }

  void notify(std::initializer_list<int> calls) {
    for (const int call : calls) notify_if(call, {});
  }

  void notify_if(int call, std::initializer_list<scmp_arg_cmp> conditions) {
    check(::seccomp_rule_add_array(context_.get(), SCMP_ACT_NOTIFY, call,
                                   static_cast<unsigned>(conditions.size()), conditions.begin()));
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
void shut_kernel_interfaces(Filter& filter) {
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
void shut_socket_families(Filter& filter, const FilterOptions& shut) {
  filter.refuse_if(EAFNOSUPPORT, SCMP_SYS(socket), {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  for (std::uint32_t family = AF_UNIX; family < AF_NETLINK; ++family) {
    const bool is_internet = family == AF_INET || family == AF_INET6;
    const bool is_shut = family == AF_UNIX ? shut.unix_sockets : !is_internet || shut.internet_sockets;
    if (is_shut) filter.refuse_if(EAFNOSUPPORT, SCMP_SYS(socket), {{0, SCMP_CMP_EQ, family, 0}});
  }
  if (shut.unix_sockets) {
    // One end of a datagram pair can send to any address. Unix sockets take SOCK_RAW for SOCK_DGRAM.
    for (const std::uint32_t type : {SOCK_DGRAM, SOCK_RAW})
      filter.refuse_if(EACCES, SCMP_SYS(socketpair), {masked_is(1, 0xF, type)});
  }
}

void shut_namespaces(Filter& filter) {
  const unsigned clone_flags = ::seccomp_arch_native() == SCMP_ARCH_S390X ? 1 : 0;
  filter.refuse_if(EPERM, SCMP_SYS(clone), {masked_is(clone_flags, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.refuse_if(EPERM, SCMP_SYS(unshare), {masked_is(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.refuse(EPERM, {SCMP_SYS(setns)});
}

void shut_shared_ipc(Filter& filter) {
  filter.refuse(ENOSYS, {SCMP_SYS(shmget), SCMP_SYS(shmat), SCMP_SYS(shmctl), SCMP_SYS(msgget),
                         SCMP_SYS(msgsnd), SCMP_SYS(msgrcv), SCMP_SYS(msgctl), SCMP_SYS(semget),
                         SCMP_SYS(semop), SCMP_SYS(semtimedop), SCMP_SYS(semtimedop_time64), SCMP_SYS(semctl),
                         SCMP_SYS(ipc), SCMP_SYS(mq_open), SCMP_SYS(mq_unlink)});
}

// What only a network namespace would keep from the host's processes.
void shut_shared_sockets(Filter& filter) {
  filter.refuse_if(EAFNOSUPPORT, SCMP_SYS(socket), {int_is(0, AF_NETLINK), int_is(2, NETLINK_USERSOCK)});
  // TIPC makes pairs too.
  filter.refuse_if(EACCES, SCMP_SYS(socketpair), {{0, SCMP_CMP_NE, AF_UNIX, 0}});
}

// With its limits lowered, init could not end the tree. Landlock does not govern this.
void shut_limits_of_others(Filter& filter) {
  filter.refuse_if(EPERM, SCMP_SYS(prlimit64), {{0, SCMP_CMP_NE, 0, 0}, {2, SCMP_CMP_NE, 0, 0}});
}

// Opening for writing needs Landlock's leave; these empty a file without that.
void shut_truncation_by_name(Filter& filter) {
  filter.refuse(EACCES, {SCMP_SYS(truncate), SCMP_SYS(truncate64)});
  filter.refuse(ENOSYS, {SCMP_SYS(openat2)});
  for (const std::uint32_t access : {O_RDONLY, O_ACCMODE}) {
    filter.refuse_if(EACCES, SCMP_SYS(open), {masked_is(1, O_ACCMODE | O_TRUNC, access | O_TRUNC)});
    filter.refuse_if(EACCES, SCMP_SYS(openat), {masked_is(2, O_ACCMODE | O_TRUNC, access | O_TRUNC)});
  }
}

std::vector<sock_filter> compile(const FilterOptions& shut) {
  Filter filter;
  shut_kernel_interfaces(filter);
  shut_socket_families(filter, shut);
  if (shut.namespaces) shut_namespaces(filter);
  if (shut.signals_to_own_group) filter.refuse_if(EPERM, SCMP_SYS(kill), {int_is(0, 0)});
  if (shut.shared_namespaces) {
    shut_shared_ipc(filter);
    shut_shared_sockets(filter);
    shut_limits_of_others(filter);
    if (shut.unseen_execs) filter.notify_if(SCMP_SYS(ioctl), {int_is(1, TIOCGPTPEER)});
  }
  if (shut.truncation_by_name) shut_truncation_by_name(filter);
  if (shut.unseen_execs) filter.notify({SCMP_SYS(execve), SCMP_SYS(execveat)});
  return filter.compile();
}

// A filter of its own, so that none of its rules can take the place of one that refuses.
std::vector<sock_filter> compile_file_watch(bool with_pty_peers) {
  Filter filter;
  filter.notify({SCMP_SYS(execve), SCMP_SYS(execveat)});
  if (with_pty_peers) filter.notify_if(SCMP_SYS(ioctl), {int_is(1, TIOCGPTPEER)});
  for (const FileCall& call : file_calls) {
    const auto number = static_cast<int>(call.number);
    if (call.use == FileUse::look && call.flags >= 0) {
      filter.notify_if(number, {masked_is(call.flags, AT_EMPTY_PATH, 0)});
    } else {
      filter.notify({number});
    }
  }
  return filter.compile();
}

// One for each combination, and then the two that watch files.
std::string header_text() {
  // What the building kernel supports says nothing about the one that will run sbx.
  ::seccomp_api_set(5);
  std::string instructions, starts = "0";
  std::size_t count = 0;
  constexpr unsigned combinations = 1U << std::size(filter_switches);
  for (unsigned number = 0; number < combinations + 2; ++number) {
    FilterOptions shut;
    for (std::size_t bit = 0; bit < std::size(filter_switches); ++bit)
      shut.*filter_switches[bit] = (number >> bit & 1) != 0;
    for (const auto& [code, if_true, if_false, operand] :
         number < combinations ? compile(shut) : compile_file_watch(number > combinations)) {
      instructions += cat('{', code, ',', +if_true, ',', +if_false, ',', operand, "U},\n");
      ++count;
    }
    starts += cat(',', count);
  }
  return cat(
      "#pragma once\n#include <linux/filter.h>\ninline constexpr sock_filter seccomp_instructions[] = {\n",
      instructions, "};\ninline constexpr unsigned seccomp_program_starts[] = {", starts, "};\n");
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
