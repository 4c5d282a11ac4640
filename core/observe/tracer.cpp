#include "core/observe/tracer.hpp"

#include <unistd.h>

#include "core/base/path.hpp"
#include "core/observe/tracee.hpp"
#include "core/sys/files.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {

Lineage::Descent Lineage::trace(pid_t pid) const {
  constexpr int deepest = 256;
  const pid_t supervisor = ::getpid();
  Descent descent;
  for (int depth = 0; depth < deepest && pid > 1 && pid != supervisor; ++depth) {
    const auto known = known_.find(pid);
    // The command outlives all others, so its id is never reused.
    if (depth > 0 && known != known_.end() && known->second.exec == 1) return {1, descent.born};
    const std::optional<ProcessStatus> status = process_status(pid);
    if (!status) break;
    if (depth == 0) descent.born = status->born;
    if (known != known_.end() && known->second.born == status->born)
      return {known->second.exec, descent.born};
    pid = status->parent;
  }
  return descent;
}

void Lineage::note_exec(pid_t pid, const Descent& descent, std::int64_t id) {
  known_[pid] = {id, descent.born};
  programs_.clear();
}

std::int64_t Lineage::program_of(pid_t thread) {
  const auto [found, is_new] = programs_.try_emplace(thread);
  if (is_new) found->second = trace(known_.contains(thread) ? thread : process_of(thread)).parent.value_or(1);
  return found->second;
}

SeccompListener::Handlers Tracer::handlers() {
  return {{Handler::exec, [this](Notification exec) { handle_exec(std::move(exec)); }},
          {Handler::file, [this](Notification call) {
             handle_file(std::move(call), [](Notification same) { same.proceed(); });
           }}};
}

void Tracer::hold(Notification call, Step step) {
  if (!step(call)) held_.emplace_back(std::move(call), std::move(step));
}

void Tracer::resume() {
  held_.remove_if([](auto& one) { return !one.first.is_waiting() || one.second(one.first); });
  next_asking_ = std::chrono::steady_clock::now() + Duration(100);
}

std::optional<Duration> Tracer::add_waits(std::vector<pollfd>& /*waits*/) {
  if (held_.empty()) return std::nullopt;
  return std::chrono::ceil<Duration>(next_asking_ - std::chrono::steady_clock::now());
}

void Tracer::work(std::span<const pollfd> /*waits*/) {
  if (!held_.empty() && std::chrono::steady_clock::now() >= next_asking_) resume();
}

void Tracer::handle_file(Notification call, const std::function<void(Notification)>& then) {
  std::vector<FileAccess> accesses = peek([&] { return tracee::accesses_of(call); });
  std::optional<FileWrite> write = peek([&] { return tracee::write_of(call, accesses); });
  // What is open already was allowed.
  std::erase_if(accesses, [&call](const FileAccess& access) {
    return (access.path.empty() && access.port == 0) || call.call().subject.path < 0;
  });
  observe(call, accesses);
  if (!write) return then(std::move(call));
  write->exec = lineage_.program_of(call.pid());
  hold(std::move(call), [answer = observers_.write(*write), then](Notification& held) {
    if (!answer.ask()) return false;
    then(std::move(held));
    return true;
  });
}

// The observer looks at the file as the process sees it, so this cannot wait until after the answer.
void Tracer::observe(const Notification& call, const std::vector<FileAccess>& accesses) const {
  if (observers_.file && !accesses.empty() && call.is_waiting())
    std::ranges::for_each(accesses, std::cref(observers_.file));
}

void Tracer::note_missed(const Notification& exec, const std::string& path) const {
  observe(exec, {{exec.pid(), FileUse::read, path}});
  if (observers_.missed) observers_.missed(exec.pid(), path);
}

void Tracer::handle_exec(Notification exec) {
  const pid_t pid = exec.pid();
  if (count_ == 0) {
    started_ = std::chrono::steady_clock::now();
    command_.pid = pid;
    return decide(std::move(exec), command_);
  }
  ProcessMemory memory(pid);
  const std::optional<std::string> path = peek([&] { return tracee::path_of(exec, memory); });
  // The command's second try, with a shell for a script that has no first line.
  if (!path && count_ == 1 && pid == command_.pid) return exec.proceed();

  ExecCall call{.pid = pid, .directory = peek([pid] { return tracee::directory_of(pid); })};
  if (path) {
    call.path = peek([&] { return tracee::through_own_links(pid, *path); });
    call.file = *path;
    observe(exec, {{pid, FileUse::read, path->starts_with('/') ? *path : join_path(call.directory, *path)}});
    // We give these answers ourselves, so that no file that has appeared meanwhile runs unseen.
    const tracee::Target target = peek([&] { return tracee::look_for(pid, call.file, call.directory); });
    if (target == tracee::Target::missing && observers_.missed)
      observers_.missed(pid, absolute_path(*path, call.directory));
    if (target != tracee::Target::present)
      return exec.fail(target == tracee::Target::missing ? ENOENT : EACCES);
    std::optional<Strings> argv = peek([&] { return tracee::argv_of(exec, memory); });
    if (!argv) return exec.fail(E2BIG);
    call.argv = std::move(*argv);
    if (call.argv.empty()) call.argv.emplace_back();
  }
  if (exec.is_waiting()) decide(std::move(exec), std::move(call));
}

void Tracer::decide(Notification exec, ExecCall call) {
  const Lineage::Descent descent = count_ == 0 ? Lineage::Descent{} : lineage_.trace(call.pid);
  call.id = ++count_;
  // An orphan's ancestors are gone, but it stems from the command.
  if (call.id > 1) call.parent = descent.parent.value_or(1);
  call.at = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started_);
  const Answer answer = observers_.admit(call);
  hold(std::move(exec), [this, answer, descent, call = std::move(call)](Notification& held) {
    const std::optional<bool> is_admitted = answer.ask();
    if (!is_admitted) return false;
    *is_admitted ? held.proceed() : held.fail(EACCES);
    if (*is_admitted) lineage_.note_exec(call.pid, descent, call.id);
    observers_.record(call);
    return true;
  });
}

}  // namespace sbx
