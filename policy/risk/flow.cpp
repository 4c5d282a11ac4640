#include "policy/risk/flow.hpp"

#include <sys/stat.h>

#include <cerrno>
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/output.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

struct Fetcher {
  std::string_view programs;
  std::string_view when;  // as in a Rule
};

constexpr Fetcher fetchers[] = {
    {"curl wget http https xh aria2c fetch lynx w3m links nc ncat netcat socat telnet ftp", ""},
    {"dig nslookup uudecode zcat gunzip bzcat xzcat", ""},
    {"gzip bzip2 xz zstd", "-d|--decompress"},
    {"base64 base32 basenc", "-d|-D|--decode"},
    {"xxd", "-r|-rp|-revert"},
    {"openssl", "-d|-decrypt"},
    {"openssl", "s_client"},
    {"gpg age", "-d|--decrypt"},
    {"gh glab", "api|gist"},
    {"aws gcloud", "s3|storage cp|cat ... *://* *"},
    {"gsutil rclone mc", "cat"},
};

bool fetches(const Call& call) {
  const std::string_view name = call.program().name;
  // Text that is written out only to be unscrambled is as good as encoded.
  if (has_item("rev tr", name) && call.context().input && call.context().input->is_known()) return true;
  return std::any_of(std::begin(fetchers), std::end(fetchers), [&](const Fetcher& fetcher) {
    return has_item(fetcher.programs, name) && call.arguments().meet(fetcher.when);
  });
}

bool prints_environment(const Call& call) {
  if (call.context().input && holds_environment(*call.context().input)) return true;
  const std::string_view name = call.program().name;
  return (has_item("env printenv export declare", name) && call.arguments().operands.empty()) ||
         (name == "set" && call.words().size() == 1);
}

std::string key_of(const Word& file, const Context& context, const Surroundings& around) {
  if (!file.text().empty() && file.piece_at(0) >= Piece::listed) return std::string(file.text());
  return path_of(file, context, around).value_or(absolute_path(file.text(), "/?"));
}

bool is_vacant(std::string_view path) {
  struct stat status {};
  return ::lstat(std::string(path).c_str(), &status) != 0 && errno == ENOENT;
}

Word last_component(const Word& path) {
  const std::string_view text = path.text().substr(0, path.text().find('?'));
  const std::size_t start = text.rfind('/') + 1;
  return path.slice(start, text.size() - start);
}

}  // namespace

bool holds_environment(const Word& data) {
  return data.has(Piece::unknown) && mentions(data.text(), environment_output().text());
}

void Flow::print(const Word& text) {
  if (sink_ != nullptr && budget_.spend(text.text().size())) sink_->append(text);
}

void Flow::doubt_output() {
  if (sink_ != nullptr) sink_->append(unknown_output()).append("\n");
}

void Flow::follow(const Call& call) {
  if (call.words().empty()) return;
  const bool fetched = fetches(call) || handles_fetched_data(call);
  follow_files(call, fetched);
  for (const auto& [hazard, file] : call.accesses()) {
    if (hazard->id == hazard::writes.id) note_written(file, call.context(), call.surroundings());
  }
  if (call.program().name == "mktemp") {
    for (const Word& file : split_at_blanks(output_of(call)))
      note_written(file, call.context(), call.surroundings());
  }
  if (sink_ == nullptr) return;
  // What echo prints shows by itself which part of it was fetched.
  const bool prints_words = has_item("echo printf", call.program().name);
  print(fetched && !prints_words ? fetched_output().append("\n") : output_of(call));
  if (!prints_words && prints_environment(call)) print(environment_output().append("\n"));
}

bool Flow::handles_fetched_data(const Call& call) const {
  const auto is_fetched = [](const Word* data) { return data != nullptr && data->has(Piece::fetched); };
  if (call.context().input && is_fetched(&*call.context().input)) return true;
  const std::vector<const Word*>& operands = call.arguments().operands;
  return std::any_of(operands.begin(), operands.end(), [&](const Word* operand) {
    return is_fetched(content_of(*operand, call.context(), call.surroundings()));
  });
}

void Flow::follow_files(const Call& call, bool fetched) {
  const std::string_view name = call.program().name;
  const ProgramArguments& arguments = call.arguments();
  const auto keep = [&](const Word& file, const Word& content) {
    save(file, content, call.context(), call.surroundings());
  };
  if (name == "tee" && call.context().input && !arguments.operands.empty()) {
    keep(*arguments.operands[0], *call.context().input);
  }
  if (!fetched) return;

  const GivenOption* output = arguments.find("--output|--output-document|-out");
  for (const GivenOption& option : arguments.options) {
    if (option.value && option.is("--output|--output-document|-out")) keep(*option.value, fetched_output());
  }
  const bool keeps_name =
      name == "curl" ? arguments.has("-O|--remote-name") : name == "wget" && output == nullptr;
  const bool copies = has_item("cp mv install ln aws gcloud", name);
  const GivenOption* directory = arguments.find("--directory-prefix|--output-dir");
  for (const Word* operand : arguments.operands) {
    if (name == "tee" || (copies && operand == arguments.operands.back())) {
      keep(*operand, fetched_output());
    } else if (copies) {
      keep(Word(*arguments.operands.back()).append("/").append(last_component(*operand)), fetched_output());
    } else if (keeps_name) {
      Word file = directory != nullptr && directory->value ? *directory->value : Word(".");
      keep(file.append("/").append(last_component(*operand)), fetched_output());
    }
  }
}

void Flow::save(const Word& file, const Word& content, const Context& context, const Surroundings& around) {
  if (file.text().empty() || has_item("- /dev/null /dev/stdout /dev/stderr", file.text())) return;
  if (!budget_.spend(content.text().size())) return;
  note_written(file, context, around);
  // What was there stays, for the command that overwrites it may not run.
  Word& saved = files_[key_of(file, context, around)];
  if (!saved.text().ends_with(content.text()) || content.has(Piece::fetched)) saved.append(content);
}

void Flow::note_written(const Word& file, const Context& context, const Surroundings& around) {
  if (!file.is_known() || file.has(Piece::glob) || context.machine != Machine::here) return;
  if (std::optional<std::string> path = path_of(file, context, around)) written_.insert(std::move(*path));
}

bool Flow::has_made(const Word& file, const Context& context, const Surroundings& around) const {
  if (written_.empty() || context.machine != Machine::here) return false;
  const std::optional<std::string> path = path_of(file, context, around);
  if (!path) return false;
  const auto below = written_.lower_bound(*path);
  if (below != written_.end() && is_within(*below, *path)) return !file.has(Piece::glob) && is_vacant(*path);
  for (std::string_view above = parent_path(*path); above != "/"; above = parent_path(above)) {
    if (written_.contains(above)) return is_vacant(above);
  }
  return false;
}

const Word* Flow::content_of(const Word& file, const Context& context, const Surroundings& around) const {
  if (files_.empty()) return nullptr;
  const auto found = files_.find(key_of(file, context, around));
  return found == files_.end() ? nullptr : &found->second;
}

}  // namespace sbx::judging
