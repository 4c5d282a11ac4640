#include <sys/wait.h>

#include "core/audit/log_writer.hpp"
#include "core/audit/run_recorder.hpp"
#include "core/base/digest.hpp"
#include "core/sys/files.hpp"
#include "tests/bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

constexpr int logged_runs = 1'000'000, logged_events = logged_runs / 10 * 23;

// The events of a run as the recorder writes them, in one of 50 workspaces, with some values that are rare.
void add_logged_run(std::vector<Event>& events, int number, Time started, const Redactor& redactor) {
  static const Strings programs{"make", "git", "npm", "cargo", "python3", "grep", "ls"};
  const std::string id = new_run_id();
  const Redacted workspace = redactor.text(cat("/home/dev/src/project-", number % 50));
  const Redacted nothing = redactor.text("");
  Event& start = events.emplace_back(Event("run.start", id));
  start.set_text("name", nothing);
  start.set_time("started", started);
  start.set_text("user", redactor.text("dev"));
  start.set_text("cwd", workspace);
  start.set_text("workspace", workspace);
  start.set_list("argv", redactor.words({programs[number % programs.size()], "test", cat("case-", number)}));
  start.set_name("risk", std::optional(number % 1000 == 0 ? Risk::high : Risk::medium));
  start.set_name("decision", std::optional(Decision::allow));
  start.set_flag("allowed", true);
  start.set_flag("approved", false);
  start.set_text("via", redactor.text("cli"));
  start.set_text("approver", nothing);
  start.set_text("rule", nothing);
  start.set_text("backend", redactor.text(number % 5000 == 1 ? "landlock" : "native"));
  start.set_list("gaps", {});
  start.set_digest("policy_sha256", sha256_hex(workspace.bytes()));
  start.set_table("tags", number % 10 == 0
                              ? Event::Table{{redactor.text("job"), redactor.text(cat(number / 1000))}}
                              : Event::Table());
  if (number % 10 == 0) {
    Event& exec = events.emplace_back(Event("exec", id));
    exec.set_text("path", redactor.text(number % 5000 == 0 ? "/usr/bin/curl" : "/usr/bin/cc"));
    exec.set_flag("allowed", true);
    Event& change = events.emplace_back(Event("change", id));
    change.set_text("path", redactor.text(cat(workspace.bytes(), "/src/file-", number % 7000,
                                              number % 5000 == 0 ? ".lock" : ".c")));
    Event& connection = events.emplace_back(Event("net", id));
    connection.set_text("host", redactor.text(cat("host-", number % 3000, ".test")));
    connection.set_number("port", 443);
    connection.set_flag("allowed", true);
  }
  const int code = number % 20 == 0 ? 1 : 0;
  Event& end = events.emplace_back(Event("run.end", id));
  end.set_name("outcome", Outcome(Exited{code}));
  end.set_number("status", code);
  end.set_number("exit_code", code);
  end.set_list("attention", redactor.each(number % 2000 == 0 ? Strings{"blocked-host"} : Strings()));
  end.set_number("duration_ms", 812);
  end.set_number("cpu_ms", 640);
  end.set_number("max_rss_kb", 51200);
}

// Gives the time at which half of the runs were written.
Time fill_log(const std::string& directory) {
  constexpr int runs_at_once = 2000;
  const Redactor redactor({}, {});
  const Time now = current_time();
  Time halfway;
  LogWriter log(directory, false);
  for (int number = 0; number < logged_runs;) {
    if (number == logged_runs / 2) halfway = current_time();
    std::vector<Event> events;
    for (int i = 0; i < runs_at_once; ++i, ++number)
      add_logged_run(events, number, now - std::chrono::seconds(30) * (logged_runs - number), redactor);
    log.append(events);
  }
  return halfway;
}

struct Cost {
  double seconds = 0;
  double peak_mb = 0;
};

