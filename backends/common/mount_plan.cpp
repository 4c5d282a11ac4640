#include "backends/common/mount_plan.hpp"

#include <map>

#include "core/base/path.hpp"

namespace sbx {
namespace {

using Kind = MountStep::Kind;
using Ground = MountStep::Ground;

// Root owns these files of /proc, and needs no capability to change the host through them.
constexpr std::string_view kernel_controls[] = {"acpi",          "asound", "bus",          "driver",
                                                "dynamic_debug", "fs",     "irq",          "latency_stats",
                                                "scsi",          "sys",    "sysrq-trigger"};

void add_devices(std::vector<MountStep>& plan, const HostFacts& host) {
  // A device on a read-only mount can be written, but not given another mode or owner.
  for (const std::string_view name : basic_devices) {
    plan.push_back({Kind::host, cat("/dev/", name), cat("/dev/", name), false});
  }
  // ttyname(3) finds the terminal under this name.
  if (!host.terminal.empty()) plan.push_back({Kind::host, "/dev/console", host.terminal, false});
  plan.push_back({Kind::devpts, "/dev/pts"});
  plan.push_back({Kind::link, "/dev/ptmx", "pts/ptmx"});
  plan.push_back({Kind::link, "/dev/fd", "/proc/self/fd"});
  int stream = 0;
  for (const char* name : {"stdin", "stdout", "stderr"}) {
    plan.push_back({Kind::link, cat("/dev/", name), cat("/proc/self/fd/", stream++)});
  }
}

void add_kernel_controls(std::vector<MountStep>& plan) {
  for (const std::string_view name : kernel_controls) plan.push_back({Kind::read_only, cat("/proc/", name)});
}

MountStep step_for(const PathRule& rule, const SandboxSpec& spec) {
  MountStep step{Kind::host, rule.path, rule.path, rule.is_directory, rule.access == Access::write};
  for (const HeldDirectory& held : spec.held) {
    if (!held.copy.empty() && is_within(rule.path, held.path) && (rule.path == held.path || step.is_writable))
      step.source = held.copy + rule.path.substr(held.path.size());
  }
  if (rule.overlay != Overlay::none) {
    step.kind = Kind::overlay;
  } else if (rule.access == Access::scratch) {
    step = {rule.path == spec.home.path ? Kind::home : Kind::scratch, rule.path, "", true, true};
  } else if (rule.access == Access::deny) {
    const auto lies_inside = [&rule](const Link& link) { return is_below(link.path, rule.path); };
    const bool has_content =
        spec.files.has_rules_below(rule.path) || std::ranges::any_of(spec.files.links, lies_inside);
    step = {has_content ? Kind::open_mask : Kind::mask, rule.path, "", rule.is_directory};
  }
  return step;
}

Ground ground_of(const std::string& target, const SandboxSpec& spec) {
  const PathRule* above = spec.files.rule_above(target);
  if (above == nullptr || above->access == Access::deny) return Ground::fresh;
  if (above->overlay != Overlay::none) return Ground::overlay;
  if (above->access != Access::scratch) return Ground::host;
  return above->path == spec.home.path ? Ground::home : Ground::fresh;
}

// The kernel will not rename or remove a file that is a mount point anywhere in the namespace, even under
// another mount. So the pins go on a first mount of the writable directory, and a second one covers them:
// the command sees one file system, in which rename(2) and link(2) work between all directories.
void add_pinned(std::vector<MountStep>& plan, const MountStep& writable,
                const std::vector<const PathRule*>& pins) {
  for (const PathRule* pin : pins)
    plan.push_back({Kind::pin, pin->path, "", pin->is_directory, false, Ground::host});
  plan.push_back(writable);
  plan.back().ground = Ground::host;
}

}  // namespace

std::vector<MountStep> plan_mounts(const SandboxSpec& spec, const HostFacts& host) {
  const FileView& files = spec.files;
  std::vector<MountStep> steps{{Kind::proc, "/proc"}};
  if (!files.shows("/dev")) add_devices(steps, host);
  for (const PathRule& rule : files.rules) steps.push_back(step_for(rule, spec));
  for (const Link& link : files.links) {
    if (!is_within(link.path, "/proc")) steps.push_back({Kind::link, link.path, link.target});
  }
  for (const StandInFile& file : files.stand_ins)
    steps.push_back({Kind::content, file.path, file.content, false,
                     file.is_writable && ground_of(file.path, spec) == Ground::home});
  if (host.answers_lookups) {
    for (const Link& link : spec.gateway.links) steps.push_back({Kind::link, link.path, link.target});
    for (const StandInFile& file : spec.gateway.files)
      steps.push_back({Kind::content, file.path, file.content, false});
  }
  for (const std::string& socket : host.sockets) {
    if (files.shows(socket) && !contains(files.sockets, socket))
      steps.push_back({Kind::mask, socket, "", false});
  }
  std::ranges::stable_sort(steps, TreeOrder(), &MountStep::target);

  std::map<std::string_view, std::vector<const PathRule*>> pins;
  for (const PathRule& pin : files.pinned) pins[files.rule_for(pin.path)->path].push_back(&pin);
  // Deepest first, since each pin hides what is below it.
  for (auto& [directory, own] : pins) std::ranges::reverse(own);

  std::vector<MountStep> plan;
  for (MountStep& step : steps) {
    // Nothing can be put at or below a link, which happens when a settings directory is one.
    if (!plan.empty() && plan.back().kind == Kind::link && is_within(step.target, plan.back().target))
      continue;
    if (!plan.empty() && step.kind == Kind::link && step.target == plan.back().target) continue;
    step.ground = ground_of(step.target, spec);
    plan.push_back(step);
    if (const auto own = pins.find(step.target); own != pins.end() && step.is_writable)
      add_pinned(plan, step, own->second);
  }
  if (host.runs_as_root) add_kernel_controls(plan);
  return plan;
}

std::vector<MountStep> usual_mounts(bool runs_as_root) {
  std::vector<MountStep> plan{{Kind::proc, "/proc"}};
  add_devices(plan, {});
  if (runs_as_root) add_kernel_controls(plan);
  return plan;
}

std::vector<MountStep> take_usual_mounts(std::vector<MountStep>& plan) {
  std::vector<MountStep> usual = usual_mounts(::geteuid() == 0);
  const auto is_usual = [&usual](const MountStep& step) { return contains(usual, step); };
  const auto is_in_the_way = [&](const MountStep& step) {
    return (is_within("/dev", step.target) || is_within(step.target, "/proc")) && !is_usual(step);
  };
  if (std::ranges::count_if(plan, is_usual) != std::ssize(usual) || std::ranges::any_of(plan, is_in_the_way))
    return {};
  std::erase_if(plan, is_usual);
  return usual;
}

Strings placed_in_home(const std::vector<MountStep>& plan, const SandboxSpec& spec) {
  Strings names;
  for (const MountStep& step : plan) {
    if (step.ground == Ground::home) names.emplace_back(relative_to(step.target, spec.home.path));
  }
  return names;
}

}  // namespace sbx
