#include "core/run/traffic.hpp"

#include <termios.h>
#include <unistd.h>

#include "core/base/escape.hpp"
#include "core/base/messages.hpp"

namespace sbx {
namespace {

// A line would land in the middle of what such a program has drawn.
bool is_screen_taken() {
  termios modes{};
  return ::tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) == 0;
}

}  // namespace

Traffic::Traffic(Attempt& attempt, Plan& plan, const Trail& trail)
    : attempt_(attempt), plan_(plan), trail_(trail) {
  if (!plan.gateway) return;
  plan.gateway->listener = std::bind_front(&Traffic::take_from_gateway, this);
  if (plan.spec.network.mode.value != NetworkMode::allowlist) return;
  questions_.emplace(attempt, *plan.gateway, std::bind_front(&Traffic::offer, this));
  if (plan.keeper != nullptr)
    plan.keeper->on_host_answer = std::bind_front(&HostQuestions::take_from_client, &*questions_);
}

Traffic::~Traffic() {
  if (attempt_.request.driver != nullptr) attempt_.request.driver->drop_questions();
}

Services Traffic::services() {
  return questions_ ? Services{this, &*questions_, questions_->control()} : Services{this};
}

void Traffic::take_from_gateway(const net::from_gateway::Message& message) {
  using namespace net::from_gateway;
  std::visit(Overloaded{[this](const NetEvent& event) { take(event); },
                        [this](HttpEvent event) {
                          event.program = owners_.program_at(event.client_port);
                          take_request(std::move(event));
                        },
                        [this](const Opened& opened) { owners_.look_for(opened.client_port, trail_); },
                        [this](const CredentialEvent& use) { plan_.lending->record(use); },
                        [this](const Question& question) {
                          if (questions_) questions_->take(question);
                        },
                        [this](const Allowed& allowed) {
                          if (questions_) questions_->take(allowed);
                        },
                        [](const auto&) {}},
             message);
}

void Traffic::take(const NetEvent& event) {
  if (plan_.keeper != nullptr && plan_.keeper->tell(event)) return;
  attempt_.recorder().queue_net(attempt_.facts, event);
  // With the network off, a refused lookup comes with a line of its own.
  if (!plan_.gateway && !plan_.spec.network.needs_gateway()) return;
  summary_.add(event);
  if (event.block) say_soon();
}

void Traffic::take_request(HttpEvent event) {
  for (const std::string& path : {event.written_path, percent_decoded(event.written_path)}) {
    if (std::string shown = attempt_.recorder().redacted(path); shown != path) {
      event.path = std::move(shown);
      event.missing_rule.clear();
    }
  }
  if (plan_.keeper != nullptr && plan_.keeper->tell(event)) return;
  attempt_.recorder().queue_http(attempt_.facts, event);
  summary_.add_request(event);
  if (!event.refusal.empty()) say_soon();
}

void Traffic::offer(const HostQuestion& question) {
  if (plan_.keeper != nullptr) return void(plan_.keeper->tell(question));
  RunDriver* driver = attempt_.request.driver;
  if (driver == nullptr || driver->approver() != "client") return;
  driver->ask_meanwhile(question.text, [this, pattern = question.pattern](bool is_yes) {
    plan_.member ? plan_.member->answer({pattern, is_yes}) : questions_->take_from_client({pattern, is_yes});
  });
}

// Most commands end at a blocked host, and then its line comes after their own words.
void Traffic::say_soon() {
  if (!time_to_say_ && !attempt_.request.explain && plan_.keeper == nullptr)
    time_to_say_ = Clock::now() + std::chrono::seconds(2);
}

std::optional<Duration> Traffic::add_waits(std::vector<pollfd>& /*waits*/) {
  return time_to_say_ ? std::optional(std::chrono::ceil<Duration>(*time_to_say_ - Clock::now()))
                      : std::nullopt;
}

void Traffic::work(std::span<const pollfd> /*waits*/) {
  if (!time_to_say_ || Clock::now() < *time_to_say_) return;
  time_to_say_.reset();
  if (is_screen_taken()) return;
  for (const Notice& notice : summary_.notices(trail_.words())) {
    if (notice.id == "failed-connection" || !said_.insert(notice.text).second) continue;
    const std::size_t flag = notice.text.rfind("--allow-host ");
    const bool can_add = flag != std::string::npos && plan_.spec.network.mode.value == NetworkMode::allowlist;
    note(attempt_.recorder().redacted(
        cat(notice.text, can_add ? cat(", or run `sbx allow ", attempt_.facts.id.substr(0, 8),
                                       notice.text.substr(notice.text.find(' ', flag)), '`')
                                 : "")));
  }
}

}  // namespace sbx