// The peak is read while it runs, because wait4 would count this process's own memory in.
Cost cost_of(const Workbench& bench, const Strings& arguments) {
  Cost cost;
  const auto started = std::chrono::steady_clock::now();
  const pid_t child = bench.start(sbx_with(arguments));
  int status = 0;
  for (; ::waitpid(child, &status, WNOHANG) == 0; ::usleep(10'000)) {
    const std::string text = read_file(cat("/proc/", child, "/status")).value_or("");
    if (const std::size_t at = text.find("VmHWM:"); at != std::string::npos)
      cost.peak_mb = std::stod(text.substr(at + 6)) / 1024;
  }
  if (status != 0) throw Error(cat("sbx ", join(arguments, " "), " failed"));
  cost.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return cost;
}

void measure_lists(const Workbench& bench) {
  for (const std::string_view filter : {"",
                                        "--since 2d",
                                        "--until 200d",
                                        "--risk high",
                                        "--risk critical",
                                        "--outcome exited",
                                        "--outcome lost",
                                        "--backend landlock",
                                        "--program cargo",
                                        "--workspace /home/dev/src/project-7",
                                        "--tag job=3",
                                        "--failed",
                                        "--failed --program git --risk high",
                                        "--attention",
                                        "--started curl",
                                        "--started cc --failed",
                                        "--reached host-30.test",
                                        "--file *.lock",
                                        "--file file-70.c",
                                        "--file **/src/*.c",
                                        "--file missing.c"}) {
    Strings arguments{"audit"};
    for (const std::string_view word : split(filter, ' ')) arguments.emplace_back(word);
    show_at_most(join(arguments, " "), bench.race({sbx_with(arguments)}, 11)[0], "ms", 50);
  }
}

void measure_run_on_full_log(const Workbench& bench, const std::string& directory) {
  const auto run_in = [](const std::string& state) {
    return Strings{"env", "SBX_STATE_DIR=" + state, sbx_with({})[0], "run", "--", "true"};
  };
  const std::vector<double> medians = bench.race(
      {run_in(directory), run_in(bench.home() + "/.local/state/new"), {"env", "true"}, {"true"}}, 500);
  const double launcher = medians[2] - medians[3];
  show("sbx run -- true", medians[0] - launcher, "ms");
  show_at_most("the same, against a new log", (medians[0] - launcher) / (medians[1] - launcher), "times",
               1.1);
}

void measure_prune(const Workbench& bench, Time before) {
  const auto started = std::chrono::steady_clock::now();
  const pid_t prune = bench.start(sbx_with({"audit", "prune", "--before", format_time(before)}));
  double slowest = 0;
  int status = 0;
  for (; ::waitpid(prune, &status, WNOHANG) == 0; ::usleep(50'000))
    slowest = std::max(slowest, bench.time(sbx_with({"run", "--", "true"})));
  if (status != 0) throw Error("sbx audit prune failed");
  show("prune, the older half",
       std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count(), "s");
  show("the slowest run meanwhile", slowest, "ms");
  bench.time(sbx_with({"audit", "verify"}));
}

void measure_audit() {
  const Workbench bench;
  const std::string directory = bench.home() + "/.local/state/sbx";
  const auto size_in_mb = [&] {
    return static_cast<double>(status_of(log_path(directory)).value().st_size) / 1e6;
  };
  const Time halfway = fill_log(directory);
  show("a log of 1,000,000 runs", size_in_mb(), "MB");
  measure_lists(bench);
  const Cost verify = cost_of(bench, {"audit", "verify"});
  show_at_least("verify", logged_events / verify.seconds, "events/s", 200'000);
  show_at_most("verify, peak resident", verify.peak_mb, "MB", 16);
  for (const std::string format : {"jsonl", "csv", "otlp"}) {
    const Cost cost = cost_of(bench, {"audit", "export", "--format", format});
    show("export as " + format, logged_events / cost.seconds, "events/s");
    show_at_most(cat("export as ", format, ", peak resident"), cost.peak_mb, "MB", 16);
  }
  measure_run_on_full_log(bench, directory);
  measure_prune(bench, halfway);
  show("the log after that", size_in_mb(), "MB");
}

}  // namespace

const Benchmark audit{"audit", measure_audit};

}  // namespace sbx::bench
