#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/changes/undo/compare.hpp"

namespace sbx::undo {

struct RecorderSettings {
  std::string state_dir, run;
  std::string workspace, home;  // for what git ignores
  UndoPolicy limits;
};

struct Recording {
  Store store;
  Changes changes;
  bool is_locked = false;  // else it is still being recorded, or is being undone
};

// Notes each path before its first write, and keeps the file that is about to be lost: by a link if it is
// large and only removed, else by a copy. A file that is moved stays in its inode until something is to be
// written to that. Nothing here knows whether a call succeeds; the end tells.
class Recorder final : public Service {
 public:
  explicit Recorder(RecorderSettings settings);

  // Which paths to record, if not all.
  std::function<bool(const std::string&)> covers;
  // Whether TEXT holds a secret that the run knows. Without this, no change counts as shareable.
  std::function<bool(std::string_view)> holds_secret;
  // Called now and then during long work.
  std::function<void()> meanwhile;

  // Takes over one that is locked, so that its changes and the next ones are undone together.
  void go_on_from(Recording earlier);
  // Throws nothing. Gives the reason if something could not be stored, unless that was just too large.
  std::optional<std::string> note(const FileWrite& write);
  // Once the command is gone: what changes from now on is sbx's own work.
  void stop_watching();
  // Throws nothing.
  const Changes& finish();
  // The same for the STORE of a run that was killed, which must be locked.
  void finish_killed(Store& killed);

  const Changes& changes() const { return changes_; }
  // Why it will not be possible to undo all of it, if that is so.
  Strings shortfalls() const;

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  using Item = std::pair<const std::string, Entry>;
  enum class Keep { by_link, by_copy };

  bool is_covered(const std::string& path) const { return !path.empty() && (!covers || covers(path)); }
  Store& store();
  void save(const Item& item);
  void take(const FileWrite& write, HostTree& host);
  void touch(const std::string& path, const Version& now, bool is_written = true);
  void note_settled(const std::string& path);
  void start_afresh(Item& item);
  void carry(const std::string& from, const std::string& to, HostTree& host);
  void keep(const std::string& path, const box::Node& node, Keep how, HostTree& host);
  std::optional<std::int64_t> keep_if_small(const std::string& path, const box::Node& node, HostTree& host);
  bool reserve(std::int64_t size);
  void copy_to_store(const Fd& source, std::int64_t size, std::int64_t number);
  void unshare(std::int64_t number, std::int64_t size);
  void conclude(std::optional<FileTime> deadline);
  void pack_results();
  void mark_shareable();

  RecorderSettings settings_;
  std::optional<Store> store_;
  Changes changes_;
  Folding folding_;
  std::map<box::Node::Identity, std::vector<Item*>> origins_;  // the paths that each inode had before
  std::map<box::Node::Identity, std::int64_t> linked_;         // those that the store shares with the host
  std::int64_t last_number_ = 0;
  Bytes used_ = 0;
  std::optional<Bytes> used_by_others_;
  const FileWrite* current_ = nullptr;
  std::optional<std::string> failure_;
  std::string first_failure_;
  Settler settler_;
  std::chrono::steady_clock::time_point next_touch_;
};

// That of SETTINGS' run, which is finished first if it was killed. Nothing if there is none.
std::optional<Recording> open_recording(const RecorderSettings& settings);
Recording open_recording(const RecorderSettings& settings, Store store);
// Marks the entries that have changed since as shared with the host.
void note_later_work(Recording& recording);

}  // namespace sbx::undo
