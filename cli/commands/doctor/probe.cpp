#include "cli/commands/doctor/probe.hpp"

#include "core/base/digest.hpp"
#include "core/base/glob.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/trace/exec_tracer.hpp"
#include "policy/sandbox/describe.hpp"

namespace sbx {
namespace {

constexpr int probe_finished = 42;

class ProbeDirectory {
 public:
  explicit ProbeDirectory(const Caller& caller) {
    const std::string chosen = caller.variable("TMPDIR");
    const std::string parent = chosen.starts_with('/') && is_directory(chosen) ? chosen : "/tmp";
    path_ = cat(real_path(parent).value_or(parent), "/sbx-doctor-", random_hex(6));
    for (const char* name : {"open", "shut"}) make_directories(join_path(path_, name));
  }
  ProbeDirectory(const ProbeDirectory&) = delete;
  ProbeDirectory& operator=(const ProbeDirectory&) = delete;
  ~ProbeDirectory() { remove_tree(path_); }

  std::string operator/(std::string_view name) const { return join_path(path_, name); }

 private:
  std::string path_;
};

SandboxSpec probe_spec(const ProbeDirectory& directory, const Caller& caller, const SandboxPolicy& settings) {
  Policy policy;
  policy.sandbox.image = settings.image;
  policy.sandbox.pull = settings.pull;
  policy.filesystem.home.value = HomeKind::temporary;
  policy.filesystem.read.push_back({escape_glob(directory / "shut")});
  policy.limits.timeout.value = std::chrono::seconds(10);
  const std::string script =
      cat("exec 2>/dev/null; test -d ../shut && echo x >file || exit; echo x >../shut/file; exit ",
          probe_finished);
  return describe_sandbox({"/bin/sh", "-c", script}, policy, caller, HomePaths(caller),
                          {directory / "open", directory / "open"}, {});
}

}  // namespace

std::optional<Error> probe_backend(const Backend& backend, const Caller& caller,
                                   const SandboxPolicy& settings) {
  try {
    const ProbeDirectory directory(caller);
    const SandboxSpec spec = probe_spec(directory, caller, settings);
    const std::unique_ptr<Sandbox> sandbox = backend.prepare(spec);
    sandbox->await_ready();
    ExecTracer tracer(sandbox->take_exec_listener(), {}, [](const ExecCall&) { return true; });
    const Outcome outcome = sandbox->run({&tracer}).end.outcome;

    if (!std::holds_alternative<Exited>(outcome) || exit_code_of(outcome) != probe_finished ||
        !exists(directory / "open/file")) {
      return Error(
          cat("the probe gave no clear answer (", name_of(outcome), ", status ", exit_code_of(outcome), ')'),
          cat("check that /bin/sh works, and try `sbx run -v --backend ", backend.name(), " -- true`"));
    }
    if (backend.confines() && exists(directory / "shut/file")) {
      return Error("the probe wrote where it must not", "do not use this backend here, and report the fault");
    }
    return std::nullopt;
  } catch (const Error& fault) {
    return Error(fault.what(),
                 fault.cure().empty() ? "set TMPDIR to a directory that you may write" : fault.cure());
  }
}

}  // namespace sbx
