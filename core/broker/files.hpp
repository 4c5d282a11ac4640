#pragma once

#include <fcntl.h>
#include "core/broker/file_rights.hpp"
#include "core/broker/view.hpp"
#include "core/broker/waiting_calls.hpp"

namespace sbx::broker {

// Answers the calls that name a file.
//
// A call goes on to the kernel only if all that it could be changed into is harmless: Landlock then refuses
// what must be refused. Where the plan guards files that is not so, and every call that opens, makes, moves
// or removes one is made here, on the file that was checked.
class FileBroker {
 public:
  FileBroker(RunState& run, WaitingCalls& waiting) : view(run), rights(run), run_(run), waiting_(waiting) {}

  // True for most calls, and quickly. Then handle() would let it go on.
  bool is_for_kernel(const Notification& call) const;
  void handle(Notification call);
  // Where the program lies, if that can be told.
  std::optional<Location> program_of(const Notification& exec);
  // False if the exec has been answered.
  bool prepare_exec(Notification& exec, const Location& program);
  // Of a path that a process has named, as that finds it.
  Location locate(pid_t thread, const std::string& path, bool follows, int start = AT_FDCWD);

  View view;
  FileRights rights;

 private:
  // A file itself, by a descriptor that gives no access to it, with the path that it had then.
  struct Node {
    Fd file;
    std::string path;
    struct stat status {};
  };

  std::optional<Location> locate_argument(Notification& call, PathArgument where, bool follows,
                                          bool is_guarded);
  std::optional<Node> find_node(const Location& place) const;
  void open(Notification call, const Location& place, int flags, mode_t mode);
  void create(Notification& call, const Location& place, int flags, mode_t mode);
  void open_terminal(Notification& call, int flags) const;
  void change_entries(Notification& call, const Location& subject,
                      const std::optional<Location>& destination);
  void act_on_node(Notification& call, const Location& place, const std::optional<Location>& new_name);
  bool enter(Notification& call, const Location& place);
  std::optional<Location> interpreter_of(pid_t thread, const Location& program);

  RunState& run_;
  WaitingCalls& waiting_;
};

}  // namespace sbx::broker
