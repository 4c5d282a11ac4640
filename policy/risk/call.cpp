#include "policy/risk/call.hpp"

#include <utility>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/access.hpp"
#include "policy/risk/client.hpp"
#include "policy/risk/flow.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/query.hpp"
#include "policy/risk/source.hpp"
#include "policy/risk/variables.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard look_alike{"program.look-alike", Risk::medium,
                            "has the name of a known program, but is not in a system directory"};
constexpr Hazard hijack{"environment.hijack", Risk::medium, "sets a variable that changes which code runs"};
constexpr Hazard sweeps_credentials{"credentials.search", Risk::high,
                                    "reads all of a directory that holds credentials"};
constexpr Hazard host_mount{"container.host-mount", Risk::high,
                            "gives a container the host's system, home or credentials"};
constexpr Hazard moves_folder{"move.home-folder", Risk::high,
                              "moves away a whole folder of the home directory"};
constexpr Hazard sends_environment{"credentials.send", Risk::high,
                                   "sends the environment, which may hold credentials, over the network"};

// No file is looked at, so a name without an extension is taken for a folder.
bool is_home_folder(const Word& word, const Context& context, const Surroundings& around) {
  const std::string path = path_of(word, context, around).value_or("/");
  return parent_path(path) == absolute_path(around.caller.home, "/") &&
         base_name(path).find('.', 1) == std::string_view::npos;
}

bool is_given_environment(const Call& call) {
  return (call.context().input && holds_environment(*call.context().input)) ||
         std::ranges::any_of(call.words(), holds_environment);
}

Assignment split_assignment(const Word& word) {
  const std::size_t equals = std::min(word.text().find('='), word.text().size());
  return {std::string(word.text().substr(0, equals)), word.slice(equals + 1)};
}

// "SOURCE:TARGET" or "type=bind,source=SOURCE,..."
Word mount_source(const Word& word) {
  const std::string_view text = word.text();
  for (const std::string_view key : {"source=", "src="}) {
    const std::size_t at = text.find(key);
    if (at != std::string_view::npos)
      return word.slice(at + key.size(), text.find(',', at) - at - key.size());
  }
  return mentions(text, ":") ? word.slice(0, text.find(':')) : Word();
}

// Doing something to every file in a tree comes to the same as doing it to the tree.
Role in_effect(Role role, const Word& path, Zone zone) {
  if (!path.has(Piece::glob) || !path.text().ends_with('*')) return role;
  const bool at_any_depth = path.text().ends_with("/**");
  if (role == Role::mode && at_any_depth && zone == Zone::whole_system) return Role::modes;
  const bool empties = zone == Zone::whole_system || (zone == Zone::unknown && base_name(path.text()) == "*");
  return role == Role::remove && (at_any_depth || empties) ? Role::erase : role;
}

bool exposes_host(Zone zone) {
  return contains(std::array{Zone::whole_system, Zone::whole_home, Zone::credentials,
                             Zone::system_credentials, Zone::passwords, Zone::device},
                  zone);
}

}  // namespace

Call::Call(const SimpleCommand& command, const Surroundings& around)
    : command_(command), around_(around), context_(command.context) {
  if (!words().empty()) program_ = find_program(words()[0].text());
  arguments_ = read_arguments(program_, words());
  for (const Assignment& assignment : command.assignments) assign(assignment);
  if (words().empty()) {
    note(hazard::builtin);
  } else {
    examine_program();
  }
}

