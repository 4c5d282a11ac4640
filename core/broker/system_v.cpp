#include "core/broker/system_v.hpp"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

namespace sbx::broker {

void SystemV::handle(Notification call) {
  const int number = call.call().number;
  const auto is = [number](std::initializer_list<int> calls) { return contains(calls, number); };
  const Kind kind = is({SYS_shmget, SYS_shmat, SYS_shmctl})                ? Kind::memory
                    : is({SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl}) ? Kind::queue
                                                                           : Kind::semaphores;
  if (is({SYS_shmget, SYS_semget, SYS_msgget}))
    return get(call, kind, call.int_argument(kind == Kind::queue ? 1 : 2));
  const auto object = keys_.find({kind, call.int_argument(0)});
  if (object == keys_.end()) return call.fail(EINVAL);
  if (!is({SYS_shmctl, SYS_semctl, SYS_msgctl}) ||
      call.int_argument(kind == Kind::semaphores ? 2 : 1) != IPC_RMID)
    return call.proceed();
  // The host may get that id later.
  call.give(remove(kind, object->first.second));
  keys_.erase(object);
}

void SystemV::get(Notification& call, Kind kind, int flags) {
  constexpr std::size_t most_objects = 1024;
  const key_t key = call.int_argument(0);
  for (const auto& [object, its_key] : keys_) {
    if (key == IPC_PRIVATE || object.first != kind || its_key != key) continue;
    return (flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0 ? call.fail(EEXIST) : call.give(object.second);
  }
  if (key != IPC_PRIVATE && (flags & IPC_CREAT) == 0) return call.fail(ENOENT);
  // The host's table is shared.
  if (keys_.size() >= most_objects) return call.fail(ENOSPC);
  const long id = ::syscall(call.call().number, IPC_PRIVATE, call.argument(1), call.argument(2));
  if (id >= 0) keys_[{kind, static_cast<int>(id)}] = key;
  call.give(id);
}

int SystemV::remove(Kind kind, int id) {
  return kind == Kind::memory  ? ::shmctl(id, IPC_RMID, nullptr)
         : kind == Kind::queue ? ::msgctl(id, IPC_RMID, nullptr)
                               : ::semctl(id, 0, IPC_RMID);
}

void SystemV::remove_all() {
  for (const auto& [object, key] : std::exchange(keys_, {})) remove(object.first, object.second);
}

}  // namespace sbx::broker
