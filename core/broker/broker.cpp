#include "core/broker/broker.hpp"

#include "core/broker/pty_peer.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::broker {
namespace {

bool may_write(const Notification& call) {
  const TrappedCall& kind = call.call();
  return !kind.only_reads() && (kind.use != FileUse::open ||
                                (call.int_argument(kind.flags) & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0);
}

}  // namespace

Broker::Broker(const SandboxSpec& spec, const BrokerPlan& plan, const SharedLoopback& loopback,
               net::GatewayProcess* gateway)
    : run_{spec, plan}, files_(run_, waiting_), sockets_(run_, files_, waiting_, loopback, gateway) {
  // It holds a copy of each socket that is not yet connected. The command has been forked, and keeps its
  // limit.
  ::getrlimit(RLIMIT_NOFILE, &descriptors_);
  const rlimit most{descriptors_.rlim_max, descriptors_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &most);
}

// For the next attempt's command.
Broker::~Broker() { ::setrlimit(RLIMIT_NOFILE, &descriptors_); }

// A call that is left without an answer fails.
template <typename Work>
void Broker::as_command(const Work& work) try {
  const BorrowedIdentity identity(run_.spec.run_as);
  work();
} catch (const Error& failure) {
  run_.say({"backend-gap", failure.message()});
}

SeccompListener::Handlers Broker::handlers(Tracer& tracer, bool traces_writes) {
  const auto by = [this](auto handle) {
    return [this, handle](Notification call) { as_command([&] { handle(std::move(call)); }); };
  };
  return {{Handler::exec, [this, &tracer](Notification exec) { handle_exec(std::move(exec), tracer); }},
          {Handler::file,
           [this, &tracer, traces_writes](Notification call) {
             if (!run_.spec.traces_files && !(traces_writes && may_write(call)))
               return handle_file(std::move(call));
             tracer.handle_file(std::move(call), [this](Notification same) { handle_file(std::move(same)); });
           }},
          {Handler::metadata, [this](Notification call) { handle_file(std::move(call)); }},
          {Handler::pty_peer, by(open_pty_peer)},
          {Handler::socket, by([this](Notification call) { handle_socket(std::move(call)); })},
          {Handler::system_v, by([this](Notification call) { system_v_.handle(std::move(call)); })},
          {Handler::dumpable, [this](Notification call) { keep_readable(call); }},
          {Handler::landlock, [this](Notification call) { inner_rules_.handle(call); }},
          {Handler::foreign, [this](Notification call) {
             run_.say(
                 {"backend-gap", cat(program_of(call.pid()), " makes 32-bit calls, which without namespaces ",
                                     run_.plan.guards_files ? "cannot be made where paths are denied"
                                                            : "cannot use sockets or System V IPC",
                                     "; use the native backend")});
             call.fail(ENOSYS);
           }}};
}

// A process that has made itself unreadable could be given no socket, and where files are guarded no file.
void Broker::keep_readable(Notification& call) {
  const std::string name = program_of(call.pid());
  // Landlock keeps the command of an inner sbx from these.
  if (!name.ends_with("sbx") && !name.starts_with("sandbox-") && kept_readable_.size() < 100)
    kept_readable_.insert(name);
  call.give(0);
}

std::optional<Notice> Broker::notice_of_readable_programs() const {
  if (kept_readable_.empty()) return std::nullopt;
  return Notice{"backend-gap",
                cat("without namespaces sbx must read each program's memory, so ",
                    some_of({kept_readable_.begin(), kept_readable_.end()}),
                    " could not shield its own from your other processes; the native backend allows that")};
}

void Broker::handle_socket(Notification call) {
  const bool is_bound = inner_rules_.bind(call.pid());
  sockets_.handle(std::move(call), is_bound);
}

void Broker::handle_file(Notification call) {
  files_.view.take_back_links(call.pid());
  if (call.call().use == FileUse::connect) return as_command([&] { handle_socket(std::move(call)); });
  if (files_.is_for_kernel(call) || inner_rules_.bind(call.pid())) return call.proceed();
  as_command([&] { files_.handle(std::move(call)); });
}

void Broker::handle_exec(Notification exec, Tracer& tracer) {
  // The first is the command's own, whose memory is still init's.
  bool goes_on = run_.init == 0;
  std::optional<std::string> missed;
  if (goes_on) {
    run_.init = process_status(exec.pid()).value_or(ProcessStatus{}).parent;
  } else if (!(goes_on = inner_rules_.bind(exec.pid()))) {
    as_command([&] {
      const std::optional<Location> program = files_.program_of(exec);
      if (program && (program->is_hidden || (program->is_moved && !exists(program->path))))
        missed = program->shown;
      goes_on = !missed && (!program || files_.prepare_exec(exec, *program));
    });
  }
  if (goes_on) return tracer.handle_exec(std::move(exec));
  if (missed) tracer.note_missed(exec, *missed);
  exec.fail(missed ? ENOENT : ENOSYS);
}

std::string Broker::as_at_home(const std::string& path) const {
  const auto home = run_.plan.private_directories.find(run_.spec.home.path);
  if (home == run_.plan.private_directories.end() || !is_below(path, home->second)) return path;
  return home->first + path.substr(home->second.size());
}

std::optional<struct stat> Broker::status_inside(pid_t pid, const std::string& path) {
  std::optional<struct stat> status;
  as_command([&] {
    const Location place = files_.locate(pid, path, false);
    if (place.error == 0) status = link_status_of(place.path);
  });
  return status;
}

std::optional<Duration> Broker::add_waits(std::vector<pollfd>& /*waits*/) {
  std::optional<Duration> soonest;
  for (const auto& left :
       {waiting_.time_to_look(), sockets_.held.time_to_look(), files_.view.time_to_look()}) {
    if (left && (!soonest || left < soonest)) soonest = left;
  }
  return soonest;
}

void Broker::work(std::span<const pollfd> /*waits*/) {
  const auto is_due = [](const std::optional<Duration>& left) { return left && left->count() <= 0; };
  if (is_due(waiting_.time_to_look())) as_command([this] { waiting_.look(); });
  if (is_due(files_.view.time_to_look())) files_.view.take_back_links(0);
  if (is_due(sockets_.held.time_to_look())) as_command([this] { sockets_.held.release_closed(); });
}

void Broker::amend(Completion& completion) {
  completion.git_configs = files_.view.git_configs();
  completion.left.lacked_route = run_.has_lacked_route;
  as_command([this] { system_v_.remove_all(); });
}

void Broker::forget_notices() {
  run_.notices.clear();
  run_.notices_after_failure.clear();
  kept_readable_.clear();
}

Notices Broker::notices(bool has_failed) const {
  Notices all = run_.notices;
  if (has_failed) all.insert(all.end(), run_.notices_after_failure.begin(), run_.notices_after_failure.end());
  return all;
}

}  // namespace sbx::broker
