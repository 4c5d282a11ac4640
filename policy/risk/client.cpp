#include "policy/risk/client.hpp"

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {

namespace {

constexpr std::string_view destroying_verbs =
    "delete del destroy purge terminate drop wipe erase truncate expunge flush flushall flushdb revoke "
    "deregister unregister decommission deprovision undeploy teardown nuke";
// Alone these are what a package manager does, so they need a noun, and one that is no part of the tool.
constexpr std::string_view removing_verbs = "remove rm prune reset clear";
constexpr std::string_view parts_of_tools =
    "alias cache completion component config dep dependency extension hook package plugin target tool "
    "toolchain";
constexpr std::string_view publishing_verbs = "publish unpublish yank";
// What follows these is a name, whatever it says.
constexpr std::string_view naming_verbs =
    "help get show view describe inspect explain create add new generate init install checkout clone grep "
    "find";
constexpr std::string_view task_verbs = "run exec test build search";
// These serve no remote service: their words are text, or name things of this machine that are made again.
constexpr std::string_view local_programs =
    "tmux screen pm2 watchman jj tldr pydoc pydoc3 perldoc cppman fzf logger notify-send code serve claude "
    "codex gemini";
constexpr std::string_view common_switches = "-y --yes -f --force -q --quiet -v --verbose --debug --json";

bool is_subcommand_like(const Word& word) {
  const std::string_view text = word.text();
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto may_follow = [&](char c) {
    return is_letter(c) || contains(std::string_view("0123456789:._-"), c);
  };
  return !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, may_follow) && word.is_known();
}

// The verb of delete-bucket, DeleteBucket, apps:destroy or vm.destroy is at one end. delete.txt is a file.
bool has_verb(std::string_view verbs, std::string_view word) {
  const std::size_t first_end = word.find_first_of(":_-ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1);
  return has_item(verbs, to_lower(word.substr(word.find_last_of(":._-") + 1))) ||
         (!mentions(word, ".") && has_item(verbs, to_lower(word.substr(0, first_end))));
}

const Hazard* hazard_of_verb(std::string_view word, std::string_view noun) {
  if (has_verb(destroying_verbs, word)) return &hazard::deletes_resource;
  if (has_verb(publishing_verbs, word)) return &hazard::publishes;
  if (noun.ends_with('s')) noun.remove_suffix(1);
  const bool has_noun = (!noun.empty() || word.find_first_of(":-") != std::string_view::npos) &&
                        !has_item(parts_of_tools, noun) && !has_verb(parts_of_tools, word);
  return has_noun && has_verb(removing_verbs, word) ? &hazard::deletes_resource : nullptr;
}

// No table says which of the client's options take a value.
bool may_be_value(const Word& operand) {
  const std::string_view before = (&operand - 1)->text();
  return before.starts_with('-') && !mentions(before, "=") && !has_item(common_switches, before);
}

}  // namespace

bool is_projects_own(const Call& call) {
  const Word& name = call.words()[0];
  const std::string_view extension = name.text().substr(std::min(name.text().rfind('.'), name.text().size()));
  if (!name.is_known() || has_item(".sh .bash .py .js .ts .rb .pl", extension)) return true;
  if (is_system_program(name.text())) return false;
  const std::string_view directory = parent_path(name.text());
  if (directory.ends_with("node_modules/.bin") || directory.ends_with("venv/bin")) return false;
  const Zone zone = zone_of(name, call.context(), call.surroundings());
  return zone == Zone::workspace || zone == Zone::some_name;
}

const Hazard* hazard_of_subcommands(const Call& call) {
  constexpr int deepest_subcommand = 4;
  if (has_item(local_programs, base_name(call.words()[0].text()))) return nullptr;
  const ProgramArguments& arguments = call.arguments();
  std::string_view noun;
  int depth = 0;
  for (const Word* operand : arguments.operands) {
    const bool is_doubtful = may_be_value(*operand);
    if (!is_subcommand_like(*operand)) {
      if (is_doubtful) continue;
      break;
    }
    const std::string_view word = operand->text();
    if (is_doubtful && operand == arguments.operands.back()) break;
    if (const Hazard* found = hazard_of_verb(word, noun)) {
      const bool only_tells = arguments.has("--help|--dry-run") || call.words().back().text() == "-h";
      return only_tells ? nullptr : found;
    }
    if (!is_doubtful && (has_item(naming_verbs, word) || (depth == 0 && has_item(task_verbs, word)) ||
                         ++depth == deepest_subcommand)) {
      break;
    }
    noun = word;
  }
  return nullptr;
}

}  // namespace sbx::judging
