#include "core/changes/run_box.hpp"

#include "core/base/messages.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// What a flag or a policy file grants outside the workspace is meant to be written.
Strings directories_to_hold(const SandboxSpec& spec, BoxMode box_mode) {
  Strings targets;
  for (const PathRule& rule : spec.files.rules) {
    const std::string& workspace = spec.place.workspace;
    const bool is_projects = rule.origin.layer == Layer::built_in || is_within(rule.path, workspace);
    if (rule.access != Access::write || (!targets.empty() && is_within(rule.path, targets.back()))) continue;
    if (box_mode == BoxMode::trial ? !is_within(rule.path, "/dev")
                                   : is_projects || is_within(workspace, rule.path))
      targets.push_back(box_mode != BoxMode::trial && is_within(rule.path, workspace) ? workspace
                                                                                      : rule.path);
  }
  return targets;
}

}  // namespace

std::string review_box_name(const std::string& run_id) { return "review-" + run_id.substr(0, 8); }

RunBox::RunBox(const RunRequest& request, const std::string& run_id, bool may_overlay, SandboxSpec& draft,
               Listener listener)
    : mode_(request.box_mode), listener_(std::move(listener)) {
  if (draft.place.workspace.empty() && mode_ != BoxMode::trial)
    throw Error("there is no workspace here whose changes could be held back",
                "go to a project, or name one with --workspace");
  const Strings targets = directories_to_hold(draft, mode_);
  if (mode_ != BoxMode::named) draft.home.store.clear();
  if (targets.empty() && mode_ != BoxMode::named) return;
  box_.emplace(draft.state_dir, mode_ == BoxMode::named ? request.box : review_box_name(run_id),
               draft.place.workspace);
  if (!draft.home.store.empty()) draft.home.store = box_->home_store();
  // Even a workspace that is read-only this time shows the box's version.
  Strings all = targets;
  for (const box::Layer& layer : box_->layers()) {
    const auto overlaps = [&layer](const std::string& target) {
      return is_within(target, layer.target()) || is_within(layer.target(), target);
    };
    if (contains(targets, layer.target())) continue;
    if (std::ranges::any_of(targets, overlaps))
      throw Error(cat("the box holds ", layer.target(), ", and this run may write around or inside that"),
                  "give it the grants that it had before");
    if (draft.files.shows(layer.target())) all.push_back(layer.target());
  }
  // A dry run must not change a box that is in use, so from here on it has one of its own.
  if (draft.is_dry_run && !box_->is_new())
    box_.emplace(draft.state_dir, review_box_name(run_id), draft.place.workspace);
  hold_all(draft, all);
  if (may_overlay) return;
  for (const std::string& target : all) box_->layer_for(target).turn_into_copy(draft.files);
  hold_all(draft, all);
}

RunBox::~RunBox() {
  try {
    if (box_ && box_->is_new() && (!has_begun_ || mode_ == BoxMode::trial)) box_->remove();
  } catch (const Error& failure) {
    warn(failure.message());
  }
}

void RunBox::hold_all(SandboxSpec& spec, const Strings& targets) {
  spec.held.clear();
  for (const std::string& target : targets) {
    box::Layer& layer = box_->layer_for(target);
    layer.settle();
    for (GitConfig& config : spec.files.git_configs) {
      const std::string path(is_below(config.path, target) ? relative_to(config.path, target) : "");
      if (path.empty() || !S_ISREG(layer.own().node(path).mode)) continue;
      const std::string boxes = layer.own().content(path, 16 << 20).value_or(config.text);
      config.shown = config.shown == config.text
                         ? boxes
                         : git::merge_plain_changes(config.text, boxes, config.shown).text;
      config.text = boxes;
    }
    spec.held.push_back(layer.hold(spec.files));
  }
}

void RunBox::note(const std::string& action) {
  if (mode_ != BoxMode::trial) listener_({action, box_->info().name, box_->info().workspace});
}

void RunBox::begin(const SandboxSpec& spec) {
  has_begun_ = true;
  if (!box_) return;
  note(box_->is_new() ? "created" : "used");
  Strings guarded = spec.files.absent_protected;
  for (const PathRule& rule : spec.files.rules) {
    if (rule.access >= Access::protect && !spec.files.has_rules_below(rule.path))
      guarded.push_back(rule.path);
  }
  box_->add_guarded(guarded);
  for (const box::Layer& layer : box_->layers()) layer.mark_start();
}

std::vector<FileAlert> RunBox::conclude(const SandboxSpec& spec, const Completion& completion) {
  std::vector<FileAlert> alerts;
  if (!box_ || mode_ == BoxMode::trial) return alerts;
  for (box::Layer& layer : box_->layers()) layer.settle();
  for (std::size_t i = 0; i < completion.git_configs.size(); ++i) {
    const GitConfig& config = spec.files.git_configs.at(i);
    box::Layer* layer = box_->layer_holding(config.path);
    if (!completion.git_configs[i] || layer == nullptr) continue;
    git::Merge merge = git::merge_plain_changes(config.shown, *completion.git_configs[i], config.text);
    if (const std::string path(relative_to(config.path, layer->target())); !merge.carried.empty()) {
      if (!layer->original_of(path)) layer->set_original(path, config.text);
      layer->put(path, [&merge](int file) { return write_all(file, merge.text); });
    }
    std::ranges::move(alerts_for({.dropped = std::move(merge.dropped)}, config.path, spec.files),
                      std::back_inserter(alerts));
  }
  if (mode_ == BoxMode::review && !box_->has_changes()) {
    note("removed");
    box_->remove();
    box_.reset();
  }
  return alerts;
}

}  // namespace sbx
