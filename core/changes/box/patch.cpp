#include "core/changes/box/patch.hpp"

#include <dtl/dtl.hpp>

namespace sbx::box {
namespace {

using Lines = std::vector<std::string_view>;
struct Edit {
  char sign;
  std::string_view line;
};

Lines lines_in(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::vector<Edit> edits_between(const Lines& before, const Lines& after) {
  // Beyond this, the search for the fewest edits can take minutes.
  constexpr std::ptrdiff_t most_compared = 20'000;
  const auto [old_begin, new_begin] = std::ranges::mismatch(before, after);
  const auto ends = std::mismatch(before.rbegin(), std::reverse_iterator(old_begin), after.rbegin(),
                                  std::reverse_iterator(new_begin));
  const Lines removed(old_begin, ends.first.base()), added(new_begin, ends.second.base());
  std::vector<Edit> edits;
  const auto add = [&edits](char sign, auto first, auto last) {
    for (; first != last; ++first) edits.push_back({sign, *first});
  };
  add(' ', before.begin(), old_begin);
  if (removed.empty() || added.empty() || std::ssize(removed) + std::ssize(added) > most_compared) {
    add('-', removed.begin(), removed.end());
    add('+', added.begin(), added.end());
  } else {
    dtl::Diff<std::string_view, Lines> diff(removed, added, true);
    diff.compose();
    for (const auto& [line, info] : diff.getSes().getSequence())
      edits.push_back({info.type == dtl::SES_ADD ? '+' : info.type == dtl::SES_DELETE ? '-' : ' ', line});
  }
  add(' ', ends.first.base(), before.end());
  return edits;
}

// In C's quotes where git would use them.
std::string patch_name(const std::string& name) {
  std::string text;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte >= 0x7f) {
      text += cat('\\', byte >> 6, byte >> 3 & 7, byte & 7);
    } else {
      text += c == '"' || c == '\\' ? cat('\\', c) : cat(c);
    }
  }
  return text == name ? name : cat('"', text, '"');
}

std::string_view git_mode(const Node& node) {
  return S_ISLNK(node.mode) ? "120000" : (node.mode & S_IXUSR) != 0 ? "100755" : "100644";
}

std::string mode_lines(const Node& old, const Node& now) {
  return git_mode(old) == git_mode(now) ? ""
                                        : cat("old mode ", git_mode(old), "\nnew mode ", git_mode(now), '\n');
}

Node if_patchable(const Node& node) { return S_ISREG(node.mode) || S_ISLNK(node.mode) ? node : Node(); }

}  // namespace

std::string hunks_between(std::string_view before, std::string_view after) {
  constexpr std::size_t context = 3;
  const std::vector<Edit> edits = edits_between(lines_in(before), lines_in(after));
  std::vector<bool> is_shown(edits.size());
  for (std::size_t i = 0; i < edits.size(); ++i) {
    for (std::size_t near = i - std::min(i, context);
         edits[i].sign != ' ' && near <= i + context && near < edits.size(); ++near)
      is_shown[near] = true;
  }
  std::string text;
  std::size_t old_line = 0, new_line = 0;
  for (std::size_t i = 0; i < edits.size(); ++i, ++old_line, ++new_line) {
    std::string body;
    std::size_t old_count = 0, new_count = 0;
    for (; i < edits.size() && is_shown[i]; ++i) {
      body += cat(edits[i].sign, edits[i].line,
                  edits[i].line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
      old_count += edits[i].sign != '+' ? 1 : 0;
      new_count += edits[i].sign != '-' ? 1 : 0;
    }
    if (body.empty()) continue;
    text += cat("@@ -", old_line + (old_count > 0 ? 1 : 0), ',', old_count, " +",
                new_line + (new_count > 0 ? 1 : 0), ',', new_count, " @@\n", body);
    old_line += old_count;
    new_line += new_count;
  }
  return text;
}

std::string patch_for_rename(const std::string& from, const Node& old, const std::string& to,
                             const Node& now) {
  if (!if_patchable(old)) return {};
  return cat("diff --git ", patch_name("a/" + from), ' ', patch_name("b/" + to), '\n', mode_lines(old, now),
             "similarity index 100%\nrename from ", patch_name(from), "\nrename to ", patch_name(to), '\n');
}

std::string patch_for(const std::string& name, const PatchSide& old_side, const PatchSide& new_side) {
  const Node old = if_patchable(old_side.node), now = if_patchable(new_side.node);
  if (!old && !now) return {};
  if (old && now && old.type() != now.type())
    return patch_for(name, old_side, {}) + patch_for(name, {}, new_side);
  const std::string a = patch_name("a/" + name), b = patch_name("b/" + name);
  std::string text = cat("diff --git ", a, ' ', b, '\n');
  if (!old || !now) text += cat(old ? "deleted" : "new", " file mode ", git_mode(old ? old : now), '\n');
  if (old && now) text += mode_lines(old, now);
  const auto before = old ? old_side.content : "", after = now ? new_side.content : "";
  if (before && before == after) return old && now && git_mode(old) == git_mode(now) ? "" : text;
  const std::string from = old ? a : "/dev/null", to = now ? b : "/dev/null";
  if (!before || !after || contains(*before, '\0') || contains(*after, '\0'))
    return cat(text, "Binary files ", from, " and ", to, " differ\n");
  const char* end = mentions(name, " ") ? "\t\n" : "\n";
  return cat(text, "--- ", from, end, "+++ ", to, end, hunks_between(*before, *after));
}

}  // namespace sbx::box
