#include "policy/risk/source.hpp"

#include <cctype>

#include "core/base/escape.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

struct KnownCall {
  std::string_view names;
  Role role;  // of its first argument
};

constexpr KnownCall known_calls[] = {
    {"rmtree remove_tree rm_rf rm_r remove_dir remove_entry rmSync rmdirSync removeSync rimrafSync",
     Role::erase},
    {"remove unlink unlinkSync", Role::remove},
    {"open readFile readFileSync read file_get_contents", Role::read},
    {"writeFile writeFileSync file_put_contents", Role::replace},
    {"system popen execSync shell_exec passthru getoutput run call check_call check_output Popen spawnSync "
     "execFileSync",
     Role::script},
    {"execute executescript query", Role::query},
};
constexpr std::string_view evaluators = "exec eval Function runInThisContext runInNewContext instance_eval";
constexpr std::string_view fetching_names =
    "urlopen urllib requests httpx fetch http https LWP HTTP URI b64decode b85decode decode_base64 decode64 "
    "base64_decode base64 atob fromhex unhexlify decompress";
constexpr std::string_view home_names = "home homedir HOME";

bool is_identifier_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The offset just after the string that starts at AT.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  for (++at; at < text.size() && text[at] != quote && text[at] != '\n'; ++at)
    at += text[at] == '\\' ? 1U : 0U;
  return std::min(at + 1, text.size());
}

// The strings in the first argument of a call, whose arguments start CODE; a mention of the home is one too.
Words strings_in_argument(const Word& code) {
  const std::string_view text = code.text();
  Words strings;
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    std::size_t end = at + 1;
    if (c == '\'' || c == '"') {
      end = end_of_string(text, at);
    } else {
      while (is_identifier_character(c) && end < text.size() && is_identifier_character(text[end])) ++end;
    }
    const bool is_string = (c == '\'' || c == '"') && end - at >= 2;
    const Word token = is_string ? code.slice(at + 1, end - at - 2) : code.slice(at, end - at);
    if (has_item(home_names, token.text()) && (!is_string || token.text() == "HOME")) {
      strings.emplace_back("~");
    } else if (is_string && !has_item("os path fs", token.text())) {
      strings.push_back(token);
    }
    depth += contains(std::string_view("([{"), c) ? 1 : contains(std::string_view(")]}"), c) ? -1 : 0;
    if (depth < 0 || (depth == 0 && contains(std::string_view(",;\n"), c))) break;
    at = end;
  }
  return strings;
}

void use_argument(Call& call, Role role, const Words& strings) {
  if (strings.empty()) return;
  Word joined;
  if (role == Role::script && strings.size() > 1) return call.run(strings);
  for (const Word& string : strings) {
    if (&string != strings.data()) joined.append("/");
    const bool from_home =
        &string == strings.data() && string.text().starts_with('~') && role != Role::script;
    joined.append(from_home ? Word("~", Piece::home).append(string.slice(1)) : string);
  }
  call.use(role, joined);
}

}  // namespace

void inspect_source(Call& call, const Word& code) {
  const std::string_view text = code.text();
  bool evaluates = false;
  bool fetches = false;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at;
    // What a string mentions is data.
    if (text[at] == '\'' || text[at] == '"') {
      at = end_of_string(text, at);
      const std::string_view string = text.substr(start + 1, at - start - 1);
      fetches = fetches || string.starts_with("http") || string.starts_with("base64");
      continue;
    }
    while (at < text.size() && is_identifier_character(text[at])) ++at;
    const std::string_view name = text.substr(start, at - start);
    if (name.empty()) {
      ++at;
      continue;
    }
    const bool is_method = start > 0 && text[start - 1] == '.';
    evaluates = evaluates || (has_item(evaluators, name) && !(is_method && name == "exec"));
    fetches = fetches || has_item(fetching_names, name);
    for (const KnownCall& known : known_calls) {
      if (!has_item(known.names, name) || at == text.size() || (text[at] != '(' && text[at] != ' ')) continue;
      constexpr std::size_t longest_argument = 300;
      use_argument(call, known.role, strings_in_argument(code.slice(at + 1, longest_argument)));
    }
  }
  const auto mentioned = [text](std::string_view part) { return mentions(text, part); };
  if (code.has(Piece::fetched) || (evaluates && fetches)) call.note(hazard::fetched_code);
  if (any_item("socket Socket fsockopen net.connect", ' ', mentioned) &&
      any_item("dup2 pty.spawn /bin/sh /bin/bash", ' ', mentioned)) {
    call.note(hazard::steered_shell);
  }
}

}  // namespace sbx::judging
