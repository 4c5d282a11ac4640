#include "cli/mcp/command_tools.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/run/box_session.hpp"
#include "core/sys/files.hpp"
#include "policy/permission.hpp"

// A file is read or written by a command in the sandbox, so the kernel applies the very same policy.
namespace sbx::mcp {
namespace {

constexpr std::size_t largest_file = 1 << 20;

// Where it can, it replaces a file in one step, so that a failure leaves the old one.
constexpr const char* write_script = R"(test -d "${1%/*}/" || mkdir -p -- "${1%/*}"
test -f "$1" && test -w "$1" && test ! -L "$1" && draft=$(mktemp -- "$1.XXXXXX" 2>/dev/null) || exec cat >"$1"
trap 'rm -f -- "$draft"' EXIT
cat >"$draft"
{ chmod --reference="$1" -- "$draft" && mv -f -- "$draft" "$1"; } 2>/dev/null || cat -- "$draft" >"$1")";

std::string path_in(const ToolCall& call) {
  const std::string path = call.text("path");
  if (path.empty()) throw Error("path is empty");
  return path_named_by_agent(path, call.context.caller(), call.context.place());
}

bool is_base64(const ToolCall& call) {
  const std::string encoding = to_lower(call.text("encoding"));
  if (!contains(std::array{"", "utf-8", "utf8", "base64"}, encoding))
    throw Error("encoding must be utf-8 or base64");
  return encoding == "base64";
}

const Process& access_file(ToolCall& call, const char* action, const std::string& script, Fd input) {
  const std::string path = path_in(call);
  RunRequest request = call.context.request_for({"sh", "-ec", script, cat(action, "_file"), path});
  request.file_action = action;
  request.file_path = path;
  request.longest = std::chrono::seconds(30);
  return call.start(request, RunStreams::pipes(std::move(input), false), largest_file);
}

void check_success(const Process& process, const ToolCall& call) {
  if (number_field(process.result, "status") == 0 && process.result["output_dropped"].is_null() &&
      process.result["wrote_to_scratch"] == false)
    return;
  Strings reasons = process.messages;
  if (process.err.total() > 0)
    reasons.insert(reasons.begin(), std::string(trim(process.err.show(call.context.redactor()).text)));
  throw Error(join(reasons, "; "));
}

Pending read_in_sandbox(ToolCall& call) {
  const bool wants_base64 = is_base64(call);
  const Process& process =
      access_file(call, "read", cat("exec head -c ", largest_file + 1, " -- \"$1\""), {});
  return [&call, &process, wants_base64]() -> std::optional<ToolResult> {
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    if (process.out.total() > largest_file)
      throw Error("the file is larger than 1 MiB", "read a part of it with exec");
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
                "edit the file with exec, or send it as base64 if the mark is meant");
  const Process& process = access_file(call, "write", write_script, memory_file(*content));
  return [&call, &process, size = content->size()]() -> std::optional<ToolResult> {
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    return ToolResult{{{"path", to_utf8(path_in(call))}, {"size", size}}};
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
       Tool::Effect::reads},
      {"write_file",
       "Write a file",
       "Creates or replaces a file of up to 1 MiB that a sandboxed command could write, and its directories.",
       {path,
        {"content", "string", "All of it.", true},
        {"encoding", "string", "Of the content: utf-8, the default, or base64."}},
       {path, size},
       write_in_sandbox},
      {"diff",
       "Show changes",
       "Shows what you have changed in the box, which the user has yet to apply.",
       {},
       {{"summary", "string", "A line for each file.", true},
        {"patch", "string", "At most 64 KiB.", true},
        {"truncated", "boolean", "Whether that was cut.", true}},
       diff_box,
       Tool::Effect::reads,
       Tool::Needs::box},
      {"reset",
       "Undo all changes",
       "Forgets all that has been changed in the box.",
       {},
       {{"box", "string", "Its name.", true}},
       reset_box,
       Tool::Effect::changes,
       Tool::Needs::box}};
}

}  // namespace sbx::mcp