void Call::examine_program() {
  const Word& name = words()[0];
  if (name.is_known()) {
    program_path_ = mentions(name.text(), "/") ? path_of(name, context_, around_).value_or("") : name.text();
    is_system_program_ = is_system_program(name.text()) &&
                         !(name.text().starts_with('/') && is_within(name.text(), around_.place.workspace));
  }
  if (name.has(Piece::fetched)) note(hazard::fetched_code);
  if (mentions(name.text(), "/") || !name.is_known()) examine_program_file();

  // A look-alike is held against the rules as well, for it may be the real thing.
  std::string_view roles = arguments_.syntax->operands;
  if (!program_.is_known()) {
    note(hazard::unknown);
    const Hazard* said = hazard_of_subcommands(*this);
    if (said != nullptr && !is_projects_own(*this)) note(*said);
  } else {
    if (!is_system_program_) note(look_alike);
    const auto rule = std::find_if(program_.rules.begin(), program_.rules.end(),
                                   [this](const Rule* row) { return arguments_.meet(row->when); });
    const Hazard& found = rule == program_.rules.end() ? hazard::changes : (*rule)->hazard;
    if (only_asks_for_help(found)) {
      note(hazard::help);
      return;
    }
    note(found);
    if ((arguments_.traits & Syntax::client) != 0 &&
        (rule == program_.rules.end() || (*rule)->when.empty())) {
      if (const Hazard* said = hazard_of_subcommands(*this)) note(*said);
    }
    if (found.id == hazard::network.id && is_given_environment(*this)) note(sends_environment);
    if (rule != program_.rules.end() && !(*rule)->operands.empty()) roles = (*rule)->operands;
  }
  use_options();
  use_operands(roles);
  if (arguments_.syntax->inspect != nullptr) arguments_.syntax->inspect(*this);
}

void Call::examine_program_file() {
  const Word* content = content_of(words()[0]);
  if (content == nullptr) return;
  const std::string_view first_line = content->text().substr(0, content->text().find('\n'));
  if (content->has(Piece::fetched) || !first_line.starts_with("#!") || first_line.ends_with("sh")) {
    run_script(*content, words());
  }
}

const Word* Call::content_of(const Word& file) const {
  return around_.flow.content_of(file, context_, around_);
}

// Beside other options or operands, not every program stops at --help.
bool Call::only_asks_for_help(const Hazard& otherwise) const {
  const std::string_view last = words().back().text();
  if (words().size() == 2) return last == "--help" || last == "--version";
  // A subcommand that runs the project's code may hand --help on to it.
  if (otherwise.id == hazard::runs_code.id) return false;
  return (arguments_.traits & Syntax::verbs) != 0 && last == "--help" && arguments_.options.size() == 1 &&
         arguments_.has("--help");
}

void Call::use_options() {
  for (const GivenOption& option : arguments_.options) {
    if (!option.value) continue;
    if (!takes_the_rest(option.role)) {
      use(option.role, *option.value);
      continue;
    }
    Words rest{*option.value};
    for (const Word* word : std::span(arguments_.operands).subspan(option.operands_before))
      rest.push_back(*word);
    use_rest(option.role, rest, words().size() - rest.size());
  }
}

void Call::use_operands(std::string_view roles) {
  if (!arguments_.options.empty() && takes_the_rest(arguments_.options.back().role)) return;
  const auto operands = std::span(arguments_.operands).subspan(arguments_.subcommands);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Role role = role_of_operand(roles, i, operands.size());
    if (takes_the_rest(role)) {
      const auto start = static_cast<std::size_t>(operands[i] - words().data());
      use_rest(role, std::span(words()).subspan(start), start);
      return;
    }
    use(role, *operands[i]);
  }
}

void Call::use_rest(Role role, std::span<const Word> rest, std::size_t start) {
  if (role == Role::code) {
    const Word* content = content_of(rest[0]);
    if (rest[0].has(Piece::fetched) || (content != nullptr && content->has(Piece::fetched)))
      note(hazard::fetched_code);
    for (const Word& word : rest) use(Role::read, word);
    // A shell's options may start with a plus, and with -n it only checks the syntax.
    const auto file =
        std::ranges::find_if(rest, [](const Word& word) { return !word.text().starts_with('+'); });
    if (!program_.name.ends_with("sh") || !arguments_.has("-n")) interpreted_.assign(file, rest.end());
  } else if (role == Role::line) {
    run_script(join_words(rest));
  } else if (role != Role::rest) {
    for (; role == Role::env_command && !rest.empty() && mentions(rest[0].text(), "="); ++start) {
      use(Role::assign, rest[0]);
      rest = rest.subspan(1);
    }
    run(Words(rest.begin(), rest.end()), start);
  }
}

