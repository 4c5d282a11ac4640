#pragma once

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/ipc/driver.hpp"

namespace sbx {

// A request that nobody could answer on the spot. Its text is redacted.
struct Ask {
  std::string id;   // its run's, if that is what it is about
  std::string key;  // a digest of all that an approval of it is bound to
  Strings argv;
  std::string directory;
  std::string question;
  Time asked = current_time();
  bool is_waiting = false;
  std::string run;  // for a program or a host that a run has asked about
};

struct Grant {
  std::string id, key;
  Time expires;
  bool covers_repeats = false;
};

// Approvals that are given from elsewhere. They are files in the state directory's approvals/, which no
// sandbox shows:
//
//   ID.ask        JSON; kept until it is answered, or for a day
//   ID.waiting    locked while its run waits
//   ID.rejected
//   ID.KEY.grant  "once" or "repeats", and when it expires; whoever unlinks one that is for once has it
class Approvals {
 public:
  enum class Answer { granted, rejected, called_off, none };

  explicit Approvals(const std::string& state_dir) : directory_(state_dir + "/approvals") {}

  // It counts as waiting for as long as the descriptor is open. Throws.
  Fd store(const Ask& ask) const;
  // A grant for once to a run that still waits is for that run alone.
  bool claim(const std::string& key, const std::string& own_id = {}) const;
  // That which has come by now, for an ASK that is stored.
  Answer take_answer(const Ask& ask) const;
  Answer await(const Ask& ask, Duration timeout, RunDriver* driver) const;

  // Oldest first.
  std::vector<Ask> asks() const;
  std::vector<Grant> grants() const;

  // Each request is answered once. These throw.
  void grant(const Ask& ask, std::optional<Duration> repeats_for) const;
  void reject(const Ask& ask) const;
  // For one that has been answered by another way.
  void withdraw(const Ask& ask) const;
  // For what a person has approved by another way.
  void grant_directly(const Ask& ask, std::optional<Duration> repeats_for = std::nullopt) const;
  // False if it has been used meanwhile.
  bool revoke(const Grant& grant) const;
  // Gives how many were out of date.
  std::size_t sweep() const;

 private:
  std::string path_of(const std::string& id, std::string_view ending) const {
    return cat(directory_, '/', id, ending);
  }
  std::string path_of(const Grant& grant) const { return path_of(grant.id, cat('.', grant.key, ".grant")); }
  bool is_waiting(const std::string& id) const;
  void take_up(const Ask& ask) const;

  std::string directory_;
};

}  // namespace sbx
