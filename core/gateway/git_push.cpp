#include "core/gateway/git_push.hpp"

#include <charconv>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"

namespace sbx::net {
namespace {

constexpr std::size_t length_digits = 4;

bool is_object_name(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of("0123456789abcdef") == text.npos;
}

// As git-check-ref-format(1) has it, so that no server finds another ref in it.
bool is_ref_name(std::string_view ref) {
  const auto is_bad_part = [](std::string_view part) {
    return part.empty() || part.starts_with('.') || part.ends_with(".lock");
  };
  return ref.starts_with("refs/") && ref.size() <= 1024 && !mentions(ref, "..") && !mentions(ref, "@{") &&
         ref.find_first_of("~^:?*[\\\x7f") == ref.npos &&
         std::ranges::none_of(split(ref, '/'), is_bad_part) &&
         std::ranges::none_of(ref, [](unsigned char c) { return c <= ' '; });
}

void read_command(PushCommands& commands, std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  const std::size_t end = std::min(line.find('\0'), line.size());
  const std::vector<std::string_view> words = split(line.substr(0, end), ' ');
  const std::string_view capabilities = line.substr(std::min(end + 1, line.size()));
  // They can have a forge merge the branch into another.
  if (mentions(capabilities, "push-options")) throw Error("no rule allows push options");
  if (line.starts_with("push-cert")) throw Error("sbx cannot read a signed push");
  for (const std::string_view one : split(capabilities, ' ')) commands.capabilities.emplace_back(one);
  if (words.size() == 2 && words[0] == "shallow" && is_object_name(words[1])) return;
  if (words.size() != 3 || !is_object_name(words[0]) || words[1].size() != words[0].size() ||
      !is_object_name(words[1]) || !is_ref_name(words[2]))
    throw Error("its push has a command that is not valid");
  commands.updates.push_back(
      {std::string(words[2]), words[1].find_first_not_of('0') == std::string_view::npos});
}

std::string packet_line(std::string_view text) {
  const std::size_t size = text.size() + length_digits;
  return cat(to_hex(cat(static_cast<char>(size >> 8), static_cast<char>(size))), text);
}

}  // namespace

std::optional<PushCommands> PushCommands::read(std::string_view body) {
  PushCommands commands;
  for (std::size_t at = 0; body.size() - at >= length_digits;) {
    std::size_t size = 0;
    const char* digits = body.data() + at;
    if (std::from_chars(digits, digits + length_digits, size, 16).ptr != digits + length_digits ||
        (size != 0 && size <= length_digits))
      throw Error("its push does not follow git's protocol");
    if (size == 0) return commands;
    if (at + size > longest) throw Error("its push names too many refs");
    if (body.size() - at < size) break;
    read_command(commands, body.substr(at + length_digits, size - length_digits));
    at += size;
  }
  return std::nullopt;
}

std::string PushCommands::report(const Strings& reasons) const {
  constexpr std::size_t longest_reason = 2000;
  if (!contains(capabilities, "report-status") && !contains(capabilities, "report-status-v2")) return {};
  Strings lines{packet_line("unpack ok\n")};
  for (std::size_t i = 0; i < updates.size(); ++i)
    lines.push_back(packet_line(cat("ng ", updates[i].ref, ' ', reasons[i].substr(0, longest_reason), '\n')));
  lines.emplace_back("0000");
  if (!contains(capabilities, "side-band-64k")) return join(lines, "");
  std::string body;
  for (const std::string& line : lines) body += packet_line('\1' + line);
  return body + "0000";
}

}  // namespace sbx::net
