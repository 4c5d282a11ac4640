#include "cli/options.hpp"

#include <fcntl.h>
#include <charconv>
#include "cli/arguments/parse.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/box/box.hpp"
#include "core/session/sessions.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/program.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

struct PolicyFlag {
  Option option;
  std::string_view key;  // the policy key that it sets, if it is that simple
};

constexpr PolicyFlag policy_flags[] = {
    {{"policy", "FILE", "add this policy file (default: $SBX_POLICY)"}},
    {{"profile", "PROFILE", "default, readonly, supervised, untrusted, ci or agent"}},
    {{"workspace", "DIR", "the project that the command may write"}},
    {{"directory", "DIR", "start there", 'C'}},
    {{"backend", "BACKEND", "auto, native, landlock, bubblewrap, firejail, docker, podman or none"},
     "sandbox.backend"},
    {{"image", "IMAGE", "the image for docker and podman"}, "sandbox.image"},
    {{"pull", "", "fetch that image if it is missing"}, "sandbox.pull"},
    {{"require", "", "never run without a sandbox"}, "sandbox.require"},
    {{"user-namespaces", "", "let it make user namespaces, as browsers do"}, "sandbox.user_namespaces"},
    {{"read", "PATH", "show this path, read-only", 0, true}, "filesystem.read"},
    {{"write", "PATH", "show this path, writable", 0, true}, "filesystem.write"},
    {{"overlay", "DIR", "show this directory copy-on-write", 0, true}, "filesystem.overlay"},
    {{"protect", "PATH", "keep this path from being changed", 0, true}, "filesystem.protect"},
    {{"deny", "PATH", "hide this path", 0, true}, "filesystem.deny"},
    {{"env", "NAME[=VALUE]", "pass or set a variable", 'e', true}},
    {{"net", "off|allowlist|ask|record|open", "the network (default: off)"}, "network.mode"},
    {{"allow-host", "HOST[:PORT]", "let it reach this host, or a set such as @npm or @npm:read", 0, true},
     "network.allow"},
    {{"allow-http", "RULE", "let only such requests reach a host: 'GET,HEAD example.com/v1/**'", 0, true},
     "network.http"},
    {{"allow-push", "RULE", "let git push only such branches: 'github.com/me/app:agent/*'", 0, true},
     "network.push"},
    {{"publish", "[HOST_PORT:]PORT", "show this port of the sandbox on the host's loopback", 0, true},
     "network.publish"},
    {{"secret", "NAME@HOST", "put $NAME into its requests to HOST, without showing it", 0, true}},
    {{"login", "HOST[:PORT]", "add your stored login to its requests to this host", 0, true},
     "network.login"},
    {{"ssh", "HOST[:PORT]", "let it log in to this host through your ssh agent", 0, true}, "ssh.hosts"},
    {{"sign", "", "sign its commits and tags as your git settings say"}, "git.sign"},
    {{"socket", "PATH", "let it reach this Unix socket", 0, true}, "sandbox.sockets"},
    {{"device", "PATH", "let it use this device", 0, true}, "sandbox.devices"},
    {{"gpu", "", "let it use the GPUs"}, "sandbox.gpu"},
    {{"timeout", "TIME", "end the command after this long, such as 90s"}, "limits.timeout"},
    {{"memory", "SIZE", "stop it if all its processes together use more, such as 512M"}, "limits.memory"},
    {{"cpu-time", "TIME", "stop it after this much CPU time in all"}, "limits.cpu_time"},
    {{"processes", "N", "stop it if it has more processes at once"}, "limits.processes"},
    {{"file-size", "SIZE", "let no file that it writes grow larger"}, "limits.file_size"},
    {{"max-output", "SIZE", "drop and count its output beyond this"}, "limits.output"},
    {{"wait-approval", "TIME", "with no terminal, wait this long for `sbx approvals grant`"},
     "approval.wait"},
    {{"record", "", "keep its output, for `sbx audit replay`"}, "audit.record"},
    {{"undoable", "", "record what it changes, for `sbx diff` and `sbx undo`"}, "audit.changes"},
    {{"no-undo", "", "do not, even where that is the default"}, "audit.changes"},
};

