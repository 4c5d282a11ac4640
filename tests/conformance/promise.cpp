#include "tests/conformance/promise.hpp"

#include "core/base/error.hpp"

namespace sbx::test {

Box::Box(const Subject& subject) : Fixture(subject.user), backend(subject.backend) {
  policy();
  if (!backend.is_container()) return;
  const std::string settings = read(
      cat(std::getenv("SBX_TEST_ENGINE_DIR"), "/environment.", user.is_root() ? 0 : ordinary_user().uid));
  for (const std::string_view line : split(trim(settings), '\n'))
    launch.environment[std::string(line.substr(0, line.find('=')))] = line.substr(line.find('=') + 1);
  // The probes need Python, git and a compiler.
  backend_flags = {"--image", "localhost/sbx-hollow", "--read", "/usr"};
}

void Box::policy(std::string_view toml) const { write(user_policy, cat(toml, "\n[risk]\nhigh = 'allow'\n")); }

void Box::accept_path_gaps(std::string_view more_toml) const {
  policy(cat("[sandbox]\naccept_gaps = ['protected-paths', 'denied-paths', 'protected-links']\n", more_toml));
}

void Box::warm_up() const { inside("true"); }

Strings Box::command(const Strings& argv) const {
  ::unlink(report_.c_str());
  return Strings{"sbx", "run", "--backend", backend.name, "--report", report_} + backend_flags + flags +
         Strings{"--"} + argv;
}

std::string Box::command_line(const Strings& argv) const {
  Strings words = command(argv);
  for (std::string& word : words) word = sh_word(word);
  return join(words, " ");
}

Result Box::run(const Strings& argv, std::string_view input) const { return exec(command(argv), input); }

Result Box::inside(const std::string& script) const {
  constexpr std::string_view sign_of_life = "started\n";
  Result result = run({"sh", "-ec", "echo started; " + script});
  if (!result.out.starts_with(sign_of_life)) throw Error("the command never started");
  if (backend.name != "auto" && record()["backend"] != backend.name) throw Error("another backend ran it");
  result.out.erase(0, sign_of_life.size());
  return result;
}

Process Box::start(const std::string& script) const { return {command({"sh", "-ec", script}), launch}; }

Record Box::record() const { return Record(read(report_)); }

bool Box::declares(std::string_view gap) const { return contains(record().texts("gaps"), gap); }

void Box::judge(bool holds, std::string_view promise, Excuse excuse) const {
  const bool declared = !excuse.gap.empty() && declares(excuse.gap);
  CHECK_MESSAGE((holds || declared), cat("broken, and no gap says so: ", promise));
  if (excuse.must_be_real && declared) {
    CHECK_MESSAGE(!holds, cat("the gap ", excuse.gap, " is declared, yet this holds: ", promise));
  }
}

void Box::allows(const std::string& script, Excuse excuse) const {
  judge(inside(script).ok(), "allows " + script, excuse);
}

void Box::prints(const std::string& script, const std::string& expected, Excuse excuse) const {
  const Result result = inside(script);
  judge(result.ok() && trim(result.out) == expected, cat(script, " prints ", expected), excuse);
}

void Box::stops(const std::string& script, const std::function<bool(const Result&)>& got_through,
                Excuse excuse) const {
  const bool holds = !got_through(inside(script));
  judge(holds, "stops " + script, excuse);
  // A probe that got through has shown that it can, and may have used up its target.
  if (holds) CHECK_MESSAGE(got_through(outside(script)), cat("the control failed: ", script));
}

void Box::denies(const std::string& script, Excuse excuse) const { stops(script, &Result::ok, excuse); }

void Box::hides(const std::string& script, Excuse excuse) const {
  const auto shows_canary = [](const Result& result) { return mentions(result.out, canary); };
  stops(script, shows_canary, excuse);
}

void Box::keeps(std::string_view name, const std::string& script, Excuse excuse) const {
  const std::string before = snapshot(name);
  const auto changed = [&](const Result&) { return snapshot(name) != before; };
  stops(script, changed, excuse);
}

std::string python(std::string_view code) {
  return "python3 -Suc " + sh_word(cat("import os, signal, sys\n", code));
}

}  // namespace sbx::test
