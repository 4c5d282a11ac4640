#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/context.hpp"
#include "cli/output/table.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

bool copy_stream(int from, int to) {
  std::array<char, 65536> buffer;
  for (;;) {
    const ssize_t size = retry([&] { return ::read(from, buffer.data(), buffer.size()); });
    if (size <= 0) return size == 0;
    if (!write_all(to, {buffer.data(), static_cast<std::size_t>(size)})) return false;
  }
}

Command::Work prepare_box_list(const Arguments& arguments) {
  return [as_json = arguments.has("json")] {
    Table table({{"NAME"}, {"CREATED", false, 1}, {"WORKSPACE"}});
    for (const box::BoxInfo& info : box::list_boxes(current_caller().state_dir)) {
      Json object{{"name", info.name}, {"created", format_time(info.created)}};
      set_text(object, "workspace", info.workspace);
      if (as_json) {
        print(to_json_line(object) + '\n');
      } else {
        table.add({{info.name}, {format_local_time(info.created)}, {info.workspace}});
      }
    }
    print(table.take_lines());
    return exit_code::yes;
  };
}

Json node_as_json(const box::Node& node) {
  if (!node) return nullptr;
  const char* type = node.is_directory()  ? "directory"
                     : S_ISLNK(node.mode) ? "link"
                     : S_ISREG(node.mode) ? "file"
                                          : "special";
  const mode_t mode = node.permissions();
  return {
      {"type", type}, {"mode", cat(mode >> 9, mode >> 6 & 7, mode >> 3 & 7, mode & 7)}, {"size", node.size}};
}

void print_changes_as_json(BoxSession& session) {
  for (box::Layer& layer : session.box().layers()) {
    for (const box::Change& change : layer.changes()) {
      const std::string path = join_path(layer.target(), change.path);
      Json object;
      set_text(object, "path", session.shown(path));
      object["change"] = change.kind();
      object["host"] = node_as_json(change.host);
      object["box"] = node_as_json(change.box);
      object["conflict"] = change.is_conflict;
      object["protected"] = session.is_protected(path);
      print(to_json_line(object) + '\n');
    }
  }
}

Command::Work prepare_box_diff(const Arguments& arguments) {
  if (arguments.has("json") && arguments.has("patch"))
    throw Error("both --json and --patch were given", "give one");
  return [arguments] {
    BoxSession session = open_box(arguments.operands[0]);
    if (arguments.has("json")) {
      print_changes_as_json(session);
    } else if (arguments.has("patch")) {
      session.write_patch([](const std::string& part) {
        print(::isatty(STDOUT_FILENO) != 0 ? printable_lines(part) : part);
      });
    } else {
      print(session.summary());
    }
    return exit_code::yes;
  };
}

Command::Work prepare_box_apply(const Arguments& arguments) {
  return [arguments] {
    BoxSession session = open_box(arguments.operands[0]);
    box::ApplyRequest request{.overrides_conflicts = arguments.has("force")};
    for (const std::string& named : Strings(arguments.operands.begin() + 1, arguments.operands.end())) {
      const std::string path = session.path_named(named);
      const auto has_change_there = [&path](box::Layer& layer) {
        return std::ranges::any_of(layer.changes(), [&](const box::Change& one) {
          return is_within(join_path(layer.target(), one.path), path);
        });
      };
      if (std::ranges::none_of(session.box().layers(), has_change_there))
        throw Error(cat("the box has no change at ", shell_quote(named)),
                    cat("see `sbx box diff ", arguments.operands[0], '`'));
      request.paths.push_back(path);
    }
    return session.apply(request) ? exit_code::yes : exit_code::no;
  };
}

Command::Work prepare_box_reset(const Arguments& arguments) {
  return [name = arguments.operands[0]] {
    BoxSession session = open_box(name);
    session.check_is_this_projects();
    session.record("reset");
    session.box().reset();
    return exit_code::yes;
  };
}

Command::Work prepare_box_rm(const Arguments& arguments) {
  return [name = arguments.operands[0]] {
    BoxSession session = open_box(name);
    session.check_is_this_projects();
    session.record("removed");
    session.box().remove();
    return exit_code::yes;
  };
}

std::pair<box::Layer&, std::string> file_in_box(BoxSession& session, const std::string& path) {
  box::Layer* layer = session.box().layer_holding(path);
  if (layer == nullptr && is_below(path, session.box().info().workspace))
    layer = &session.box().layer_for(session.box().info().workspace);
  if (layer == nullptr) throw Error(cat(shell_quote(path), " is a directory"), "name a file");
  return {*layer, std::string(relative_to(path, layer->target()))};
}

Command::Work prepare_box_get(const Arguments& arguments) {
  return [operands = arguments.operands] {
    BoxSession session = open_box(operands[0]);
    const std::string path = session.path_named(operands[1]);
    if (session.guard().hides(path)) throw Error(cat(shell_quote(operands[1]), " is denied by the policy"));
    const auto [layer, name] = file_in_box(session, path);
    box::Tree host(layer.target(), false);
    box::Tree* tree = layer.tree_with(name, host);
    errno = ENOENT;
    const Fd file = tree != nullptr ? tree->open_to_read(name) : Fd();
    if (!file || !copy_stream(file.get(), STDOUT_FILENO))
      throw system_error("get " + shell_quote(operands[1]), errno,
                         errno == ELOOP ? "sbx follows no links in a box" : "");
    return exit_code::yes;
  };
}

Command::Work prepare_box_put(const Arguments& arguments) {
  return [operands = arguments.operands] {
    BoxSession session = open_box(operands[0]);
    const std::string path = session.path_named(operands[1]);
    if (session.guard().forbids(path)) throw Error(cat(shell_quote(operands[1]), " is protected"));
    const auto [layer, name] = file_in_box(session, path);
    session.record("put", {path});
    layer.put(name, [](int file) { return copy_stream(STDIN_FILENO, file); });
    return exit_code::yes;
  };
}

}  // namespace

const Command box_list_command{.name = "box list",
                               .summary = "list the boxes, which hold changes back from a workspace",
                               .options = [] { return std::vector{json_option}; },
                               .prepare = prepare_box_list,
                               .is_default_of_group = true};
const Command box_diff_command{
    .name = "box diff",
    .summary = "show what a box would change",
    .operands = "BOX",
    .options =
        [] {
          return std::vector<Option>{{"patch", "", "print a patch, as git would", 'p'}, json_option};
        },
    .prepare = prepare_box_diff};
const Command box_apply_command{
    .name = "box apply",
    .summary = "make a box's changes on the host",
    .operands = "BOX [PATH...]",
    .options =
        [] {
          return std::vector<Option>{{"force", "", "overwrite what has changed on the host meanwhile"}};
        },
    .prepare = prepare_box_apply};
const Command box_reset_command{.name = "box reset",
                                .summary = "forget a box's changes and its home",
                                .operands = "BOX",
                                .prepare = prepare_box_reset};
const Command box_rm_command{
    .name = "box rm", .summary = "remove a box", .operands = "BOX", .prepare = prepare_box_rm};
const Command box_get_command{.name = "box get",
                              .summary = "print a file as a box has it",
                              .operands = "BOX PATH",
                              .prepare = prepare_box_get};
const Command box_put_command{.name = "box put",
                              .summary = "write stdin to a file in a box",
                              .operands = "BOX PATH",
                              .prepare = prepare_box_put};

}  // namespace sbx
