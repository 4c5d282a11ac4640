#include <utility>

#include "policy/risk/assessment.hpp"
#include "policy/risk/script/walker.hpp"

namespace sbx::judging {
namespace {

using RedirectKind = shell::Redirect::Kind;

bool names_descriptor(const Word& word) {
  return word.text().find_first_not_of("0123456789-") == std::string_view::npos;
}

Role role_of(RedirectKind kind) {
  if (kind == RedirectKind::read) return Role::read;
  const bool keeps =
      kind == RedirectKind::append || kind == RedirectKind::append_both || kind == RedirectKind::read_write;
  return keeps ? Role::write : Role::replace;
}

Word as_lines(const Values& texts) {
  Word lines;
  for (const Word& text : texts) lines.append(text).append(text.text().ends_with('\n') ? "" : "\n");
  return lines;
}

}  // namespace

// The files are judged after the command, whose allow pattern may cover them.
void Walker::with_redirects(const shell::Command& command, const std::function<void()>& action) {
  if (command.redirects.empty()) return action();
  std::optional<Word> outer = context_.input;
  const Pipe* const piped_from = context_.piped_from;
  const Values directories = scope_.get(state::directory);
  const std::vector<Opened> opened = open(command);
  assessment_.start_redirected();
  Word output;
  if (std::any_of(opened.begin(), opened.end(), [](const Opened& file) { return file.takes_output; })) {
    output = flow_.capture(action);
  } else {
    action();
  }
  context_.input = std::move(outer);
  context_.piped_from = piped_from;
  close(opened, directories, output);
}

// Sets the input, and returns the files.
std::vector<Walker::Opened> Walker::open(const shell::Command& command) {
  std::vector<Opened> opened;
  const auto set_input = [this](Word input) {
    context_.input = std::move(input);
    context_.piped_from = nullptr;
  };
  for (const shell::Redirect& redirect : command.redirects) {
    const bool is_input = redirect.descriptor.empty() || redirect.descriptor == "0";
    if (redirect.kind == RedirectKind::here_document || redirect.kind == RedirectKind::here_string) {
      Word text = as_lines(expander_.values(redirect.body ? *redirect.body : redirect.target));
      if (is_input) set_input(std::move(text));
      continue;
    }
    Values files;
    for (const Words& words : expander_.fields({&redirect.target, 1})) add_values(files, words);
    if (redirect.kind == RedirectKind::duplicate_read) {
      if (is_input) set_input(has_socket_ ? fetched_output() : unknown_output());
      continue;
    }
    const Role role = role_of(redirect.kind);
    if (role == Role::read && is_input) set_input(input_from(files));
    for (Word& file : files) {
      if (redirect.kind == RedirectKind::duplicate_write && names_descriptor(file)) continue;
      if (is_socket_path(file)) {
        has_socket_ = true;
        set_input(fetched_output());
      }
      if (redirect.kind == RedirectKind::read_write) opened.push_back({Role::read, file, redirect.range});
      const bool takes_output =
          role != Role::read && (redirect.descriptor.empty() || redirect.descriptor == "1");
      opened.push_back({role, std::move(file), redirect.range, takes_output});
    }
  }
  return opened;
}

Word Walker::input_from(const Values& files) {
  Word input;
  for (const Word& directory : scope_.get(state::directory)) {
    for (const Word& file : files) {
      const Word* content = flow_.content_of(file, context_in(directory), around_);
      // Unlike a process substitution, a file may have been changed in ways that were not seen.
      if (content == nullptr || !file.text().starts_with("<(")) input.append(unknown_output()).append("\n");
      if (content != nullptr && budget_.spend(content->text().size())) input.append(*content);
    }
  }
  return input;
}

void Walker::close(const std::vector<Opened>& opened, const Values& directories, const Word& output) {
  for (const Opened& entry : opened) {
    // The commands of a process substitution have been judged, and it is no file.
    if (entry.file.text().starts_with(">(") && !entry.file.is_known()) continue;
    locate(entry.range, true);
    for (const Word& directory : directories) {
      if (!budget_.spend(Budget::word_cost + (context_.input ? context_.input->text().size() / 16 : 0)))
        return;
      const Context context = context_in(directory);
      assessment_.add_redirect(entry.role, entry.file, context);
      if (entry.takes_output) flow_.save(entry.file, output, context, around_);
    }
  }
}

}  // namespace sbx::judging