// The leading NAME=VALUE words of a command, as env(1) takes them.
Strings assignments_in(const Strings& operands) {
  const auto is_assignment = [](const std::string& word) {
    const std::size_t end =
        word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    return end != 0 && end != std::string::npos && word[end] == '=';
  };
  return {operands.begin(), std::ranges::find_if_not(operands, is_assignment)};
}

std::vector<FlagSetting> settings_from(const Arguments& arguments) {
  std::vector<FlagSetting> settings;
  for (const auto& [option, key] : policy_flags) {
    for (const std::string& value : key.empty() ? Strings() : arguments.all(option.name)) {
      const char* state = option.name.starts_with("no-") ? "false" : "true";
      settings.push_back({std::string(key), option.value.empty() ? state : value, cat("--", option.name)});
    }
  }
  for (const std::string& variable : arguments.all("env")) {
    const std::size_t equals = variable.find('=');
    if (equals == std::string::npos) {
      settings.push_back({"env.allow", variable, "--env"});
    } else {
      settings.push_back({"env.set." + variable.substr(0, equals), variable.substr(equals + 1), "--env"});
    }
  }
  for (const std::string& secret : arguments.all("secret")) {
    // What was typed may be the value itself, so it is not repeated.
    const std::size_t at = secret.find('@');
    if (at == std::string::npos || at == 0)
      throw Error("--secret needs a variable's name and a host", "write --secret NAME@HOST");
    const std::string name = secret.substr(0, at);
    settings.push_back({cat("secrets.", name, ".hosts"), secret.substr(at + 1), "--secret"});
    settings.push_back({cat("secrets.", name, ".from"), "env:" + name, "--secret"});
  }
  return settings;
}

}  // namespace

std::vector<Option> policy_options() {
  std::vector<Option> options;
  for (const PolicyFlag& flag : policy_flags) options.push_back(flag.option);
  return options;
}

namespace {

Strings argv_from(const Arguments& arguments, const Caller& caller) {
  const std::optional<std::string> script = arguments.value("command");
  if (script && !arguments.operands.empty())
    throw Error("both -c and a program were given", "give one; quote the whole script");
  Strings program(arguments.operands.begin() + std::ssize(assignments_in(arguments.operands)),
                  arguments.operands.end());
  if (!script && program.empty())
    throw Error("no command was given", "write sbx run -- PROGRAM [ARG...], or sbx run -c SCRIPT");
  if (!script) return program;
  Strings argv{find_program("bash", search_path_of(caller.environment), "/") ? "bash" : "sh", "-c", *script};
  // The shell would take it for options, and what was judged would not be what runs.
  if (script->starts_with('-') || script->starts_with('+')) argv.insert(argv.end() - 1, "--");
  return argv;
}

Arguments with_assignments(Arguments arguments) {
  for (std::string& assignment : assignments_in(arguments.operands))
    arguments.options["env"].push_back(std::move(assignment));
  return arguments;
}

// For the log, which gets no variable's value.
Strings policy_words_from(const Arguments& arguments) {
  Strings words;
  for (const auto& [option, key] : policy_flags) {
    for (const std::string& value : option.name == "directory" ? Strings() : arguments.all(option.name)) {
      words.push_back(cat("--", option.name));
      const bool hides_value = (option.name == "env" && mentions(value, "=")) ||
                               (option.name == "secret" && !mentions(value, "@"));
      if (!option.value.empty())
        words.push_back(hides_value ? value.substr(0, value.find('=') + 1) + "..." : value);
    }
  }
  return words;
}

std::vector<int> descriptors_from(const Arguments& arguments) {
  std::vector<int> descriptors;
  for (const std::string& text : arguments.all("fd")) {
    int number = -1;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ptr != text.data() + text.size() ||
        number < 0)
      throw Error(cat("--fd ", shell_quote(text), " is not a descriptor"), "give its number, such as 3");
    // sbx's own are closed at exec.
    if (::fcntl(number, F_GETFD) != 0)
      throw Error(cat("descriptor ", number, " (--fd) is not open"),
                  cat("open it for sbx, as with ", number, "<FILE"));
    if ((::fcntl(number, F_GETFL) & O_PATH) != 0)
      throw Error(cat("descriptor ", number, " (--fd) only names a path"), "open it for reading or writing");
    if (number > 2 && !contains(descriptors, number)) descriptors.push_back(number);
  }
  return descriptors;
}

}  // namespace

