#include "backends/native/head_start.hpp"

#include "backends/common/launch.hpp"
#include "backends/native/namespaced.hpp"
#include "backends/native/network.hpp"
#include "core/base/path.hpp"
#include "core/inside/mounts.hpp"
#include "core/inside/stream_guard.hpp"
#include "core/inside/watcher.hpp"
#include "core/ipc/pack.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/privileges.hpp"

namespace sbx::native {
namespace {

void send_blueprint(const Channel& init, const Blueprint& blueprint) {
  const std::string bytes = pack(blueprint);
  for (std::size_t at = 0; at < bytes.size(); at += Message::longest_text) {
    const bool is_last = bytes.size() - at <= Message::longest_text;
    init.send({.kind = Message::Kind::hand_over,
               .value = is_last ? 1 : 0,
               .text = bytes.substr(at, Message::longest_text)});
  }
}

Blueprint receive_blueprint(const Channel& supervisor) {
  std::string bytes;
  while (const std::optional<Message> part = supervisor.receive()) {
    bytes += part->text;
    if (part->value != 0) return unpack<Blueprint>(bytes);
  }
  ::_exit(exit_code::cannot_start);
}

class EarlyNamespaced final : public Namespaced {
 public:
  EarlyNamespaced(Channel& supervisors_end, Channel inits_end)
      : supervisors_end_(supervisors_end), inits_end_(std::move(inits_end)) {}

  void adopt(pid_t init) override {
    inits_end_.close();
    Namespaced::adopt(init);
  }

  void set_up(const std::function<void()>& await_adoption) override {
    supervisors_end_.close();
    enter_private_network();
    await_adoption();
    enter_new_root(made_ahead_, {}, [this] {
      empty_bounding_set();
      blueprint = receive_blueprint(inits_end_);
      inits_end_.close();
      return std::move(blueprint.mounts);
    });
    settle_in();
  }

  // Takes what init has made already out of the blueprint. False if it was not all wanted, or is in the way.
  bool deduct_made_ahead() {
    const auto is_made = [this](const MountStep& step) { return contains(made_ahead_, step); };
    const auto interferes = [](const MountStep& step) {
      return is_within("/dev", step.target) || is_within(step.target, "/proc");
    };
    return std::erase_if(blueprint.mounts, is_made) == made_ahead_.size() &&
           std::ranges::none_of(blueprint.mounts, interferes);
  }

 private:
  const std::vector<MountStep> made_ahead_ = plan_usual_mounts(::geteuid() == 0);
  Channel& supervisors_end_;
  Channel inits_end_;
};

// The others need something that init would have had to inherit, or to do first.
bool is_usual(const SandboxSpec& spec) {
  return spec.network.mode.value != NetworkMode::open && spec.streams == Streams() && spec.held.empty() &&
         !spec.run_as && !limits_whole_tree(spec.limits) && !StreamGuard::has_input_file();
}

class NativeHeadStart final : public HeadStart {
 public:
  NativeHeadStart() {
    auto [ours, theirs] = Channel::make_pair();
    to_init_ = std::move(ours);
    auto confinement = std::make_unique<EarlyNamespaced>(to_init_, std::move(theirs));
    confinement_ = confinement.get();
    sandbox_ = start_sandbox(std::move(confinement));
  }

  std::unique_ptr<Sandbox> complete(const SandboxSpec& spec) override {
    if (!is_usual(spec)) return nullptr;
    check_standard_streams();
    confinement_->plan_for(spec);
    if (!confinement_->deduct_made_ahead()) return nullptr;
    send_blueprint(to_init_, confinement_->blueprint);
    return std::move(sandbox_);
  }

 private:
  std::unique_ptr<Sandbox> sandbox_;
  EarlyNamespaced* confinement_ = nullptr;  // the sandbox's
  // Closed first, which ends an init that is still waiting.
  Channel to_init_;
};

}  // namespace

std::unique_ptr<HeadStart> make_head_start() {
  try {
    return std::make_unique<NativeHeadStart>();
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace sbx::native
