#include "cli/mcp/process.hpp"

#include "core/audit/run_record.hpp"

namespace sbx::mcp {

Process::Process(RunStreams streams, std::size_t kept, const DrivenRun::Body& body)
    : out(kept), streams_(std::move(streams)) {
  run_.emplace(streams_, "client", body);
}

void Process::add_waits(std::vector<pollfd>& waits) const {
  waits.push_back({streams_.output.get(), static_cast<short>(POLLIN | (input_.empty() ? 0 : POLLOUT)), 0});
  waits.push_back({streams_.errors.get(), POLLIN, 0});
  waits.push_back({run_ ? run_->fd() : -1, POLLIN, 0});
}

bool Process::read_some(Fd& source, Capture& into) {
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(source.get(), buffer.data(), buffer.size());
  if (size == 0 || (size < 0 && errno != EAGAIN)) source.reset();
  if (size <= 0) return false;
  into.append({buffer.data(), static_cast<std::size_t>(size)});
  last_output = Clock::now();
  return true;
}

void Process::work(const pollfd* waits) {
  if (waits[0].revents != 0) read_some(streams_.output, out);
  if (waits[1].revents != 0) read_some(streams_.errors, err);
  if (const ssize_t size = input_.empty() ? 0 : ::write(streams_.output.get(), input_.data(), input_.size());
      size > 0)
    input_.erase(0, size);
  if (waits[2].revents != 0) take(run_->receive());
}

void Process::take(const std::optional<from_run::Message>& message) {
  constexpr std::size_t most_messages = 200;
  // What a command outside any sandbox has left behind may go on writing.
  constexpr int last_reads = 64;
  if (!message) {
    run_.reset();
    if (!has_ended()) result = {{"outcome", "lost"}};
  } else {
    std::visit(Overloaded{[&](const from_run::Said& said) {
                            if (messages.size() < most_messages) messages.push_back(said.text);
                          },
                          [&](const from_run::Question& asked) { question = asked.text; },
                          [&](const from_run::Recorded& recorded) {
                            id = recorded.id;
                            has_started = recorded.starts;
                          },
                          [&](const from_run::Result& last) {
                            result = parse_record(last.text);
                            if (id.empty()) id = text_field(result, "id");
                          }},
               *message);
  }
  if (!has_ended()) return;
  question.reset();
  for (int reads = 0;
       reads < last_reads && (read_some(streams_.output, out) || read_some(streams_.errors, err));)
    ++reads;
  streams_.output = Fd();
  streams_.errors = Fd();
}

void Process::answer(std::optional<bool> is_yes) {
  if (std::exchange(question, std::nullopt) && run_) run_->answer(is_yes);
}

bool Process::type(std::string_view text) {
  constexpr std::size_t most_unread = 1 << 20;
  if (!run_ || input_.size() + text.size() > most_unread) return false;
  run_->note_input(text.size());
  input_ += text;
  return true;
}

void Process::kill() const {
  if (run_) run_->signal(SIGKILL);
}

}  // namespace sbx::mcp
