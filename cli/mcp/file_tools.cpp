#include "cli/mcp/file_access.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/run/box_session.hpp"
#include "core/sys/files.hpp"

namespace sbx::mcp {
namespace {

// Where it can, it replaces a file in one step, so that a failure leaves the old one.
constexpr const char* write_script = R"(test -d "${1%/*}/" || mkdir -p -- "${1%/*}"
test -f "$1" && test -w "$1" && test ! -L "$1" && draft=$(mktemp -- "$1.XXXXXX" 2>/dev/null) || exec cat >"$1"
trap 'rm -f -- "$draft"' EXIT
cat >"$draft"
{ chmod --reference="$1" -- "$draft" && mv -f -- "$draft" "$1"; } 2>/dev/null || cat -- "$draft" >"$1")";

std::string read_script() { return cat("exec head -c ", largest_file + 1, " -- \"$1\""); }

bool is_base64(const ToolCall& call) {
  const std::string encoding = to_lower(call.text("encoding"));
  if (!contains(std::array{"", "utf-8", "utf8", "base64"}, encoding))
    throw Error("encoding must be utf-8 or base64");
  return encoding == "base64";
}

Pending read_in_sandbox(ToolCall& call) {
  const bool wants_base64 = is_base64(call);
  const Process& process = access_file(call, {"read", read_script(), "read_file"});
  return [&call, &process, wants_base64]() -> std::optional<ToolResult> {
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    if (process.out.total() > largest_file)
      throw Error("the file is larger than 1 MiB", "read a part of it with read_lines");
    const std::string content = call.context.redactor().source_code(process.out.whole()).bytes();
    const bool is_text = !wants_base64 && is_utf8(content);
    return ToolResult{{{"path", to_utf8(path_in(call))},
                       {"content", is_text ? content : to_base64(content)},
                       {"encoding", is_text ? "utf-8" : "base64"},
                       {"size", process.out.total()},
                       {"redacted", content != process.out.whole()}}};
  };
}

Pending write_in_sandbox(ToolCall& call) {
  const std::optional<std::string> content =
      is_base64(call) ? from_base64(call.text("content")) : call.text("content");
  if (!content) throw Error("content is not valid Base64");
  if (content->size() > largest_file)
    throw Error("content is larger than 1 MiB", "write it in parts, and join them with exec");
  if (!is_base64(call) && mentions(*content, redaction_mark))
    throw Error(cat("content holds ", redaction_mark, ", which would replace what it stands for"),
                "change a part with edit_file, or send it as base64 if the mark is meant");
  const Process& process =
      access_file(call, {"write", write_script, "write_file", {}, memory_file(*content)});
  return [&call, &process, size = content->size()]() -> std::optional<ToolResult> {
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    return ToolResult{{{"path", to_utf8(path_in(call))}, {"size", size}}};
  };
}

Pending read_lines(ToolCall& call) {
  const auto first = call.arguments.value<std::uint64_t>("first", 1);
  const auto count =
      std::min<std::uint64_t>(call.arguments.value<std::uint64_t>("count", 2000), largest_file);
  if (first == 0 || count == 0) throw Error("first and count must be above 0", "lines count from 1");
  // One more tells whether there are more.
  const Process& process = access_file(
      call, {"read", R"(exec sed -n "$2,$3p;$3q" -- "$1")", "read_lines", {cat(first), cat(first + count)}});
  return [&call, &process, first, count]() -> std::optional<ToolResult> {
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    const std::string& text = process.out.head();
    std::size_t end = 0, lines = 0;
    for (; lines < count && end < text.size(); ++lines) {
      const std::size_t next = std::min(text.find('\n', end), text.size() - 1) + 1;
      if (next > most_output) break;
      end = next;
    }
    if (lines == 0 && !text.empty())
      throw Error(cat("line ", first, " is longer than 64 KiB"), "read a part of it with exec");
    const std::string content = call.context.redactor().source_code(text.substr(0, end)).bytes();
    return ToolResult{{{"path", to_utf8(path_in(call))},
                       {"content", to_utf8(content)},
                       {"lines", lines},
                       {"next", end < text.size() ? Json(first + lines) : Json()},
                       {"redacted", content != text.substr(0, end)}}};
  };
}

// Gives the new content, and how often it has replaced the old text.
std::pair<std::string, std::size_t> edited(const std::string& content, const ToolCall& call) {
  const std::string old_text = call.text("old_text");
  if (old_text.empty() && !content.empty())
    throw Error("old_text is empty, but the file is not", "quote what is to be replaced");
  if (old_text.empty()) return {call.text("new_text"), 1};
  std::size_t count = 0;
  for (std::size_t at = content.find(old_text); at != std::string::npos;
       at = content.find(old_text, at + old_text.size()))
    ++count;
  if (count == 0)
    throw Error("the file does not hold old_text",
                mentions(old_text, redaction_mark) ? "leave the redacted part out of it"
                                                   : "read it again, and copy the text with its white space");
  if (count > 1 && !call.arguments.value("all", false))
    throw Error(cat("the file holds old_text ", count, " times"),
                "quote more of what is around it, or set all");
  if (count * call.text("new_text").size() > 2 * largest_file)
    throw Error("the file would be larger than 1 MiB", "edit it with exec");
  return {replace_all(content, old_text, call.text("new_text")), count};
}

// The file is read as it is, so the secrets in it stay what they were.
Pending edit_file(ToolCall& call) {
  if (mentions(call.text("new_text"), redaction_mark) && !mentions(call.text("old_text"), redaction_mark))
    throw Error(cat("new_text holds ", redaction_mark), "leave the redacted part out of both texts");
  const std::string may_be_new = call.text("old_text").empty() ? R"(test -e "$1" || exit 0; )" : "";
  access_file(call, {"read", may_be_new + read_script(), "read_file"});
  return [&call, replaced = std::size_t{0}]() mutable -> std::optional<ToolResult> {
    const Process& process = *call.process;
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    if (replaced > 0) return ToolResult{{{"path", to_utf8(path_in(call))}, {"replaced", replaced}}};
    if (process.out.total() > largest_file) throw Error("the file is larger than 1 MiB", "edit it with exec");
    const auto [content, count] = edited(process.out.whole(), call);
    replaced = count;
    access_file(call, {"write", write_script, "edit_file", {}, memory_file(content)});
    return std::nullopt;
  };
}

BoxSession open_served_box(const ServerContext& context) {
  return open_box(context.box(), context.options());
}

bool has_box(const ServerContext& context) {
  return std::ranges::any_of(
      box::list_boxes(context.caller().state_dir), [&context](const box::BoxInfo& info) {
        return info.name == context.box() && info.workspace == context.place().workspace;
      });
}

Pending diff_box(ToolCall& call) {
  Capture summary, patch;
  if (has_box(call.context)) {
    BoxSession session = open_served_box(call.context);
    summary.append(session.summary());
    session.write_patch([&patch](const std::string& part) { patch.append(part); });
  }
  const Capture::Shown shown = patch.show(call.context.redactor());
  return at_once({{"summary", summary.show(call.context.redactor()).text},
                  {"patch", shown.text},
                  {"truncated", shown.dropped > 0}});
}

Pending reset_box(ToolCall& call) {
  if (has_box(call.context)) {
    BoxSession session = open_served_box(call.context);
    session.record("reset");
    session.box().reset();
  }
  return at_once({{"box", call.context.box()}});
}

}  // namespace

std::vector<Tool> file_tools() {
  const Field path{"path", "string", "Absolute, or relative to the server's directory.", true};
  const Field size{"size", "integer", "The file's, in bytes.", true};
  return {
      {"read_file",
       "Read a file",
       "Reads a file of up to 1 MiB that a sandboxed command could read.",
       {path, {"encoding", "string", "utf-8 or base64. Default: utf-8 where the file is that."}},
       {path,
        {"content", "string", "The file.", true},
        {"encoding", "string", "utf-8 or base64.", true},
        size,
        {"redacted", "boolean", "Whether secrets in it were replaced. If so, do not write this content back.",
         true}},
       read_in_sandbox,
       Tool::Effect::reads,
       Tool::Needs::nothing,
       Tool::Turn::in_box},
      {"read_lines",
       "Read lines of a file",
       "Reads lines of a text file of any size that a sandboxed command could read, up to 64 KiB at a time.",
       {path,
        {"first", "integer", "The first line to read. Default: 1."},
        {"count", "integer", "How many. Default: 2000."}},
       {path,
        {"content", "string", "Those lines.", true},
        {"lines", "integer", "How many there are.", true},
        {"next", "integer|null", "The line to go on from; null at the end of the file.", true},
        {"redacted", "boolean", "Whether secrets in them were replaced.", true}},
       read_lines,
       Tool::Effect::reads,
       Tool::Needs::nothing,
       Tool::Turn::in_box},
      {"edit_file",
       "Edit a file",
       "Replaces a piece of text in a file of up to 1 MiB that a sandboxed command could write, or creates a "
       "file.",
       {path,
        {"old_text", "string", "Exactly as in the file, where it must occur once. Empty for a new file.",
         true},
        {"new_text", "string", "What takes its place.", true},
        {"all", "boolean", "Replace it wherever it occurs."}},
       {path, {"replaced", "integer", "How often.", true}},
       edit_file,
       Tool::Effect::changes,
       Tool::Needs::nothing,
       Tool::Turn::among_writers},
      {"write_file",
       "Write a file",
       "Creates or replaces a file of up to 1 MiB that a sandboxed command could write, and its directories.",
       {path,
        {"content", "string", "All of it.", true},
        {"encoding", "string", "Of the content: utf-8, the default, or base64."}},
       {path, size},
       write_in_sandbox,
       Tool::Effect::changes,
       Tool::Needs::nothing,
       Tool::Turn::among_writers},
      {"diff",
       "Show changes",
       "Shows what you have changed in the box, which the user has yet to apply.",
       {},
       {{"summary", "string", "A line for each file.", true},
        {"patch", "string", "At most 64 KiB.", true},
        {"truncated", "boolean", "Whether that was cut.", true}},
       diff_box,
       Tool::Effect::reads,
       Tool::Needs::box,
       Tool::Turn::in_box},
      {"reset",
       "Undo all changes",
       "Forgets all that has been changed in the box.",
       {},
       {{"box", "string", "Its name.", true}},
       reset_box,
       Tool::Effect::changes,
       Tool::Needs::box,
       Tool::Turn::in_box}};
}

}  // namespace sbx::mcp
