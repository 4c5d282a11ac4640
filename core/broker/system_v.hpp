#pragma once

#include <map>
#include <set>

#include "core/observe/listener.hpp"

namespace sbx::broker {

// Gives a run System V memory, semaphores and queues of its own. The supervisor makes each under no key, so
// the run's keys are not the host's. Every other call names its object in a register, which cannot change
// once it is read.
class SystemV {
 public:
  SystemV() = default;
  SystemV(const SystemV&) = delete;
  ~SystemV() { remove_all(); }

  void handle(Notification call);
  void remove_all();

 private:
  enum class Kind { memory, semaphores, queue };

  void get(Notification& call, Kind kind, int flags);
  static int remove(Kind kind, int id);

  std::map<std::pair<Kind, int>, key_t> keys_;  // by id
};

}  // namespace sbx::broker
