#include "core/run/execution.hpp"

namespace sbx {

// The keeper watches the paths for all. The rest is for the run whose process makes the call, if it has one.
void Execution::pass_calls_on(Tracer::Observers& observers) {
  session::Keeper& keeper = *plan_.keeper;
  observers.admit = [this, &keeper, own = observers.admit](const ExecCall& call) {
    if (path_watch_ && call.id > 1) path_watch_->look();
    std::optional<Answer> answer = keeper.forward(call);
    return answer ? std::move(*answer) : own(call);
  };
  observers.record = [this, &keeper, own = observers.record](const ExecCall& call) {
    keeper.has_forwarded(call) ? trail_.add(call) : own(call);
  };
  observers.missed = [this, &keeper](pid_t pid, const std::string& path) {
    if (!spec_.files.shows(path)) keeper.forward_missed(pid, path);
  };
  observers.write = [this, &keeper, own = observers.write](const FileWrite& write) {
    std::optional<Answer> answer = keeper.forward(write);
    if (answer && path_watch_) path_watch_->note(write);
    return answer ? std::move(*answer) : own(write);
  };
}

void Execution::serve_members(Tracer& tracer, NetworkWatch& network) {
  session::Keeper& keeper = *plan_.keeper;
  keeper.on_answer = [&tracer] { tracer.resume(); };
  keeper.on_join = [&network] { network.forget_names(); };
  keeper.take_notices = [this](bool has_failed) {
    if (!broker_) return Notices();
    Notices notices = broker_->notices(has_failed);
    if (auto readable = broker_->notice_of_readable_programs()) notices.push_back(std::move(*readable));
    broker_->forget_notices();
    return notices;
  };
  plan_.lending->passes_on = [&keeper](const CredentialEvent& use) { return keeper.tell(use); };
}

void Execution::observe_through_keeper(Tracer::Observers observers) {
  // As outside a session, the command is recorded as it was given: a script may have been launched in pieces.
  observers.record = [this, record = observers.record](ExecCall call) {
    if (call.id == 1) call.argv = attempt_.request.argv;
    record(call);
  };
  plan_.member->observers = {std::move(observers),
                             [this](const NetEvent& event) { traffic_.take(event); },
                             [this](const HttpEvent& event) { traffic_.take_request(event); },
                             [this](const HostQuestion& question) { traffic_.offer(question); },
                             [this](const CredentialEvent& use) { plan_.lending->record(use); },
                             [this](const Notice& notice) { say(notice); }};
}

}  // namespace sbx