std::vector<Option> command_options() {
  std::vector<Option> options{{"command", "SCRIPT", "run this script with bash, instead of a program", 'c'}};
  for (const Option& option : policy_options()) options.push_back(option);
  options.push_back({"approve", "", "say yes, if the policy would ask"});
  return options;
}

RunRequest request_from(const Arguments& arguments, const Caller& caller) {
  RunRequest request{.argv = argv_from(arguments, caller),
                     .name = arguments.value("name").value_or(""),
                     .approve = arguments.has("approve")};
  if (arguments.has("name") && (request.name.empty() || request.name == "last")) {
    throw Error(cat(shell_quote(request.name), " cannot name a run"), "give --name another");
  }
  for (const std::string& tag : arguments.all("tag")) {
    const std::size_t equals = tag.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw Error(cat("--tag ", shell_quote(tag), " has no key and value"), "write --tag KEY=VALUE");
    request.tags[tag.substr(0, equals)] = tag.substr(equals + 1);
  }
  request.options = policy_words_from(with_assignments(arguments));
  request.descriptors = descriptors_from(arguments);
  request.explain = arguments.has("explain");
  constexpr std::pair<const char*, const char*> contradictions[] = {
      {"review", "box"},    {"review", "retries"},   {"host", "review"},  {"host", "box"},
      {"host", "explain"},  {"host", "backend"},     {"host", "dry-run"}, {"fd", "detach"},
      {"host", "undoable"}, {"undoable", "no-undo"}, {"session", "host"}, {"session", "review"},
      {"session", "box"},   {"session", "explain"}};
  for (const auto& [one, other] : contradictions) {
    if (arguments.has(one) && arguments.has(other))
      throw Error(cat("both --", one, " and --", other, " were given"), "give one");
  }
  if (arguments.has("pty") && !arguments.has("detach"))
    throw Error("--pty goes with --detach", "a run in the foreground has your terminal");
  request.session = arguments.value("session").value_or("");
  request.shares_sandbox = arguments.has("session");
  if (request.shares_sandbox) check_session_name(request.session);
  request.on_host = arguments.has("host");
  request.is_background = arguments.has("detach");
  const std::int64_t retries = count_from(arguments, "retries", "give a number from 0 to 1000").value_or(0);
  if (retries > 1000) throw Error("--retries is too large", "give a number from 0 to 1000");
  request.retries = static_cast<unsigned>(retries);
  if (arguments.has("review")) request.box_mode = BoxMode::review;
  if (arguments.has("box")) {
    request.box_mode = BoxMode::named;
    box::check_box_name(request.box = *arguments.value("box"));
  }
  return request;
}

PlanRequest plan_request_from(const Arguments& arguments, Strings argv) {
  const std::vector<FlagSetting> flags =
      settings_from(argv.empty() ? arguments : with_assignments(arguments));
  return {std::move(argv),
          arguments.has("command"),
          arguments.value("directory"),
          arguments.value("workspace"),
          arguments.value("policy"),
          arguments.value("profile"),
          flags};
}

}  // namespace sbx
