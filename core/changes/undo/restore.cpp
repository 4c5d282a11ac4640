#include "core/changes/undo/restore.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <array>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/sys/signals.hpp"

namespace sbx::undo {
namespace {

class Restorer {
 public:
  Restorer(UndoPlan& plan, const Store& store, const std::string& run)
      : plan_(plan), store_(store), draft_(".sbx-undo-" + run) {}

  void restore_all(const std::function<void(const FileWrite&)>& observer) {
    host_.observer = observer;
    // Moves can form a ring, so all leave their places first.
    for (auto& [path, step] : plan_.steps) {
      if (step.source != step.waiting_place) attempt(path, &Restorer::set_aside);
    }
    // Deepest first, so that each directory is empty by its turn.
    for (auto step = plan_.steps.rbegin(); step != plan_.steps.rend(); ++step) {
      if (!step->second.entry.before.node) attempt(step->first, &Restorer::put_back);
    }
    for (const auto& [path, step] : plan_.steps) {
      if (step.entry.before.node) attempt(path, &Restorer::put_back);
    }
  }

 private:
  using Step = UndoPlan::Step;

  void attempt(const std::string& path, void (Restorer::*work)(const std::string&, Step&)) {
    Step& step = plan_.steps.at(path);
    try {
      if (!plan_.refused.contains(path)) (this->*work)(path, step);
    } catch (const Error& failure) {
      const bool is_waiting = !step.source.empty() && step.source == step.waiting_place;
      plan_.refused[path] = {failure.message() +
                             (is_waiting ? "; for now it is " + shell_quote(step.source) : "")};
      // That is the only copy.
      if (!step.source.empty() && !is_waiting)
        plan_.refused[step.source] = {"it goes with " + shell_quote(path)};
    }
  }

  void move(const std::string& from, const std::string& to) {
    const Fd source = host_.directory(box::parent_in_tree(in_tree(from)), true),
             target = host_.directory(box::parent_in_tree(in_tree(to)), true);
    if (!source || !target) throw system_error("enter its directory", errno);
    host_.announce(FileWrite::Kind::move_new, in_tree(to), in_tree(from));
    if (::renameat(source.get(), std::string(base_name(from)).c_str(), target.get(),
                   std::string(base_name(to)).c_str()) != 0)
      throw system_error("move it", errno);
  }

  void set_aside(const std::string& /*path*/, Step& step) {
    move(step.source, step.waiting_place);
    if (const auto vacated = plan_.steps.find(step.source); vacated != plan_.steps.end())
      vacated->second.now = {};
    step.source = step.waiting_place;
  }

  void put_back(const std::string& path, Step& step) {
    const Entry& entry = step.entry;
    const box::Node& wanted = entry.before.node;
    const std::string name = in_tree(path);
    if (!wanted && !step.now) return;
    if (!step.source.empty()) {
      box::replace_node(host_, name, step.now, {}, draft_, {});
      move(step.source, path);
      if (host_.node(name).mode != wanted.mode) host_.set_mode_at_last(name, wanted.permissions());
    } else if (S_ISREG(wanted.mode) && entry.content == Content::in_place) {
      host_.set_mode_at_last(name, wanted.permissions());
    } else if (is_best_overwritten(step) && overwrite(name, step)) {
      return;
    } else if (const Fd parent = !step.now && entry.kept_at >= 0 && S_ISREG(wanted.mode)
                                     ? host_.directory(box::parent_in_tree(name), true)
                                     : Fd()) {
      // It is written in one call, and replaces nothing, so it needs no draft.
      host_.announce(FileWrite::Kind::create, name);
      make(entry, parent.get(), std::string(base_name(name)));
    } else {
      box::replace_node(host_, name, step.now, wanted, draft_,
                        [&](int directory, const std::string& draft) { make(entry, directory, draft); });
      if (wanted.is_directory() && !step.now.is_directory())
        give_to_owner(wanted, host_.directory(name).get(), "");
    }
  }

  // So that its other names, which the run changed along with it, get the old content too. Or because it is
  // small, and a new inode would take longer than all the rest; but git maps its files, and must see a new
  // one.
  static bool is_best_overwritten(const Step& step) {
    const box::Node &wanted = step.entry.before.node, &now = step.now;
    if (!S_ISREG(wanted.mode) || !S_ISREG(now.mode)) return false;
    if (wanted.links > 1 && now.identity() == wanted.identity()) return true;
    return step.entry.kept_at >= 0 && now.links == 1 && now.mode == wanted.mode &&
           (now.mode & S_IWUSR) != 0 && now.owner == wanted.owner && now.group == wanted.group &&
           step.entry.repository.empty();
  }

