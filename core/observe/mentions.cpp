#include "core/observe/mentions.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::size_t most_mentions = 256, largest_script = 64 << 10;

}  // namespace

std::string script_of(const ExecCall& call, const SandboxSpec& spec) {
  const bool is_shell = is_any_of(call, "sh,bash,dash,zsh") && call.argv.size() > 1;
  if (is_shell && call.argv[1].starts_with('-') && call.argv[1].ends_with('c'))
    return call.argv.size() > 2 ? call.argv[2] : "";
  const std::string file =
      real_path(absolute_path(is_shell ? call.argv.back() : call.path, call.directory)).value_or("");
  if (is_within(file, "/usr") || !spec.files.shows(file)) return {};
  const std::string text = read_file(file, largest_script).value_or("");
  return is_shell || (text.starts_with("#!") && mentions(text.substr(0, text.find('\n')), "sh")) ? text : "";
}

std::vector<std::string_view> words_in(const Strings& argv) {
  constexpr std::string_view separators = " \t\n;&|<>()'\"`=,";
  std::vector<std::string_view> words;
  for (const std::string_view argument : argv) {
    if (words.size() >= most_mentions) break;
    if (!argument.empty()) words.push_back(argument);
    if (argument.find_first_of(separators) == std::string_view::npos) continue;
    for (std::size_t start = 0, end = 0; words.size() < most_mentions && end < argument.size();
         start = end + 1) {
      end = std::min(argument.find_first_of(separators, start), argument.size());
      if (end > start) words.push_back(argument.substr(start, end - start));
    }
  }
  return words;
}

std::string path_named(std::string_view word, const SandboxSpec& spec, const std::string& directory) {
  for (const std::string_view home : {"~", "$HOME", "${HOME}"}) {
    if (is_within(word, home)) return absolute_path(relative_to(word, home), spec.home.path);
  }
  const bool is_glued_to_option = word.size() > 2 && word[0] == '-' && word[2] == '/';
  return absolute_path(is_glued_to_option ? word.substr(2) : word, directory);
}

Strings paths_written_by(const ExecCall& call, const SandboxSpec& spec) {
  Strings paths;
  const bool writes_all = is_any_of(call, "chmod,mkdir,mv,rm,rmdir,tee,touch,truncate");
  for (std::size_t i = 1; i < call.argv.size(); ++i) {
    const bool is_target = i + 1 == call.argv.size() && is_any_of(call, "cp,install,ln,sed -i");
    if ((writes_all || is_target) && !call.argv[i].starts_with('-'))
      paths.push_back(absolute_path(call.argv[i], call.directory));
  }
  const std::string script = script_of(call, spec);
  for (std::size_t at = 0;
       paths.size() < most_mentions && (at = script.find('>', at)) != std::string::npos;) {
    at = std::min(script.find_first_not_of("> \t\"'", at), script.size());
    const std::string word = script.substr(at, script.find_first_of(" \t\n\"';&|)", at) - at);
    if (!word.empty()) paths.push_back(path_named(word, spec, call.directory));
  }
  return paths;
}

}  // namespace sbx