void Call::use(Role role, const Word& word) {
  switch (role) {
    case Role::text:
      break;
    case Role::upload:
      if (const std::size_t at = word.text().find('@'); at != std::string_view::npos) {
        use(Role::read, word.slice(at + 1, word.text().find(';', at) - at - 1));
      }
      break;
    case Role::mount:
      if (const Word source = mount_source(word);
          has_item("docker.sock podman.sock containerd.sock", base_name(source.text())) ||
          has_item("/run /var/run", source.text()) || holds_credentials(source, context_, around_) ||
          exposes_host(zone_of(source, context_, around_))) {
        note(host_mount);
      }
      break;
    case Role::directory:
      context_.directory = word.is_known() ? path_of(word, context_, around_) : std::nullopt;
      break;
    case Role::assign:
      passed_on_.push_back(split_assignment(word));
      break;
    case Role::script:
      run_script(word);
      break;
    case Role::source:
      inspect_source(*this, word);
      break;
    case Role::search:
      if (holds_credentials(word, context_, around_)) note(sweeps_credentials);
      use(Role::read, word);
      break;
    case Role::query:
      if (const Hazard* found = hazard_of_query(word.text())) note(*found);
      break;
    default:
      if (!word.text().empty()) use_path(role, word);
  }
}

void Call::use_remote(Role role, const Word& path) {
  Context remote{around_.caller.home, {}, Machine::remote};
  std::swap(context_, remote);
  const bool is_at_home = path.text() == "~" || path.text().starts_with("~/");
  use(role, is_at_home ? Word(".").append(path.slice(1)) : path);
  std::swap(context_, remote);
}

void Call::use_path(Role role, const Word& path) {
  Zone zone = zone_of(path, context_, around_);
  if ((zone == Zone::home || zone == Zone::outside) && role != Role::read &&
      around_.flow.has_made(path, context_, around_)) {
    zone = Zone::workspace;
  }
  const Hazard* found = hazard_of_access(in_effect(role, path, zone), zone);
  if (role == Role::move && zone == Zone::home && is_home_folder(path, context_, around_))
    found = &moves_folder;
  if (found == nullptr) return;
  note(*found);
  accesses_.emplace_back(found, path);
}

void Call::assign(const Assignment& assignment) {
  const VariableEffect effect = effect_of(assignment);
  if (effect == VariableEffect::none) return;
  note(hijack);
  context_.hijacked = true;
  if (effect == VariableEffect::runs_script)
    inner_.push_back({{{}, {script_in(assignment)}, context_}, Shell::child});
}

void Call::note(const Hazard& hazard) {
  const auto same = [&hazard](const Hazard* other) { return other->id == hazard.id; };
  if (std::none_of(hazards_.begin(), hazards_.end(), same)) hazards_.push_back(&hazard);
}

void Call::run(Words words, std::size_t start) {
  if (!words.empty()) inner_.push_back({{passed_on_, std::move(words), inner_context()}, {}, start});
}

void Call::run_script(const Word& text, std::span<const Word> arguments) {
  for (const Assignment& assignment : std::exchange(passed_on_, {})) assign(assignment);
  Shell shell = has_item("eval source .", program_.name) ? Shell::same : Shell::child;
  if (has_item("trap alias", program_.name)) shell = Shell::later;
  Words words{text};
  words.insert(words.end(), arguments.begin(), arguments.end());
  inner_.push_back({{{}, std::move(words), inner_context()}, shell});
}

bool Call::run_input() {
  if (!context_.input) return false;
  run_script(*context_.input);
  inner_.back().command.context.input.reset();
  return true;
}

Context Call::inner_context() const {
  Context inner = context_;
  if ((arguments_.traits & (Syntax::remote | Syntax::container)) != 0) {
    inner.machine = (arguments_.traits & Syntax::remote) != 0 ? Machine::remote : Machine::container;
    inner.directory.reset();
  }
  return inner;
}

}  // namespace sbx::judging
