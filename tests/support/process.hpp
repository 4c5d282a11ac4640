#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/fd.hpp"

// Running programs from a test. Every wait is for a condition, and throws at a generous deadline.
namespace sbx::test {

// How programs are started. Each gets a session of its own, and default signal dispositions.
struct Launch {
  Environment environment;
  std::string directory;
  // The program's descriptor, and the test's one that it is to be a copy of; -1 closes it.
  std::map<int, int> descriptors;
  // Called in the child, just before the program takes its place.
  std::function<void()> prepare;
  // A new 80x24 pseudo-terminal instead of three pipes.
  bool terminal = false;
};

struct Result {
  int code = 0;  // as a shell shows it: 128+n for death by signal n
  bool signalled = false;
  std::string out, err;

  bool ok() const { return code == 0; }
  // The lines of stderr that are sbx's own.
  Strings messages() const;
  // Whether sbx said exactly one thing, and it mentions PART.
  bool says_once(std::string_view part) const;
};

class Process {
 public:
  Process(const Strings& argv, const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void send(std::string_view input);
  void signal(int number) const;
  void signal_group(int number) const;
  void resize(unsigned short rows, unsigned short columns) const;

  // Waits for TEXT on stdout or the terminal, and gives what came between the last match and this.
  std::string await(std::string_view text);
  // Ends the input, then waits for the exit and until nobody holds stdout or stderr any longer.
  Result finish();

 private:
  void pump_until(const std::function<bool()>& done, std::string_view what);
  void pump();
  void write_some();
  void describe(std::string_view state) const;

  std::string command_;
  pid_t pid_ = -1;
  Fd input_, output_, errors_, exit_;
  std::string unsent_;
  bool input_ends_ = false;
  std::size_t matched_ = 0;
  Result result_;
};

bool eventually(const std::function<bool()>& condition);

struct Descendant {
  pid_t pid;
  std::string name;
  char state;  // as in ps
};
// A process that works in this directory is listed as a descendant, but never ended as one.
std::string& watched_directory();
// All that the test started and that still lives. Orphans count: the test adopts them.
std::vector<Descendant> descendants();
void end_descendants();

// The last few commands and what they printed, to go with a failure.
std::string recent_commands();

}  // namespace sbx::test