  // False, with nothing changed, if it cannot be opened for that, as while it is being executed.
  bool overwrite(const std::string& name, const Step& step) {
    const box::Node& wanted = step.entry.before.node;
    const Fd reader = host_.open_to_read(name);
    struct stat status {};
    if (::fstat(reader.get(), &status) != 0 || status.st_ino != step.now.inode) return false;
    const bool has_other_names = wanted.links > 1 && step.now.identity() == wanted.identity();
    if (!has_other_names && (status.st_nlink != 1 || file_time(status.st_mtim) != step.now.modified))
      return false;
    host_.announce(FileWrite::Kind::content, name);
    if ((status.st_mode & S_IWUSR) == 0) ::fchmod(reader.get(), status.st_mode | S_IWUSR);
    const Fd file(::open(box::name_of(reader).c_str(), O_WRONLY | O_CLOEXEC));
    const bool has_room = wanted.size <= status.st_size ||
                          ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, wanted.size) == 0 ||
                          errno != ENOSPC;
    if (!file || !has_room) {
      ::fchmod(reader.get(), status.st_mode);
      return false;
    }
    if (!store_.write_kept(step.entry, file.get()) ||
        (wanted.size < status.st_size && ::ftruncate(file.get(), wanted.size) != 0))
      throw system_error("write it", errno);
    set_mode_and_time(step.entry, file, wanted.permissions());
    return true;
  }

  static void set_mode_and_time(const Entry& entry, const Fd& file, mode_t permissions) {
    if (::fchmod(file.get(), permissions) != 0) throw system_error("set its mode", errno);
    // A source that gets its old text back must be newer than what has been built from the other.
    if (entry.after.node && entry.folded_into.empty()) return;
    const FileTime time = entry.before.node.modified;
    const timespec modified{time / 1'000'000'000, time % 1'000'000'000};
    ::futimens(file.get(), std::array{modified, modified}.data());
  }

  // False if the caller may not.
  static bool give_to_owner(const box::Node& node, int directory, const std::string& name) {
    return ::fchownat(directory, name.c_str(), node.owner, node.group, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) ==
           0;
  }

  void make(const Entry& entry, int directory, const std::string& name) {
    const box::Node& node = entry.before.node;
    if (S_ISLNK(node.mode)) {
      if (::symlinkat(entry.before.link.c_str(), directory, name.c_str()) != 0)
        throw system_error("make it", errno);
      return void(give_to_owner(node, directory, name));
    }
    const bool is_pipe = S_ISFIFO(node.mode);
    if (is_pipe && ::mkfifoat(directory, name.c_str(), 0600) != 0) throw system_error("make it", errno);
    const Fd file(::openat(directory, name.c_str(),
                           O_RDWR | O_NOFOLLOW | O_CLOEXEC | (is_pipe ? 0 : O_CREAT | O_EXCL), 0600));
    if (!file) throw system_error("make it", errno);
    if (!is_pipe && !store_.write_kept(entry, file.get())) {
      const int reason = errno;
      ::unlinkat(directory, name.c_str(), 0);
      throw system_error("write it", reason);
    }
    // Another's file must not become a way to run as the caller.
    const mode_t dropped = give_to_owner(node, file.get(), "") ? 0 : S_ISUID | S_ISGID;
    set_mode_and_time(entry, file, node.permissions() & ~dropped);
  }

  UndoPlan& plan_;
  const Store& store_;
  std::string draft_;
  HostTree host_;
};

}  // namespace

void restore(UndoPlan& plan, const Store& store, const std::string& run,
             const std::function<void(const FileWrite&)>& observer) {
  const FileSizeErrors as_errors;
  Restorer(plan, store, run).restore_all(observer);
  // The modes were set last, when nothing could be thrown.
  HostTree host;
  for (const auto& [path, step] : plan.steps) {
    const box::Node& wanted = step.entry.before.node;
    if (wanted && (wanted.is_directory() || step.entry.content == Content::in_place) &&
        host.node(in_tree(path)).mode != wanted.mode)
      plan.refused.try_emplace(path, Refusal{"its mode cannot be set"});
  }
  std::erase_if(plan.steps, [&plan](const auto& step) { return plan.refused.contains(step.first); });
}

}  // namespace sbx::undo
