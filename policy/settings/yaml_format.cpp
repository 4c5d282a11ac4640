#include <yaml.h>

#include <cstring>
#include <memory>
#include <span>

#include "policy/settings/formats.hpp"

namespace sbx {
namespace {

// Copies what is kept of one document into another. Aliases are spelled out, so that each use of a value is
// judged under its own keys.
class YamlCopy {
 public:
  YamlCopy(yaml_document_t& from, yaml_document_t& to, const EditSetting& edit)
      : from_(from), to_(to), edit_(edit) {}

  bool is_understood() const { return nodes_left_ > 0; }
  // False if nothing is kept.
  bool copy_root() {
    const std::optional<Node> root = kept(1, 0);
    return root && add(*root) != 0;
  }

 private:
  // A mapping's children are its keys and values in turn.
  struct Node {
    const yaml_node_t* original;
    std::string text;
    std::vector<Node> children;
  };

  static std::string_view text_of(const yaml_node_t& node) {
    if (node.type != YAML_SCALAR_NODE) return {};
    return {reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length};
  }

  std::optional<Node> kept(int index, int depth) {
    constexpr int deepest = 32;
    const yaml_node_t* node = ::yaml_document_get_node(&from_, index);
    if (depth > deepest) nodes_left_ = 0;
    if (node == nullptr || --nodes_left_ <= 0) return std::nullopt;
    Node copy{node};
    bool is_leaf = true;
    if (node->type == YAML_SEQUENCE_NODE) {
      for (const int item : std::span(node->data.sequence.items.start, node->data.sequence.items.top)) {
        is_leaf = false;
        if (auto child = kept(item, depth + 1)) copy.children.push_back(std::move(*child));
      }
    } else if (node->type == YAML_MAPPING_NODE) {
      for (const yaml_node_pair_t& pair :
           std::span(node->data.mapping.pairs.start, node->data.mapping.pairs.top)) {
        is_leaf = false;
        add_pair(copy, pair, depth);
      }
    }
    if (!is_leaf) return copy.children.empty() ? std::nullopt : std::optional(std::move(copy));
    const std::optional<std::string> text = edit_(keys_, text_of(*node));
    return text ? std::optional(Node{node, *text}) : std::nullopt;
  }

  void add_pair(Node& mapping, const yaml_node_pair_t& pair, int depth) {
    const yaml_node_t* key = ::yaml_document_get_node(&from_, pair.key);
    if (key->type != YAML_SCALAR_NODE) nodes_left_ = 0;
    keys_.emplace_back(text_of(*key));
    if (auto value = kept(pair.value, depth + 1)) {
      mapping.children.push_back({key, keys_.back()});
      mapping.children.push_back(std::move(*value));
    }
    keys_.pop_back();
  }

  int add(const Node& node) {
    const yaml_node_t& original = *node.original;
    if (original.type == YAML_SCALAR_NODE) {
      return ::yaml_document_add_scalar(&to_, nullptr, reinterpret_cast<const yaml_char_t*>(node.text.data()),
                                        static_cast<int>(node.text.size()), original.data.scalar.style);
    }
    if (original.type == YAML_SEQUENCE_NODE) {
      const int sequence = ::yaml_document_add_sequence(&to_, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
      for (const Node& item : node.children) ::yaml_document_append_sequence_item(&to_, sequence, add(item));
      return sequence;
    }
    const int mapping = ::yaml_document_add_mapping(&to_, nullptr, YAML_BLOCK_MAPPING_STYLE);
    for (std::size_t at = 0; at < node.children.size(); at += 2) {
      const int key = add(node.children[at]);
      ::yaml_document_append_mapping_pair(&to_, mapping, key, add(node.children[at + 1]));
    }
    return mapping;
  }

  yaml_document_t &from_, &to_;
  const EditSetting& edit_;
  Strings keys_;
  int nodes_left_ = 100'000;
};

// Takes DOCUMENT over.
std::optional<std::string> emit(yaml_document_t& document) {
  std::string text;
  yaml_emitter_t emitter;
  ::yaml_emitter_initialize(&emitter);
  const std::unique_ptr<yaml_emitter_t, decltype(&::yaml_emitter_delete)> owner(&emitter,
                                                                                ::yaml_emitter_delete);
  ::yaml_emitter_set_width(&emitter, -1);
  ::yaml_emitter_set_unicode(&emitter, 1);
  ::yaml_emitter_set_output(
      &emitter,
      [](void* sink, unsigned char* bytes, std::size_t size) {
        static_cast<std::string*>(sink)->append(reinterpret_cast<const char*>(bytes), size);
        return 1;
      },
      &text);
  return ::yaml_emitter_dump(&emitter, &document) != 0 ? std::optional(text) : std::nullopt;
}

}  // namespace

std::optional<std::string> rewrite_yaml(std::string_view text, const EditSetting& edit) {
  using Document = std::unique_ptr<yaml_document_t, decltype(&::yaml_document_delete)>;
  yaml_parser_t parser;
  ::yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, decltype(&::yaml_parser_delete)> owner(&parser, ::yaml_parser_delete);
  ::yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  yaml_document_t read, written;
  if (::yaml_parser_load(&parser, &read) == 0) return std::nullopt;
  const Document from(&read, ::yaml_document_delete);
  const yaml_node_t* root = ::yaml_document_get_root_node(&read);
  if (root == nullptr) return "";
  if (root->type != YAML_MAPPING_NODE) return std::nullopt;
  ::yaml_document_initialize(&written, nullptr, nullptr, nullptr, 1, 1);
  Document to(&written, ::yaml_document_delete);
  YamlCopy copy(read, written, edit);
  const bool has_content = copy.copy_root();
  if (!copy.is_understood()) return std::nullopt;
  return has_content ? emit(*to.release()) : "{}\n";
}

}  // namespace sbx
